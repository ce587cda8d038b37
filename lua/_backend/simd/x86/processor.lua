-- What the processor can do.
local ffi = require 'ffi'
local assembler = require '_backend.simd.x86.assembler'
local band, r = bit.band, assembler.registers

local CPUID, XGETBV = '\x0f\xa2', '\x0f\x01\xd0'

-- What an instruction leaves in a register; 0 if it cannot be run.
local function ask(instruction, leaf, register)
   if ffi.arch ~= 'x64' then return 0 end
   local code = assembler.new()
   code:push(r.rbx)
   code:set(r.rax, leaf)
   code:clear(r.rcx)
   code:bytes(instruction:byte(1, -1))
   code:load(r.rax, register)
   code:pop(r.rbx)
   code:ret()
   local question = code:finish(nil, 'int (*)(void)')
   return question and question() or 0
end

local function has(bits, wanted) return band(bits, wanted) == wanted end

local AVX_AND_OSXSAVE, SAVES_XMM_AND_YMM, FMA, AVX2 = 0x18000000, 6, 0x1000, 0x20
-- The foundation with DQ, BW and VL, and BMI2: all that have AVX-512 but the Xeon Phi.
local AVX512, SAVES_ZMM_AND_MASKS = bit.tobit(0xc0030100), 0xe0
local SECOND_CACHE = 0x80000006
local GENUINE = 0x756e6547 -- how 'GenuineIntel' starts

local features = ask(CPUID, 1, r.rcx)
local avx = has(features, AVX_AND_OSXSAVE) and has(ask(XGETBV, 0, r.rax), SAVES_XMM_AND_YMM)
local extended = avx and ask(CPUID, 0, r.rax) >= 7 and ask(CPUID, 7, r.rbx) or 0
local avx512 = has(extended, AVX512) and has(ask(XGETBV, 0, r.rax), SAVES_ZMM_AND_MASKS)

return {
   ---Whether the processor has AVX, and the system saves its registers.
   hasAvx = avx,
   ---The second cache of one core; 0 if it does not say.
   cacheBytes = 1024 * bit.rshift(ask(CPUID, SECOND_CACHE, r.rcx), 16),
   hasFma = avx and has(features, FMA),
   hasAvx2 = has(extended, AVX2),
   hasAvx512 = avx512,
   isIntel = ask(CPUID, 0, r.rbx) == GENUINE,
}
