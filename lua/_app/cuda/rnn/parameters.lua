-- cudnn's layout of a recurrent layer's one vector of parameters: W then R for each layer and
-- direction, and after all the matrices, their biases in the same order.
local cells = require '_app.cuda.rnn.cells'
local checks = require 'nn.checks'

local parameters = {}

---@class Shape what the settings of a layer come to. Programs change them after the constructor.
---@field cell Cell
---@field size integer of the hidden state
---@field layers integer
---@field directions integer
---@field inputs integer
---@field skipsInput boolean the first layer has no W, and each gate gets the input itself
---@field matrices integer the elements of all the matrices
---@field count integer and of the biases too

---@param module table
---@return Shape
function parameters.shapeOf(module)
   local shape = {
      cell = cells[module.mode] or checks.fail(module, 'unknown mode %s', tostring(module.mode)),
      inputs = checks.integer(module, module.inputSize, 'inputSize', 1),
      size = checks.integer(module, module.hiddenSize, 'hiddenSize', 1),
      layers = checks.integer(module, module.numLayers, 'numLayers', 1),
      directions = module.bidirectional == 'CUDNN_BIDIRECTIONAL' and 2 or 1,
      skipsInput = module.inputMode == 'CUDNN_SKIP_INPUT',
   }
   if shape.skipsInput and shape.inputs ~= shape.size then
      checks.fail(module, 'CUDNN_SKIP_INPUT needs an inputSize equal to hiddenSize')
   end
   local rows, size = shape.directions * shape.cell.gates * shape.size, shape.size
   local columns = (shape.skipsInput and 0 or shape.inputs) + shape.layers * size
      + (shape.layers - 1) * shape.directions * size
   shape.matrices = rows * columns
   shape.count = shape.matrices + 2 * shape.layers * rows
   return shape
end

---@param module table
---@param shape Shape
---@param flat Tensor the weight or its gradient
---@return {W: Tensor?, R: Tensor, biasW: Tensor, biasR: Tensor}[] views, by layer then direction
function parameters.split(module, shape, flat)
   if checks.tensor(module, flat, 'weight').count ~= shape.count or flat:dim() ~= 1 then
      checks.fail(module, 'its settings need %.0f weights, but it has %s; call reset() after '
         .. 'changing them', shape.count, checks.describe(flat))
   end
   local rows, units = shape.cell.gates * shape.size, {}
   local nextMatrix, nextBias = 1, shape.matrices + 1
   local function matrix(columns)
      nextMatrix = nextMatrix + rows * columns
      return flat:narrow(1, nextMatrix - rows * columns, rows * columns):view(rows, columns)
   end
   for i = 1, shape.layers * shape.directions do
      local isFirst, unit = i <= shape.directions, {}
      if not (isFirst and shape.skipsInput) then
         unit.W = matrix(isFirst and shape.inputs or shape.directions * shape.size)
      end
      unit.R = matrix(shape.size)
      unit.biasW, unit.biasR = flat:narrow(1, nextBias, rows), flat:narrow(1, nextBias + rows, rows)
      units[i], nextBias = unit, nextBias + 2 * rows
   end
   return units
end

---@param module table
---@param first string a field of what `split` gives
---@param second string
---@return Tensor[][] vectors for each layer and direction: each gate of `first`, then of `second`
function parameters.byGate(module, first, second)
   local shape, result = parameters.shapeOf(module), {}
   for i, unit in ipairs(parameters.split(module, shape, module.weight)) do
      result[i] = {}
      for _, name in ipairs{first, second} do
         for gate = 1, shape.cell.gates do
            local whole = unit[name] and unit[name]:view(shape.cell.gates, -1)
            table.insert(result[i], whole and whole[gate] or module.weight.new())
         end
      end
   end
   return result
end

return parameters
