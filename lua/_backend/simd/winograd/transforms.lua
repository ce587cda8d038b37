-- The kernels that transform a tile of cells, or a filter.
local ffi = require 'ffi'
local stages = require '_backend.simd.stages'
local target = require '_backend.simd.target'
local at, ipairs, assert = target.at, ipairs, assert
local inFrame, inOperand = stages.inFrame, stages.inOperand

local VECTOR = target.vectorBytes
local FIRST, SECOND, THIRD = unpack(stages.POINTERS)

-- Vectors of equal elements, which kernels read for as long as the process lives.
local MOST_CONSTANTS = 512
local constants = {count = 0, Float = {}, Double = {}, values = ffi.new(ffi.typeof(
   'union __attribute__((aligned(64))) { float Float[$][$]; double Double[$][$]; }',
   MOST_CONSTANTS, VECTOR / 4, MOST_CONSTANTS, VECTOR / 8))}
-- Registers 0 to 7 hold the line being transformed, and those from HELD on hold constants.
local CONSTANTS, RESULT, SUM, HELD = target.scratch[2], 8, 9, 10

local function constant(v, value)
   local index = constants[v.type]
   if not index[value] then
      assert(constants.count < MOST_CONSTANTS)
      for lane = 0, v.lanes - 1 do constants.values[v.type][constants.count][lane] = value end
      index[value], constants.count = constants.count, constants.count + 1
   end
   return at(CONSTANTS, VECTOR * index[value])
end

-- Loads as many of the matrix's weights as there are registers. Returns where each weight is.
local function emitWeights(v, matrix)
   local places, free = {}, HELD
   for _, weights in ipairs(matrix) do
      for _, weight in ipairs(weights) do
         if weight ~= 0 and weight ~= 1 and not places[weight] then
            places[weight] = constant(v, weight)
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
   code:set(CONSTANTS, ffi.cast('intptr_t', constants.values.Float))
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

---Makes `transform(kind, name, ...)`: second = matrix * first * matrix', for squares of cells laid
---out by `across` and `down`. A final one also adds its results to the frame's `sum`, and the third
---operand to them.
---@param matrixOf fun(name: string, ...: integer): Matrix, boolean and whether it is final
---@return fun(kind: Kind, name: string, ...: integer): ffi.cdata*
return function(matrixOf)
   return stages.family('winograd-transform', function(code, v, ...)
      emitTransform(code, v, matrixOf(...))
   end)
end
