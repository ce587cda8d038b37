-- Layers that pass values on as they are, or ignore them.
local axes = require 'nn.axes'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local common = require 'nn.common'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local tensor = require '_tensor'
local torch = require 'torch'
local scale = require('_ops.map')('x; factor', 'x * factor')
local prepare, type = tensor.prepare, type

local Identity, Module = torch.class('nn.Identity', 'nn.Module')

function Identity:updateOutput(input)
   self.output = input
   return input
end

function Identity:updateGradInput(_, gradOutput)
   self.gradInput = gradOutput
   return gradOutput
end

Identity.clearState = common.release

local function viewInput(self, input)
   checks.typed(self, input, self.output)
   return tensor.set(self.output, input)
end

local function zeroGradient(self, input)
   buffers.zeros(self, 'gradInput', input)
   return self.gradInput
end

local Copy = torch.class('nn.Copy', 'nn.Module')

local function kindNamed(self, name)
   if not name then return kinds.default end
   return kinds.ofTensorClass[torch.getmetatable(name)]
      or checks.expected(self, name, "the name of a CPU tensor type, such as 'torch.FloatTensor'")
end

function Copy:__init(inputType, outputType, forced, dontCast)
   Module.__init(self)
   local from, to = kindNamed(self, inputType), kindNamed(self, outputType)
   self.gradInput, self.output, self.dontCast = tensor.empty(from), tensor.empty(to), dontCast
   self.passesThrough = from == to and not forced or nil
end

local function relay(self, result, source, role)
   if not self.passesThrough then
      return copy.into(prepare(result, checks.tensor(self, source, role)), source)
   end
   checks.typed(self, source, result, role)
   tensor.set(result, source)
   return source
end

function Copy:updateOutput(input) return relay(self, self.output, input, 'input') end

function Copy:updateGradInput(_, gradOutput)
   return relay(self, self.gradInput, gradOutput, 'gradOutput')
end

function Copy:type(name, cache)
   if name and self.dontCast then return self end
   return Module.type(self, name, cache)
end

local ZeroGrad = torch.class('nn.ZeroGrad', 'nn.Module')
ZeroGrad.updateOutput, ZeroGrad.updateGradInput = viewInput, zeroGradient

local GradientReversal = torch.class('nn.GradientReversal', 'nn.Module')
GradientReversal.__version, GradientReversal.updateOutput = 2, viewInput

function GradientReversal:__init(lambda)
   Module.__init(self)
   self:setLambda(lambda or 1)
end

function GradientReversal:setLambda(lambda) self.lambda = checks.number(self, lambda, 'lambda') end

function GradientReversal:updateGradInput(_, gradOutput)
   local layout = checks.typed(self, gradOutput, self.gradInput, 'gradOutput')
   scale(prepare(self.gradInput, layout), gradOutput, -(self.lambda or 1))
   return self.gradInput
end

local Constant = torch.class('nn.Constant', 'nn.Module')
Constant.updateGradInput = zeroGradient

function Constant:__init(value, sampleDims)
   Module.__init(self)
   if type(value) == 'number' then value = torch.Tensor{value} end
   if not tensor.kindOf(value) then checks.expected(self, value, 'a number or a tensor') end
   self.value, self.nInputDim = value, sampleDims
end

function Constant:updateOutput(input)
   local layout = self.value._layout
   if self.nInputDim and checks.tensor(self, input).dim > self.nInputDim then
      layout = axes.inserted(layout, 1, input._layout.length, 0)
   end
   return copy.into(prepare(self.output, layout), tensor.view(self.value, layout))
end
