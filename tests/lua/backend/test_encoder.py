"""Every named instruction, as a real disassembler reads it."""

import re

import capstone
import pytest
from support import ROOT, lua

# `c` is an assembler; f8 is eight floats, d2 two doubles, and so on. M is memory.
PRELUDE = """
local target = require '_backend.simd.target'
local registers = require('_backend.simd.x86.assembler').registers
local TYPES = {f = 'Float', d = 'Double', i = 'Int', l = 'Long'}
local function show(source)
   local c = target.assembler()
   local names = {c = c, at = target.at, M = target.at(registers.r13, -8, registers.r12, 4)}
   setfenv(assert(loadstring(source)), setmetatable(names, {__index = function(_, name)
      return registers[name] or target.vectors(c, TYPES[name:sub(1, 1)], tonumber(name:sub(2)))
   end}))()
   print((('%02x'):rep(#c)):format(unpack(c)))
end
"""

GENERAL = {
    "c:load(r9, rax) c:load(rax, r15)": "mov r9, rax; mov rax, r15",
    "c:load(rcx, at(rsp)) c:load(r8, at(rbp))": "mov rcx, 8[rsp]; mov r8, 8[rbp]",
    "c:load(rcx, at(r12, 4096))": "mov rcx, 8[r12 + 0x1000]",
    "c:load(rcx, at(rax, 0, r9, 8))": "mov rcx, 8[rax + r9*8]",
    "c:load(rcx, at(r9, 0, rbp, 2))": "mov rcx, 8[r9 + rbp*2]",
    "c:store(M, r10) c:addTo(M, rsi)": "mov 8M, r10; add 8M, rsi",
    "c:lea(r11, M) c:add(r11, M) c:subtract(rdx, r8)": "lea r11, M; add r11, 8M; sub rdx, r8",
    "c:multiply(r14, M) c:compare(rdi, r9)": "imul r14, 8M; cmp rdi, r9",
    "c:moveIfGreater(r8, M) c:mask(rsp, r9)": "cmovg r8, 8M; and rsp, r9",
    "c:clear(r10) c:decrement(r10) c:decrement(M)": "xor r10, r10; dec r10; dec 8M",
    "c:call(r11) c:call(M) c:prefetch(M)": "call r11; call 8M; prefetcht0 1M",
    "c:push(r15) c:pop(rbx) c:ret()": "push r15; pop rbx; ret",
    "c:subtractConstant(r9, -4) c:fetchAndAdd(M, r8)": "sub r9, -4; lock xadd 8M, r8",
    "c:set(r10, 2 ^ 40) c:endVectors()": "movabs r10, 0x10000000000; vzeroupper",
    "c:ret() c:jumpIf('less', c:here()) c:jumpIf('notLess', 0)": "ret; jl 1; jge 0",
    "local j = c:jumpIf('zero') c:jumpIf('always', 0) j()": "je 0xb; jmp 0",
    "c:repeating(r9, function() c:ret() end)": "ret; dec r9; jne 0",
    "c:enter{rbx, r12} c:reserve()(64) c:leave()": (
        "push rbx; push r12; lea rsp, [rsp - 0x48]; vzeroupper; lea rsp, [rsp + 0x48]; "
        "pop r12; pop rbx; ret"
    ),
}

VECTOR = {
    "f8:load(9, M) d2:load(1, M)": "vmovups y9, 32M; vmovups x1, 16M",
    "f8:load(2, 15) f1:load(2, 15)": "vmovups y2, y15; vmovups x2, x15",
    "f1:load(9, M) d1:load(9, M) f2:load(9, M)": "vmovss x9, 4M; vmovsd x9, 8M; vmovsd x9, 8M",
    "d4:store(M, 9) f1:store(M, 1) d1:store(M, 8)": "vmovups 32M, y9; vmovss 4M, x1; vmovsd 8M, x8",
    "f8:firstLanes(15, 3, r9)": "movabs r9, ADDRESS; vmovups y15, 32[r9]",
    "f8:loadPartial(9, M, 15)": "vmaskmovps y9, y15, 32M",
    "d2:storePartial(M, 9, 15)": "vmaskmovps 16M, x15, x9",
    "f8:loadBlock(9, M, 0) f8:loadBlock(9, M, 1)": "vmovups x9, 16M; vinsertf128 y9, y9, 16M, 1",
    "f8:storeBlock(M, 9, 0) f8:storeBlock(M, 9, 1)": "vmovups 16M, x9; vextractf128 16M, y9, 1",
    "f4:loadStrided(9, at(r8), 2)": "vmovups x9, 16[r8]; vshufps x9, x9, 16[r8 + 0xc], 0xd8",
    "f4:loadStrided(9, at(r8), 3)": (
        "vmovss x9, 4[r8]; vinsertps x9, x9, 4[r8 + 0xc], 0x10; "
        "vinsertps x9, x9, 4[r8 + 0x18], 0x20; vinsertps x9, x9, 4[r8 + 0x24], 0x30"
    ),
    "f8:storeTruths(M, 9, 10)": (
        "vcvttps2dq y9, y9; vextractf128 x10, y9, 1; vpackssdw x9, x9, x10; "
        "vpackuswb x9, x9, x9; vmovq 8M, x9"
    ),
    **{
        f"d{lanes}:storeTruths(M, 9, 10)": (
            f"vcvttpd2dq x9, {source}; vpackssdw x9, x9, x9; vpackuswb x9, x9, x9; {store}"
        )
        for lanes, source, store in [
            (4, "y9", "vmovd 4M, x9"),
            (2, "x9", "vpextrw 2M, x9, 0"),
            (1, "x9", "vpextrb 1M, x9, 0"),
        ]
    },
    "f8:broadcast(9, M) d4:broadcast(9, M)": "vbroadcastss y9, 4M; vbroadcastsd y9, 8M",
    "d2:broadcast(9, M) d4:zero(9)": "vmovddup x9, 8M; vxorps y9, y9, y9",
    "i4:broadcastGeneral(9, r10)": "vmovd x9, r10d; vpshufd x9, x9, 0",
    "d4:broadcastGeneral(9, r10)": "push r10; vbroadcastsd y9, 8[rsp]; pop r10",
    **{
        f"f8:{name}(9, 2, 15) d2:{name}(1, 10, M)": f"v{op}ps y9, y2, y15; v{op}pd x1, x10, 16M"
        for name, op in {"bitAnd": "and", "bitXor": "xor", "keep": "and"}.items()
    },
    **{
        f"f8:{op}(9, 2, 15) d2:{op}(1, 10, M) f1:{op}(1, 2, M) d1:{op}(1, 2, M)": (
            f"v{op}ps y9, y2, y15; v{op}pd x1, x10, 16M; v{op}ss x1, x2, 4M; v{op}sd x1, x2, 8M"
        )
        for op in ["add", "sub", "mul", "div", "min", "max"]
    },
    "i4:add(9, 2, M) i4:sub(1, 9, 15)": "vpaddd x9, x2, 16M; vpsubd x1, x9, x15",
    "i4:bitAnd(9, 2, M) i4:bitXor(1, 9, 15)": "vpand x9, x2, 16M; vpxor x1, x9, x15",
    "f8:multiplyAdd(9, 2, M)": "vfmadd231ps y9, y2, 32M",
    "d2:multiplyAdd(1, 10, 15)": "vfmadd231pd x1, x10, x15",
    "f8:sqrt(9, 1) d2:sqrt(1, 9)": "vsqrtps y9, y1; vsqrtpd x1, x9",
    "f8:round(9, 1, 'floor') d2:round(1, 9, 'ceil')": "vroundps y9, y1, 9; vroundpd x1, x9, 0xa",
    "d4:round(1, 9, 'trunc') i4:shift(9, 1, 'left', 7)": "vroundpd y1, y9, 0xb; vpslld x9, x1, 7",
    "i4:shift(1, 9, 'right', 1) i4:shift(1, 9, 'signed', 2)": "vpsrld x1, x9, 1; vpsrad x1, x9, 2",
    **{
        f"f8:compare(9, 1, 15, '{how}') d2:compare(1, 9, 2, '{how}')": (
            f"vcmp{op}ps y9, y1, y15; vcmp{op}pd x1, x9, x2"
        )
        for how, op in {"ne": "neq", "unordered": "unord"}.items()
        | {(how, how) for how in ["eq", "lt", "le", "gt", "ge"]}
    },
    "f8:select(9, 13, 10, 1)": "vblendvps y9, y1, y10, y13",
    "d2:select(1, 2, 3, 9)": "vblendvpd x1, x9, x3, x2",
    "f4:convert(9, 1, 'Double') d4:convert(1, 9, 'Float')": "vcvtps2pd y9, x1; vcvtpd2ps x1, y9",
    "i4:convert(9, 1, 'Double') i2:convert(1, 9, 'Long')": "vcvtdq2pd y9, x1; vpmovsxdq x1, x9",
    "i4:upperHalf(9, 1)": "vpunpckhqdq x9, x1, x1",
    "f8:reduce(9, 1, function(half) half:add(9, 9, 1) end)": (
        "vextractf128 x1, y9, 1; vaddps x9, x9, x1; vunpckhpd x1, x9, x9; vaddps x9, x9, x1; "
        "vmovshdup x1, x9; vaddps x9, x9, x1"
    ),
    "d4:transpose()": "vmovups y2, y0; vunpcklpd y0, y2, y1; vunpckhpd y1, y2, y1",
    "f4:transpose()": (
        "vunpcklps x4, x0, x1; vunpckhps x5, x0, x1; vunpcklps x6, x2, x3; vunpckhps x7, x2, x3; "
        "vunpcklpd x0, x4, x6; vunpckhpd x1, x4, x6; vunpcklpd x2, x5, x7; vunpckhpd x3, x5, x7"
    ),
}

CASES = GENERAL | VECTOR
SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xmmword": 16, "ymmword": 32}


def disassemble(code):
    """In the tables' notation, where `ymmword ptr [r8]` is `32[r8]` and `ymm9` is `y9`."""
    found = list(capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64).disasm(code, 0))
    assert sum(i.size for i in found) == len(code)
    text = "; ".join(f"{i.mnemonic} {i.op_str}".strip() for i in found)
    text = re.sub(r"(\w+) ptr ", lambda size: str(SIZES[size[1]]), text)
    text = text.replace("[r13 + r12*4 - 8]", "M").replace("mm", "")
    # A SIB byte without an index is shown as `riz`.
    return re.sub(r"(?<=movabs r9, )\w+", "ADDRESS", text.replace(" + riz", ""))


def test_instructions_read_as_intended():
    lines = lua(PRELUDE + "\n".join(f"show[[{source}]]" for source in CASES)).split()
    read = [disassemble(bytes.fromhex(line)) for line in lines]
    assert dict(zip(CASES, read, strict=True)) == CASES


@pytest.mark.parametrize(
    ("path", "pattern", "cases"),
    [
        ("x86/assembler.lua", r"function Assembler:(\w+)", GENERAL),
        ("x86/avx.lua", r"Vectors[:.]([a-z]\w+)", VECTOR),
    ],
)
def test_every_instruction_has_a_case(path, pattern, cases):
    names = set(re.findall(pattern, (ROOT / "lua/_backend/simd" / path).read_text()))
    not_instructions = {"bytes", "int32", "operands", "wide", "vex", "finish"}
    assert names
    assert names - not_instructions <= set(re.findall(r":(\w+)", " ".join(cases)))
