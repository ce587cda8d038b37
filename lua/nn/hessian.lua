-- `nn.hessian.enable()` gives some layers methods that estimate the diagonal of the Hessian
-- (Becker and LeCun, 1988). They are the backward methods, run on squared weights and inputs.
local checks = require 'nn.checks'
local nn = require 'nn.namespace'
local parameters = require 'nn.parametric.parameters'
local torch = require 'torch'
local ipairs = ipairs

local hessian = {}
nn.hessian = hessian

local function zerosLike(t) return t.new(t:size()):zero() end

---Creates the fields for the estimates.
---@param module table
---@param gradients string[] fields such as 'gradWeight'
---@param estimates string[] a field for each, such as 'diagHessianWeight'
function hessian.initDiagHessianParameters(module, gradients, estimates)
   module.diagHessianInput = module.diagHessianInput or module.output.new()
   for i, gradient in ipairs(gradients) do
      if module[gradient] then
         module[estimates[i]] = module[estimates[i]] or zerosLike(module[gradient])
      end
   end
end

---@param module table
---@param input Tensor
---@param curvature Tensor the estimate for the output
---@param gradients string[]
---@param estimates string[]
function hessian.accDiagHessianParameters(module, input, curvature, gradients, estimates)
   hessian.initDiagHessianParameters(module, gradients, estimates)
   local squares, standIns = torch.cmul(input, input), {output = module.output.new()}
   for i, gradient in ipairs(gradients) do standIns[gradient] = module[estimates[i]] end
   -- Some layers keep what they need of the input from the forward pass.
   parameters.substituting(module, standIns, 'updateOutput', squares)
   parameters.substituting(module, standIns, 'accGradParameters', squares, curvature, 1)
end

---@param module table
---@param input Tensor
---@param curvature Tensor
---@param weights string[] the fields to square
---@return Tensor diagHessianInput
function hessian.updateDiagHessianInput(module, input, curvature, weights)
   module.diagHessianInput = (module.diagHessianInput or input.new()):resizeAs(input):zero()
   local standIns = {gradInput = module.diagHessianInput}
   for _, name in ipairs(weights) do standIns[name] = torch.cmul(module[name], module[name]) end
   parameters.substituting(module, standIns, 'updateGradInput', input, curvature)
   return module.diagHessianInput
end

---@param module table
---@param input Tensor
---@param curvature Tensor
---@return Tensor diagHessianInput
function hessian.updateDiagHessianInputPointWise(module, input, curvature)
   local slopes = hessian.updateDiagHessianInput(module, input, zerosLike(curvature):fill(1), {})
   return slopes:cmul(slopes):cmul(curvature)
end

local function undefined(self) checks.fail(self, 'updateDiagHessianInput() is undefined') end
local function nothing() end

local function estimateLike(self, input)
   self.diagHessianInput = (self.diagHessianInput or input.new()):resizeAs(input)
   return self.diagHessianInput
end

local function ofSquaredError(self, input)
   return estimateLike(self, input):fill(self.sizeAverage and 2 / input:nElement() or 2)
end

local GRADIENTS, ESTIMATES = {'gradWeight', 'gradBias'}, {'diagHessianWeight', 'diagHessianBias'}

local function extendLinear(class)
   function class:initDiagHessianParameters()
      hessian.initDiagHessianParameters(self, GRADIENTS, ESTIMATES)
   end
   function class:updateDiagHessianInput(input, curvature)
      return hessian.updateDiagHessianInput(self, input, curvature, {'weight'})
   end
   function class:accDiagHessianParameters(input, curvature)
      hessian.accDiagHessianParameters(self, input, curvature, GRADIENTS, ESTIMATES)
   end
end

local function extendSequential(class)
   local function inputOf(self, i, input) return i == 1 and input or self.modules[i - 1].output end
   function class:initDiagHessianParameters()
      for _, child in ipairs(self.modules) do child:initDiagHessianParameters() end
   end
   function class:updateDiagHessianInput(input, curvature)
      for i = #self.modules, 1, -1 do
         curvature = self.modules[i]:updateDiagHessianInput(inputOf(self, i, input), curvature)
      end
      self.diagHessianInput = curvature
      return curvature
   end
   function class:accDiagHessianParameters(input, curvature)
      for i = #self.modules, 1, -1 do
         self.modules[i]:accDiagHessianParameters(inputOf(self, i, input), curvature)
         curvature = self.modules[i].diagHessianInput
      end
   end
end

-- `parameters` and `getParameters` return the estimates third.
local function extendParameters(Module, Sequential)
   local own, ofChildren, flattened = Module.parameters, Sequential.parameters, Module.getParameters
   function Module:parameters()
      local values, gradients = own(self)
      if not values then return end
      if not self.weight then return values, gradients, {self.diagHessianBias} end
      return values, gradients, {self.diagHessianWeight, self.diagHessianBias}
   end
   function Sequential:parameters()
      local estimates, values, gradients = {}, ofChildren(self)
      for _, child in ipairs(self.modules) do
         local _, _, theirs = child:parameters()
         for _, estimate in ipairs(theirs or {}) do estimates[#estimates + 1] = estimate end
      end
      return values, gradients, estimates
   end
   function Module:getParameters()
      local values, gradients = flattened(self)
      local _, _, estimates = self:parameters()
      if not (estimates and estimates[1]) then return values, gradients end
      return values, gradients, Module.flatten(estimates)
   end
end

local isEnabled = false

function hessian.enable()
   if isEnabled then return end
   isEnabled = true
   nn.Module.initDiagHessianParameters, nn.Module.accDiagHessianParameters = nothing, nothing
   nn.Module.updateDiagHessianInput, nn.Criterion.updateDiagHessianInput = undefined, undefined
   extendParameters(nn.Module, nn.Sequential)
   extendSequential(nn.Sequential)
   for name in ([[Linear SpatialConvolution SpatialConvolutionLocal SpatialConvolutionMap
                  SpatialFullConvolution SpatialFullConvolutionMap]]):gmatch('%S+') do
      extendLinear(nn[name])
   end
   for name in ('Tanh TanhShrink Square Sqrt'):gmatch('%S+') do
      nn[name].updateDiagHessianInput = hessian.updateDiagHessianInputPointWise
   end
   function nn.Reshape:updateDiagHessianInput(input, curvature)
      return estimateLike(self, input):copy(curvature)
   end
   nn.MSECriterion.updateDiagHessianInput = ofSquaredError
   nn.WeightedMSECriterion.updateDiagHessianInput = ofSquaredError
   function nn.L1Cost:updateDiagHessianInput(input)
      return estimateLike(self, input):copy(input:ne(0))
   end
end

return hessian
