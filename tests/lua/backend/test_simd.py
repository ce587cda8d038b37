"""Kernels hold nothing of one processor, work at any width, and can be dumped."""

import functools
import platform
import re

import capstone
import pytest
from support import ROOT, lua, th

SUITES = ROOT / "tests" / "lua"
TARGET = "require('_backend.simd.target')"
BITS = "MKLTORCH_VECTOR_BITS"
ENCODER = re.compile(
    r"simd\.(x86|arm64)|code:(e?vex|bytes|wide|int32|operands|word|instruction|access)\b"
)
ENCODINGS = re.compile(r"\b0x[0-9a-f]+|\b(r[a-d]x|r[sd]i|r[sb]p|r[89]|r1[0-5]|[xyz]mm\d*)\b")
on_x86 = pytest.mark.skipif(platform.machine() in ("aarch64", "arm64"), reason="NEON has one width")


@functools.cache
def widest():
    return 8 * int(lua(f"print({TARGET}.vectorBytes)"))


@pytest.fixture(scope="module")
def kernels_run():
    if lua(f"print({TARGET}.hasMultiplyAdd)").strip() != "true":
        pytest.skip(f"no kernels for this {platform.machine()} processor")


def test_opcodes_and_registers_stay_with_their_processor():
    simd = ROOT / "lua" / "_backend" / "simd"
    for path in (ROOT / "lua").rglob("*.lua"):
        is_border = path in (simd / "target.lua", simd / "executable.lua")
        if is_border or path.parent in (simd / "x86", simd / "arm64"):
            continue
        text = path.read_text()
        assert not ENCODER.search(text), path
        assert not (simd in path.parents and ENCODINGS.search(text)), path


@pytest.mark.parametrize("processor", ["x86.assembler", "arm64.assembler"])
def test_every_assembler_has_the_instructions_that_kernels_use(processor):
    simd = ROOT / "lua" / "_backend" / "simd"
    kernels = [path for path in simd.rglob("*.lua") if path.parent.name not in ("x86", "arm64")]
    used = {name for path in kernels for name in re.findall(r"\bcode:(\w+)", path.read_text())}
    missing = lua(f"""
        local code = require('_backend.simd.{processor}').new()
        for name in ('{" ".join(sorted(used))}'):gmatch('%S+') do
           if not code[name] then print(name) end
        end""")
    assert "prefetch" in used
    assert missing.split() == []


@on_x86
@pytest.mark.usefixtures("kernels_run")
@pytest.mark.parametrize("bits", [pytest.param(128, marks=pytest.mark.slow), 256])
@pytest.mark.parametrize(
    ("suite", "kernel"),
    [
        ("direct", "direct"),
        ("formulas", "formula-Float"),
        ("functions", "formula-Double"),
        ("gemm", "gemm-Double"),
        ("lanes", "lanes"),
        ("maxima", "pooling"),
        ("random", "twister"),
        ("transpose", "transpose"),
        ("winograd", "winograd"),
    ],
)
def test_kernels_work_at_narrower_widths(suite, kernel, bits, tmp_path):
    if bits == widest():
        pytest.skip("the suite itself runs at this width")
    (path,) = SUITES.rglob(f"{suite}_test.lua")
    env = {"LUA_PATH": f"{SUITES}/?.lua;;", "MKLTORCH_DUMP": str(tmp_path), BITS: str(bits)}
    done = th(path, backend="mkl", env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^[1-9]\d* checks pass$", done.stdout, re.MULTILINE)
    reader = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    code = b"".join(dump.read_bytes() for dump in tmp_path.glob(f"{kernel}*.bin"))
    operands = " ".join(operands for *_, operands in reader.disasm_lite(code, 0))
    assert max(re.findall("[xyz]mm", operands)) == {128: "xmm", 256: "ymm"}[bits]


@on_x86
@pytest.mark.usefixtures("kernels_run")
def test_functions_give_the_same_bits_at_every_width():
    program = """
    torch.manualSeed(1)
    for _, x in ipairs{torch.randn(999) * 300, torch.randn(999):float() * 40} do
       for _, y in ipairs{x:clone():exp(), (x / 50):tanh(), x:clone():abs():log()} do
          y:apply(function(value) io.write(('%a '):format(value)) end)
       end
    end"""
    assert len({lua(program, backend="mkl", env={BITS: b}) for b in ("128", "256", "512")}) == 1


@on_x86
def test_a_width_that_does_not_exist_is_named():
    done = th("-e", "torch.ones(9):add(1)", env={BITS: "64"})
    assert done.returncode != 0
    assert f"{BITS} is '64'; it can be 128, 256 or 512" in done.stderr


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
