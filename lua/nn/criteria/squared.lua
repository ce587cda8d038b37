-- The mean squared error against a target that is first transformed.
local checks = require 'nn.checks'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local shared = require 'nn.criteria.shared'
local tensor = require '_tensor'
local torch = require 'torch'
local floor, sqrt = math.floor, math.sqrt

local MSECriterion = torch.getmetatable('nn.MSECriterion')

local function define(name, transform)
   local class = torch.class('nn.' .. name, 'nn.MSECriterion')
   function class:updateOutput(input, target)
      return MSECriterion.updateOutput(self, input, transform(self, input, target))
   end
   function class:updateGradInput(input, target)
      return MSECriterion.updateGradInput(self, input, transform(self, input, target))
   end
   return class
end

-- As in Torch7, the weights scale the target, not the error.
local times = map('t, w', 't * w')

local WeightedMSECriterion = define('WeightedMSECriterion', function(self, input, target)
   local layout, weight = checks.typed(self, input, self.weight), self.weight._layout
   local samples = layout.dim == weight.dim + 1 and layout.length or 1
   if layout.count ~= samples * weight.count then
      checks.expected(self, input, 'an input of size %s, or a batch of them', weight.shape)
   end
   checks.tensor(self, target, 'target')
   target = target:typeAs(input)
   checks.matching(self, target, input, 'target')
   self.buffer = tensor.prepare(self.buffer or input.new(), layout)
   times(self.buffer, target, tensor.view(self.weight, layouts.prepend(samples, 0, weight)))
   return self.buffer
end)

function WeightedMSECriterion:__init(weight)
   MSECriterion.__init(self)
   checks.tensor(self, weight, 'the weights')
   self.weight = weight:clone()
end

-- The middle of a target image that is larger than the input.
define('SpatialAutoCropMSECriterion', function(self, input, target)
   local layout = checks.dimensions(self, input, 3, 4)
   local whole = checks.dimensions(self, target, layout.dim, layout.dim, 'target')
   for dim = layout.dim - 1, layout.dim do
      local margin = whole.size[dim] - layout.size[dim]
      if margin < 0 then
         checks.fail(self, 'the input, of size %s, is larger than the target, of size %s',
                     layout.shape, whole.shape)
      end
      target = target:narrow(dim, floor(margin / 2) + 1, layout.size[dim])
   end
   return target
end)

-- Each class stands for a corner of a regular simplex (arXiv:1506.08230).
local ClassSimplexCriterion = define('ClassSimplexCriterion', function(self, input, target)
   local classes = self.nClasses
   local samples = checks.typed(self, input, self.simplex).count / classes
   if samples < 1 or samples % 1 ~= 0 then
      checks.expected(self, input, '%d scores for each sample', classes)
   end
   return self._target:index(self.simplex, 1, shared.labels(self, target, samples, classes):long())
end)

-- Unit vectors with equal angles between them: the Cholesky factor of their Gram matrix.
local function simplex(classes)
   local corners = torch.zeros(classes, classes)
   for k = 1, classes - 1 do
      local later = classes - k
      local height = sqrt(classes * later / ((classes - 1) * (later + 1)))
      corners[k][k] = height
      corners:select(2, k):narrow(1, k + 1, later):fill(-height / later)
   end
   return corners
end

function ClassSimplexCriterion:__init(classes)
   MSECriterion.__init(self)
   self.nClasses = checks.integer(self, classes, 'the number of classes', 2)
   self.simplex, self._target = simplex(classes), torch.Tensor(classes)
end

function ClassSimplexCriterion:getPredictions(input)
   local samples, classes = shared.scoreSizes(self, input)
   return torch.mm(input:contiguous():view(samples, classes), self.simplex:t())
end

function ClassSimplexCriterion:getTopPrediction(input)
   local _, best = self:getPredictions(input):max(2)
   return best:view(-1)
end
