"""Kernels hold nothing of one processor, work at any width, and can be dumped."""

import platform
import re

import capstone
import pytest
from support import ROOT, lua, th

SUITES = ROOT / "tests" / "lua"
TARGET = "require('_backend.simd.target')"
ENCODER = re.compile(r"simd\.x86|code:(vex|bytes|wide|int32|operands)\b")
ENCODINGS = re.compile(r"\b0x[0-9a-f]+|\b(r[a-d]x|r[sd]i|r[sb]p|r[89]|r1[0-5]|[xyz]mm\d*)\b")


@pytest.fixture(scope="module")
def kernels_run():
    if lua(f"print({TARGET}.hasMultiplyAdd)").strip() != "true":
        pytest.skip(f"no kernels for this {platform.machine()} processor")


def test_opcodes_and_registers_stay_with_their_processor():
    simd = ROOT / "lua" / "_backend" / "simd"
    for path in (ROOT / "lua").rglob("*.lua"):
        if simd / "x86" in path.parents or path in (simd / "target.lua", simd / "executable.lua"):
            continue
        text = path.read_text()
        assert not ENCODER.search(text), path
        assert not (simd in path.parents and ENCODINGS.search(text)), path


@pytest.mark.usefixtures("kernels_run")
@pytest.mark.parametrize(
    ("suite", "kernel"),
    [
        ("formulas", "formula-Float"),
        ("gemm", "gemm-Double"),
        ("random", "twister"),
        ("winograd", "winograd"),
    ],
)
def test_kernels_work_at_128_bits(suite, kernel, tmp_path):
    (path,) = SUITES.rglob(f"{suite}_test.lua")
    done = th(
        "-e",
        f"{TARGET}.vectorBytes = 16 dofile[[{path}]]",
        backend="mkl",
        env={"LUA_PATH": f"{SUITES}/?.lua;;", "MKLTORCH_DUMP": str(tmp_path)},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^[1-9]\d* checks pass$", done.stdout, re.MULTILINE)
    reader = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    code = b"".join(dump.read_bytes() for dump in tmp_path.glob(f"{kernel}*.bin"))
    operands = " ".join(operands for *_, operands in reader.disasm_lite(code, 0))
    assert "xmm" in operands
    assert "ymm" not in operands


@pytest.mark.usefixtures("kernels_run")
def test_dumps_replace_nothing_and_name_a_bad_folder(tmp_path):
    program = "torch.FloatTensor(1000):fill(1):abs()"
    for _ in range(2):
        lua(program, backend="mkl", env={"MKLTORCH_DUMP": str(tmp_path)})
    names = sorted(dump.name for dump in tmp_path.glob("*abs*"))
    assert names == [f"formula-Float-map-abs-uu.{number}.bin" for number in (1, 2)]
    done = th("-e", program, backend="mkl", env={"MKLTORCH_DUMP": str(tmp_path / "absent")})
    assert done.returncode != 0
    assert "MKLTORCH_DUMP must name a folder" in done.stderr
