-- x86-64 with AVX, called as on Linux.
local assembler = require '_backend.simd.x86.assembler'
local kinds = require '_tensor.kinds'
local processor = require '_backend.simd.x86.processor'
local r = assembler.registers

---@type Target
local x86 = {
   runsHere = processor.hasAvx, hasMultiplyAdd = processor.hasFma,
   shareOfPeak = processor.hasAvx512 and 0.5 or 1, isMklTuned = processor.isIntel,
   -- A test halves the width before any kernel is loaded.
   vectorBytes = 32, blockBytes = 16, vectorRegisters = 16,
   arguments = {r.rdi, r.rsi, r.rdx, r.rcx}, scratch = {r.rax, r.r8, r.r9, r.r10, r.r11},
   saved = {r.rbx, r.rbp, r.r12, r.r13, r.r14, r.r15}, stack = r.rsp,
   at = assembler.at, assembler = assembler.new,
}

-- Start-up reads the table, and may never compile a kernel.
function x86.vectors(code, element, lanes)
   lanes = lanes or x86.vectorBytes / kinds[element].bytes
   return require('_backend.simd.x86.avx')(code, element, lanes)
end

return x86
