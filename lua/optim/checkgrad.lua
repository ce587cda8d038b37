-- Compares a function's gradient with central differences.
local method = require 'optim.method'
local torch = require 'torch'

---@param objective Objective if its value is a tensor, the sum of that is used
---@param x Tensor left as it was
---@param step? number 1e-7 by default
---@return number error the norm of the difference over the norm of the sum
---@return Tensor gradient
---@return Tensor estimate
local function checkgrad(objective, x, step)
   step = step or 1e-7
   local _, returned = method.evaluate(objective, x)
   -- Most functions reuse their gradient's tensor, so later calls would overwrite it.
   local gradient, estimate = returned:clone():viewAs(x), x.new(x:nElement())
   local flat = x:contiguous():view(-1)
   local function valueWith(index, coordinate)
      flat[index] = coordinate
      if not x:isContiguous() then x:copy(flat) end
      local value = objective(x)
      return torch.isTensor(value) and value:sum() or value
   end
   for i = 1, x:nElement() do
      local original = flat[i]
      estimate[i] = (valueWith(i, original + step) - valueWith(i, original - step)) / (2 * step)
      flat[i] = original
   end
   x:copy(flat)
   return gradient:dist(estimate) / (gradient + estimate):norm(), gradient, estimate:viewAs(x)
end

return checkgrad
