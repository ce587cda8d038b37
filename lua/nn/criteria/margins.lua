-- Hinge losses over classes: the right ones should outscore each of the others by a margin.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local shared = require 'nn.criteria.shared'
local tensor = require '_tensor'
local torch = require 'torch'
local pointer, keep = tensor.pointer, tensor.keep

-- One right class against its rivals in the row at `start`. `right` is 1-based, and `exempt` holds
-- the classes that are no rivals. Returns the scaled loss, and adds its gradient to `slopes`.
local function contest(scores, slopes, start, classes, right, exempt, margin, squared, scale)
   local loss, pull, bar = 0, 0, margin - scores[start + right - 1]
   for class = 1, classes do
      local excess = bar + scores[start + class - 1]
      if excess > 0 and class ~= right and not exempt[class] then
         loss = loss + (squared and excess * excess or excess)
         if slopes then
            local push = squared and 2 * scale * excess or scale
            slopes[start + class - 1], pull = slopes[start + class - 1] + push, pull + push
         end
      end
   end
   if slopes then slopes[start + right - 1] = slopes[start + right - 1] - pull end
   return loss * scale
end

-- `run` returns the loss, and adds the gradient to `slopes` unless that is false.
local function define(name, run)
   local class = torch.class('nn.' .. name, 'nn.Criterion')

   local function pass(self, input, target, wantsGradient)
      local samples, classes = shared.scoreSizes(self, input)
      local scores = copy.contiguous(input)
      local slopes = wantsGradient and pointer(shared.zeroGradInput(self, input))
      local scale = 1 / (classes * shared.divisor(self, samples))
      local loss = run(self, scores, target, slopes, samples, classes, scale)
      keep(scores)
      return loss
   end

   function class:updateOutput(input, target)
      local loss = pass(self, input, target, false)
      self.output = input._kind.cast(loss)
      return self.output
   end

   function class:updateGradInput(input, target)
      pass(self, input, target, true)
      return self.gradInput
   end

   return class
end

local NONE = {}

local function oneLabel(self, scores, target, slopes, samples, classes, scale)
   local weights = shared.classWeights(self, scores, classes)
   local labels, loss = shared.labels(self, target, samples, classes), 0
   for i = 1, samples do
      local weight = weights and weights[labels[i]] or 1
      loss = loss + contest(pointer(scores), slopes, (i - 1) * classes, classes, labels[i], NONE,
                            self.margin or 1, self.p == 2, scale * weight)
   end
   return loss
end

-- Each row of the target lists that sample's classes, and ends early at a zero.
local function manyLabels(self, scores, target, slopes, samples, classes, scale)
   if checks.tensor(self, target, 'target').shape ~= scores._layout.shape then
      checks.fail(self, 'size mismatch: expected target of size %s, got %s',
                  scores._layout.shape, target._layout.shape)
   end
   local labels, loss = shared.labels(self, target, samples * classes, classes, 0), 0
   for start = 0, (samples - 1) * classes, classes do
      local listed, last = {}, start
      while last < start + classes and labels[last + 1] > 0 do
         last = last + 1
         listed[labels[last]] = true
      end
      for i = start + 1, last do
         loss = loss + contest(pointer(scores), slopes, start, classes, labels[i], listed,
                               1, false, scale)
      end
   end
   return loss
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
