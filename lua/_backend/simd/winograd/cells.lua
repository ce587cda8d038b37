-- Winograd's kernels work on cells: the elements at one position of as many planes as fill a
-- vector. These make cells from planes, and planes from cells.
local stages = require '_backend.simd.stages'
local target = require '_backend.simd.target'
local transposeSquare = require '_backend.simd.squares'
local at, ipairs, inOperand = target.at, ipairs, stages.inOperand

local PLANES, CELLS, FACTOR = unpack(stages.POINTERS)
local START, PLANE, ACROSS, CELL = unpack(target.arguments)
local SPARE, LEFT, IN_ROW, AHEAD, COUNT = unpack(target.scratch)
local MASK, SCALE, OLD = target.vectorRegisters - 1, target.vectorRegisters - 2,
   target.vectorRegisters - 3

-- Visits the cells of a square, or as many as are left.
local function eachCell(code, v, isLast, visit)
   local exits = {}
   for i = 0, v.lanes - 1 do
      visit(i, at(CELL))
      code:lea(CELL, at(CELL, v.bytes))
      code:decrement(IN_ROW)
      local sameRow = code:jumpIf('notZero')
      code:add(CELL, inOperand(2, 'down'))
      code:load(IN_ROW, stages.count(2))
      sameRow()
      if isLast then
         code:decrement(LEFT)
         exits[#exits + 1] = code:jumpIf('zero')
      end
   end
   for _, exit in ipairs(exits) do exit() end
end

local function emitSquare(code, v, direction, planes, isLast)
   local function load(register)
      if isLast then v:loadPartial(register, at(PLANE), MASK) else v:load(register, at(PLANE)) end
   end
   local function eachPlane(visit)
      code:load(PLANE, START)
      for plane = 0, planes - 1 do
         code:prefetch(at(PLANE, 0, AHEAD))
         visit(plane)
         code:add(PLANE, ACROSS)
      end
   end
   if direction == 'gather' then
      eachPlane(load)
      for plane = planes, v.lanes - 1 do v:zero(plane) end
      local held = transposeSquare(v)
      return eachCell(code, v, isLast, function(i, place) v:store(place, held[i]) end)
   end
   eachCell(code, v, isLast, function(i, place) v:load(i, place) end)
   local held = transposeSquare(v)
   eachPlane(function(plane)
      local row = held[plane]
      if direction == 'add' then
         load(OLD)
         v:fused(row, row, SCALE, OLD)
      end
      if isLast then v:storePartial(at(PLANE), row, MASK) else v:store(at(PLANE), row) end
   end)
end

---`move(kind, direction, planes)` moves `counts[1]` adjacent positions. The first operand is so
---many planes, `across` apart, and is prefetched `down` ahead. The second is cells in rows of
---`counts[2]`, with a gap of `down` after each. 'gather' makes cells, with zeros for missing
---planes; 'scatter' makes planes; 'add' adds to them, times the third operand.
return stages.family('winograd-move', function(code, v, direction, planes)
   code:load(START, PLANES)
   code:load(CELL, CELLS)
   code:load(ACROSS, inOperand(1, 'across'))
   code:load(AHEAD, inOperand(1, 'down'))
   code:load(LEFT, stages.count(1))
   code:load(IN_ROW, stages.count(2))
   if direction == 'add' then v:broadcast(SCALE, at(FACTOR)) end
   code:set(COUNT, v.lanes)
   local top = code:here()
   code:compare(LEFT, COUNT)
   local few = code:jumpIf('less')
   emitSquare(code, v, direction, planes, false)
   code:lea(START, at(START, v.bytes))
   code:subtract(LEFT, COUNT)
   code:jumpIf('notZero', top)
   code:ret()
   few()
   v:countLanes(MASK, LEFT, SPARE)
   emitSquare(code, v, direction, planes, true)
end)
