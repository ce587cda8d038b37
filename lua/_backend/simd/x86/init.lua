-- x86-64 with AVX, called as on Linux.
local assembler = require '_backend.simd.x86.assembler'
local r = assembler.registers

---@type Target
return {
   vectorBytes = require('_backend.simd.x86.processor').vectorBytes,
   blockBytes = 16, vectorRegisters = 16,
   arguments = {r.rdi, r.rsi, r.rdx, r.rcx}, scratch = {r.rax, r.r8, r.r9, r.r10, r.r11},
   saved = {r.rbx, r.rbp, r.r12, r.r13, r.r14, r.r15}, stack = r.rsp,
   at = assembler.at, assembler = assembler.new, vectors = require '_backend.simd.x86.avx',
}
