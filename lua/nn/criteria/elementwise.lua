-- The criteria that sum one formula over the elements of the input and the target.
local checks = require 'nn.checks'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local shared = require 'nn.criteria.shared'
local tensor = require '_tensor'
local torch = require 'torch'
local ipairs, type = ipairs, type

local function alwaysAveraged(self) shared.init(self) end
local function withWeights(self, weights, sizeAverage) shared.init(self, sizeAverage, weights) end

local function withMargin(self, margin)
   shared.init(self)
   self.margin = checks.real(self, margin or 1, 'the margin')
end

local countImprobable = fold('x', '1 - ge(x, 0) * le(x, 1)', 'sum')

local function checkProbabilities(self, input)
   local count = countImprobable(false, input)
   if count > 0 then
      checks.fail(self, 'input value should be between 0~1, but %d of the %d are not',
                  count, input._layout.count)
   end
end

-- `loss` and its derivative `slope` read the input `x`, the target `t` and `margin`.
-- `init` is `shared.init` unless given. `checkInput` runs before the loss, and `target` returns
-- the target to use, going both ways.
local CRITERIA = {
   {'MSECriterion', loss = '(x - t) * (x - t)', slope = '2 * (x - t)'},
   {'AbsCriterion', loss = 'abs(x - t)', slope = 'where(ge(x - t, 0), 1, -1)'},
   {
      'SmoothL1Criterion', slope = 'max(-1, min(1, x - t))',
      loss = 'where(lt(abs(x - t), 1), 0.5 * (x - t) * (x - t), abs(x - t) - 0.5)',
   },
   {
      'BCECriterion', init = withWeights, weighted = true, checkInput = checkProbabilities,
      loss = '-(log(x + 1e-12) * t + log(1 - x + 1e-12) * (1 - t))',
      slope = '(x - t) / ((1 - x + 1e-12) * (x + 1e-12))',
   },
   {
      'MultiLabelSoftMarginCriterion', weighted = true, isInLua = true,
      loss = 'log1p(exp(-abs(x))) - x * (t - ge(x, 0))', slope = '1 / (1 + exp(-x)) - t',
      init = function(self, weights, sizeAverage)
         withWeights(self, weights, sizeAverage)
         self.sigmoid = nn.Sigmoid() -- Torch7 needs it in a saved criterion
      end,
   },
   {
      'DistKLDivCriterion', init = alwaysAveraged,
      loss = 'where(gt(t, 0), t * (log(where(gt(t, 0), t, 1)) - x), 0)',
      slope = 'where(gt(t, 0), -t, 0)',
      target = function(self, input, target)
         checks.shaped(self, target, input, input._layout, 'target')
         return target
      end,
   },
   {
      'SoftMarginCriterion', init = alwaysAveraged,
      loss = 'max(0, -x * t) + log1p(exp(-abs(x * t)))', slope = '-t / (1 + exp(x * t))',
   },
   {
      'MarginCriterion', init = withMargin,
      loss = 'max(margin - x * t, 0)', slope = 'where(lt(x * t, margin), -t, 0)',
      target = function(_, input, target) -- a number, until October 2014
         return type(target) == 'number' and input.new(1):fill(target) or target
      end,
   },
   {
      'HingeEmbeddingCriterion', init = withMargin,
      loss = 'where(eq(t, -1), 0, x) + where(eq(t, 1), 0, max(margin - x, 0))',
      slope = 'where(eq(t, -1) * gt(x, margin), 0, t)',
      target = function(_, input, target)
         if type(target) == 'number' then return input.new(1):fill(target) end
         return tensor.kindOf(target) and target:typeAs(input) or target
      end,
   },
}

-- A weight for each column of the target, or for each element of a vector.
local function repeatedWeights(self, input, target)
   local layout = target._layout
   local columns = layout.size[layout.dim == 1 and 1 or 2] or 0
   if layout.dim > 2 then checks.dimensions(self, target, 1, 2, 'the target of a weighted loss') end
   local weights = shared.classWeights(self, input, columns)
   return tensor.view(weights, layouts.prepend(layout.count / columns, 0, weights._layout))
end

local function define(entry)
   local class = torch.class('nn.' .. entry[1], 'nn.Criterion')
   local weighted, checkInput, adapt = entry.weighted, entry.checkInput, entry.target
   local loss = fold('x, t; margin', entry.loss, 'sum')
   local slope = map('x, t; margin, scale', 'scale * (' .. entry.slope .. ')')
   local weightedLoss = fold('x, t, w', 'w * (' .. entry.loss .. ')', 'sum')
   local weightedSlope = map('x, t, w; scale', 'w * scale * (' .. entry.slope .. ')')

   local function checkedTarget(self, input, target)
      checks.tensor(self, input)
      if not input._kind.floating then checks.expected(self, input, 'a float or double input') end
      if adapt then target = adapt(self, input, target) end
      checks.matching(self, target, input, 'target')
      return target, shared.divisor(self, input._layout.count)
   end

   class._isInLua = entry.isInLua
   class.__init = entry.init or function(self, sizeAverage) shared.init(self, sizeAverage) end

   function class:updateOutput(input, given)
      local target, divisor = checkedTarget(self, input, given)
      if checkInput then checkInput(self, input) end
      local total = weighted and self.weights
         and weightedLoss(false, input, target, repeatedWeights(self, input, target))
         or loss(false, input, target, entry.init == withMargin and self.margin or 0)
      self.output = input._kind.cast(total / divisor)
      return self.output
   end

   function class:updateGradInput(input, given)
      local target, divisor = checkedTarget(self, input, given)
      local gradInput = shared.gradInput(self, input)
      if weighted and self.weights then
         weightedSlope(gradInput, input, target, repeatedWeights(self, input, target), 1 / divisor)
      else
         slope(gradInput, input, target, entry.init == withMargin and self.margin or 0, 1 / divisor)
      end
      return gradInput
   end
end

for _, entry in ipairs(CRITERIA) do define(entry) end

-- L1Cost has no target.
local L1Cost = torch.class('nn.L1Cost', 'nn.Criterion')
local magnitude, signs = fold('x', 'abs(x)', 'sum'), map('x', 'gt(x, 0) - lt(x, 0)')

function L1Cost:updateOutput(input)
   checks.tensor(self, input)
   self.output = input._kind.cast(magnitude(false, input))
   return self.output
end

function L1Cost:updateGradInput(input)
   signs(shared.gradInput(self, input), input)
   return self.gradInput
end

function L1Cost:clearState() return nn.utils.clear(self, 'gradInput') end
