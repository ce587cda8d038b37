-- The negative log-likelihood of class labels.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local losses = require '_ops.nn.classes'
local nn = require 'nn.namespace'
local shared = require 'nn.criteria.shared'
local tensor = require '_tensor'
local torch = require 'torch'
local kindOf = tensor.kindOf

local IGNORED = -100

local totals = torch.DoubleTensor(2)

-- As in Torch7, a lone sample takes the first of several labels; programs rely on it.
local function labelsFor(criterion, input, target, count, classes, ignored)
   return shared.labels(criterion, target, count, classes, ignored, input._layout.dim == 1)
end

-- `measure(criterion, input, target)` checks the shapes, and returns the number of labels, the
-- number of classes, the area, and the label to ignore.
local function define(name, measure)
   local class = torch.class('nn.' .. name, 'nn.Criterion')

   function class:__init(weights, sizeAverage)
      shared.init(self, sizeAverage, weights)
      self.output_tensor, self.total_weight_tensor = torch.zeros(1), torch.ones(1)
      self.target = torch.LongTensor(1):zero()
   end

   function class:updateOutput(input, target)
      checks.typed(self, input, self.gradInput)
      local count, classes, area, ignored = measure(self, input, target)
      local weights, scores = shared.classWeights(self, input, classes), copy.contiguous(input)
      local labels = labelsFor(self, input, target, count, classes, ignored)
      losses.likelihood(totals, scores, labels, weights, classes, area)
      local sum, total = totals[1], totals[2]
      if self.averagesSamples then total = count end
      self.total_weight_tensor = self.total_weight_tensor or input.new(1)
      self.total_weight_tensor[1] = total
      self.output = input._kind.cast(total == 0 and sum or sum / shared.divisor(self, total))
      return self.output, input._kind.cast(total)
   end

   -- As in Torch7, the mean is over the total weight of the last forward pass.
   function class:updateGradInput(input, target)
      local count, classes, area, ignored = measure(self, input, target)
      local weights = shared.classWeights(self, input, classes)
      local labels = labelsFor(self, input, target, count, classes, ignored)
      local total = self.total_weight_tensor and self.total_weight_tensor[1] or count
      local gradInput = shared.zeroGradInput(self, input)
      if total > 0 then
         losses.likelihoodSlopes(gradInput, labels, weights, classes, area,
                                 shared.divisor(self, total))
      end
      return gradInput
   end

   return class
end

local ClassNLLCriterion = define('ClassNLLCriterion', function(self, input, target)
   local samples, classes = shared.scoreSizes(self, input)
   if kindOf(target) and target._layout.dim > 1 then
      checks.expected(self, target, 'a vector of class labels (multi-target not supported)')
   end
   return samples, classes, 1, self.ignoreIndex or IGNORED
end)

local initWeighted = ClassNLLCriterion.__init

function ClassNLLCriterion:__init(weights, sizeAverage, ignoreIndex)
   initWeighted(self, weights, sizeAverage)
   self.ignoreIndex = checks.number(self, ignoreIndex or IGNORED, 'ignoreIndex')
end

define('SpatialClassNLLCriterion', function(self, input, target)
   local layout = checks.dimensions(self, input, 4)
   local wanted = layouts.without(layout, 2)
   if checks.tensor(self, target, 'target').shape ~= wanted.shape then
      checks.fail(self, 'size mismatch: expected target of size %s, got %s',
                  wanted.shape, target._layout.shape)
   end
   return wanted.count, layout.size[2], wanted.tail.count
end)

-- CrossEntropyCriterion: LogSoftMax, then ClassNLLCriterion --------------------------------------

local CrossEntropyCriterion = torch.class('nn.CrossEntropyCriterion', 'nn.Criterion')

function CrossEntropyCriterion:__init(weights, sizeAverage)
   shared.init(self, sizeAverage)
   self.lsm, self.nll = nn.LogSoftMax(), nn.ClassNLLCriterion(weights, sizeAverage)
   self.oldSizeAverage = self.sizeAverage
end

-- Dimensions of size 1 are dropped, unless the input is already a row for each label. Programs
-- set `sizeAverage` here or on `nll`, so only a change is passed on.
local function prepared(self, input, target)
   if self.sizeAverage ~= self.oldSizeAverage then
      self.nll.sizeAverage, self.oldSizeAverage = self.sizeAverage, self.sizeAverage
   end
   local layout, count = checks.typed(self, input, self.gradInput), 1
   if kindOf(target) then
      count = target._layout.count
      if target._layout.dim > 1 then target = target:squeeze() end
   end
   if layout.count > 1 and (layout.dim > 2 or layout.dim == 2 and layout.length ~= count) then
      input = input:squeeze()
   end
   return input, target
end

function CrossEntropyCriterion:updateOutput(input, target)
   input, target = prepared(self, input, target)
   self.output = self.nll:updateOutput(self.lsm:updateOutput(input), target)
   return self.output
end

function CrossEntropyCriterion:updateGradInput(input, target)
   local scores, labels = prepared(self, input, target)
   local marks = self.nll:updateGradInput(self.lsm.output, labels)
   local gradient = self.lsm:updateGradInput(scores, marks)
   checks.matching(self, input, gradient, 'input')
   return tensor.setLayout(tensor.set(self.gradInput, gradient), input._layout.packed)
end
