-- Box and Muller's transform as generated code, so that threads can share it. It calls the C
-- library for each number, since only that gives Torch7's doubles to the last bit.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address = target.at, tensor.address

ffi.cdef[[
void mt_normals_log(void) asm("log");
void mt_normals_cos(void) asm("cos");
void mt_normals_sin(void) asm("sin");
]]

local Piece = ffi.typeof[[struct {
   int64_t uniforms, result, step, pairs;
   double mean, deviation;
}]]
local pieces = require('_backend.simd.pieces')(Piece)

-- A pair takes as long as so many elements of a plain loop, or multiplications of a byte.
local DOUBLE, PAIR_ELEMENTS, PAIR_WORK = 8, 16, 2 ^ 12

local function compile()
   local code = target.assembler()
   local v, REAL, OTHER = target.vectors(code, 'Double', 1), target.realArgument, 1
   local PIECE, UNIFORMS, RESULT, PAIRS = unpack(target.saved)
   local field, radius, SPARE = words.places(Piece, PIECE), at(target.stack), target.scratch[2]
   local function constant(value)
      code:set(SPARE, words.bitsOf(value))
      v:broadcastGeneral(OTHER, SPARE)
      return OTHER
   end
   local function call(name)
      code:set(SPARE, ffi.cast('int64_t', ffi.C['mt_normals_' .. name]))
      code:endVectors()
      code:callC(SPARE)
   end
   code:enter{PIECE, UNIFORMS, RESULT, PAIRS}
   code:reserve()(2 * DOUBLE)
   code:load(PIECE, target.arguments[1])
   code:load(UNIFORMS, field('uniforms'))
   code:load(RESULT, field('result'))
   code:load(PAIRS, field('pairs'))
   words.whileLeft(code, PAIRS, 1, function()
      v:sub(REAL, constant(1), at(UNIFORMS, DOUBLE))
      call('log')
      v:mul(REAL, REAL, constant(-2))
      v:sqrt(REAL, REAL)
      v:store(radius, REAL)
      for _, name in ipairs{'cos', 'sin'} do
         v:mul(REAL, constant(2 * math.pi), at(UNIFORMS))
         call(name)
         v:mul(REAL, REAL, radius)
         v:mul(REAL, REAL, field('deviation'))
         v:add(REAL, REAL, field('mean'))
         v:store(at(RESULT), REAL)
         code:add(RESULT, field('step'))
      end
      code:lea(UNIFORMS, at(UNIFORMS, 2 * DOUBLE))
   end)
   code:leave()
   return code:finish('normals')
end

local kernel = compile()

---@param t Tensor a vector of doubles, in pairs
---@param uniforms Tensor as many, side by side
---@param mean number
---@param deviation number
return function(t, uniforms, mean, deviation)
   local count, step = t._layout.count / 2, t._layout.pitch * DOUBLE
   for p = 0, pieces:divide(count, count * PAIR_ELEMENTS) do
      local piece, first, length = pieces:at(p)
      piece.uniforms = address(uniforms) + 2 * first * DOUBLE
      piece.result, piece.step, piece.pairs = address(t) + 2 * first * step, step, length
      piece.mean, piece.deviation = mean, deviation
   end
   pieces.work = count * PAIR_WORK
   pieces:run(kernel)
   tensor.keep(t, uniforms)
end
