-- Criteria made of other criteria.
local checks = require 'nn.checks'
local nn = require 'nn.namespace'
local tensor = require '_tensor'
local torch = require 'torch'
local ipairs, type = ipairs, type
local utils = nn.utils

local function checkCriterion(self, criterion)
   if type(criterion) ~= 'table' or not criterion.updateOutput then
      checks.expected(self, criterion, 'a criterion')
   end
   return criterion
end

local function zeroGradInput(self, input)
   self.gradInput = utils.recursiveFill(utils.recursiveResizeAs(self.gradInput, input), 0)
   return self.gradInput
end

-- MultiCriterion: a weighted sum of criteria of the same input and target ------------------------

local MultiCriterion, Criterion = torch.class('nn.MultiCriterion', 'nn.Criterion')

function MultiCriterion:__init()
   Criterion.__init(self)
   self.criterions, self.weights = {}, torch.DoubleStorage()
end

function MultiCriterion:add(criterion, weight)
   local count = #self.criterions + 1
   weight = checks.number(self, weight or 1, 'the weight')
   self.criterions[count] = checkCriterion(self, criterion)
   self.weights:resize(count)[count] = weight
   return self
end

function MultiCriterion:updateOutput(input, target)
   local total = 0
   for i, criterion in ipairs(self.criterions) do
      total = total + self.weights[i] * criterion:updateOutput(input, target)
   end
   self.output = total
   return total
end

function MultiCriterion:updateGradInput(input, target)
   local gradInput = zeroGradInput(self, input)
   for i, criterion in ipairs(self.criterions) do
      utils.recursiveAdd(gradInput, self.weights[i], (criterion:updateGradInput(input, target)))
   end
   return gradInput
end

-- As in Torch7, each criterion is told twice, the first time without a cache.
function MultiCriterion:type(name, cache)
   for _, criterion in ipairs(name and self.criterions or {}) do criterion:type(name) end
   return Criterion.type(self, name, cache)
end

-- ParallelCriterion: a weighted sum of criteria, each of its own input and target ----------------

local ParallelCriterion = torch.class('nn.ParallelCriterion', 'nn.Criterion')

function ParallelCriterion:__init(repeatTarget)
   Criterion.__init(self)
   self.criterions, self.weights, self.gradInput, self.repeatTarget = {}, {}, {}, repeatTarget
end

function ParallelCriterion:add(criterion, weight)
   local count = #self.criterions + 1
   weight = checks.number(self, weight or 1, 'the weight')
   self.criterions[count], self.weights[count] = checkCriterion(self, criterion), weight
   return self
end

-- Inputs and targets are tables, or tensors with a slice for each criterion.
local function part(self, whole, index, role)
   if not tensor.kindOf(whole) and type(whole) ~= 'table' then
      checks.expected(self, whole, 'a table of length %d as %s', #self.criterions, role)
   end
   return whole[index]
end

local function arguments(self, index, input, target)
   if not self.repeatTarget then target = part(self, target, index, 'target') end
   return part(self, input, index, 'input'), target
end

function ParallelCriterion:updateOutput(input, target)
   local total = 0
   for i, criterion in ipairs(self.criterions) do
      total = total + self.weights[i] * criterion:updateOutput(arguments(self, i, input, target))
   end
   self.output = total
   return total
end

function ParallelCriterion:updateGradInput(input, target)
   local gradInput = zeroGradInput(self, input)
   for i, criterion in ipairs(self.criterions) do
      local gradient = criterion:updateGradInput(arguments(self, i, input, target))
      utils.recursiveAdd(gradInput[i], self.weights[i], gradient)
   end
   return gradInput
end

function ParallelCriterion:type(name, cache)
   self.gradInput = {}
   return Criterion.type(self, name, cache)
end

-- ModuleCriterion: a criterion whose input and target first pass through modules -----------------

local ModuleCriterion = torch.class('nn.ModuleCriterion', 'nn.Criterion')

function ModuleCriterion:__init(criterion, inputModule, targetModule, castTarget)
   self.criterion = checkCriterion(self, criterion)
   self.inputModule = inputModule and checks.module(self, inputModule)
   self.targetModule = targetModule and checks.module(self, targetModule)
   self.castTarget = castTarget == nil or castTarget
   if inputModule and #(inputModule:parameters() or {}) > 0 then
      _G.print("Warning: nn.ModuleCriterion doesn't support parameter updates")
   end
end

function ModuleCriterion:updateOutput(input, target)
   self.input = self.inputModule and self.inputModule:forward(input)
   self.target = self.targetModule and self.targetModule:forward(target)
   self.output = self.criterion:forward(self.input or input, self.target or target)
   return self.output
end

function ModuleCriterion:updateGradInput(input, target)
   local gradient = self.criterion:backward(self.input or input, self.target or target)
   self.gradInput = self.inputModule and self.inputModule:backward(input, gradient) or gradient
   return self.gradInput
end

-- As in Torch7, the parts are told again with the other fields, whatever `castTarget` says.
function ModuleCriterion:type(name, cache)
   if name then
      if self.inputModule then self.inputModule:type(name, cache) end
      if self.targetModule and self.castTarget then self.targetModule:type(name, cache) end
      self.criterion:type(name, cache)
   end
   return Criterion.type(self, name, cache)
end
