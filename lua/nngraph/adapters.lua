-- The modules that nngraph puts in a graph to wrap a value, unwrap one, or run a criterion.
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local common = require 'nn.common'
local map = require '_ops.map'
local nngraph = require 'nngraph.namespace'
local torch = require 'torch'

local JustElement = torch.class('nngraph.JustElement', 'nn.Module')
JustElement.clearState = common.release

function JustElement:__init() self.gradInput = {} end

function JustElement:updateOutput(input)
   if type(input) ~= 'table' or #input ~= 1 then
      checks.fail(self, 'expecting one element in a table, got %s', checks.describe(input))
   end
   self.output = input[1]
   return self.output
end

function JustElement:updateGradInput(_, gradOutput)
   self.gradInput[1] = gradOutput
   return self.gradInput
end

local JustTable = torch.class('nngraph.JustTable', 'nn.Module')
JustTable.clearState = common.release

function JustTable:__init() self.output = {} end

function JustTable:updateOutput(input)
   self.output[1] = input
   return self.output
end

function JustTable:updateGradInput(_, gradOutput)
   checks.list(self, gradOutput, 1, 1, 'gradOutput')
   self.gradInput = gradOutput[1]
   return self.gradInput
end

-- Takes {prediction, target} and gives the loss as a tensor. The target's gradient is zero.
local FromCriterion = torch.class('nn.ModuleFromCriterion', 'nn.Module')

function FromCriterion:__init(criterion)
   self.criterion = criterion
   self.output, self.gradInput = torch.Tensor(1), {torch.Tensor(), torch.Tensor()}
end

function FromCriterion:updateOutput(input)
   checks.list(self, input, 1, 2)
   local loss = self.criterion:updateOutput(input[1], input[2]) -- some return a second value
   return self.output:resize(1):fill(loss)
end

local scale = map('x; factor', 'x * factor')

local function scaleInto(holder, key, nest, factor)
   if torch.isTensor(nest) then return scale(buffers.like(holder, key, nest), nest, factor) end
   local list = buffers.list(holder, key, #nest)
   for i = 1, #nest do scaleInto(list, i, nest[i], factor) end
end

function FromCriterion:updateGradInput(input, gradOutput)
   local gradInput = buffers.list(self, 'gradInput', 2)
   scaleInto(gradInput, 1, self.criterion:updateGradInput(input[1], input[2]), gradOutput[1])
   buffers.zeros(gradInput, 2, input[2])
   return gradInput
end

-- Torch7 runs a saved copy only if these tensors are there.
function FromCriterion:clearState()
   local new = self.output.new
   self.output, self.gradInput = new(1), {new(), new()}
   return self
end

return nngraph
