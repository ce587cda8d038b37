-- `nn.Jacobian` and `nn.SparseJacobian` test a module's derivatives against finite differences.
-- A Jacobian here has a row for each variable and a column for each output element.
local nn = require 'nn.namespace'
local torch = require 'torch'
local ipairs = ipairs

local function randomise(t, low, high)
   low, high = low or -2, high or 2
   return t:copy(torch.rand(t:nElement()):mul(high - low):add(low))
end

local function distance(a, b) return a:nElement() == 0 and 0 or (a - b):abs():max() end

-- Collects `column(gradOutput)` for each gradOutput that is 1 in a single element.
local function byOutput(module, input, rows, column)
   local unit = module:forward(input):clone()
   local jacobian = torch.Tensor(rows, unit:nElement())
   for i = 1, unit:nElement() do
      unit:zero():view(-1)[i] = 1
      jacobian:select(2, i):copy(column(unit))
   end
   return jacobian
end

local function differences(module, input, variables, step)
   step = step or 1e-6
   local values = variables:clone():view(-1)
   local jacobian = torch.Tensor(values:size(1), module:forward(input):nElement())
   local below = torch.Tensor(jacobian:size(2))
   local function outputAt(i, value)
      values[i] = value
      variables:copy(values)
      return module:forward(input)
   end
   for i = 1, values:size(1) do
      local value = values[i]
      below:copy(outputAt(i, value - step))
      jacobian[i]:copy(outputAt(i, value + step)):add(-1, below):div(2 * step)
      values[i] = value
   end
   variables:copy(values)
   return jacobian
end

local function backward(module, input, gradOutput)
   module:zeroGradParameters()
   local gradInput = module:updateGradInput(input, gradOutput)
   module:accGradParameters(input, gradOutput)
   return gradInput
end

local function backwardUpdate(module, input, parameter)
   local parameters = module:parameters()
   local originals = nn.utils.recursiveCopy({}, parameters)
   return byOutput(module, input, parameter:nElement(), function(unit)
      module:zeroGradParameters()
      module:updateGradInput(input, unit)
      module:accUpdateGradParameters(input, unit, 1)
      local updated = parameter:clone()
      nn.utils.recursiveCopy(parameters, originals)
      return updated
   end)
end

local function forwardUpdate(module, input, parameter, step)
   local jacobian = differences(module, input, parameter, step):neg()
   local values = torch.Tensor(parameter:nElement(), 1):copy(parameter)
   return jacobian:add(values:expandAs(jacobian))
end

local function testIO(module, input, low, high)
   local given = input:clone()
   local output = module:forward(input):clone()
   local gradOutput = randomise(output:clone(), low, high)
   backward(module, input, gradOutput:clone())
   local gradInput = module.gradInput:clone()
   assert(module:clearState() == module, 'clearState did not return self')
   local restored = torch.deserialize(torch.serialize(module))
   local outputError = distance(output, restored:forward(given))
   backward(restored, given, gradOutput)
   return outputError, distance(gradInput, restored.gradInput)
end

local function stepInTwoStages(module, input, gradOutput, rate)
   module:accGradParameters(input, gradOutput)
   return function() module:updateParameters(rate) end
end

local function stepAtOnce(module, input, gradOutput, rate)
   return function() module:accUpdateGradParameters(input, gradOutput, rate) end
end

-- Each way of updating, on one copy and on two that share the weight, should step by the gradient.
local function testAllUpdate(module, input, weight, gradWeight)
   local rate, reference = torch.uniform(0.1, 1), module:clone()
   local gradOutput = torch.rand(reference:forward(input):size())
   backward(reference, input, gradOutput)

   local function deviation(prepareStep, count)
      local copies, steps, total = {}, {}, 0
      for i = 1, count do copies[i] = module:clone() end
      if count > 1 then copies[2]:share(copies[1], weight) end
      for i, copy in ipairs(copies) do
         copy:forward(input)
         copy:zeroGradParameters()
         copy:updateGradInput(input, gradOutput)
         steps[i] = prepareStep(copy, input, gradOutput, rate)
      end
      for _, step in ipairs(steps) do step() end
      local wanted = module[weight] - reference[gradWeight] * (rate * count)
      for _, copy in ipairs(copies) do total = total + (wanted - copy[weight]):norm() end
      return total
   end

   return {
      accGradParameters = deviation(stepInTwoStages, 1),
      accUpdateGradParameters = deviation(stepAtOnce, 1),
      ['accGradParameters [shared]'] = deviation(stepInTwoStages, 2),
      ['accUpdateGradParameters [shared]'] = deviation(stepAtOnce, 2),
   }
end

-- `variablesOf` picks the part of an input, or of its gradient, that can be differentiated.
local function checker(variablesOf)
   local self = {
      backwardUpdate = backwardUpdate, forwardUpdate = forwardUpdate, testIO = testIO,
      testAllUpdate = testAllUpdate,
   }

   function self.forward(module, input, parameter, step)
      return differences(module, input, parameter or variablesOf(input), step)
   end

   function self.backward(module, input, parameter, gradient)
      return byOutput(module, input, (parameter or variablesOf(input)):nElement(), function(unit)
         local gradInput = backward(module, input, unit)
         return parameter and gradient or variablesOf(gradInput)
      end)
   end

   function self.testJacobian(module, input, low, high, step)
      randomise(variablesOf(input), low, high)
      return distance(self.forward(module, input, nil, step), self.backward(module, input))
   end

   function self.testJacobianParameters(module, input, parameter, gradient, low, high, step)
      randomise(variablesOf(input), low, high)
      randomise(parameter, low, high)
      return distance(self.backward(module, input, parameter, gradient),
                      self.forward(module, input, parameter, step))
   end

   function self.testJacobianUpdateParameters(module, input, parameter, low, high, step)
      randomise(variablesOf(input), low, high)
      randomise(parameter, low, high)
      return distance(backwardUpdate(module, input, parameter),
                      forwardUpdate(module, input, parameter, step))
   end

   return self
end

local Jacobian = checker(function(input) return input end)
nn.Jacobian = Jacobian
-- A sparse input is rows of (index, value).
nn.SparseJacobian = checker(function(input) return input:select(2, 2) end)

-- The diagonal Hessian of half the sum of the squared outputs, from `nn.hessian`.
function Jacobian.backwardDiagHessian(module, input, field)
   local ones = module:forward(input):clone():fill(1)
   module.diagHessianWeight:zero()
   module.diagHessianBias:zero()
   module:updateDiagHessianInput(input, ones)
   module:accDiagHessianParameters(input, ones)
   return module[field]
end

-- The same for a linear module, where it is the sum of the squared first derivatives.
function Jacobian.linearModuleDiagHessian(module, input, field)
   module:forward(input)
   backward(module, input, module.output:clone():zero())
   return Jacobian.backward(module, input, module[field], module[field]):pow(2):sum(2):view(-1)
end

function Jacobian.testDiagHessian(module, input, gradientField, hessianField, low, high)
   randomise(input, low, high)
   module:initDiagHessianParameters()
   return distance(Jacobian.backwardDiagHessian(module, input, hessianField),
                   Jacobian.linearModuleDiagHessian(module, input, gradientField))
end

for _, part in ipairs{'Input', 'Weight', 'Bias'} do
   Jacobian['testDiagHessian' .. part] = function(module, input, low, high)
      local gradient, hessian = 'grad' .. part, 'diagHessian' .. part
      return Jacobian.testDiagHessian(module, input, gradient, hessian, low, high)
   end
end

return Jacobian
