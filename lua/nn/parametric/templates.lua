-- Layers that compare their input with each of a set of learnt vectors:
-- Euclidean, WeightedEuclidean and Cosine.
local axes = require 'nn.axes'
local blas = require '_ops.blas'
local checks = require 'nn.checks'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local parameters = require 'nn.parametric.parameters'
local rows = require 'nn.parametric.rows'
local tensor = require '_tensor'
local torch = require 'torch'
local weights = require 'nn.spatial.weights'
local view, prepare, unpack = tensor.view, tensor.prepare, unpack
local across, down, matrix, transposed = rows.across, rows.down, rows.matrix, rows.transposed
local Module = torch.getmetatable('nn.Module')

local function blankLike(t) return tensor.blank(t._kind, t._layout) end

local function boundOf(self, deviation) return parameters.bound(deviation, self.weight:size(1)) end

-- Euclidean and WeightedEuclidean: output j is |c[j] (x - w[j])|, over the columns of w and c. ---

local SAMPLE, FEATURE, TEMPLATE = 1, 2, 3
local LONG_ROW = 32
-- Each by whether there is a c.
local squares = {[true] = fold('x, w, c', '((x - w) * c) * ((x - w) * c)', 'sum'),
                 [false] = fold('x, w', '(x - w) * (x - w)', 'sum')}
local pulls = {[true] = fold('x, w, c, rate', '(x - w) * c * c * rate', 'sum'),
               [false] = fold('x, w, rate', '(x - w) * rate', 'sum')}
local stretches = {[true] = fold('x, w, c, rate', '(x - w) * (x - w) * c * rate', 'sum')}
local rateOf = map('g, y', 'g / (y + 1e-7)')

local function distancesOf(self, input)
   return rows.result(self, input, self.weight:size(1), self.weight:size(2))
end

local function turned(t) return transposed(transposed(t):contiguous()) end

-- Folds a formula over one dimension of the sample x feature x template cube, which is only a view.
local function reduce(self, formulas, dim, result, input, rates)
   local x, weight, scales = matrix(input), self.weight, self.diagCov
   local count, features, templates = x:size(1), weight:size(1), weight:size(2)
   -- Vectors can run along the features only if those are adjacent in every operand.
   local isByFeature = features >= templates or dim ~= SAMPLE and features >= LONG_ROW
   if isByFeature then weight, scales = turned(weight), scales and turned(scales) end
   local operands = {view(x, axes.inserted(x._layout, TEMPLATE, templates, 0)), down(weight, count)}
   operands[3] = scales and down(scales, count) or nil
   operands[#operands + 1] =
      rates and view(rates, axes.inserted(matrix(rates)._layout, FEATURE, features, 0))
   local isTurned = dim == SAMPLE and isByFeature
   for i = 1, #operands do
      local layout = layouts.movedLast(operands[i]._layout, dim)
      operands[i] = view(operands[i], isTurned and layouts.transposed(layout, 1, 2) or layout)
   end
   formulas[scales ~= nil](result, unpack(operands))
   return isTurned and transposed(view(result, layouts.of(templates, features))) or result
end

local function ratesOf(self, input, gradOutput)
   local layout = distancesOf(self, input)
   if not self.fastBackward or self.output._layout.shape ~= layout.shape then
      self:updateOutput(input)
   end
   checks.matching(self, gradOutput, self.output, 'gradOutput')
   local rates = blankLike(self.output)
   rateOf(rates, gradOutput, self.output)
   return rates
end

local function euclidean(name)
   local class = torch.class(name, 'nn.Module')

   function class:updateOutput(input)
      local output = prepare(checks.buffer(self, 'output', self.weight), distancesOf(self, input))
      return reduce(self, squares, FEATURE, output, input):sqrt()
   end

   function class:updateGradInput(input, gradOutput)
      if not self.gradInput then return end
      local rates = ratesOf(self, input, gradOutput)
      checks.buffer(self, 'gradInput', input)
      return reduce(self, pulls, TEMPLATE, prepare(self.gradInput, input._layout), input, rates)
   end

   function class:accGradParameters(input, gradOutput, scale)
      local rates = ratesOf(self, input, gradOutput)
      local pull = reduce(self, pulls, SAMPLE, blankLike(self.weight), input, rates)
      if self.diagCov then
         local stretch = reduce(self, stretches, SAMPLE, blankLike(pull), input, rates)
         self.gradDiagCov:add(scale or 1, stretch)
      end
      self.gradWeight:add(-(scale or 1), pull)
   end

   class.clearState = parameters.clearer(Module, [[_input _output _gradOutput _weight _diagCov _div
      _sum _expand _expand2 _expand3 _expand4 _repeat _repeat2 _repeat3]])
   return class
end

local Euclidean = euclidean('nn.Euclidean')

function Euclidean:__init(inputSize, outputSize)
   Module.__init(self)
   parameters.create(self, 'weight', inputSize, outputSize)
   self.output = torch.Tensor(self.weight:size(2))
   self.gradInput = torch.Tensor(self.weight:size(1))
   self.fastBackward = true
   self:reset()
end

function Euclidean:reset(deviation)
   weights.draw(nn.oldSeed and self.weight:t() or self.weight, boundOf(self, deviation))
end

local Weighted = euclidean('nn.WeightedEuclidean')

function Weighted:__init(inputSize, outputSize)
   Module.__init(self)
   parameters.create(self, 'weight', inputSize, outputSize)
   self.diagCov, self.gradDiagCov = self.weight:clone(), self.weight:clone()
   self:reset()
end

local function drawWeight(self, deviation)
   local bound = boundOf(self, deviation)
   self.weight:uniform(-bound, bound)
end

function Weighted:reset(deviation)
   self.diagCov:fill(1)
   drawWeight(self, deviation)
end

function Weighted:parameters()
   return {self.weight, self.diagCov}, {self.gradWeight, self.gradDiagCov}
end

Weighted.accUpdateGradParameters =
   parameters.updater{gradWeight = 'weight', gradDiagCov = 'diagCov'}

-- Cosine: output j is the cosine of the angle between x and row j of the weight. -----------------

local Cosine = torch.class('nn.Cosine', 'nn.Module')
Cosine.reset = drawWeight

function Cosine:__init(inputSize, outputSize)
   Module.__init(self)
   parameters.create(self, 'weight', outputSize, inputSize)
   self:reset()
end

local dot = fold('x, y', 'x * y', 'sum')
local divideByBoth = map('x, a, b', 'x / a / b')
local withoutRadial = map('d, x, share, norm', 'd - x * share / (norm * norm)')

local function normsOf(t) return torch.norm(t, 2, 2):add(1e-12) end

-- result = t / (|a[i]| |b[j]|)
local function divideByNorms(result, t, aNorms, bNorms)
   divideByBoth(result, t, down(bNorms, aNorms:size(1)), across(aNorms, bNorms:size(1)))
   return result
end

local function cosinesOf(self, input)
   return rows.result(self, input, self.weight:size(2), self.weight:size(1))
end

function Cosine:updateOutput(input)
   local output, x = matrix(prepare(self.output, cosinesOf(self, input))), matrix(input)
   blas.gemm(output, 0, 1, x, transposed(self.weight))
   divideByNorms(output, output, normsOf(x), normsOf(self.weight))
   return self.output
end

-- The gradient by `a` of the cosines between the rows of `a` and of `b`.
local function slope(result, a, b, cosines, gradient)
   local norms, shares, width = normsOf(a), rows.blank(a, a:size(1)), a:size(2)
   blas.gemm(result, 0, 1, divideByNorms(blankLike(gradient), gradient, norms, normsOf(b)), b)
   dot(shares, gradient, cosines)
   withoutRadial(result, result, a, across(shares, width), across(norms, width))
   return result
end

local function checkedGradient(self, input, gradOutput)
   local layout = checks.shaped(self, gradOutput, self.weight, cosinesOf(self, input), 'gradOutput')
   if self.output._layout.shape ~= layout.shape then self:updateOutput(input) end
   return matrix(gradOutput)
end

function Cosine:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   local gradient = checkedGradient(self, input, gradOutput)
   slope(matrix(prepare(self.gradInput, input._layout)), matrix(input), self.weight, self.output,
         gradient)
   return self.gradInput
end

function Cosine:accGradParameters(input, gradOutput, scale)
   local gradient = transposed(checkedGradient(self, input, gradOutput))
   self.gradWeight:add(scale or 1, slope(blankLike(self.weight), self.weight, matrix(input),
                                         transposed(matrix(self.output)), gradient))
end

Cosine.clearState = parameters.clearer(Module,
   '_input _weight _gradOutput _sum _inputNorm _weightNorm')

return nn
