-- x86-64 with AVX or AVX-512, with the registers used as on Linux.
local assembler = require '_backend.simd.x86.assembler'
local kinds = require '_tensor.kinds'
local processor = require '_backend.simd.x86.processor'
local fail = require('_host.errors').fail
local r = assembler.registers

local widest, bits = processor.hasAvx512 and 64 or 32, os.getenv('MKLTORCH_VECTOR_BITS') or ''
local bytes = math.min(widest, ({[''] = 64, ['512'] = 64, ['256'] = 32, ['128'] = 16})[bits]
                          or fail("MKLTORCH_VECTOR_BITS is '%s'; it can be 128, 256 or 512", bits))
local isWide = bytes == 64

---@type Target
local x86 = {
   name = 'AVX', keepsOrderOfStores = true,
   runsHere = processor.hasAvx, hasMultiplyAdd = processor.hasFma and processor.hasAvx2,
   hasScale = isWide, shareOfPeak = bytes / widest, isBlasTuned = processor.isIntel,
   vectorBytes = bytes, blockBytes = 16, vectorRegisters = isWide and 32 or 16,
   masks = isWide and 7 or 16, cacheBytes = processor.cacheBytes,
   arguments = {r.rdi, r.rsi, r.rdx, r.rcx}, scratch = {r.rax, r.r8, r.r9, r.r10, r.r11},
   saved = {r.rbx, r.rbp, r.r12, r.r13, r.r14, r.r15}, stack = r.rsp, realArgument = 0,
   result = r.rax, at = assembler.at, assembler = assembler.new,
}

-- Start-up reads the table, and may never compile a kernel.
function x86.vectors(code, element, lanes)
   lanes = lanes or x86.vectorBytes / kinds[element].bytes
   return require(isWide and '_backend.simd.x86.avx512' or '_backend.simd.x86.avx')
      :new(code, element, lanes)
end

if processor.hasAvx2 then
   x86.integers = {bytes = math.min(bytes, 32), registers = 14, vectors = function(...)
      return require('_backend.simd.x86.integers'):new(...)
   end}
end

return x86
