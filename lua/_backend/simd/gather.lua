-- Copies chosen rows one after another, as a look-up table does. A call of `memmove` for each
-- would cost more than a short row, and could not be shared among threads.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local Float = require('_tensor.kinds').Float
local at, address = target.at, tensor.address

local Piece = ffi.typeof 'struct { int64_t to, rowZero, index, count, pitch, length; }'
local LONG, WORK_PER_BYTE = 8, 8

-- The last vector of a row overlaps the one before it, so a kernel serves any longer row.
local kernels = lazy(function(lanes)
   local code = target.assembler()
   local v, field = target.vectors(code, 'Float', lanes), words.places(Piece, target.arguments[1])
   local to, from, index, offset, last = unpack(target.scratch)
   local function move(place)
      v:load(0, at(from, 0, place))
      v:store(at(to, 0, place), 0)
   end
   code:enter{}
   code:load(to, field('to'))
   code:load(index, field('index'))
   code:load(last, field('length'))
   code:subtractConstant(last, v.bytes)
   code:repeating(field('count'), function()
      code:load(from, at(index))
      code:multiply(from, field('pitch'))
      code:add(from, field('rowZero'))
      code:clear(offset)
      local top = code:here()
      move(offset)
      code:subtractConstant(offset, -v.bytes)
      code:compare(offset, last)
      code:jumpIf('less', top)
      move(last)
      code:add(to, field('length'))
      code:subtractConstant(index, -LONG)
   end)
   code:leave()
   return code:finish('gather-' .. v.bytes)
end)

local pieces = require('_backend.simd.pieces')(Piece)

---@param x Tensor whose rows are contiguous, and at least as long as a float
---@param index Tensor contiguous, of valid rows from 1
---@param result Tensor contiguous
return function(x, index, result)
   local length, pitch = x._layout.tail.count * x._kind.bytes, x._layout.pitch * x._kind.bytes
   local bytes = length * index._layout.count
   for p = 0, pieces:divide(index._layout.count, bytes / Float.bytes) do
      local piece, first, count = pieces:at(p)
      piece.to, piece.rowZero = address(result) + first * length, address(x) - pitch
      piece.index, piece.count = address(index) + first * LONG, count
      piece.pitch, piece.length = pitch, length
   end
   pieces.work = bytes * WORK_PER_BYTE
   pieces:run(kernels[simd.wholeLanesWithin(Float, length / Float.bytes)])
   tensor.keep(x, index, result)
end
