-- fbnn's layers that are one of nn's with a small change.
local nn = require 'nn'
local torch = require 'torch'
local fail = require('_host.errors').fail

local function nothing() end

local LinearNB = torch.class('nn.LinearNB', 'nn.Linear')

function LinearNB:__init(inputs, outputs) nn.Linear.__init(self, inputs, outputs, false) end

local NoBackprop = torch.class('nn.LinearNoBackprop', 'nn.Linear')

function NoBackprop:updateGradInput(input)
   return self.gradInput and self.gradInput:resizeAs(input):zero()
end

-- While training, the weights' rows are kept at a mean square norm of 1. The bias stays 0.
local Normalized = torch.class('fbnn.NormalizedLinearNoBias', 'nn.Linear')

function Normalized:__init(inputs, outputs)
   nn.Linear.__init(self, inputs, outputs)
   self.bias:zero()
end

function Normalized:updateOutput(input)
   local weight = self.weight
   if self.train then weight:mul(math.sqrt(weight:size(1)) / weight:norm()) end
   return nn.Linear.updateOutput(self, input)
end

function Normalized:accGradParameters(...)
   local before = self.gradBias:clone()
   nn.Linear.accGradParameters(self, ...)
   self.gradBias:copy(before)
end

local CrossMap = torch.class('nn.CrossMapNormalization', 'nn.SpatialCrossMapLRN')

function CrossMap:__init(size, scale, power)
   nn.SpatialCrossMapLRN.__init(self, size, scale, power, 1)
end

-- Files hold only the original's fields.
function CrossMap:updateOutput(input)
   if type(self.scale) == 'number' then
      self.alpha, self.beta, self.k, self.scale = self.scale, self.power, 1, nil
   end
   return nn.SpatialCrossMapLRN.updateOutput(self, input)
end

local Leaky = torch.class('fbnn.LeakyReLU', 'nn.PReLU')

function Leaky:__init(slope)
   nn.PReLU.__init(self)
   self.weight:fill(slope)
   self.gradWeight:zero()
end

function Leaky:__tostring__() return ('fbnn.LeakyReLU(%g)'):format(self.weight[1]) end
Leaky.accGradParameters, Leaky.updateParameters = nothing, nothing

-- It scales when evaluating, as the first nn.Dropout did.
local Dropout = torch.class('fbnn.Dropout', 'nn.Dropout')

function Dropout:__init(p) nn.Dropout.__init(self, p, true) end

local L2 = torch.class('fbnn.L2Normalize', 'nn.Normalize')

L2.p, L2.eps = 2, 0

function L2:__init() nn.Module.__init(self) end

-- Each row of the input is an index and a weight.
local Weighted = torch.class('nn.WeightedLookupTable', 'nn.LookupTable')

local function weighted(rows, input) return rows:cmul(input:narrow(2, 2, 1):expandAs(rows)) end

function Weighted:updateOutput(input)
   if input:dim() ~= 2 or input:size(2) ~= 2 then fail('`Input` should be an n x 2 tensor') end
   return weighted(nn.LookupTable.updateOutput(self, input:select(2, 1)), input)
end

function Weighted:accGradParameters(input, gradOutput, scale)
   nn.LookupTable.accGradParameters(self, input:select(2, 1), weighted(gradOutput:clone(), input),
                                    scale)
end
