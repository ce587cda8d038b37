-- Weighted sums along the middle dimension of outer x size x inner floats or doubles.
-- Vectors run along `inner`. Several sums are taken at once, which hides the latency of each:
-- neighbours along `inner` if it is long, and otherwise along `outer`.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local target = require '_backend.simd.target'
local lanesWithin = require('_backend.simd').lanesWithin
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address, floor = target.at, tensor.address, math.floor

local sums = {}

local TOGETHER = 4

-- Each sum is a heading, with the number of its terms and the value to start from, and then its
-- terms, each with a distance in the source and a weight.
local Entry = ffi.typeof 'struct { int64_t whole; union { float Float; double Double; } real; }'
local Entries, ENTRY, REAL = ffi.typeof('$[?]', Entry), ffi.sizeof(Entry), 8

-- Distances are in bytes. The last group of `outer`, and the last of a row, may overlap the one
-- before. `left` is the kernel's own.
local Piece = ffi.typeof[[struct {
   int64_t source, target, entries, count, outer, lastOuter, outerStep, sourceItem, targetItem;
   int64_t row, lastColumn, columnStep, sourceApart, targetApart, left;
}]]

local WEIGHT, VALUE = TOGETHER, TOGETHER + 1
local PIECE, OUTER, COLUMN, TERMS_LEFT = unpack(target.arguments)
local SOURCE, TARGET, HEADING, TERM, PLACE = unpack(target.scratch)
local SOURCE_APART, SOURCE_FAR, TARGET_APART, TARGET_FAR = unpack(target.saved)

local field = words.places(Piece, PIECE)

local function emitSums(code, v, together)
   local spread = v.lanes == 1 and v.load or v.broadcast
   for n = 0, together - 1 do spread(v, n, at(HEADING, REAL)) end
   code:load(TERMS_LEFT, at(HEADING))
   code:lea(TERM, at(HEADING, ENTRY))
   code:clear(PLACE)
   code:compare(TERMS_LEFT, PLACE)
   local isEmpty = code:jumpIf('zero')
   code:repeating(TERMS_LEFT, function()
      code:lea(PLACE, at(SOURCE, 0, COLUMN))
      code:add(PLACE, at(TERM))
      spread(v, WEIGHT, at(TERM, REAL))
      for n = 0, together - 1 do
         v:load(VALUE, words.row(PLACE, SOURCE_APART, SOURCE_FAR, n))
         v:mul(VALUE, VALUE, WEIGHT)
         v:add(n, n, VALUE)
      end
      code:lea(TERM, at(TERM, ENTRY))
   end)
   isEmpty()
   code:lea(PLACE, at(TARGET, 0, COLUMN))
   for n = 0, together - 1 do v:store(words.row(PLACE, TARGET_APART, TARGET_FAR, n), n) end
end

local function emitSteps(code, counter, last, step, beyond, emitBody)
   code:clear(counter)
   local top = code:here()
   code:compare(counter, field(last))
   code:moveIfGreater(counter, field(last))
   emitBody()
   code:add(counter, field(step))
   code:compare(counter, field(beyond))
   code:jumpIf('less', top)
end

local function emitItems(code, v, together, isOneColumn)
   for i, side in ipairs{'source', 'target'} do
      local register = i == 1 and SOURCE or TARGET
      code:load(register, OUTER)
      code:multiply(register, field(side .. 'Item'))
      code:add(register, field(side))
   end
   code:load(HEADING, field('entries'))
   code:load(PLACE, field('count'))
   code:store(field('left'), PLACE)
   code:clear(COLUMN)
   code:repeating(field('left'), function()
      local function emit() emitSums(code, v, together) end
      if isOneColumn then
         emit()
      else
         emitSteps(code, COLUMN, 'lastColumn', 'columnStep', 'row', emit)
      end
      code:load(HEADING, TERM)
      code:add(TARGET, field('row'))
   end)
end

local function compile(kind, lanes, together, isOneColumn)
   local code = target.assembler()
   local v = target.vectors(code, kind.name, lanes)
   code:enter{SOURCE_APART, SOURCE_FAR, TARGET_APART, TARGET_FAR}
   code:load(SOURCE_APART, field('sourceApart'))
   code:lea(SOURCE_FAR, at(SOURCE_APART, 0, SOURCE_APART, 2))
   code:load(TARGET_APART, field('targetApart'))
   code:lea(TARGET_FAR, at(TARGET_APART, 0, TARGET_APART, 2))
   emitSteps(code, OUTER, 'lastOuter', 'outerStep', 'outer',
             function() emitItems(code, v, together, isOneColumn) end)
   code:leave()
   return code:finish(('pooling-sums-%s-lanes%d-together%d'):format(kind.name, lanes, together))
end

local kernels = lazy(function() return {} end)

local function kernelFor(kind, lanes, together, isOneColumn)
   local known, key = kernels[kind], (lanes * 8 + together) * (isOneColumn and -1 or 1)
   known[key] = known[key] or compile(kind, lanes, together, isOneColumn)
   return known[key]
end

---@class Sums
---@field axis Axis
---@field inner integer
---@field lanes integer
---@field entries ffi.cdata*

---@param kind Kind
---@param axis Axis
---@param inner integer
---@param start number what a sum with terms starts from: either zero
---@return Sums
function sums.plan(kind, axis, inner, start)
   local to, from, weight, name = axis.to, axis.from, axis.weight, kind.name
   local entries, free, place = Entries(axis.output + #to), {}, 0
   for i = 1, axis.output do free[i] = 0 end
   for n = 1, #to do free[to[n] + 1] = free[to[n] + 1] + 1 end
   for i = 1, axis.output do
      local count = free[i]
      entries[place].whole, entries[place].real[name] = count, count > 0 and start or 0
      free[i], place = place + 1, place + 1 + count
   end
   for n = 1, #to do
      local entry = entries[free[to[n] + 1]]
      entry.whole, entry.real[name] = from[n] * inner * kind.bytes, weight[n]
      free[to[n] + 1] = free[to[n] + 1] + 1
   end
   return {axis = axis, inner = inner, lanes = lanesWithin(kind, inner), entries = entries}
end

local pieces = require('_backend.simd.pieces')(Piece)

---Tensors are contiguous, and do not overlap.
---@param plan Sums
---@param result Tensor overwritten
---@param source Tensor
---@param outer integer
---@param resultStep? integer the stride of `outer`, if it is not the usual one
---@param sourceStep? integer
function sums.run(plan, result, source, outer, resultStep, sourceStep)
   local kind, axis, lanes, inner = source._kind, plan.axis, plan.lanes, plan.inner
   local row, vector = inner * kind.bytes, lanes * kind.bytes
   local sourceItem = (sourceStep or axis.input * inner) * kind.bytes
   local targetItem = (resultStep or axis.output * inner) * kind.bytes
   local columns = inner >= TOGETHER * lanes and TOGETHER or 1
   local items = columns == 1 and outer >= TOGETHER and TOGETHER or 1
   local groups = floor(outer / items)
   for p = 0, pieces:divide(groups, outer * #axis.to * inner / lanes) do
      local piece, first, count = pieces:at(p)
      count = first + count == groups and outer - first * items or count * items
      first = first * items
      piece.source = address(source) + first * sourceItem
      piece.target = address(result) + first * targetItem
      piece.entries, piece.count = ffi.cast('intptr_t', plan.entries), axis.output
      piece.outer, piece.lastOuter, piece.outerStep = count, count - items, items
      piece.sourceItem, piece.targetItem = sourceItem, targetItem
      piece.row, piece.lastColumn, piece.columnStep = row, row - columns * vector, columns * vector
      piece.sourceApart = columns > 1 and vector or sourceItem
      piece.targetApart = columns > 1 and vector or targetItem
   end
   pieces:run(kernelFor(kind, lanes, columns * items, inner == columns * lanes))
   tensor.keep(plan, result, source)
end

return sums
