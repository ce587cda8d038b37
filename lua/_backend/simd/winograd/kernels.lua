-- The kernels that Winograd's steps call. They work on cells: the floats at one position of as
-- many planes as fill two vectors, side by side.
local ffi = require 'ffi'
local stages = require '_backend.simd.winograd.stages'
local target = require '_backend.simd.target'
local at, ipairs, assert, concat, floor = target.at, ipairs, assert, table.concat, math.floor
local inFrame, inStep, inOperand = stages.inFrame, stages.inStep, stages.inOperand

local kernels = {}

local FLOAT, VECTOR, CELL = 4, stages.VECTOR, 2 * stages.VECTOR -- bytes
local LANES = VECTOR / FLOAT
local FIRST, SECOND, THIRD = stages.POINTERS[1], stages.POINTERS[2], stages.POINTERS[3]

local function compile(name, emit, ...)
   local code = target.assembler()
   emit(code, target.vectors(code, 'Float', LANES), ...)
   code:ret()
   return assert(code:finish('winograd-' .. name, 'void *'), 'no memory for a convolution kernel')
end

-- A function of the arguments of `emit` that compiles each kernel once.
local function family(name, emit)
   local known = {}
   return function(...)
      local key = concat({name, ...}, '-')
      known[key] = known[key] or compile(key, emit, ...)
      return known[key]
   end
end

---Zeroes one cell.
kernels.clear = family('clear', function(_, v)
   v:zero(0)
   for half = 0, 1 do v:store(at(FIRST, half * VECTOR), 0) end
end)

-- Planes and cells ---------------------------------------------------------------------------

---`kernels.move(direction, width)` copies one position, or a block of adjacent ones, between a
---cell's planes (the first operand, `across` apart) and cells (the second); the direction is
---'gather' or 'scatter'.
kernels.move = family('move', function(code, v, direction, width)
   local gathers, plane, across = direction == 'gather', target.arguments[2], target.arguments[3]
   local function eachPlane(count, visit)
      for lane = 0, count - 1 do
         visit(lane, at(plane))
         code:add(plane, across)
      end
   end
   code:load(plane, FIRST)
   code:load(across, inOperand(1, 'across'))
   if width == 1 then
      local one = target.vectors(code, 'Float', 1)
      return eachPlane(2 * LANES, function(lane, inPlane)
         local inCell = at(SECOND, lane * FLOAT)
         one:load(0, gathers and inPlane or inCell)
         one:store(gathers and inCell or inPlane, 0)
      end)
   end
   local side = v.side
   for half = 0, 1 do
      local function cell(i) return at(SECOND, i * CELL + half * VECTOR) end
      if gathers then
         eachPlane(LANES, function(i, place) v:loadBlock(i % side, place, floor(i / side)) end)
         v:transpose()
         for i = 0, side - 1 do v:store(cell(i), i) end
      else
         for i = 0, side - 1 do v:load(i, cell(i)) end
         v:transpose()
         eachPlane(LANES, function(i, place) v:storeBlock(place, i % side, floor(i / side)) end)
      end
   end
end)

-- Transforms ---------------------------------------------------------------------------------

-- Vectors of equal floats, which kernels read for as long as the process lives.
local MOST_CONSTANTS = 128
local constants = {count = 0, index = {}, values = ffi.new(
   ffi.typeof('struct __attribute__((aligned(64))) { float v[$][$]; }', MOST_CONSTANTS, LANES))}
-- Registers 0 to 5 hold the line being transformed, and those from HELD on hold constants.
local CONSTANTS, RESULT, SUM, HELD = target.scratch[2], 6, 7, 8

local function constant(value)
   if not constants.index[value] then
      assert(constants.count < MOST_CONSTANTS)
      for lane = 0, LANES - 1 do constants.values.v[constants.count][lane] = value end
      constants.index[value], constants.count = constants.count, constants.count + 1
   end
   return at(CONSTANTS, VECTOR * constants.index[value])
end

-- Loads as many of the matrix's weights as there are registers. Returns where each weight is.
local function emitWeights(v, matrix)
   local places, free = {}, HELD
   for _, weights in ipairs(matrix) do
      for _, weight in ipairs(weights) do
         if weight ~= 0 and weight ~= 1 and not places[weight] then
            places[weight] = constant(weight)
            if free < target.vectorRegisters then
               v:load(free, places[weight])
               places[weight], free = free, free + 1
            end
         end
      end
   end
   return places
end

-- RESULT = the sum of weights[i] * register (i - 1).
local function emitCombination(v, weights, places)
   local total
   for i, weight in ipairs(weights) do
      if weight == 1 and not total then total = i end
   end
   if total then v:load(RESULT, total - 1) end
   local started = total ~= nil
   for i, weight in ipairs(weights) do
      if weight ~= 0 and i ~= total then
         if weight == 1 then
            v:add(RESULT, RESULT, i - 1)
         else
            v[started and 'multiplyAdd' or 'mul'](v, RESULT, i - 1, places[weight])
         end
         started = true
      end
   end
end

local function emitTransform(code, v, matrix, isFinal)
   local inputs, outputs = #matrix[1], #matrix
   local function spilled(row, column) return inFrame('spill', VECTOR * (row * inputs + column)) end
   local place, line, addendLine, addend = unpack(target.arguments)
   code:set(CONSTANTS, ffi.cast('intptr_t', constants.values.v))
   local places = emitWeights(v, matrix)

   code:load(line, FIRST)
   for column = 0, inputs - 1 do
      code:load(place, line)
      for row = 0, inputs - 1 do
         v:load(row, at(place))
         code:add(place, inOperand(1, 'down'))
      end
      for row = 0, outputs - 1 do
         emitCombination(v, matrix[row + 1], places)
         v:store(spilled(row, column), RESULT)
      end
      code:add(line, inOperand(1, 'across'))
   end

   code:load(line, SECOND)
   if isFinal then
      code:load(addendLine, THIRD)
      v:load(SUM, inFrame('sum'))
   end
   for row = 0, outputs - 1 do
      for column = 0, inputs - 1 do v:load(column, spilled(row, column)) end
      code:load(place, line)
      if isFinal then code:load(addend, addendLine) end
      for column = 1, outputs do
         emitCombination(v, matrix[column], places)
         if isFinal then
            v:add(SUM, SUM, RESULT)
            v:add(RESULT, RESULT, at(addend))
            code:add(addend, inOperand(3, 'across'))
         end
         v:store(at(place), RESULT)
         code:add(place, inOperand(2, 'across'))
      end
      code:add(line, inOperand(2, 'down'))
      if isFinal then code:add(addendLine, inOperand(3, 'down')) end
   end
   if isFinal then v:store(inFrame('sum'), SUM) end
end

---second = matrix * first * matrix', for squares of half cells laid out by `across` and `down`.
---@param matrix Matrix
---@param isFinal? boolean also add the results to the frame's `sum`, and the third operand to them
---@return ffi.cdata*
function kernels.transform(matrix, isFinal)
   local name = ('transform-%dx%d%s'):format(#matrix, #matrix[1], isFinal and '-final' or '')
   return compile(name, emitTransform, matrix, isFinal)
end

-- Products -----------------------------------------------------------------------------------

local CELLS_AHEAD = 128

---`kernels.product(rows, along)`: each of `rows` cells of the third operand becomes a weighted sum
---of the second's cells. The first holds the weights, in `repeats` groups, `down` apart.
---With along = 'lanes', a group is a cell for each row, whose lanes weigh as many terms;
---with 'cells', it is a lane for each row, which weighs one.
kernels.product = family('product', function(code, v, rows, along)
   local terms, weights, stride, left = unpack(target.arguments)
   local TERM, WEIGHT = 12, 14
   local group, rowBytes = 1, FLOAT
   if along == 'lanes' then group, rowBytes = 2 * LANES, CELL end
   code:load(weights, FIRST)
   code:load(terms, SECOND)
   code:load(stride, inOperand(1, 'down'))
   code:load(left, inStep('repeats'))
   for i = 0, 2 * rows - 1 do v:zero(i) end
   local top = code:here()
   for term = 0, group - 1 do
      if along == 'cells' then
         code:prefetch(at(weights, CELLS_AHEAD * CELL))
      elseif term < rows then
         -- The next call's weights, and this call's in case it is the first.
         code:prefetch(at(weights, (rows + term) * CELL))
         code:prefetch(at(weights, term * CELL, stride, 2))
      end
      for half = 0, 1 do
         v:load(TERM + half, at(terms, term * CELL + half * VECTOR))
      end
      for row = 0, rows - 1 do
         local weight = WEIGHT + row % 2
         v:broadcast(weight, at(weights, row * rowBytes + term * FLOAT))
         for half = 0, 1 do v:multiplyAdd(2 * row + half, weight, TERM + half) end
      end
   end
   code:add(weights, stride)
   code:lea(terms, at(terms, group * CELL))
   code:decrement(left)
   code:jumpIf('notZero', top)
   for i = 0, 2 * rows - 1 do v:store(at(THIRD, i * VECTOR), i) end
end)

return kernels
