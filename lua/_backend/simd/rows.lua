-- `sparse.addRows` as generated code. Each element gets its terms in order, whatever the threads.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address, floor, min, max = target.at, tensor.address, math.floor, math.min, math.max

local rows = {}

-- `to` and `from` are where a row 0 would have the piece's first column. Distances are in bytes.
-- A piece of whole rows takes the entries whose row of `to` has `ownBits` under `ownerMask`.
local Piece = ffi.typeof[[struct {
   int64_t to, toRows, toPitch, toStep, from, fromRows, fromPitch, fromStep;
   int64_t values, entries, columns, ownerMask, ownBits;
   union { float Float; double Double; } scale;
}]]

local PIECE, ENTRY, LEFT, BITS = unpack(target.arguments)
local TO, FROM, TO_STEP, FROM_STEP = unpack(target.scratch, 2)
local SCALE, FACTOR, TERM = 0, 1, 2
local BANDS, VECTORS, ENTRIES_AHEAD, LONG = {8, 2, 1}, {4, 1}, 8, 8
local ALL_BUT_SIGN = {Float = 2LL ^ 31 - 1, Double = 2ULL ^ 63 - 1}
local field = words.places(Piece, PIECE)

local function loadRow(code, register, side, entry)
   code:load(register, field(side .. 'Rows'))
   code:load(register, at(register, 0, entry, LONG))
end

local function pointToRow(code, register, side, entry)
   loadRow(code, register, side, entry)
   code:multiply(register, field(side .. 'Pitch'))
   code:add(register, field(side))
end

local function skipUnlessOwn(code)
   loadRow(code, BITS, 'to', ENTRY)
   code:mask(BITS, field('ownerMask'))
   code:compare(BITS, field('ownBits'))
   return code:jumpIf('notZero')
end

local function fetchAhead(code)
   code:lea(BITS, at(ENTRY, ENTRIES_AHEAD))
   code:compare(BITS, field('entries'))
   local isPastTheEnd = code:jumpIf('notLess')
   pointToRow(code, TO, 'to', BITS)
   pointToRow(code, FROM, 'from', BITS)
   code:prefetch(at(TO))
   code:prefetch(at(FROM))
   isPastTheEnd()
end

-- Sets FACTOR, TO and FROM for each entry that is not zero. `emitFirst` may return a jump past one.
local function emitEntries(code, kind, emitEntry, emitFirst)
   local v = target.vectors(code, kind.name)
   v:broadcast(SCALE, field('scale'))
   code:clear(ENTRY)
   local top = code:here()
   local isSkipped = emitFirst and emitFirst(code)
   code:load(BITS, field('values'))
   local value = at(BITS, 0, ENTRY, kind.bytes)
   v:broadcast(FACTOR, value)
   v:mul(FACTOR, FACTOR, SCALE)
   code:loadInteger(BITS, value, kind.bytes == LONG and 'Long' or 'Int')
   code:set(TO, ALL_BUT_SIGN[kind.name])
   code:mask(BITS, TO)
   local isZero = code:jumpIf('zero')
   pointToRow(code, TO, 'to', ENTRY)
   pointToRow(code, FROM, 'from', ENTRY)
   emitEntry()
   isZero()
   if isSkipped then isSkipped() end
   code:subtractConstant(ENTRY, -1)
   code:compare(ENTRY, field('entries'))
   code:jumpIf('less', top)
end

local function emitSum(v, offset)
   v:mul(TERM, FACTOR, at(FROM, offset))
   v:add(TERM, TERM, at(TO, offset))
   v:store(at(TO, offset), TERM)
end

-- `rest` is what whole vectors leave of a row. A thread must not fetch another's rows.
local function compileAlong(kind, rest, isShared)
   local code = target.assembler()
   local v = target.vectors(code, kind.name)
   code:enter{}
   emitEntries(code, kind, function()
      code:load(LEFT, field('columns'))
      for _, count in ipairs(VECTORS) do
         words.whileLeft(code, LEFT, count * v.lanes, function()
            for i = 0, count - 1 do emitSum(v, i * v.bytes) end
            code:subtractConstant(TO, -count * v.bytes)
            code:subtractConstant(FROM, -count * v.bytes)
         end)
      end
      local done = 0
      while done < rest do
         local lanes = simd.wholeLanesWithin(kind, rest - done)
         emitSum(v:of(kind.name, lanes), done * kind.bytes)
         done = done + lanes
      end
   end, isShared and skipUnlessOwn or fetchAhead)
   code:leave()
   return code:finish(('rows-%s-%s-%d'):format(isShared and 'shared' or 'along', kind.name, rest))
end

local function compileInBands(kind)
   local code = target.assembler()
   local v, w = target.vectors(code, kind.name, 1), words.fields(code, Piece, PIECE)
   code:enter{}
   code:load(TO_STEP, field('toStep'))
   code:load(FROM_STEP, field('fromStep'))
   code:load(LEFT, field('columns'))
   for _, band in ipairs(BANDS) do
      words.whileLeft(code, LEFT, band, function()
         emitEntries(code, kind, function()
            for _ = 1, band do
               emitSum(v, 0)
               code:add(TO, TO_STEP)
               code:add(FROM, FROM_STEP)
            end
         end)
         w.to, w.from = w.toStep * band + w.to, w.fromStep * band + w.from
      end)
   end
   code:leave()
   return code:finish('rows-bands-' .. kind.name)
end

local pieces = require('_backend.simd.pieces')(Piece)

local function describe(piece, firstColumn, to, toRows, from, fromRows, values, scale)
   local kind, written, read = to._kind, to._layout, from._layout
   piece.toPitch, piece.toStep = written.pitch * kind.bytes, written.stride[2] * kind.bytes
   piece.fromPitch, piece.fromStep = read.pitch * kind.bytes, read.stride[2] * kind.bytes
   piece.to = address(to) + firstColumn * piece.toStep - piece.toPitch
   piece.from = address(from) + firstColumn * piece.fromStep - piece.fromPitch
   piece.toRows, piece.fromRows = address(toRows), address(fromRows)
   piece.values, piece.entries = address(values), values._layout.count
   piece.scale[kind.name] = scale
end

local alongKernels = lazy(function(kind)
   return lazy(function(rest)
      return lazy(function(isShared) return compileAlong(kind, rest, isShared) end)
   end)
end)
-- Every piece looks at every entry, which short rows would not repay. Neighbouring rows may share
-- a line of the cache, so a few go together.
local SHORTEST_SHARED, LEAST_PIECE_BYTES, NEIGHBOURS, WORK_PER_BYTE = 256, 2 ^ 20, 4, 16

---For contiguous rows. The tensors of reals have one type, and there is at least one entry.
---@param to Tensor
---@param toRows Tensor
---@param from Tensor
---@param fromRows Tensor
---@param values Tensor
---@param scale number
function rows.along(to, toRows, from, fromRows, values, scale)
   local kind, width, count = to._kind, to._layout.size[2], 1
   local bytes = values._layout.count * width * kind.bytes
   local most = min(backend.threads(), simd.MAX_PIECES, bytes / LEAST_PIECE_BYTES)
   if width * kind.bytes >= SHORTEST_SHARED and most >= 2 and to._layout.length > NEIGHBOURS then
      count = 2 ^ floor(math.log(most, 2))
   end
   for p = 0, count - 1 do
      local piece = pieces.list[p]
      describe(piece, 0, to, toRows, from, fromRows, values, scale)
      piece.columns = width
      piece.ownerMask, piece.ownBits = (count - 1) * NEIGHBOURS, p * NEIGHBOURS
   end
   pieces.pieces, pieces.work = count, bytes * WORK_PER_BYTE
   pieces:run(alongKernels[kind][width % (target.vectorBytes / kind.bytes)][count > 1])
   tensor.keep(to, toRows, from, fromRows, values)
end

local bandKernels = lazy(compileInBands)
-- Threads take whole parts of so many columns, since they write to the same rows.
local PART, WORK_PER_ELEMENT = 32, 256

---The same for rows that lie across memory, as a SparseLinear's do. Each element of such a row is
---in another page, so all the entries pass over one band of columns at a time.
---@param to Tensor
---@param toRows Tensor
---@param from Tensor
---@param fromRows Tensor
---@param values Tensor
---@param scale number
function rows.inBands(to, toRows, from, fromRows, values, scale)
   local width = to._layout.size[2]
   local elements = values._layout.count * width
   local last = pieces:divide(max(1, floor(width / PART)), elements)
   for p = 0, last do
      local piece, first, parts = pieces:at(p)
      describe(piece, first * PART, to, toRows, from, fromRows, values, scale)
      piece.columns = p == last and width - first * PART or parts * PART
   end
   pieces.work = elements * WORK_PER_ELEMENT
   pieces:run(bandKernels[to._kind])
   tensor.keep(to, toRows, from, fromRows, values)
end

return rows
