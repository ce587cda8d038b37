-- The multiplications of a direct convolution. Vectors run along positions, weights are read as
-- they lie, and a list says where each term's positions start, so no code depends on a size.
local stages = require '_backend.simd.stages'
local target = require '_backend.simd.target'
local at, inOperand, floor, min = target.at, stages.inOperand, math.floor, math.min

local sums = {}

local FIRST, SECOND, THIRD = unpack(stages.POINTERS)
local HELD = target.vectorRegisters * 3 / 4

---The most rows of `weigh`; the most of `dots`, and its terms; and the words of a term in a list.
sums.ROWS, sums.DOT_ROWS, sums.DOT_TERMS, sums.TERM_WORDS = HELD / 3, HELD == 24 and 6 or 2, 4, 3

---@param rows integer
---@return integer vectors the most that `weigh` takes in each row
function sums.vectorsFor(rows) return min(8, floor(HELD / rows)) end

local function eachSum(code, row, rows, vectors, visit)
   code:load(row, THIRD)
   for i = 0, rows - 1 do
      for j = 0, vectors - 1 do visit(i * vectors + j, at(row, j * target.vectorBytes)) end
      code:add(row, inOperand(3, 'down'))
   end
end

---`weigh(kind, rows, vectors, start)` sums `counts[1]` terms into rows of the third operand, `down`
---apart, from 'zero' or 'old'. A term is three offsets in bytes: of its weight in the first
---operand, where each row's is `down` further; of its vectors in the second; and of a weight to
---prefetch.
sums.weigh = stages.family('direct-weigh', function(code, v, rows, vectors, start)
   local term, left, down, thrice = unpack(target.arguments)
   local weights, further, values, ahead = unpack(target.scratch)
   local function weight(row)
      local base = row < 4 and weights or further
      if row % 4 == 0 then return at(base) end
      return row % 4 == 3 and at(base, 0, thrice) or at(base, 0, down, row % 4)
   end
   local function vector(j) return at(values, j * v.bytes) end
   eachSum(code, term, rows, vectors, function(sum, place)
      if start == 'zero' then v:zero(sum) else v:load(sum, place) end
   end)
   code:load(term, stages.inStep('list'))
   code:load(left, stages.count(1))
   code:load(down, inOperand(1, 'down'))
   code:lea(thrice, at(down, 0, down, 2))
   code:repeating(left, function()
      code:load(weights, at(term))
      code:add(weights, FIRST)
      code:load(values, at(term, 8))
      code:add(values, SECOND)
      if rows > 4 then code:lea(further, at(weights, 0, down, 4)) end
      if rows == sums.ROWS then
         code:load(ahead, at(term, 16))
         code:prefetch(at(FIRST, 0, ahead))
      end
      -- Whichever are fewer stay in registers, and the others pass through the last.
      local passing = target.vectorRegisters - 1
      if vectors <= rows then
         for j = 0, vectors - 1 do v:load(HELD + j, vector(j)) end
         for i = 0, rows - 1 do
            v:broadcast(passing, weight(i))
            for j = 0, vectors - 1 do v:multiplyAdd(i * vectors + j, passing, HELD + j) end
         end
      else
         for i = 0, rows - 1 do v:broadcast(HELD + i, weight(i)) end
         for j = 0, vectors - 1 do
            v:load(passing, vector(j))
            for i = 0, rows - 1 do v:multiplyAdd(i * vectors + j, passing, HELD + i) end
         end
      end
      code:lea(term, at(term, 8 * sums.TERM_WORDS))
   end)
   eachSum(code, term, rows, vectors, function(sum, place) v:store(place, sum) end)
end)

local TERMS, MASK = sums.DOT_TERMS, target.vectorRegisters - 1

-- Leaves the totals of `side` registers, from `first`, side by side in the first block of that one.
local function emitTotals(v, first, spare)
   local apart, bytes = 1, v.bytes / v.lanes
   while apart < v.side do
      for a = first, first + v.side - 1, 2 * apart do
         v:interleave(spare, a, a + apart, 0, apart * bytes)
         v:interleave(a, a, a + apart, 1, apart * bytes)
         v:add(a, a, spare)
      end
      apart = 2 * apart
   end
   while v.lanes > v.side do
      v:upperHalf(spare, first)
      v = v:of(v.type, v.lanes / 2)
      v:add(first, first, spare)
   end
end

---`dots(kind, rows, terms)` takes the dot products, of length `counts[1]`, of rows of the first
---operand, `down` apart, with `counts[2]` times `terms` of the list's places in the second. It adds
---them, times the first element of BIAS, to rows of the third, `down` apart. `terms` is 1, 2 or 4.
sums.dots = stages.family('direct-dots', function(code, v, rows, terms)
   local places, row, down, offset, further, left = target.arguments, unpack(target.scratch)
   local term, result, groupsLeft = stages.inFrame('spill'), stages.inFrame('spill', 8),
      stages.inFrame('spill', 16)
   local VALUES = rows * TERMS
   local FACTOR = VALUES + TERMS
   local function emitVector(mask)
      local function load(register, place)
         if mask then v:loadPartial(register, place, mask) else v:load(register, place) end
      end
      for j = 0, terms - 1 do load(VALUES + j, at(places[j + 1], 0, offset)) end
      for i = 0, rows - 1 do
         local base = i < 3 and row or further
         load(FACTOR, i % 3 == 0 and at(base) or at(base, 0, down, i % 3))
         for j = 0, terms - 1 do v:multiplyAdd(i * TERMS + j, FACTOR, VALUES + j) end
      end
   end
   code:set(left, v.lanes - 1)
   code:mask(left, stages.count(1))
   v:countLanes(MASK, left, row)
   code:load(down, inOperand(1, 'down'))
   code:store(result, THIRD)
   code:load(row, stages.inStep('list'))
   code:store(term, row)
   code:load(row, stages.count(2))
   code:store(groupsLeft, row)
   code:repeating(groupsLeft, function()
      code:load(row, term)
      for j = 1, terms do
         code:load(places[j], at(row, 8 * (j - 1)))
         code:add(places[j], SECOND)
      end
      code:lea(row, at(row, 8 * terms))
      code:store(term, row)
      for sum = 0, VALUES - 1 do v:zero(sum) end
      code:load(row, FIRST)
      code:lea(further, at(row, 0, down, 2))
      code:add(further, down)
      code:clear(offset)
      code:load(left, stages.count(1))
      code:subtractConstant(left, v.lanes)
      local short, top = code:jumpIf('less'), code:here()
      emitVector()
      for _, pointer in ipairs{row, further, offset} do code:lea(pointer, at(pointer, v.bytes)) end
      code:subtractConstant(left, v.lanes)
      code:jumpIf('notLess', top)
      short()
      code:subtractConstant(left, -v.lanes)
      local even = code:jumpIf('zero')
      emitVector(MASK)
      even()

      local element, block = v.bytes / v.lanes, v:of(v.type, v.side)
      code:load(row, stages.inFrame('areas', 8 * stages.areas.BIAS))
      block:broadcast(FACTOR, at(row))
      code:load(row, result)
      for i = 0, rows - 1 do
         for j = 0, terms - 1, v.side do
            local part = v:of(v.type, min(v.side, terms))
            emitTotals(v, i * TERMS + j, VALUES)
            part:load(VALUES, at(row, j * element))
            block:multiplyAdd(VALUES, i * TERMS + j, FACTOR)
            part:store(at(row, j * element), VALUES)
         end
         code:add(row, inOperand(3, 'down'))
      end
      code:set(row, terms * element)
      code:addTo(result, row)
   end)
end)

return sums
