-- What the two sparse layers share. They see a batch as lists with an element for each entry:
-- its sample, its feature and its value.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local parameters = require 'nn.parametric.parameters'
local rows = require 'nn.parametric.rows'
local sparse = require '_ops.nn.sparse'
local tensor = require '_tensor'
local torch = require 'torch'
local checkIndices = require('_ops.nn.indices').check

local entries = {}

---The `reset` method. The bias starts very near zero.
---@param self table
---@param deviation? number
function entries.reset(self, deviation)
   local bound = parameters.bound(deviation, self.weight:size(2))
   self.weight:uniform(-bound, bound)
   self.bias:uniform(-bound, bound):mul(1e-6)
end

---@param sizes integer[] how many entries each sample has
---@return Tensor samples the sample of each entry
function entries.samples(sizes)
   local total = 0
   for i = 1, #sizes do total = total + sizes[i] end
   local samples, done = torch.LongTensor(total), 0
   for i = 1, #sizes do
      if sizes[i] > 0 then samples:narrow(1, done + 1, sizes[i]):fill(i) end
      done = done + sizes[i]
   end
   return samples
end

---@param module table
---@param features Tensor contiguous, of Long
---@param count integer how many features there are
---@param shift? integer what was added to the user's indices
---@return Tensor features
function entries.checked(module, features, count, shift)
   checkIndices(features, count, shift or 0, torch.type(module),
                'index out of bound: $index is not between $first and $last')
   return features
end

---Sets `module.output` to the bias plus each sample's weighted sum of rows.
---@param module table
---@param weight Tensor features by outputs
---@param count integer|nil how many samples there are; nil for one that is not in a batch
---@param samples Tensor
---@param features Tensor
---@param values Tensor
---@return Tensor output
function entries.forward(module, weight, count, samples, features, values)
   local width = weight:size(2)
   local layout = count and layouts.of(count, width) or layouts.of(width)
   checks.typed(module, module.output, weight, 'its output')
   local output = tensor.prepare(module.output, layout)
   copy.into(output, rows.down(module.bias, count or 1))
   sparse.addRows(rows.matrix(output), samples, weight, features, values, 1)
   return output
end

---@param module table
---@param gradOutput any
---@param count integer how many samples there are
---@return Tensor gradOutput as a matrix with a row for each
function entries.gradient(module, gradOutput, count)
   local layout = layouts.of(count, module.bias:nElement())
   checks.matching(module, gradOutput, tensor.view(module.bias, layout), 'gradOutput')
   return tensor.view(copy.contiguous(gradOutput), layout)
end

return entries
