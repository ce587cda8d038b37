"""Every named instruction, as a real disassembler reads it."""

import itertools
import re

import capstone
import pytest
from support import ROOT, lua

# `c` is an assembler; f8 is eight floats, d2 two doubles, and so on. M is memory.
PRELUDE = """
local target = require '_backend.simd.x86'
local registers = require('_backend.simd.x86.assembler').registers
local TYPES = {f = 'Float', d = 'Double', i = 'Int', l = 'Long'}
TYPES.b, TYPES.c, TYPES.s = 'Byte', 'Char', 'Short'
require('_backend.simd.x86.processor').hasAvx2 = true
require('_host.system').convention = 'standard'
local function show(table, source)
   local Vectors = require('_backend.simd.x86.' .. table)
   local c = target.assembler()
   local names = {c = c, at = target.at, M = target.at(registers.r13, -8, registers.r12, 4)}
   setfenv(assert(loadstring(source)), setmetatable(names, {__index = function(_, name)
      return registers[name] or Vectors:new(c, TYPES[name:sub(1, 1)], tonumber(name:sub(2)))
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
    "c:loadInteger(r9, M, 'Byte') c:loadInteger(rsi, M, 'Char')": "movzx r9, 1M; movsx rsi, 1M",
    "c:loadInteger(r9, M, 'Short') c:loadInteger(r9, M, 'Int')": "movsx r9, 2M; movsxd r9, 4M",
    "c:loadInteger(r9, M, 'Long') c:storeLow(M, r9, 8)": "mov r9, 8M; mov 8M, r9",
    "c:storeLow(at(rax), rsi, 1) c:storeLow(M, r9, 1)": "mov 1[rax], sil; mov 1M, r9b",
    "c:storeLow(M, r9, 2) c:storeLow(M, rdx, 4)": "mov 2M, r9w; mov 4M, edx",
    "c:pause()": "pause",
    "c:readTicks(r9)": "rdtsc; shl rdx, 0x20; lea r9, [rax + rdx]",
    "c:halve(r9)": "shr r9, 1",
    "c:moveIfGreater(r8, M) c:mask(rsp, r9)": "cmovg r8, 8M; and rsp, r9",
    "c:clear(r10) c:decrement(r10) c:decrement(M)": "xor r10, r10; dec r10; dec 8M",
    "c:call(r11) c:call(M) c:prefetch(M)": "call r11; call 8M; prefetcht0 1M",
    "c:prefetchToWrite(M)": "prefetchw 1M",
    "c:callC(r11)": "call r11",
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
    "f8:loadStrided(9, at(r8), 2)": (
        "vmovups y9, 32[r8]; vshufps y9, y9, 32[r8 + 0x1c], 0xd8; vpermpd y9, y9, 0xd8"
    ),
    "f4:loadStrided(9, at(r8), 3)": (
        "vmovss x9, 4[r8]; vinsertps x9, x9, 4[r8 + 0xc], 0x10; "
        "vinsertps x9, x9, 4[r8 + 0x18], 0x20; vinsertps x9, x9, 4[r8 + 0x24], 0x30"
    ),
    "f8:storeBytes(M, 9, 10, true)": (
        "vcvttps2dq y9, y9; vextractf128 x10, y9, 1; vpackssdw x9, x9, x10; "
        "vpackuswb x9, x9, x9; vmovq 8M, x9"
    ),
    "f4:storeBytes(M, 9, 10)": (
        "vcvttps2dq x9, x9; vpslld x9, x9, 0x18; vpsrld x9, x9, 0x18; vpackssdw x9, x9, x9; "
        "vpackuswb x9, x9, x9; vmovd 4M, x9"
    ),
    **{
        f"d{lanes}:storeBytes(M, 9, 10, true)": (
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
    "f8:of('Double', 4):countLanes(15, rcx, r9)": (
        "movabs r9, ADDRESS; sub r9, rcx; add r9, r9; add r9, r9; add r9, r9; vmovups y15, 32[r9]"
    ),
    "f8:fused(1, 1, 2, 3) d4:fused(2, 1, 2, 3)": "vfmadd213ps y1, y2, y3; vfmadd213pd y2, y1, y3",
    "f8:fused(3, 1, 2, 3) f8:fused(9, 1, 2, 3)": (
        "vfmadd231ps y3, y1, y2; vmovups y9, y3; vfmadd231ps y9, y1, y2"
    ),
    "f8:shift(9, 1, 'left', 7) d4:shift(1, 9, 'right', 2)": "vpslld y9, y1, 7; vpsrlq y1, y9, 2",
    "f8:interleave(9, 1, 2, 0, 4) f8:interleave(9, 1, 2, 1, 8)": (
        "vunpcklps y9, y1, y2; vunpckhpd y9, y1, y2"
    ),
    "f8:alternateBlocks(9, 1, 2, 0) d4:alternateBlocks(9, 1, 2, 1)": (
        "vperm2f128 y9, y1, y2, 0x20; vperm2f128 y9, y1, y2, 0x31"
    ),
    "d4:transpose()": "vmovups y2, y0; vunpcklpd y0, y2, y1; vunpckhpd y1, y2, y1",
    "f4:transpose()": (
        "vunpcklps x4, x0, x1; vunpckhps x5, x0, x1; vunpcklps x6, x2, x3; vunpckhps x7, x2, x3; "
        "vunpcklpd x0, x4, x6; vunpckhpd x1, x4, x6; vunpcklpd x2, x5, x7; vunpckhpd x3, x5, x7"
    ),
}

# AVX-512 spells these otherwise. It must read all other cases of VECTOR as AVX does.
RESPELT = re.compile(
    "Lanes|Partial|Block|keep|select|compare|round|broadcastGeneral|i4:bit|storeB|f8:red"
)
WIDE = {source: text for source, text in VECTOR.items() if not RESPELT.search(source)} | {
    "f16:load(25, M) d8:store(M, 16) f1:load(31, M)": (
        "vmovups z25, 64M; vmovups 64M, z16; vmovss x31, 4M"
    ),
    **{
        f"f16:add({a}, {b}, {c}) d4:mul({a}, {b}, {c})": (
            f"vaddps z{a}, z{b}, z{c}; vmulpd y{a}, y{b}, y{c}"
        )
        for a, b, c in itertools.permutations([3, 12, 21, 30], 3)
    },
    "f16:firstLanes(31, 16, r10)": "movabs r10, 0xffff; kmovw k4, r10d",
    "d8:countLanes(6, rcx, r10)": (
        "movabs r10, 0xffffffffffffffff; bzhi r10, r10, rcx; kmovw k7, r10d"
    ),
    "f16:loadPartial(25, M, 7) d2:storePartial(M, 25, 1)": (
        "vmovups z25 {k1} {z}, 64M; vmovupd 16M {k2}, x25"
    ),
    "f16:loadBlock(25, M, 3) d8:storeBlock(M, 25, 2)": (
        "vinsertf32x4 z25, z25, 16M, 3; vextractf32x4 16M, z25, 2"
    ),
    "f16:storeBytes(M, 25, 1) d8:storeBytes(M, 25, 1) f4:storeBytes(M, 9, 1)": (
        "vcvttps2dq z25, z25; vpmovdb 16M, z25; vcvttpd2dq y25, z25; vpmovdb 8M, y25; "
        "vcvttps2dq x9, x9; vpmovdb 4M, x9"
    ),
    "f16:loadStrided(25, at(r8), 2)": (
        "vmovups z25, 64[r8]; vshufps z25, z25, 64[r8 + 0x3c], 0xd8; vpermpd z25, z25, 0xd8; "
        "vshuff32x4 z25, z25, z25, 0xd8"
    ),
    "f16:broadcast(25, M) d8:broadcast(25, M)": "vbroadcastss z25, 4M; vbroadcastsd z25, 8M",
    "i8:broadcastGeneral(25, r10) d8:broadcastGeneral(1, rax)": (
        "vpbroadcastd y25, r10d; vpbroadcastq z1, rax"
    ),
    "i16:bitAnd(25, 2, M) i8:bitXor(1, 25, 15)": "vpandd z25, z2, 64M; vpxord y1, y25, y15",
    "d8:shift(25, 17, 'left', 2) i16:shift(1, 25, 'signed', 2)": (
        "vpsllq z25, z17, 2; vpsrad z1, z25, 2"
    ),
    "f16:round(25, 1, 'floor') d2:round(1, 25, 'ceil')": (
        "vrndscaleps z25, z1, 9; vrndscalepd x1, x25, 0xa"
    ),
    "f16:scale(25, 1, 17) d8:scale(1, 25, 2)": "vscalefps z25, z1, z17; vscalefpd z1, z25, z2",
    "f16:compare(30, 17, 25, 'lt') d2:compare(0, 1, 2, 'unordered')": (
        "vcmpltps k3, z17, z25; vcmpunordpd k1, x1, x2"
    ),
    "f16:select(25, 30, 17, 1) d8:select(1, 0, 2, 3)": (
        "vblendmps z25 {k3}, z1, z17; vblendmpd z1 {k1}, z3, z2"
    ),
    "d8:keep(25, 30, 17)": "vmovupd z25 {k3} {z}, z17",
    "f8:convert(25, 17, 'Double') d8:convert(1, 25, 'Float')": (
        "vcvtps2pd z25, y17; vcvtpd2ps y1, z25"
    ),
    "f16:upperHalf(25, 17) f8:upperHalf(25, 17)": (
        "vextractf64x4 y25, z17, 1; vextractf32x4 x25, y17, 1"
    ),
    "f16:alternateBlocks(25, 1, 17, 1) d4:alternateBlocks(25, 1, 17, 1)": (
        "vshuff32x4 z25, z1, z17, 0xdd; vshuff32x4 y25, y1, y17, 3"
    ),
}

SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xmmword": 16, "ymmword": 32, "zmmword": 64}

INTEGERS = {
    "b32:load(9, M) b32:store(M, 9) i1:load(9, M)": (
        "vmovdqu y9, 32M; vmovdqu 32M, y9; vpbroadcastd x9, 4M"
    ),
    "b1:store(M, 9) s1:store(M, 9) b4:store(M, 9) l1:store(M, 9)": (
        "vpextrb 1M, x9, 0; vpextrw 2M, x9, 0; vmovd 4M, x9; vmovq 8M, x9"
    ),
    "b32:broadcast(9, M) l2:broadcast(9, M)": "vpbroadcastb y9, 1M; vpbroadcastq x9, 8M",
    "b32:add(9, 1, 2) s16:sub(9, 1, 2) i8:mul(9, 1, 2) l4:bitOr(9, 1, 2)": (
        "vpaddb y9, y1, y2; vpsubw y9, y1, y2; vpmulld y9, y1, y2; vpor y9, y1, y2"
    ),
    "b32:min(9, 1, 2) c32:max(9, 1, 2)": "vpminub y9, y1, y2; vpmaxsb y9, y1, y2",
    "l4:min(9, 1, 2)": "vpcmpgtq y14, y2, y1; vpblendvb y9, y2, y1, y14",
    "b32:compare(9, 1, 2, 'le')": "vpminub y14, y1, y2; vpcmpeqb y9, y14, y1",
    "b8:widen(9, 'Float') c4:widen(9, 'Long')": (
        "vpmovzxbd y9, x9; vcvtdq2ps y9, y9; vpmovsxbq y9, x9"
    ),
    "i8:truncate(9, 'Byte') l4:truncate(9, 'Int')": "vpslld y9, y9, 0x18; vpsrld y9, y9, 0x18",
    "l4:narrow(9, 'Byte')": (
        "vextracti128 x14, y9, 1; vshufps x9, x9, x14, 0x88; vpackusdw x9, x9, x9; "
        "vpackuswb x9, x9, x9"
    ),
    "l4:mulInts(9, 1, 2) i8:shiftLeft(9, 1, 2) l4:shiftRight(9, 1, 2)": (
        "vpmuldq y9, y1, y2; vpsllvd y9, y1, y2; vpsrlvq y9, y1, y2"
    ),
    "i4:div(9, 1, 2)": (
        "vcvtdq2pd y14, x1; vcvtdq2pd y15, x2; vdivpd y14, y14, y15; vcvttpd2dq x9, y14"
    ),
    "l4:reduce(9, 1, function(half) half:add(9, 9, 1) end)": (
        "vextracti128 x1, y9, 1; vpaddq x9, x9, x1; vpunpckhqdq x1, x9, x9; vpaddq x9, x9, x1"
    ),
}


def disassemble(code):
    """In the tables' notation, where `ymmword ptr [r8]` is `32[r8]` and `ymm9` is `y9`."""
    found = list(capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64).disasm(code, 0))
    assert sum(i.size for i in found) == len(code)
    text = "; ".join(f"{i.mnemonic} {i.op_str}".strip() for i in found)
    text = re.sub(r"(\w+) ptr ", lambda size: str(SIZES[size[1]]), text)
    text = text.replace("[r13 + r12*4 - 8]", "M").replace("mm", "")
    # A SIB byte without an index is shown as `riz`.
    return re.sub(r"(?<=movabs r9, )\w+", "ADDRESS", text.replace(" + riz", ""))


@pytest.mark.parametrize(
    ("table", "cases"), [("avx", GENERAL | VECTOR), ("avx512", WIDE), ("integers", INTEGERS)]
)
def test_instructions_read_as_intended(table, cases):
    lines = lua(PRELUDE + "\n".join(f"show('{table}', [[{source}]])" for source in cases)).split()
    read = [disassemble(bytes.fromhex(line)) for line in lines]
    assert dict(zip(cases, read, strict=True)) == cases


def test_the_borders_with_windows():
    sources = ["c:callC(r11)", "c:enter{} c:leave()"]
    shows = "".join(f"show('avx', [[{source}]])" for source in sources)
    lines = lua(f"{PRELUDE} require('_host.system').convention = 'win64' {shows}").split()
    call, function = (disassemble(bytes.fromhex(line)) for line in lines)
    assert call == (
        "mov rax, r11; mov r9, rcx; mov r8, rdx; mov rdx, rsi; mov rcx, rdi; "
        "lea rsp, [rsp - 0x20]; call rax; lea rsp, [rsp + 0x20]"
    )
    assert "mov rdi, rcx; mov rsi, rdx; mov rdx, r8; mov rcx, r9" in function
    saved = re.findall(r"vmovups (16\[.*?\]), (x\d+)", function)
    assert [register for _, register in saved] == [f"x{number}" for number in range(6, 16)]
    assert all(f"vmovups {register}, {place}" in function for place, register in saved)


@pytest.mark.parametrize(
    ("path", "pattern", "cases"),
    [
        ("x86/assembler.lua", r"function Assembler:(\w+)", GENERAL),
        ("x86/avx.lua", r"Vectors[:.]([a-z]\w+)", VECTOR),
        ("x86/avx512.lua", r"Vectors[:.]([a-z]\w+)", WIDE),
    ],
)
def test_every_instruction_has_a_case(path, pattern, cases):
    names = set(re.findall(pattern, (ROOT / "lua/_backend/simd" / path).read_text()))
    not_instructions = {"bytes", "int32", "operands", "wide", "vex", "evex", "finish"}
    not_instructions |= {"new", "encode"}
    assert names
    assert names - not_instructions <= set(re.findall(r":(\w+)", " ".join(cases)))
