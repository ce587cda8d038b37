-- mklnn.SpatialConvolution. When oneDNN does a pass, its result stays in oneDNN's layout.
-- Winograd's method wins in spite of the conversions.
local blocked = require '_ops.nn.blocked'
local checks = require 'nn.checks'
local convolution = require '_ops.nn.convolution'
local copy = require '_ops.copy'
local frozen = require '_tensor.frozen'
local layer = require 'mklnn.layer'
local operands = require 'mklnn.operands'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local weights = require 'nn.spatial.weights'
local asItIs = operands.asItIs

-- The plan, if oneDNN should do this pass on a batch.
local function planFor(self, pass, input)
   local x = input._under
   local plan = self:_planFor(x)
   return x._layout.dim == 4 and convolution.suitsBlocks(pass, plan.geometry, x._kind) and plan
end

local function operandFor(result, sizes, value, role)
   local t, block = asItIs(value, role)
   if overlap.threatens(result, t) then t = copy.clone(t) end
   tensor.setLayout(result, sizes.packed, true)
   return t, block
end

local function updateOutput(self, stock, input)
   local plan = planFor(self, 'forward', input)
   if not plan then return layer.plainly(self, stock, input) end
   local g, weight = plan.geometry, weights.read(self, 'weight', input._under, plan.weight)
   local bias = self.bias and weights.read(self, 'bias', input._under, plan.bias)
   local x, from = operandFor(self.output, plan.output, input, 'input')
   local block = blocked.resultBlock('forward', g)
   blocked.forward(g, self.output, x, weight, bias, block, from)
   return block
end

local function updateGradInput(self, stock, input, gradOutput)
   local plan = self.gradInput and planFor(self, 'backwardData', input)
   if not plan then return layer.plainlyBack(self, stock, input, gradOutput) end
   layer.checkGradient(self, gradOutput, input, plan.output)
   checks.typed(self, self.gradInput, input._under, 'gradInput')
   local g, weight = plan.geometry, weights.read(self, 'weight', input._under, plan.weight)
   local y, from = operandFor(self.gradInput, input._under._layout, gradOutput, 'gradOutput')
   local block = blocked.resultBlock('backwardData', g)
   blocked.backwardData(g, self.gradInput, y, weight, block, from)
   return block
end

local function accGradParameters(self, stock, input, gradOutput, scale)
   local plan = planFor(self, 'backwardWeights', input)
   if not plan then return layer.plainly(self, stock, input, gradOutput, scale) end
   layer.checkGradient(self, gradOutput, input, plan.output)
   local x, inputBlock = asItIs(input, 'input')
   local y, outputBlock = asItIs(gradOutput, 'gradOutput')
   local gradWeight = weights.read(self, 'gradWeight', x, plan.weight)
   frozen.thaw(self.weight)
   weights.accumulate(self, 'gradBias', plan.bias, y, plan.geometry.batch, scale or 1, outputBlock)
   blocked.backwardWeights(plan.geometry, gradWeight, x, y, scale or 1, inputBlock, outputBlock)
   weights.write(self, 'gradWeight', gradWeight, plan.weight)
end

local Convolution, parent = layer.define('SpatialConvolution', {
   updateOutput = updateOutput, updateGradInput = updateGradInput,
   accGradParameters = accGradParameters,
})

function Convolution:__init(nInputPlane, nOutputPlane, kW, kH, dW, dH, padW, padH, groups)
   groups = checks.integer(self, groups or 1, 'groups', 1)
   if checks.number(self, nInputPlane, 'nInputPlane') % groups ~= 0
      or checks.number(self, nOutputPlane, 'nOutputPlane') % groups ~= 0 then
      checks.fail(self, '%d groups do not divide %s input planes and %s output planes',
                  groups, nInputPlane, nOutputPlane)
   end
   self.groups = groups
   parent.__init(self, nInputPlane / groups, nOutputPlane, kW, kH, dW, dH, padW, padH)
   self.nInputPlane = nInputPlane
end

Convolution.reset = weights.resetter(function(self)
   return self.weight._layout.tail.count * (self.groups or 1)
end)
