-- Hinge losses over classes: the right ones should outscore each of the others by a margin.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local losses = require '_ops.nn.classes'
local shared = require 'nn.criteria.shared'
local torch = require 'torch'

-- `terms(criterion, input, target, samples, classes)` returns the labels, the weights, the margin
-- and whether the loss is squared.
local function define(name, terms)
   local class = torch.class('nn.' .. name, 'nn.Criterion')

   local function arguments(self, input, target)
      local samples, classes = shared.scoreSizes(self, input)
      local labels, weights, margin, squared = terms(self, input, target, samples, classes)
      return copy.contiguous(input), labels, weights, classes, margin, squared,
             1 / (classes * shared.divisor(self, samples))
   end

   function class:updateOutput(input, target)
      local loss = losses.hinge(arguments(self, input, target))
      self.output = input._kind.cast(loss)
      return self.output
   end

   function class:updateGradInput(input, target)
      losses.hingeSlopes(shared.zeroGradInput(self, input), arguments(self, input, target))
      return self.gradInput
   end

   return class
end

local function oneLabel(self, input, target, samples, classes)
   local weights = shared.classWeights(self, input, classes)
   return shared.labels(self, target, samples, classes), weights, self.margin or 1, self.p == 2
end

-- Each row of the target lists that sample's classes, and ends early at a zero.
local function manyLabels(self, input, target, samples, classes)
   if checks.tensor(self, target, 'target').shape ~= input._layout.shape then
      checks.fail(self, 'size mismatch: expected target of size %s, got %s',
                  input._layout.shape, target._layout.shape)
   end
   return shared.labels(self, target, samples * classes, classes, 0), nil, 1, false
end

local MultiMarginCriterion = define('MultiMarginCriterion', oneLabel)

function MultiMarginCriterion:__init(power, weights, margin)
   shared.init(self, true, weights)
   self.p, self.margin = power or 1, checks.number(self, margin or 1, 'the margin')
   if self.p ~= 1 and self.p ~= 2 then checks.expected(self, power, '1 or 2 as the power') end
end

local MultiLabelMarginCriterion = define('MultiLabelMarginCriterion', manyLabels)

function MultiLabelMarginCriterion:__init()
   shared.init(self)
   self.isTarget = torch.Tensor() -- Torch7 needs it in a saved criterion
end
