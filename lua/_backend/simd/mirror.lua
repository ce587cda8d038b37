-- Reverses each row, working from both ends towards the middle, so that it can do so in place.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address, floor = target.at, tensor.address, math.floor

local mirror = {}

-- All but `rows` are in bytes. `last` and `middle` are where those vectors of a row start.
local Piece = ffi.typeof 'struct { int64_t to, from, rows, length, last, middle; }'
local WORK_PER_BYTE = 8

local TO, FROM, LEFT, RIGHT = unpack(target.scratch)
local FROM_LEFT, FROM_RIGHT, MIDDLE, SPARE = 0, 1, 2, 3

-- Interleaving a block's upper half with its lower one reverses two lanes, and four if done twice.
local function loadReversed(v, register, offset)
   local blocks = v.bytes / target.blockBytes
   for block = 0, blocks - 1 do
      v:loadBlock(register, at(FROM, (blocks - 1 - block) * target.blockBytes, offset), block)
   end
   for _ = 1, v.side / 2 do
      v:interleave(SPARE, register, register, 1, target.blockBytes / 2)
      v:interleave(register, SPARE, register, 0, target.blockBytes / v.side)
   end
end

local function compile(kind, lanes)
   local code = target.assembler()
   local v, field = target.vectors(code, kind.name, lanes), words.places(Piece, target.arguments[1])
   code:enter{}
   code:load(TO, field('to'))
   code:load(FROM, field('from'))
   code:repeating(field('rows'), function()
      -- The two ends may stop less than a vector apart.
      code:load(RIGHT, field('last'))
      code:subtract(RIGHT, field('middle'))
      loadReversed(v, MIDDLE, RIGHT)
      code:clear(LEFT)
      code:load(RIGHT, field('last'))
      local top = code:here()
      loadReversed(v, FROM_LEFT, LEFT)
      loadReversed(v, FROM_RIGHT, RIGHT)
      v:store(at(TO, 0, LEFT), FROM_RIGHT)
      v:store(at(TO, 0, RIGHT), FROM_LEFT)
      code:subtractConstant(LEFT, -v.bytes)
      code:subtractConstant(RIGHT, v.bytes)
      code:compare(RIGHT, LEFT)
      code:jumpIf('notLess', top)
      code:load(LEFT, field('middle'))
      v:store(at(TO, 0, LEFT), MIDDLE)
      code:add(TO, field('length'))
      code:add(FROM, field('length'))
   end)
   code:leave()
   return code:finish(('mirror-%s-%d'):format(kind.name, lanes))
end

local kernels = lazy(function(kind)
   return lazy(function(lanes) return compile(kind, lanes) end)
end)

local pieces = require('_backend.simd.pieces')(Piece)

---@param kind Kind
---@param width integer of a row
---@return boolean
function mirror.suits(kind, width)
   return kind.floating and width * kind.bytes >= target.blockBytes and simd.available()
end

---@param result Tensor contiguous; it has the same memory as `source`, or none of it
---@param source Tensor contiguous
---@param width integer of a row
function mirror.rows(result, source, width)
   local kind, count = source._kind, source._layout.count
   local lanes, length = simd.lanesWithin(kind, width), width * kind.bytes
   for p = 0, pieces:divide(count / width, count) do
      local piece, first, rows = pieces:at(p)
      piece.to, piece.from = address(result) + first * length, address(source) + first * length
      piece.rows, piece.length = rows, length
      piece.last = (width - lanes) * kind.bytes
      piece.middle = floor((width - lanes) / 2) * kind.bytes
   end
   pieces.work = count * kind.bytes * WORK_PER_BYTE
   pieces:run(kernels[kind][lanes])
   tensor.keep(result, source)
end

return mirror
