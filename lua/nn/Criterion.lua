-- The parent of all loss functions.
local checks = require 'nn.checks'
local common = require 'nn.common'
local duplicate = require 'torch.t7.duplicate'
local torch = require 'torch'

local Criterion = torch.class('nn.Criterion')

function Criterion:__init()
   self.output, self.gradInput = 0, torch.Tensor()
end

function Criterion:updateOutput() end
function Criterion:updateGradInput() end

function Criterion:forward(input, target) return self:updateOutput(input, target) end
function Criterion:backward(input, target) return self:updateGradInput(input, target) end

function Criterion:__call__(input, target)
   self.output = self:forward(input, target)
   self.gradInput = self:backward(input, target)
   return self.output, self.gradInput
end

Criterion.clone = duplicate

function Criterion:type(name, cache)
   if not name then checks.fail(self, 'must provide a type to convert to') end
   return common.convert(self, name, cache)
end

common.addCasts(Criterion, 'Float Double Cuda CudaHalf CudaDouble')

return Criterion
