-- What the processor can do.
local ffi = require 'ffi'
local assembler = require '_backend.simd.x86.assembler'
local band, r = bit.band, assembler.registers

local CPUID, XGETBV = '\x0f\xa2', '\x0f\x01\xd0'

-- What an instruction leaves in a register; 0 if it cannot be run.
local function ask(instruction, leaf, register)
   if ffi.arch ~= 'x64' or ffi.os ~= 'Linux' then return 0 end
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

local AVX_AND_OSXSAVE, SAVES_XMM_AND_YMM, FMA, AVX512 = 0x18000000, 6, 0x1000, 0x10000
local GENUINE = 0x756e6547 -- how 'GenuineIntel' starts

local features = ask(CPUID, 1, r.rcx)
local avx = has(features, AVX_AND_OSXSAVE) and has(ask(XGETBV, 0, r.rax), SAVES_XMM_AND_YMM)

return {
   ---Whether this is Linux on a processor with AVX, and the system saves its registers.
   hasAvx = avx,
   hasFma = avx and has(features, FMA),
   hasAvx512 = avx and has(ask(CPUID, 7, r.rbx), AVX512),
   isIntel = ask(CPUID, 0, r.rbx) == GENUINE,
}
