#!/usr/bin/env bash
# Runs pytest on an AArch64 Python under qemu-user: qemu.sh FOLDER [PYTEST'S ARGUMENTS].
# FOLDER is filled on the first run. That needs micromamba and pip, and every run needs
# Debian's qemu-user and libc6-arm64-cross.
set -euo pipefail
mkdir -p "$1"
home=$(realpath "$1")
shift
cd "$(dirname "$0")/../.."

unset PYTHONDONTWRITEBYTECODE
export MKLTORCH_TEST_SLOWDOWN=10
export QEMU_LD_PREFIX=${QEMU_LD_PREFIX:-/usr/aarch64-linux-gnu} QEMU_CPU=${QEMU_CPU:-neoverse-n1}
if ! command -v qemu-aarch64 >/dev/null || [ ! -d "$QEMU_LD_PREFIX" ]; then
    echo "This needs: apt install qemu-user libc6-arm64-cross" >&2
    exit 1
fi
version=3.11
emulated=$home/python/bin/emulated

if [ ! -e "$home/ready" ]; then
    micromamba create -y -q -p "$home/python" --platform linux-aarch64 -c conda-forge \
        python=$version
    "${PYTHON:-python3}" -m pip install -q --no-compile --upgrade --target "$home/packages" \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        --python-version $version --only-binary :all: \
        lupa numpy prompt_toolkit pygments pillow h5py matplotlib scipy protobuf safetensors \
        pytest pytest-xdist hypothesis pexpect capstone
    printf '%s\n' "$home/packages" "$PWD" >"$home/python/lib/python$version/site-packages/arm.pth"
    # Python takes this script for `sys.executable`, so its children are emulated too.
    printf '#!/bin/sh\nexec qemu-aarch64 -0 "$0" "${0%%/*}/python%s" "$@"\n' $version >"$emulated"
    chmod +x "$emulated"
    touch "$home/ready"
fi

# The rest needs PyTorch, a terminal or a compiler for Arm, or does not depend on the processor.
exec "$emulated" -m pytest -p no:cacheprovider -o \
    'testpaths=tests/test_conformance.py tests/test_lua_suites.py tests/lua tests/values' "$@"
