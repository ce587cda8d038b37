-- The passes of a stack of recurrent layers over a packed sequence, whose rows are all the steps'.
-- Only R h is computed step by step; every other product takes all the rows at once.
local blas = require '_ops.blas'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local tensor = require '_tensor'
local gemm, pairs, ipairs = blas.gemm, pairs, ipairs

local passes = {}

---@class Run one call of a layer
---@field shape Shape
---@field sizes integer[] the rows of each step
---@field input Tensor rows x inputSize
---@field units table[] the parameters, by layer then direction
---@field drops boolean

local add, product = map('a, b', 'a + b'), map('a, b', 'a * b')

local function elementsOf(run, groups)
   local total = 0
   for _, widths in ipairs(groups) do
      for _, width in pairs(widths) do total = total + width end
   end
   return total * run.input:size(1)
end

-- Cuts `buffer` into matrices, the same way whenever the widths are the same.
local function carve(buffer, run, groups)
   tensor.prepare(buffer, layouts.of(elementsOf(run, groups)))
   local result, rows, used = {}, run.input:size(1), 0
   for i, widths in ipairs(groups) do
      local names = {}
      for name in pairs(widths) do names[#names + 1] = name end
      table.sort(names)
      result[i] = {}
      for _, name in ipairs(names) do
         result[i][name] = tensor.view(buffer, layouts.of(rows, widths[name]), used)
         used = used + rows * widths[name]
      end
   end
   return result
end

-- What the forward pass keeps for each unit, and then what lies between each two layers.
local function keptWidths(run)
   local shape, groups = run.shape, {}
   local size, width = shape.size, shape.directions * shape.size
   local own = {gates = shape.cell.gates * size, previous = size}
   for name, blocks in pairs(shape.cell.kept) do own[name] = blocks * size end
   for i = 1, #run.units do groups[i] = own end
   for layer = 1, shape.layers - 1 do
      groups[#run.units + layer] = {output = width, mask = run.drops and width or nil}
   end
   return groups
end

local function keptIn(buffer, run) return carve(buffer, run, keptWidths(run)) end

---@param run Run
---@param reserve Tensor
---@return boolean whether a forward pass of these sizes can have filled it
function passes.hasRun(run, reserve)
   return reserve:nElement() == elementsOf(run, keptWidths(run))
end

local function slopesIn(buffer, run)
   local shape, groups = run.shape, {}
   local width = shape.cell.gates * shape.size
   for i = 1, #run.units do
      groups[i] = {slopes = width, recurrentSlopes = shape.cell.splitsBias and width or nil}
   end
   for layer = 1, shape.layers - 1 do
      groups[#run.units + layer] = {gradient = shape.directions * shape.size}
   end
   return carve(buffer, run, groups)
end

-- Calls `visit` for each step with its rows of `byRow`, and its sequences of `bySequence`. The
-- states of the other sequences wait, which suits both directions.
local function eachStep(run, isReversed, byRow, bySequence, visit)
   local sizes, step = run.sizes, {}
   local first = isReversed and run.input:size(1) + 1 or 1
   for i = 1, #sizes do
      local count = sizes[isReversed and #sizes + 1 - i or i]
      if isReversed then first = first - count end
      for name, t in pairs(byRow) do step[name] = t:narrow(1, first, count) end
      for name, t in pairs(bySequence) do step[name] = t:narrow(1, 1, count) end
      visit(step)
      if not isReversed then first = first + count end
   end
end

local function merged(...)
   local result = {}
   for _, part in ipairs{...} do
      for name, t in pairs(part) do result[name] = t end
   end
   return result
end

local function down(vector, like) return tensor.repeated(vector, like._layout, 2) end

local function startGates(shape, unit, kept, x)
   local gates = kept.gates
   if shape.cell.splitsBias then
      copy.into(gates, down(unit.biasW, gates))
      copy.into(kept.recurrent, down(unit.biasR, gates))
   else
      add(gates, down(unit.biasW, gates), down(unit.biasR, gates))
   end
   if unit.W then return gemm(gates, 1, 1, x, unit.W:t()) end
   for _, gate in ipairs(gates:split(shape.size, 2)) do add(gate, gate, x) end
end

---@param run Run
---@param reserve Tensor receives what the other passes need
---@param output Tensor rows x (directions * hiddenSize)
---@param hidden Tensor the first states, which become the last
---@param cell Tensor likewise
---@param dropout number
function passes.forward(run, reserve, output, hidden, cell, dropout)
   local shape, kept, x = run.shape, keptIn(reserve, run), run.input
   local size, advance = shape.size, shape.cell.forward
   for layer = 1, shape.layers do
      local between = kept[#run.units + layer]
      local y = between and between.output or output
      for direction = 1, shape.directions do
         local i = (layer - 1) * shape.directions + direction
         local transposedR = run.units[i].R:t()
         startGates(shape, run.units[i], kept[i], x)
         local byRow = merged(kept[i], {y = y:narrow(2, (direction - 1) * size + 1, size)})
         eachStep(run, direction == 2, byRow, {h = hidden[i], c = cell[i]}, function(step)
            copy.into(step.previous, step.h)
            advance(step, transposedR, size)
            copy.into(step.y, step.h)
         end)
      end
      if between and between.mask then
         between.mask:bernoulli(1 - dropout):mul(dropout < 1 and 1 / (1 - dropout) or 0)
         product(y, y, between.mask)
      end
      x = y
   end
end

---@param run Run
---@param buffers {reserve: Tensor, gradReserve: Tensor} the second receives the gates' gradients
---@param gradInput Tensor? like `run.input`
---@param gradOutput Tensor
---@param gradHidden Tensor the gradients of the last states, which become those of the first
---@param gradCell Tensor likewise
function passes.backward(run, buffers, gradInput, gradOutput, gradHidden, gradCell)
   local shape, kept = run.shape, keptIn(buffers.reserve, run)
   local size, retreat, slopes = shape.size, shape.cell.backward, slopesIn(buffers.gradReserve, run)
   local dy = gradOutput
   for layer = shape.layers, 1, -1 do
      local below = #run.units + layer - 1
      local dx = layer > 1 and slopes[below].gradient or gradInput
      if dx then copy.zero(dx) end
      for direction = 1, shape.directions do
         local i = (layer - 1) * shape.directions + direction
         local unit, own = run.units[i], dy:narrow(2, (direction - 1) * size + 1, size)
         eachStep(run, direction == 1, merged(kept[i], slopes[i], {dy = own}),
                  {dh = gradHidden[i], dc = gradCell[i]}, function(step)
            add(step.dh, step.dh, step.dy)
            retreat(step, unit.R, size)
         end)
         if dx and unit.W then
            gemm(dx, 1, 1, slopes[i].slopes, unit.W)
         elseif dx then
            for _, gate in ipairs(slopes[i].slopes:split(size, 2)) do add(dx, dx, gate) end
         end
      end
      if layer > 1 and run.drops then product(dx, dx, kept[below].mask) end
      dy = dx
   end
end

---After `backward`.
---@param run Run
---@param buffers {reserve: Tensor, gradReserve: Tensor}
---@param gradients table[] like `run.units`
---@param scale number
function passes.accumulate(run, buffers, gradients, scale)
   local kept, slopes = keptIn(buffers.reserve, run), slopesIn(buffers.gradReserve, run)
   local ones = copy.fill(tensor.blank(run.input._kind, layouts.of(run.input:size(1))), 1)
   for i, unit in ipairs(gradients) do
      local layer = math.ceil(i / run.shape.directions)
      local x = layer == 1 and run.input or kept[#gradients + layer - 1].output
      local ofInput = slopes[i].slopes:t()
      local ofState = (slopes[i].recurrentSlopes or slopes[i].slopes):t()
      if unit.W then gemm(unit.W, 1, scale, ofInput, x) end
      gemm(unit.R, 1, scale, ofState, kept[i].previous)
      blas.gemv(unit.biasW, 1, scale, ofInput, ones)
      blas.gemv(unit.biasR, 1, scale, ofState, ones)
   end
end

return passes
