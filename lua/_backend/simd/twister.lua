-- The Mersenne Twister's step, for as many words at a time as a vector holds doubles.
local target = require '_backend.simd.target'
local at, ipairs = target.at, ipairs

-- Vector registers.
local WORD, NEXT, SPARE, TOP_BIT, MATRIX, MASK_B, MASK_C, UNIT, HALF = 0, 1, 2, 3, 4, 5, 6, 7, 8
local TEMPERING = {{'right', 11}, {'left', 7, MASK_B}, {'left', 15, MASK_C}, {'right', 18}}

---Compiles `step(words, uniforms)`, which writes the next state after the present one in `words`,
---and its tempered words / 2^32 to `uniforms`.
---@param constants {words: integer, lag: integer, matrix: integer, maskB: integer, maskC: integer}
---@return ffi.cdata*? step nil if the system refuses executable memory
return function(constants)
   local code, bits = target.assembler(), target.scratch[1]
   local words, uniforms, last, index = unpack(target.arguments)
   local doubles = target.vectors(code, 'Double')
   local ints = target.vectors(code, 'Int', doubles.lanes)
   local function word(distance) return at(words, 4 * distance, index, 4) end
   local function spread(vectors, register, value)
      code:set(bits, value)
      vectors:broadcastGeneral(register, bits)
   end

   code:enter{}
   spread(ints, TOP_BIT, 2 ^ 31)
   spread(ints, MATRIX, constants.matrix)
   spread(ints, MASK_B, constants.maskB)
   spread(ints, MASK_C, constants.maskC)
   spread(doubles, UNIT, (1023 - 32) * 2 ^ 52)
   spread(doubles, HALF, (1023 - 1) * 2 ^ 52)
   code:clear(index)
   code:set(last, constants.words)

   local loop = code:here()
   -- This word's top bit joined to the rest of the next.
   ints:load(NEXT, word(1))
   ints:bitXor(WORD, NEXT, word(0))
   ints:bitAnd(WORD, WORD, TOP_BIT)
   ints:bitXor(WORD, WORD, NEXT)
   ints:shift(WORD, WORD, 'right', 1)
   ints:shift(NEXT, NEXT, 'left', 31)
   ints:shift(NEXT, NEXT, 'signed', 31)
   ints:bitAnd(NEXT, NEXT, MATRIX)
   ints:bitXor(WORD, WORD, NEXT)
   ints:bitXor(WORD, WORD, word(constants.lag))
   ints:store(word(constants.words), WORD)
   for _, round in ipairs(TEMPERING) do
      ints:shift(SPARE, WORD, round[1], round[2])
      if round[3] then ints:bitAnd(SPARE, SPARE, round[3]) end
      ints:bitXor(WORD, WORD, SPARE)
   end
   -- The conversion is signed, so 2^31 is taken off before it and a half put back after.
   ints:bitXor(WORD, WORD, TOP_BIT)
   ints:convert(WORD, WORD, 'Double')
   doubles:mul(WORD, WORD, UNIT)
   doubles:add(WORD, WORD, HALF)
   doubles:store(at(uniforms, 0, index, 8), WORD)
   code:lea(index, at(index, ints.lanes))
   code:compare(index, last)
   code:jumpIf('less', loop)
   code:leave()
   return code:finish('twister', 'void (*)(int32_t *, double *)')
end
