-- `sparse.addRows` where the rows of a matrix lie across memory, as a SparseLinear's do. Each
-- element of such a row is in another page, so all entries pass over one band of columns at a time.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address, floor, max = target.at, tensor.address, math.floor, math.max

-- `to` and `from` are where a row 0 would have the piece's first column. Distances are in bytes.
local Piece = ffi.typeof[[struct {
   int64_t to, toRows, toPitch, toStep, from, fromRows, fromPitch, fromStep;
   int64_t values, entries, columns, allButSign;
   union { float Float; double Double; } scale;
}]]

local PIECE, ENTRY, LEFT, BITS = unpack(target.arguments)
local TO, FROM, TO_STEP, FROM_STEP = unpack(target.scratch, 2)
local SCALE, FACTOR, TERM = 0, 1, 2
local BANDS, LONG = {8, 2, 1}, 8
local field = words.places(Piece, PIECE)

local function emitRow(code, register, side)
   code:load(register, field(side .. 'Rows'))
   code:load(register, at(register, 0, ENTRY, LONG))
   code:multiply(register, field(side .. 'Pitch'))
   code:add(register, field(side))
end

local function emitEntry(code, kind, band)
   local v = target.vectors(code, kind.name, 1)
   code:load(BITS, field('values'))
   local value = at(BITS, 0, ENTRY, kind.bytes)
   v:mul(FACTOR, SCALE, value)
   code:loadInteger(BITS, value, kind.bytes == LONG and 'Long' or 'Int')
   code:mask(BITS, field('allButSign'))
   code:subtractConstant(BITS, 1)
   local isZero = code:jumpIf('less')
   emitRow(code, TO, 'to')
   emitRow(code, FROM, 'from')
   for _ = 1, band do
      v:mul(TERM, FACTOR, at(FROM))
      v:add(TERM, TERM, at(TO))
      v:store(at(TO), TERM)
      code:add(TO, TO_STEP)
      code:add(FROM, FROM_STEP)
   end
   isZero()
end

local kernels = lazy(function(kind)
   local code = target.assembler()
   local w = words.fields(code, Piece, PIECE)
   code:enter{}
   target.vectors(code, kind.name, 1):load(SCALE, field('scale'))
   code:load(TO_STEP, field('toStep'))
   code:load(FROM_STEP, field('fromStep'))
   code:load(LEFT, field('columns'))
   for _, band in ipairs(BANDS) do
      words.whileLeft(code, LEFT, band, function()
         code:clear(ENTRY)
         local top = code:here()
         emitEntry(code, kind, band)
         code:subtractConstant(ENTRY, -1)
         code:compare(ENTRY, field('entries'))
         code:jumpIf('less', top)
         w.to, w.from = w.toStep * band + w.to, w.fromStep * band + w.from
      end)
   end
   code:leave()
   return code:finish('bands-' .. kind.name)
end)

local pieces = require('_backend.simd.pieces')(Piece)
local ALL_BUT_SIGN = {Float = 2LL ^ 31 - 1, Double = 2ULL ^ 63 - 1}
-- Threads take whole parts of so many columns, since they write to the same rows.
local PART, WORK_PER_ELEMENT = 32, 256

---@param to Tensor
---@param toRows Tensor
---@param from Tensor
---@param fromRows Tensor
---@param values Tensor not empty
---@param scale number
return function(to, toRows, from, fromRows, values, scale)
   local kind, width, entries = to._kind, to._layout.size[2], values._layout.count
   local toPitch, toStep = to._layout.pitch * kind.bytes, to._layout.stride[2] * kind.bytes
   local fromPitch, fromStep = from._layout.pitch * kind.bytes, from._layout.stride[2] * kind.bytes
   local last = pieces:divide(max(1, floor(width / PART)), entries * width)
   for p = 0, last do
      local piece, firstPart, parts = pieces:at(p)
      local first = firstPart * PART
      piece.to, piece.toRows = address(to) + first * toStep - toPitch, address(toRows)
      piece.from, piece.fromRows = address(from) + first * fromStep - fromPitch, address(fromRows)
      piece.toPitch, piece.toStep, piece.fromPitch, piece.fromStep =
         toPitch, toStep, fromPitch, fromStep
      piece.values, piece.entries = address(values), entries
      piece.columns = p == last and width - first or parts * PART
      piece.scale[kind.name], piece.allButSign = scale, ALL_BUT_SIGN[kind.name]
   end
   pieces.work = entries * width * WORK_PER_ELEMENT
   pieces:run(kernels[kind])
   tensor.keep(to, toRows, from, fromRows, values)
end
