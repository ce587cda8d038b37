-- The Mersenne Twister's step in AVX, four words at a time.
local ffi = require 'ffi'
local x86 = require '_backend.simd.x86'
local at, r, ipairs = x86.at, x86.registers, ipairs

local LOAD, STORE, STORE_DOUBLES = {2, 1, 0x6f}, {2, 1, 0x7f}, {1, 1, 0x11}
local AND, XOR, SHIFT, TO_DOUBLES = {1, 1, 0xdb}, {1, 1, 0xef}, {1, 1, 0x72}, {2, 1, 0xe6}
local MULTIPLY, ADD = {1, 1, 0x59}, {1, 1, 0x58}
local BROADCAST, BROADCAST_DOUBLE = {1, 2, 0x18}, {1, 2, 0x19}
local RIGHT, RIGHT_SIGNED, LEFT = 2, 4, 6
-- Vector registers.
local WORD, NEXT, SPARE, TOP_BIT, MATRIX, MASK_B, MASK_C, UNIT, HALF = 0, 1, 2, 3, 4, 5, 6, 7, 8

---Compiles `step(words, uniforms)`, which writes the next state after the present one in `words`,
---and its tempered words / 2^32 to `uniforms`.
---@param constants {words: integer, lag: integer, matrix: integer, maskB: integer, maskC: integer}
---@return ffi.cdata*? step nil if the system refuses executable memory
return function(constants)
   local code, words, uniforms, index, last = x86.assembler(), r.rdi, r.rsi, r.rcx, r.rdx
   local function word(distance) return at(words, 4 * distance, index, 4) end
   local function apply(opcode, to, a, b) code:vector(opcode, false, to, a, b) end
   local function shift(how, to, from, bits) code:vector(SHIFT, false, how, to, from, bits) end
   local function spread(opcode, register, bits)
      code:set(r.rax, bits)
      code:push(r.rax)
      code:vector(opcode, true, register, nil, at(r.rsp))
      code:pop(r.rax)
   end

   spread(BROADCAST, TOP_BIT, 2 ^ 31)
   spread(BROADCAST, MATRIX, constants.matrix)
   spread(BROADCAST, MASK_B, constants.maskB)
   spread(BROADCAST, MASK_C, constants.maskC)
   spread(BROADCAST_DOUBLE, UNIT, (1023 - 32) * 2 ^ 52)
   spread(BROADCAST_DOUBLE, HALF, (1023 - 1) * 2 ^ 52)
   code:clear(index)
   code:set(last, constants.words)

   local loop = code:here()
   -- This word's top bit joined to the rest of the next.
   apply(LOAD, NEXT, nil, word(1))
   apply(XOR, WORD, NEXT, word(0))
   apply(AND, WORD, WORD, TOP_BIT)
   apply(XOR, WORD, WORD, NEXT)
   shift(RIGHT, WORD, WORD, 1)
   shift(LEFT, NEXT, NEXT, 31)
   shift(RIGHT_SIGNED, NEXT, NEXT, 31)
   apply(AND, NEXT, NEXT, MATRIX)
   apply(XOR, WORD, WORD, NEXT)
   apply(XOR, WORD, WORD, word(constants.lag))
   apply(STORE, WORD, nil, word(constants.words))
   for _, round in ipairs{{RIGHT, 11}, {LEFT, 7, MASK_B}, {LEFT, 15, MASK_C}, {RIGHT, 18}} do
      shift(round[1], SPARE, WORD, round[2])
      if round[3] then apply(AND, SPARE, SPARE, round[3]) end
      apply(XOR, WORD, WORD, SPARE)
   end
   -- The conversion is signed, so 2^31 is taken off before it and a half put back after.
   apply(XOR, WORD, WORD, TOP_BIT)
   code:vector(TO_DOUBLES, true, WORD, nil, WORD)
   code:vector(MULTIPLY, true, WORD, WORD, UNIT)
   code:vector(ADD, true, WORD, WORD, HALF)
   code:vector(STORE_DOUBLES, true, WORD, nil, at(uniforms, 0, index, 8))
   code:lea(index, at(index, 4))
   code:compare(index, last)
   code:jumpIf('less', loop)
   code:zeroUpper()
   code:ret()
   return code:finish(ffi.typeof('void (*)(int32_t *, double *)'))
end
