-- Weight normalisation (Salimans and Kingma, 2016): each row of the weight is g * v / |v|.
-- nn.LinearWeightNorm is a linear layer, and nn.WeightNorm wraps any layer that has a weight.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local linear = require 'nn.parametric.linear'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local parameters = require 'nn.parametric.parameters'
local rows = require 'nn.parametric.rows'
local tensor = require '_tensor'
local torch = require 'torch'
local across, huge, sqrt = rows.across, math.huge, math.sqrt
local Module = torch.getmetatable('nn.Module')

local dot = fold('x, y', 'x * y', 'sum')
local multiply, divide, add = map('x, y', 'x * y'), map('x, y', 'x / y'), map('x, y', 'x + y')
local addTangent = map('total, d, v, byG, scale, norm', 'total + (d - v * byG / norm) * scale')

local function compose(self, weight, norm, scale)
   divide(tensor.prepare(scale, norm._layout), self.g, norm)
   multiply(weight, self.v, across(scale, self.v:size(2)))
end

-- Adds to gradV and gradG their shares of the weight's gradient.
local function distribute(self, byWeight, norm, scale)
   local width, byG = self.v:size(2), rows.blank(self.v, self.v:size(1))
   dot(byG, byWeight, self.v)
   divide(byG, byG, norm)
   addTangent(self.gradV, self.gradV, byWeight, self.v, across(byG, width), across(scale, width),
              across(norm, width))
   add(self.gradG, self.gradG, byG)
end

local function ownParameters(self)
   return {self.v, self.g, self.bias}, {self.gradV, self.gradG, self.bias and self.gradBias}
end

-- LinearWeightNorm ---------------------------------------------------------------------------

local Normed, Linear = torch.class('nn.LinearWeightNorm', 'nn.Linear')
Normed.parameters = ownParameters

function Normed:__init(inputSize, outputSize, hasBias, eps)
   Module.__init(self)
   self.inputSize, self.outputSize, self.eps = inputSize, outputSize, eps or 1e-16
   local sizes = parameters.sizes(self, outputSize, inputSize)
   self.weight, self.v, self.gradV = torch.Tensor(sizes), torch.Tensor(sizes), torch.Tensor(sizes)
   for name in ('g gradG norm scale'):gmatch('%S+') do self[name] = torch.Tensor(outputSize, 1) end
   if hasBias ~= false then parameters.create(self, 'bias', outputSize) end
   self:reset()
end

function Normed:reset(deviation)
   local bound = parameters.bound(deviation, self.inputSize)
   self:initFromWeight(self.weight:resizeAs(self.v):uniform(-bound, bound))
   if self.bias then self.bias:uniform(-bound, bound) end
end

function Normed:initFromWeight(weight)
   self.v:copy(weight or self.weight)
   self.g:norm(self.v, 2, 2):clamp(self.eps, huge)
   return self
end

local function converted(source, class)
   local layer = class(source.weight:size(2), source.weight:size(1), source.bias ~= nil)
   layer.weight:copy(source.weight)
   if source.bias then layer.bias:copy(source.bias) end
   return layer
end

function Normed.fromLinear(source)
   return converted(source, nn.LinearWeightNorm):initFromWeight()
end

function Normed:toLinear()
   self:updateWeightMatrix()
   return converted(self, nn.Linear)
end

function Normed:updateWeightMatrix()
   self.norm:norm(self.v, 2, 2):clamp(self.eps, huge)
   compose(self, tensor.prepare(self.weight, self.v._layout), self.norm, self.scale)
end

function Normed:evaluate()
   if self.train ~= false then self:updateWeightMatrix() end
   Linear.evaluate(self)
end

function Normed:updateOutput(input)
   if self.train ~= false or self.weight:dim() == 0 then self:updateWeightMatrix() end
   return Linear.updateOutput(self, input)
end

function Normed:accGradParameters(input, gradOutput, scale)
   local byWeight = tensor.new(self.v._kind, self.v._layout.packed)
   linear.accumulate(self, byWeight, input, gradOutput, scale or 1)
   distribute(self, byWeight, self.norm, self.scale)
end

Normed.defaultAccUpdateGradParameters =
   parameters.updater{gradV = 'v', gradG = 'g', gradBias = 'bias'}

function Normed:clearState()
   return Linear.clearState(nn.utils.clear(self, 'weight', 'norm', 'scale'))
end

function Normed:__tostring__() return parameters.describe(self, self.inputSize, self.outputSize) end

-- WeightNorm ---------------------------------------------------------------------------------

local WeightNorm, Decorator = torch.class('nn.WeightNorm', 'nn.Decorator')
WeightNorm.parameters = ownParameters

function WeightNorm:__init(module, outputDim)
   Decorator.__init(self, checks.module(self, module))
   if not module.weight then checks.expected(self, module, 'a layer with a weight') end
   self.weight, self.gradWeight = module.weight, module.gradWeight
   self.bias, self.gradBias = module.bias, module.gradBias
   self.outputDim, self.weightSize = outputDim or 1, module.weight:size()
   local outputs = self.weight._layout.size[self.outputDim]
      or checks.expected(self, outputDim, 'a dimension of the weight as outputDim')
   self.otherDims = self.weight:nElement() / outputs
   self.viewIn = torch.LongStorage{outputs, self.otherDims}
   self.viewOut = self:permuteIn(self.weight):size()
   self.v, self.gradV = torch.Tensor(self.viewIn), torch.Tensor(self.viewIn)
   for name in ('g gradG _norm _scale'):gmatch('%S+') do self[name] = torch.Tensor(outputs) end
   self:resetInit()
end

local function moved(t, from, to)
   local step = to > from and 1 or -1
   for dim = from, to - step, step do t = t:transpose(dim, dim + step) end
   return t
end

function WeightNorm:permuteIn(t) return moved(t, self.outputDim, 1) end
function WeightNorm:permuteOut(t) return moved(t, 1, self.outputDim) end

function WeightNorm:resetInit()
   self.g:norm(self.v:normal(0, sqrt(2 / self.otherDims)), 2, 2)
   if self.bias then self.bias:zero() end
end

function WeightNorm:updateWeight()
   dot(self._norm, self.v, self.v)
   compose(self, self:permuteIn(self.weight), self._norm:add(1e-4):sqrt(), self._scale)
end

function WeightNorm:evaluate()
   if self.train == false then return end
   self:updateWeight()
   Decorator.evaluate(self)
end

function WeightNorm:updateOutput(input)
   if self.train ~= false then self:updateWeight() end
   return Decorator.updateOutput(self, input)
end

function WeightNorm:accGradParameters(input, gradOutput, scale)
   copy.zero(self.gradWeight)
   Decorator.accGradParameters(self, input, gradOutput, scale or 1)
   distribute(self, self:permuteIn(self.gradWeight), self._norm, self._scale)
end

-- The bias is the inner layer's, so these two leave it to that layer.
function WeightNorm:zeroGradParameters()
   self.modules[1]:zeroGradParameters()
   copy.zero(self.gradV)
   copy.zero(self.gradG)
end

function WeightNorm:updateParameters(rate)
   self.modules[1]:updateParameters(checks.number(self, rate, 'the learning rate'))
   self.v:add(-rate, self.gradV)
   self.g:add(-rate, self.gradG)
end

WeightNorm.accUpdateGradParameters = Module.sharedAccUpdateGradParameters
WeightNorm.sharedAccUpdateGradParameters = Module.sharedAccUpdateGradParameters

-- Torch7 leaves the weight out of the file.
function WeightNorm:read(file)
   Decorator.read(self, file)
   if self.weight then return end
   local inner = self.modules[1]
   self.weight, self.gradWeight = self.v.new(self.weightSize), self.v.new(self.weightSize)
   inner.weight, inner.gradWeight = self.weight, self.gradWeight
   self:updateWeight()
end

return nn
