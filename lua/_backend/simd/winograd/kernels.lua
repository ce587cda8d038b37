-- The AVX and FMA kernels that Winograd's steps call. They work on cells: the floats at one
-- position of sixteen planes, side by side, which fill two vectors and one cache line.
local ffi = require 'ffi'
local shuffles = require '_backend.simd.x86.shuffles'
local stages = require '_backend.simd.winograd.stages'
local x86 = require '_backend.simd.x86'
local at, r, ipairs, assert, concat = x86.at, x86.registers, ipairs, assert, table.concat
local inFrame, inStep, inOperand = stages.inFrame, stages.inStep, stages.inOperand

local kernels = {}

local LOAD, STORE, LOAD_ONE, STORE_ONE = {0, 1, 0x10}, {0, 1, 0x11}, {2, 1, 0x10}, {2, 1, 0x11}
local ADD, MULTIPLY, MULTIPLY_ADD, XOR = {0, 1, 0x58}, {0, 1, 0x59}, {1, 2, 0xb8}, {0, 1, 0x57}
local BROADCAST, LOAD_HIGH, STORE_HIGH = {1, 2, 0x18}, {1, 3, 0x18}, {1, 3, 0x19}
local FLOAT, VECTOR, CELL = 4, 32, 64 -- bytes
local FIRST, SECOND, THIRD = stages.POINTERS[1], stages.POINTERS[2], stages.POINTERS[3]

local function compile(emit, ...)
   local code = x86.assembler()
   emit(code, ...)
   code:ret()
   return assert(code:finish(ffi.typeof('void *')), 'no memory for a convolution kernel')
end

-- A function of the arguments of `emit` that compiles each kernel once.
local function family(emit)
   local known = {}
   return function(...)
      local key = concat({...}, ' ')
      known[key] = known[key] or compile(emit, ...)
      return known[key]
   end
end

local function apply(code, opcode, register, a, b) code:vector(opcode, true, register, a, b) end

---Zeroes one cell.
kernels.clear = family(function(code)
   apply(code, XOR, 0, 0, 0)
   for half = 0, 1 do apply(code, STORE, 0, nil, at(FIRST, half * VECTOR)) end
end)

-- Planes and cells ---------------------------------------------------------------------------

---`kernels.move(direction, width)` copies 1 or 4 adjacent positions between sixteen planes (the
---first operand, `across` apart) and cells (the second); the direction is 'gather' or 'scatter'.
kernels.move = family(function(code, direction, width)
   local gathers = direction == 'gather'
   local function plane(opcode, long, register, source, immediate)
      code:vector(opcode, long, register, source, at(r.rsi), immediate)
      code:add(r.rsi, r.rdx)
   end
   local function cells(opcode, half)
      for i = 0, 3 do apply(code, opcode, i, nil, at(SECOND, i * CELL + half * VECTOR)) end
   end
   code:load(r.rsi, FIRST)
   code:load(r.rdx, inOperand(1, 'across'))
   if width == 1 then
      for lane = 0, 15 do
         if gathers then plane(LOAD_ONE, false, 0) end
         code:vector(gathers and STORE_ONE or LOAD_ONE, false, 0, nil, at(SECOND, lane * FLOAT))
         if not gathers then plane(STORE_ONE, false, 0) end
      end
      return
   end
   for half = 0, 1 do
      if gathers then
         for i = 0, 3 do plane(LOAD, false, i) end
         for i = 0, 3 do plane(LOAD_HIGH, true, i, i, 1) end
         shuffles.transposeFloats(code)
         cells(STORE, half)
      else
         cells(LOAD, half)
         shuffles.transposeFloats(code)
         for i = 0, 3 do plane(STORE, false, i) end
         for i = 0, 3 do plane(STORE_HIGH, true, i, nil, 1) end
      end
   end
end)

-- Transforms ---------------------------------------------------------------------------------

-- Vectors of equal floats, which kernels read for as long as the process lives.
local MOST_CONSTANTS = 128
local constants = {count = 0, index = {}, values = ffi.new(
   ffi.typeof('struct __attribute__((aligned(32))) { float v[$][8]; }', MOST_CONSTANTS))}
-- Registers 0 to 5 hold the line being transformed, and those from HELD on hold constants.
local CONSTANTS, RESULT, SUM, HELD = r.r8, 6, 7, 8

local function constant(value)
   if not constants.index[value] then
      assert(constants.count < MOST_CONSTANTS)
      for lane = 0, 7 do constants.values.v[constants.count][lane] = value end
      constants.index[value], constants.count = constants.count, constants.count + 1
   end
   return at(CONSTANTS, VECTOR * constants.index[value])
end

-- Loads as many of the matrix's weights as there are registers. Returns where each weight is.
local function emitWeights(code, matrix)
   local places, free = {}, HELD
   for _, weights in ipairs(matrix) do
      for _, weight in ipairs(weights) do
         if weight ~= 0 and weight ~= 1 and not places[weight] then
            places[weight] = constant(weight)
            if free < 16 then
               apply(code, LOAD, free, nil, places[weight])
               places[weight], free = free, free + 1
            end
         end
      end
   end
   return places
end

-- RESULT = the sum of weights[i] * register (i - 1).
local function emitCombination(code, weights, places)
   local total
   for i, weight in ipairs(weights) do
      if weight == 1 and not total then total = i end
   end
   if total then apply(code, LOAD, RESULT, nil, total - 1) end
   local started = total ~= nil
   for i, weight in ipairs(weights) do
      if weight ~= 0 and i ~= total then
         if weight == 1 then
            apply(code, ADD, RESULT, RESULT, i - 1)
         else
            apply(code, started and MULTIPLY_ADD or MULTIPLY, RESULT, i - 1, places[weight])
         end
         started = true
      end
   end
end

local function emitTransform(code, matrix, isFinal)
   local inputs, outputs = #matrix[1], #matrix
   local function spilled(row, column) return inFrame('spill', VECTOR * (row * inputs + column)) end
   local line, place, addendLine, addend = r.rsi, r.rdi, r.rdx, r.rcx
   code:set(CONSTANTS, ffi.cast('intptr_t', constants.values.v))
   local places = emitWeights(code, matrix)

   code:load(line, FIRST)
   for column = 0, inputs - 1 do
      code:load(place, line)
      for row = 0, inputs - 1 do
         apply(code, LOAD, row, nil, at(place))
         code:add(place, inOperand(1, 'down'))
      end
      for row = 0, outputs - 1 do
         emitCombination(code, matrix[row + 1], places)
         apply(code, STORE, RESULT, nil, spilled(row, column))
      end
      code:add(line, inOperand(1, 'across'))
   end

   code:load(line, SECOND)
   if isFinal then
      code:load(addendLine, THIRD)
      apply(code, LOAD, SUM, nil, inFrame('sum'))
   end
   for row = 0, outputs - 1 do
      for column = 0, inputs - 1 do apply(code, LOAD, column, nil, spilled(row, column)) end
      code:load(place, line)
      if isFinal then code:load(addend, addendLine) end
      for column = 1, outputs do
         emitCombination(code, matrix[column], places)
         if isFinal then
            apply(code, ADD, SUM, SUM, RESULT)
            apply(code, ADD, RESULT, RESULT, at(addend))
            code:add(addend, inOperand(3, 'across'))
         end
         apply(code, STORE, RESULT, nil, at(place))
         code:add(place, inOperand(2, 'across'))
      end
      code:add(line, inOperand(2, 'down'))
      if isFinal then code:add(addendLine, inOperand(3, 'down')) end
   end
   if isFinal then apply(code, STORE, SUM, nil, inFrame('sum')) end
end

---second = matrix * first * matrix', for squares of half cells laid out by `across` and `down`.
---@param matrix Matrix
---@param isFinal? boolean also add the results to the frame's `sum`, and the third operand to them
---@return ffi.cdata*
function kernels.transform(matrix, isFinal)
   return compile(emitTransform, matrix, isFinal)
end

-- Products -----------------------------------------------------------------------------------

local CELLS_AHEAD = 128

---`kernels.product(rows, along)`: each of `rows` cells of the third operand becomes a weighted sum
---of the second's cells. The first holds the weights, in `repeats` groups, `down` apart.
---With along = 'lanes', a group is a cell for each row, whose lanes weigh sixteen terms;
---with 'cells', it is a lane for each row, which weighs one.
kernels.product = family(function(code, rows, along)
   local weights, terms, stride, left = r.rsi, r.rdi, r.rdx, r.rcx
   local TERM, WEIGHT = 12, 14
   local group, rowBytes = 1, FLOAT
   if along == 'lanes' then group, rowBytes = 16, CELL end
   code:load(weights, FIRST)
   code:load(terms, SECOND)
   code:load(stride, inOperand(1, 'down'))
   code:load(left, inStep('repeats'))
   for i = 0, 2 * rows - 1 do apply(code, XOR, i, i, i) end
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
         apply(code, LOAD, TERM + half, nil, at(terms, term * CELL + half * VECTOR))
      end
      for row = 0, rows - 1 do
         local weight = WEIGHT + row % 2
         apply(code, BROADCAST, weight, nil, at(weights, row * rowBytes + term * FLOAT))
         for half = 0, 1 do apply(code, MULTIPLY_ADD, 2 * row + half, weight, TERM + half) end
      end
   end
   code:add(weights, stride)
   code:lea(terms, at(terms, group * CELL))
   code:decrement(left)
   code:jumpIf('notZero', top)
   for i = 0, 2 * rows - 1 do apply(code, STORE, i, nil, at(THIRD, i * VECTOR)) end
end)

return kernels
