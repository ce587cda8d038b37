#!/usr/bin/env bash
# Runs pytest on a Windows Python under Wine: wine.sh FOLDER [PYTEST'S ARGUMENTS].
# FOLDER is filled on the first run. That needs wine, micromamba and pip.
set -euo pipefail
mkdir -p "$1"
home=$(realpath "$1")
shift
cd "$(dirname "$0")/../.."

unset PYTHONDONTWRITEBYTECODE
# The tests read the children's output as UTF-8.
export PYTHONUTF8=1
export MKLTORCH_TEST_SLOWDOWN=5
export WINEPREFIX=$home/wine WINEDEBUG=-all LC_ALL=C.UTF-8
# Microsoft's own C libraries come with this Python. Wine's WMI would stop `platform`, and
# Wine lacks a call with which OpenMP pins its threads.
export WINEDLLOVERRIDES='ucrtbase,vcruntime140,vcruntime140_1,msvcp140=n,b'
export WINEDLLOVERRIDES+=';wbemprox,winedbg.exe,mscoree,mshtml=d' KMP_AFFINITY=disabled

# This Python takes pipes as its standard streams. Wine's services would inherit them and keep
# them open, so those start first.
python() {
    wineserver -p30 </dev/null >/dev/null 2>&1 || true
    wineboot </dev/null >/dev/null 2>&1
    true | wine "$home/python/python.exe" "$@" 2>&1 | cat
}

if [ ! -e "$home/ready" ]; then
    micromamba create -y -q -p "$home/python" --platform win-64 -c conda-forge python=3.12
    # pip judges markers by this system, so the packages that they would bring are named.
    download() {
        "${PYTHON:-python3}" -m pip download -q -d "$home/wheels" --platform win_amd64 \
            --python-version 3.12 --only-binary :all: "$@"
    }
    # Later builds of safetensors need a library that Wine 8 lacks.
    download lupa numpy mkl prompt_toolkit pygments cmake pillow h5py matplotlib scipy protobuf \
        safetensors==0.4.3 onnx onnxscript onnxruntime pytest hypothesis colorama capstone pexpect \
        filelock fsspec jinja2 networkx setuptools sympy ipykernel hatchling pygraphviz
    download --no-deps torch==2.13.0
    site=$home/python/Lib/site-packages
    for wheel in "$home"/wheels/*.whl; do "${PYTHON:-python3}" -m zipfile -e "$wheel" "$site"; done
    cp -rl "$site"/*.data/data/Library "$home/python"
    sed -i 's|^[^/]*\.data/data/|../../|' "$site"/*.dist-info/RECORD
    wine winecfg -v win10 </dev/null >/dev/null 2>&1
    echo "Z:$PWD" >"$site/mkltorch_lua.pth"
    # Wine 8 lacks this call, and `shutil` can do without it.
    echo "import _winapi; del _winapi.CopyFile2" >"$site/wine.pth"
    touch "$home/ready"
fi

# Lua raises its errors as exceptions of the system, which faulthandler would print.
python -m pytest -p no:cacheprovider -p no:faulthandler "$@"
