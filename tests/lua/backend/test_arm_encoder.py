"""Every named instruction for Arm, as a real disassembler reads it. This runs on any machine."""

import re

import capstone
import pytest
from support import ROOT, lua, th

# `c` is an assembler; f4 is four floats, d2 two doubles, and so on. M and N are memory.
PRELUDE = """
local target = require '_backend.simd.arm64'
local TYPES = {f = 'Float', d = 'Double', i = 'Int', l = 'Long'}
local function show(source)
   local c, at = target.assembler(), target.at
   local names = {c = c, at = at, sp = target.stack, M = at(1, 32), N = at(1, -8, 2, 4)}
   setfenv(assert(loadstring(source)), setmetatable(names, {__index = function(_, name)
      return target.vectors(c, TYPES[name:sub(1, 1)], tonumber(name:sub(2)))
   end}))()
   print((('%02x'):rep(#c)):format(unpack(c)))
end
"""

GENERAL = {
    "c:load(3, 19) c:load(4, sp) c:store(5, 6)": "add x3, x19, 0; mov x4, sp; add x5, x6, 0",
    "c:load(0, M) c:store(at(sp, 32760), 24)": "ldr x0, [x1, 0x20]; str x24, [sp, 0x7ff8]",
    "c:load(0, at(1, -256)) c:load(0, at(1, 4))": "ldur x0, [x1, -0x100]; ldur x0, [x1, 4]",
    "c:load(0, at(1, 32768))": "mov x17, 0x8000; ldr x0, [x1, x17]",
    "c:load(0, at(1, -257))": "mov x17, -0x101; ldr x0, [x1, x17]",
    "c:load(0, at(1, 0, 2, 8))": "ldr x0, [x1, x2, lsl 3]",
    "c:store(N, 0)": "add x16, x1, x2, uxtx 2; stur x0, [x16, -8]",
    "c:lea(0, N)": "add x0, x1, x2, uxtx 2; sub x0, x0, 8",
    "c:lea(0, at(sp, 4096))": "mov x17, 0x1000; add x0, sp, x17",
    "c:add(0, 1) c:subtract(2, M)": "adds x0, x0, x1; ldr x15, [x1, 0x20]; subs x2, x2, x15",
    "c:multiply(3, 4) c:mask(5, 6) c:halve(7)": "mul x3, x3, x4; ands x5, x5, x6; lsr x7, x7, 1",
    "c:compare(0, 1) c:moveIfGreater(2, 3)": "cmp x0, x1; csel x2, x3, x2, gt",
    "c:addTo(M, 2)": "ldr x15, [x1, 0x20]; adds x15, x15, x2; str x15, [x1, 0x20]",
    "c:clear(8) c:decrement(8)": "mov x8, 0; subs x8, x8, 1",
    "c:subtractConstant(0, -4)": "adds x0, x0, 4",
    "c:subtractConstant(0, 5000)": "mov x17, -0x1388; adds x0, x0, x17, uxtx",
    "c:set(0, 2 ^ 40 + 5)": "mov x0, 5; movk x0, 0x100, lsl 32",
    "c:set(0, -2 ^ 32)": "mov x0, -0x10000; movk x0, 0, lsl 16",
    "c:call(4) c:callC(M) c:endVectors()": "blr x4; ldr x15, [x1, 0x20]; blr x15",
    "c:loadInteger(0, M, 'Byte') c:loadInteger(0, at(1, 0, 2), 'Char')": (
        "ldrb w0, [x1, 0x20]; ldrsb x0, [x1, x2]"
    ),
    "c:loadInteger(0, M, 'Short') c:loadInteger(0, M, 'Int') c:loadInteger(0, M, 'Long')": (
        "ldrsh x0, [x1, 0x20]; ldrsw x0, [x1, 0x20]; ldr x0, [x1, 0x20]"
    ),
    "for n = 0, 3 do c:storeLow(M, 0, 2 ^ n) end": (
        "strb w0, [x1, 0x20]; strh w0, [x1, 0x20]; str w0, [x1, 0x20]; str x0, [x1, 0x20]"
    ),
    "c:pause()": "yield",
    "c:readTicks(3)": "mrs x3, cntvct_el0",
    "c:prefetch(at(1, 0, 2))": "prfm pldl1keep, [x1, x2]",
    "c:push(0) c:pop(1) c:ret()": "str x0, [sp, -0x10]!; ldr x1, [sp], 0x10; ret",
    "c:fetchAndAdd(at(1), 2)": (
        "ldaxr x15, [x1]; adds x14, x15, x2; stlxr w17, x14, [x1]; cbnz w17, 0; add x2, x15, 0"
    ),
    "c:ret() c:jumpIf('less', c:here()) c:jumpIf('notLess', 0)": "ret; b.lt 4; b.ge 0",
    "local j = c:jumpIf('zero') c:jumpIf('always', 0) j()": "b.eq 8; b.al 0",
    "c:repeating(3, function() c:ret() end)": "ret; subs x3, x3, 1; b.ne 0",
    "c:enter{19} c:reserve()(65600) c:leave()": (
        "stp x29, x30, [sp, -0x10]!; mov x29, sp; str x19, [sp, -0x10]!; mov x17, 0x40; "
        "movk x17, 1, lsl 16; sub sp, sp, x17; mov x17, 0x40; movk x17, 1, lsl 16; "
        "add sp, sp, x17; ldr x19, [sp], 0x10; ldp x29, x30, [sp], 0x10; ret"
    ),
}

# `b`, `s` and `d` after a register stand for 16, 4 and 2 lanes.
VECTOR = {
    "f4:load(0, M) f2:load(1, M) f1:store(M, 15)": (
        "ldr q16, [x1, 0x20]; ldr d17, [x1, 0x20]; str s31, [x1, 0x20]"
    ),
    "d2:loadBlock(0, at(1, 8), 0) d2:storeBlock(at(1, 0, 2), 0, 0)": (
        "ldur q16, [x1, 8]; str q16, [x1, x2]"
    ),
    "f4:load(0, 1) f4:load(2, 2) f4:zero(3)": "mov 16b, 17b; movi 19d, 0000000000000000",
    "f4:firstLanes(0, 3, 4)": "mov x4, ADDRESS; ldr q16, [x4]",
    "d2:countLanes(0, 3, 4)": "mov x4, ADDRESS; sub x4, x4, x3, lsl 3; ldr q16, [x4]",
    "d2:loadPartial(0, M, 1)": (
        "movi 16d, 0000000000000000; add x16, x1, 0x20; "
        "mov w17, v17.s[0]; cbz w17, 0x14; ld1 {v16.d}[0], [x16], 8; "
        "mov w17, v17.s[2]; cbz w17, 0x20; ld1 {v16.d}[1], [x16], 8"
    ),
    "f2:storePartial(M, 0, 1)": (
        "add x16, x1, 0x20; mov w17, v17.s[0]; cbz w17, 0x10; st1 {v16.s}[0], [x16], 4; "
        "mov w17, v17.s[1]; cbz w17, 0x1c; st1 {v16.s}[1], [x16], 4"
    ),
    "f4:loadStrided(0, M, 2)": "movi 16d, 0000000000000000; add x16, x1, 0x20; mov x17, 8; "
    + "; ".join(f"ld1 {{v16.s}}[{lane}], [x16], x17" for lane in range(4)),
    "d2:storeBytes(M, 0, 1)": (
        "fcvtzs 16d, 16d; xtn v16.2s, 16d; xtn v16.4h, 16s; xtn v16.8b, v16.8h; str h16, [x1, 0x20]"
    ),
    "f4:broadcast(0, at(1)) d2:broadcast(1, M)": (
        "ld1r {16s}, [x1]; add x16, x1, 0x20; ld1r {17d}, [x16]"
    ),
    "i4:broadcastGeneral(0, 1) d2:broadcastGeneral(0, 1)": "dup 16s, w1; dup 16d, x1",
    "f4:add(0, 1, 2) d2:sub(0, 1, 2)": "fadd 16s, 17s, 18s; fsub 16d, 17d, 18d",
    "i4:add(0, 1, 2) i4:sub(0, 1, 2)": "add 16s, 17s, 18s; sub 16s, 17s, 18s",
    "f1:mul(0, 1, M) d2:div(0, 1, 2)": "ldr s1, [x1, 0x20]; fmul 16s, 17s, 1s; fdiv 16d, 17d, 18d",
    "f4:bitAnd(0, 1, 2) f4:bitXor(0, 1, 2) f4:keep(0, 1, 2)": (
        "and 16b, 17b, 18b; eor 16b, 17b, 18b; and 16b, 17b, 18b"
    ),
    "d2:multiplyAdd(0, 1, 2) f4:fused(0, 1, 2, 0)": "fmla 16d, 17d, 18d; fmla 16s, 17s, 18s",
    "f4:fused(0, 0, 1, 2)": "mov 0b, 18b; fmla 0s, 16s, 17s; mov 16b, 0b",
    "d2:sqrt(0, 1) f4:round(0, 1, 'floor')": "fsqrt 16d, 17d; frintm 16s, 17s",
    "d2:round(0, 1, 'ceil') f4:round(0, 1, 'trunc')": "frintp 16d, 17d; frintz 16s, 17s",
    "d2:shift(0, 1, 'left', 52) f4:shift(0, 1, 'right', 23) i4:shift(0, 1, 'signed', 31)": (
        "shl 16d, 17d, 0x34; ushr 16s, 17s, 0x17; sshr 16s, 17s, 0x1f"
    ),
    "f4:compare(0, 1, 2, 'lt') d2:compare(0, 1, 2, 'le')": (
        "fcmgt 16s, 18s, 17s; fcmge 16d, 18d, 17d"
    ),
    "f4:compare(0, 1, 2, 'ne')": "fcmeq 16s, 17s, 18s; mvn 16b, 16b",
    "f4:compare(0, 1, 2, 'unordered')": (
        "fcmeq 0s, 17s, 17s; fcmeq 16s, 18s, 18s; and 16b, 16b, 0b; mvn 16b, 16b"
    ),
    "f4:select(0, 1, 2, 3)": "mov 16b, 17b; bsl 16b, 18b, 19b",
    "f4:min(0, 1, 2)": "fcmgt 16s, 18s, 17s; bsl 16b, 17b, 18b",
    "f4:max(0, 0, 1) d2:max(0, 1, 0)": (
        "fcmgt 0s, 16s, 17s; bif 16b, 17b, 0b; fcmgt 0d, 17d, 16d; bit 16b, 17b, 0b"
    ),
    "f2:convert(0, 1, 'Double') d2:convert(0, 1, 'Float') f4:convert(0, 1, 'Int')": (
        "fcvtl 16d, v17.2s; fcvtn v16.2s, 17d; fcvtzs 16s, 17s"
    ),
    "i2:convert(0, 1, 'Double') i2:convert(0, 1, 'Long')": (
        "sshll 16d, v17.2s, 0; scvtf 16d, 16d; sshll 16d, v17.2s, 0"
    ),
    "f4:interleave(0, 1, 2, 0, 4) f4:interleave(0, 1, 2, 1, 8)": (
        "zip1 16s, 17s, 18s; zip2 16d, 17d, 18d"
    ),
    "f4:upperHalf(0, 1) f4:of('Float', 2):reduce(0, 1, function() end)": (
        "trn2 16d, 17d, 17d; trn2 17s, 16s, 16s"
    ),
    "d2:transpose()": "zip1 18d, 16d, 17d; zip2 19d, 16d, 17d; mov 16b, 18b; mov 17b, 19b",
}


def disassemble(code):
    found = list(capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM).disasm(code, 0))
    assert 4 * len(found) == len(code)
    text = "; ".join(f"{i.mnemonic} {i.op_str}".strip() for i in found).replace("#", "")
    text = re.sub(r"v(\d+)\.(?:16(b)|4(s)|2(d))\b", r"\1\2\3\4", text)
    return re.sub(r"mov x4, \w+(; movk x4, \w+, lsl \d+)+", "mov x4, ADDRESS", text)


def test_instructions_read_as_intended():
    cases = GENERAL | VECTOR
    lines = lua(PRELUDE + "\n".join(f"show [[{source}]]" for source in cases)).split()
    read = [disassemble(bytes.fromhex(line)) for line in lines]
    assert dict(zip(cases, read, strict=True)) == cases


@pytest.mark.parametrize(
    ("path", "pattern", "cases"),
    [
        ("assembler.lua", r"Assembler[:.]([a-z]\w+)", GENERAL),
        ("neon.lua", r"Vectors[:.]([a-z]\w+)", VECTOR),
    ],
)
def test_every_instruction_has_a_case(path, pattern, cases):
    names = set(re.findall(pattern, (ROOT / "lua/_backend/simd/arm64" / path).read_text()))
    not_instructions = {"new", "word", "instruction", "addressOf", "access", "finish"}
    assert names
    assert names - not_instructions <= set(re.findall(r":(\w+)", " ".join(cases)))


def test_a_target_that_fails_its_trial_is_not_used():
    program = """
    local target = require '_backend.simd.target'
    if not target.hasMultiplyAdd then os.exit(77) end
    assert(not require('_backend.simd.trial')())
    local vectors = target.vectors
    function target.vectors(...)
       local v = vectors(...)
       v.min = v.max
       return v
    end
    target.needsTrial, package.loaded['_backend.simd'] = true, nil
    print(require('_backend.simd').available())"""
    done = th("-e", program, backend="mkl")
    if done.returncode == 77:
        pytest.skip("no kernels for this processor")
    assert done.stdout.strip() == "false"
    assert "kernels are not in use (a trial of 'min' gave 4 for -2.5)" in done.stderr
