-- Copies rows between planes and the working areas of a direct convolution. Each kernel takes
-- `counts[2]` rows of `counts[1]` elements from its first operand to its second; rows are `down`
-- apart.
local stages = require '_backend.simd.stages'
local target = require '_backend.simd.target'
local lanesWithin = require('_backend.simd').lanesWithin
local at, inOperand, inFrame = target.at, stages.inOperand, stages.inFrame

local rows = {}

local FIRST, SECOND, THIRD = unpack(stages.POINTERS)
local FROM_ROW, TO_ROW, FROM, TO = unpack(target.arguments)
local SPARE, ROWS_LEFT, LEFT, SPAN, OTHER = unpack(target.scratch)
local ADDEND, SUM, MASKS, REST = 4, 5, {6, 7}, 8

-- Loops over rows. `emitPart(isLast)` does `unit` of the elements that SPAN counts, or the rest.
local function eachPart(code, unit, fromBytes, toBytes, emitPart)
   code:load(FROM_ROW, FIRST)
   code:load(TO_ROW, SECOND)
   code:load(ROWS_LEFT, stages.count(2))
   code:repeating(ROWS_LEFT, function()
      code:load(FROM, FROM_ROW)
      code:load(TO, TO_ROW)
      code:load(LEFT, SPAN)
      code:subtractConstant(LEFT, unit)
      local short, top = code:jumpIf('less'), code:here()
      emitPart(false)
      code:lea(FROM, at(FROM, fromBytes))
      code:lea(TO, at(TO, toBytes))
      code:subtractConstant(LEFT, unit)
      code:jumpIf('notLess', top)
      short()
      code:subtractConstant(LEFT, -unit)
      local even = code:jumpIf('zero')
      emitPart(true)
      even()
      code:add(FROM_ROW, inOperand(1, 'down'))
      code:add(TO_ROW, inOperand(2, 'down'))
   end)
end

-- The same for rows of at least a vector, whose last one may overlap the one before. On some
-- processors a masked store costs as much as ten others.
local function eachVector(code, v, stride, emitVector)
   local bytes = v.bytes / v.lanes
   code:load(FROM_ROW, FIRST)
   code:load(TO_ROW, SECOND)
   code:load(ROWS_LEFT, stages.count(2))
   code:subtractConstant(SPAN, v.lanes)
   code:repeating(ROWS_LEFT, function()
      code:load(FROM, FROM_ROW)
      code:load(TO, TO_ROW)
      code:lea(LEFT, at(TO_ROW, 0, SPAN, bytes))
      code:compare(TO, LEFT)
      local short, top = code:jumpIf('notLess'), code:here()
      emitVector(false)
      code:lea(FROM, at(FROM, stride * v.bytes))
      code:lea(TO, at(TO, v.bytes))
      code:compare(TO, LEFT)
      code:jumpIf('less', top)
      code:load(FROM, FROM_ROW)
      for _ = 1, stride do code:lea(FROM, at(FROM, 0, SPAN, bytes)) end
      code:load(TO, LEFT)
      short()
      emitVector(true)
      code:add(FROM_ROW, inOperand(1, 'down'))
      code:add(TO_ROW, inOperand(2, 'down'))
   end)
end

-- Masks, over two vectors, the part of SPAN that is left over from whole pairs.
local function maskPair(code, v)
   code:set(FROM, 2 * v.lanes - 1)
   code:mask(FROM, SPAN)
   code:set(TO, v.lanes)
   code:load(LEFT, FROM)
   code:compare(LEFT, TO)
   code:moveIfGreater(LEFT, TO)
   v:countLanes(MASKS[1], LEFT, SPARE)
   code:subtract(FROM, LEFT)
   v:countLanes(MASKS[2], FROM, SPARE)
end

local function load(v, register, place, mask)
   if mask then v:loadPartial(register, place, mask) else v:load(register, place) end
end

local function store(v, place, register, mask)
   if mask then v:storePartial(place, register, mask) else v:store(place, register) end
end

-- Parts the even blocks of registers 0 and 1 from the odd ones.
local function unzipBlocks(v)
   v:alternateBlocks(2, 0, 1, 0)
   v:alternateBlocks(1, 0, 1, 1)
   v:load(0, 2)
end

local function zipInBlocks(v)
   v:interleave(2, 0, 1, 0, v.bytes / v.lanes)
   v:interleave(1, 0, 1, 1, v.bytes / v.lanes)
   v:load(0, 2)
end

local gather = stages.family('direct-gather', function(code, v, stride, lanes)
   local part = v:of(v.type, lanes)
   code:load(SPAN, stages.count(1))
   code:load(OTHER, inOperand(1, 'across'))
   if stride == 2 and lanes > 1 then
      -- One short of the last pair, which may not be there.
      part:firstLanes(REST, lanes - 1, SPARE)
      return eachVector(code, part, 2, function(isLast)
         for i = 0, 1 do
            code:prefetch(at(FROM, i * part.bytes, OTHER))
            load(part, i, at(FROM, i * part.bytes), isLast and i == 1 and REST)
         end
         if lanes > part.side then unzipBlocks(part) end
         for _ = 1, part.side / 2 do zipInBlocks(part) end
         part:store(at(TO), 0)
      end)
   end
   local function emitOne()
      if stride == 1 then code:prefetch(at(FROM, 0, OTHER)) end
      part:load(0, at(FROM))
      part:store(at(TO), 0)
   end
   if stride == 1 then return eachVector(code, part, 1, emitOne) end
   eachPart(code, 1, stride * part.bytes, part.bytes, emitOne)
end)

---The first operand's elements are `stride` apart, and it is prefetched `across` ahead.
---@param kind Kind
---@param stride integer
---@param width integer the step's first count
---@return ffi.cdata*
function rows.gather(kind, stride, width)
   local isVectored = stride == 1 or stride == 2 and width * kind.bytes >= target.blockBytes
   return gather(kind, stride, isVectored and lanesWithin(kind, width) or 1)
end

local function emitPairs(code, v)
   maskPair(code, v)
   eachPart(code, 2 * v.lanes, v.bytes, 2 * v.bytes, function(isLast)
      v:load(0, at(FROM))
      v:load(1, at(FROM, 0, OTHER))
      zipInBlocks(v)
      -- Unzipping comes full circle after one more round than this.
      for _ = 1, v.lanes / v.side / 2 do unzipBlocks(v) end
      for i = 0, 1 do
         local mask = isLast and MASKS[i + 1]
         v:add(i, i, ADDEND)
         store(v, at(TO, i * v.bytes), i, mask)
         if mask then v:keep(i, mask, i) end
         v:add(SUM, SUM, i)
      end
   end)
end

local deliver = stages.family('direct-deliver', function(code, v, phases, stride, lanes)
   local part = v:of(v.type, lanes)
   local function emitOne()
      part:load(0, at(FROM))
      v:add(0, 0, ADDEND)
      if stride == 1 then code:prefetch(at(TO, 0, OTHER)) end
      part:store(at(TO), 0)
      v:add(SUM, SUM, 0)
   end
   code:load(SPAN, stages.count(1))
   code:load(OTHER, inOperand(phases == 2 and 1 or 2, 'across'))
   v:broadcast(ADDEND, at(THIRD))
   v:zero(SUM)
   if phases == 2 then
      emitPairs(code, v)
   elseif stride == 1 then
      eachVector(code, part, 1, emitOne)
   else
      eachPart(code, 1, part.bytes, stride * part.bytes, emitOne)
   end
   v:add(SUM, SUM, inFrame('sum'))
   v:store(inFrame('sum'), SUM)
end)

---Adds the third operand's element to each one, and that to the frame's `sum` at least once. The
---second operand's elements are `stride` apart, and it is prefetched `across` ahead. With two
---phases they come in turn from the first operand and from `across` beyond it.
---@param kind Kind
---@param phases 1|2
---@param stride integer
---@param width integer the step's first count
---@return ffi.cdata*
function rows.deliver(kind, phases, stride, width)
   return deliver(kind, phases, stride, phases * stride == 1 and lanesWithin(kind, width) or 1)
end

return rows
