-- Layers that disturb training on purpose: the dropouts, added noise and an L1 penalty.
local checks = require 'nn.checks'
local common = require 'nn.common'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local results = require 'nn.activations.results'
local tensor = require '_tensor'
local torch = require 'torch'
local format, prepend, POINT = string.format, layouts.prepend, layouts.POINT

local Module = torch.getmetatable('nn.Module')
local masked, scaled = map('x, mask', 'x * mask'), map('x; factor', 'x * factor')

local function noisyClass(name)
   local class = torch.class('nn.' .. name, 'nn.Module')
   function class:clearState()
      nn.utils.clear(self, 'noise')
      return Module.clearState(self)
   end
   return class
end

local function dropoutClass(name)
   local class = noisyClass(name)
   function class:setp(p) self.p = p end
   function class:__tostring__() return format('%s(%f)', torch.type(self), self.p) end
   return class
end

local function initDropout(self, p, stochasticInference)
   Module.__init(self)
   self.p, self.train = checks.number(self, p or 0.5, 'the probability'), true
   self.stochastic_inference, self.noise = stochasticInference or false, torch.Tensor()
end

local function checkNoise(self, count)
   if self.noise._layout.count ~= count then
      checks.fail(self, 'backward must follow a training forward pass on an input of the same size')
   end
end

local function notTraining(self) checks.fail(self, 'backprop only defined while training') end

-- Dropout --------------------------------------------------------------------------------------

local Dropout = dropoutClass('Dropout')

-- Version 1 scales when evaluating; version 2, the default, scales while training.
function Dropout:__init(p, version1, inPlace, stochasticInference)
   initDropout(self, p, stochasticInference)
   self.v2, self.inplace = not version1, inPlace
   if self.p < 0 or self.p >= 1 then
      checks.fail(self, 'illegal percentage %s, must be 0 <= p < 1', self.p)
   end
end

local function passUnmasked(self, result, source)
   if self.p > 0 and not self.v2 then
      scaled(result, source, 1 - self.p)
   elseif not self.inplace then
      result:copy(source)
   end
   return result
end

function Dropout:updateOutput(input)
   local output = results.output(self, input, self.inplace)
   if self.p <= 0 or not (self.train or self.stochastic_inference) then
      return passUnmasked(self, output, input)
   end
   local noise = tensor.prepare(self.noise, input._layout):bernoulli(1 - self.p)
   if self.v2 then noise:div(1 - self.p) end
   masked(output, input, noise)
   return output
end

function Dropout:updateGradInput(_, gradOutput)
   if not self.gradInput then return end
   local gradInput = results.gradInput(self, gradOutput, gradOutput, self.inplace)
   if self.p <= 0 or not self.train then return passUnmasked(self, gradInput, gradOutput) end
   checkNoise(self, gradOutput._layout.count)
   masked(gradInput, gradOutput, self.noise)
   return gradInput
end

-- Dropout of whole planes, each of `rank` dimensions -------------------------------------------

local function definePlaneDropout(name, rank)
   local class = dropoutClass(name)
   class.__init = initDropout

   local function maskLayout(self, input)
      local layout = checks.dimensions(self, input, rank + 1, rank + 2)
      for dim = layout.dim - rank + 1, layout.dim do layout = layouts.narrowed(layout, dim, 1) end
      return layout
   end

   local function applyMask(self, result, source)
      local noise = self.noise:contiguous()
      local planes = noise._layout.count
      local repeated = prepend(planes, 1, prepend(source._layout.count / planes, 0, POINT))
      masked(result, source, tensor.view(noise, repeated))
   end

   function class:updateOutput(input)
      local output = results.output(self, input)
      if self.train or self.stochastic_inference then
         tensor.prepare(self.noise, maskLayout(self, input)):bernoulli(1 - self.p)
         applyMask(self, output, input)
      else
         scaled(output, input, 1 - self.p)
      end
      return output
   end

   function class:updateGradInput(input, gradOutput)
      if not self.gradInput then return end
      if not self.train then notTraining(self) end
      checkNoise(self, maskLayout(self, input).count)
      applyMask(self, results.gradInput(self, input, gradOutput), gradOutput)
      return self.gradInput
   end
end

definePlaneDropout('SpatialDropout', 2)
definePlaneDropout('VolumetricDropout', 3)

-- WhiteNoise -----------------------------------------------------------------------------------

local WhiteNoise = noisyClass('WhiteNoise')

function WhiteNoise:__init(mean, deviation)
   Module.__init(self)
   self.mean = checks.number(self, mean or 0, 'the mean')
   self.std = checks.number(self, deviation or 0.1, 'the standard deviation')
   self.noise = torch.Tensor()
end

function WhiteNoise:updateOutput(input)
   local output = results.output(self, input)
   if self.train == false then return output:add(input, self.mean) end
   return output:add(input, tensor.prepare(self.noise, input._layout):normal(self.mean, self.std))
end

function WhiteNoise:updateGradInput(_, gradOutput)
   if not self.gradInput then return end
   if self.train == false then notTraining(self) end
   return results.gradInput(self, gradOutput, gradOutput):copy(gradOutput)
end

function WhiteNoise:__tostring__()
   return format('%s mean: %f, std: %f', torch.type(self), self.mean, self.std)
end

-- L1Penalty: passes its input on, and adds the gradient of its L1 norm on the way back ---------

local L1Penalty = torch.class('nn.L1Penalty', 'nn.Module')
local magnitude, signs = fold('x', 'abs(x)', 'sum'), map('x; w', 'w * (gt(x, 0) - lt(x, 0))')

function L1Penalty:__init(weight, sizeAverage, provideOutput)
   Module.__init(self)
   self.l1weight, self.sizeAverage = weight, sizeAverage or false
   self.provideOutput = provideOutput == nil or provideOutput
end

local function penaltyWeight(self, input)
   local count = checks.tensor(self, input).count
   return checks.number(self, self.l1weight, 'l1weight') / (self.sizeAverage == true and count or 1)
end

function L1Penalty:updateOutput(input)
   self.loss, self.output = penaltyWeight(self, input) * magnitude(false, input), input
   return input
end

function L1Penalty:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   local chained = self.provideOutput == true
   local gradInput = results.gradInput(self, input, chained and gradOutput or input)
   signs(gradInput, input, penaltyWeight(self, input))
   return chained and gradInput:add(gradOutput) or gradInput
end

L1Penalty.clearState = common.release
