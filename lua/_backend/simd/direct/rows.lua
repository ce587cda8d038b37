-- Copies rows between planes and the working areas of a direct convolution. Each kernel takes
-- `counts[2]` rows of `counts[1]` elements from its first operand to its second; rows are `down`
-- apart.
local stages = require '_backend.simd.stages'
local target = require '_backend.simd.target'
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

-- Masks the part of a count that is left over from whole vectors.
local function maskRest(code, v, mask, count)
   code:set(LEFT, v.lanes - 1)
   code:mask(LEFT, count)
   v:countLanes(mask, LEFT, SPARE)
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

---`gather(kind, stride)`: the first operand's elements are so far apart, and it is prefetched
---`across` ahead.
rows.gather = stages.family('direct-gather', function(code, v, stride)
   code:load(SPAN, stages.count(1))
   code:load(OTHER, inOperand(1, 'across'))
   if stride > 2 then
      local one = v:of(v.type, 1)
      return eachPart(code, 1, stride * one.bytes, one.bytes, function()
         one:load(0, at(FROM))
         one:store(at(TO), 0)
      end)
   end
   maskRest(code, v, REST, SPAN)
   if stride == 2 then
      -- One short of the last pair, which may not be there.
      code:lea(SPAN, at(SPAN, -1, SPAN))
      maskPair(code, v)
      code:lea(LEFT, at(FROM, 1, LEFT))
      code:halve(LEFT)
      v:countLanes(REST, LEFT, SPARE)
   end
   eachPart(code, stride * v.lanes, stride * v.bytes, v.bytes, function(isLast)
      for i = 0, stride - 1 do
         code:prefetch(at(FROM, i * v.bytes, OTHER))
         load(v, i, at(FROM, i * v.bytes), isLast and (stride == 1 and REST or MASKS[i + 1]))
      end
      if stride == 2 and v.lanes > v.side then unzipBlocks(v) end
      for _ = 1, stride == 2 and v.side / 2 or 0 do zipInBlocks(v) end
      store(v, at(TO), 0, isLast and REST)
   end)
end)

---`deliver(kind, phases, stride)` adds the third operand's element to each one, and that to the
---frame's `sum`. The second operand's elements are `stride` apart, and it is prefetched `across`
---ahead. With two phases they come in turn from the first operand and from `across` beyond it.
rows.deliver = stages.family('direct-deliver', function(code, v, phases, stride)
   local part = stride > 1 and v:of(v.type, 1) or v
   code:load(SPAN, stages.count(1))
   code:load(OTHER, inOperand(phases == 2 and 1 or 2, 'across'))
   v:broadcast(ADDEND, at(THIRD))
   v:zero(SUM)
   if phases == 2 then maskPair(code, v) else maskRest(code, v, MASKS[1], SPAN) end
   eachPart(code, phases * part.lanes, part.bytes, phases * stride * part.bytes, function(isLast)
      part:load(0, at(FROM))
      if phases == 2 then
         v:load(1, at(FROM, 0, OTHER))
         zipInBlocks(v)
         -- Unzipping comes full circle after one more round than this.
         for _ = 1, v.lanes / v.side / 2 do unzipBlocks(v) end
      end
      for i = 0, phases - 1 do
         local mask = isLast and stride == 1 and MASKS[i + 1]
         v:add(i, i, ADDEND)
         if phases == 1 and stride == 1 then code:prefetch(at(TO, 0, OTHER)) end
         store(part, at(TO, i * v.bytes), i, mask)
         if mask then v:keep(i, mask, i) end
         v:add(SUM, SUM, i)
      end
   end)
   v:add(SUM, SUM, inFrame('sum'))
   v:store(inFrame('sum'), SUM)
end)

return rows
