-- Criteria whose input is a pair of tensors, and whose target, if any, is 1 or -1 for each sample.
local checks = require 'nn.checks'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local shared = require 'nn.criteria.shared'
local tensor = require '_tensor'
local torch = require 'torch'
local max, type, prepend, POINT = math.max, type, layouts.prepend, layouts.POINT

local function pair(self, input)
   checks.pair(self, input)
   checks.dimensions(self, input[1], 1, math.huge, 'the first input')
   checks.matching(self, input[2], input[1], 'the second input')
   return input[1], input[2]
end

local function gradientPair(self, a, b)
   return shared.gradInput(self, a, self.gradInput[1]), shared.gradInput(self, b, self.gradInput[2])
end

-- The target as a tensor of the input's type.
local function signs(self, target, like, count)
   if type(target) == 'number' then target = like.new(1):fill(target) end
   if checks.tensor(self, target, 'target').count ~= count then
      checks.fail(self, 'size mismatch: expected a target of %d elements, got %s',
                  count, checks.describe(target))
   end
   return target:typeAs(like)
end

local function marginClass(name, defaultMargin)
   local class = torch.class('nn.' .. name, 'nn.Criterion')
   class._isInLua = true
   function class:__init(margin)
      shared.init(self)
      self.margin = checks.number(self, margin or defaultMargin, 'the margin')
      self.gradInput = {torch.Tensor(1), torch.Tensor(1)}
   end
   return class
end

-- MarginRankingCriterion: the first should be the greater for 1, and the second for -1 -----------

local MarginRankingCriterion = marginClass('MarginRankingCriterion', 1)
local rankingLoss = fold('a, b, t; margin', 'max((b - a) * t + margin, 0)', 'sum')
local rankingSlope = map('a, b, t; margin, n', 'ge((b - a) * t + margin, 0) * t / n')

-- Until January 2016 one number was the target of a whole batch.
local function rankingSigns(self, target, like)
   local count = like._layout.count
   return signs(self, type(target) == 'number' and like.new(count):fill(target) or target,
                like, count)
end

function MarginRankingCriterion:updateOutput(input, target)
   local a, b = pair(self, input)
   target = rankingSigns(self, target, a)
   self.output = rankingLoss(false, a, b, target, self.margin)
      / shared.divisor(self, target._layout.length)
   return self.output
end

function MarginRankingCriterion:updateGradInput(input, target)
   local a, b = pair(self, input)
   target = rankingSigns(self, target, a)
   local toA, toB = gradientPair(self, a, b)
   rankingSlope(toB, a, b, target, self.margin, shared.divisor(self, target._layout.length))
   toA:neg(toB)
   return self.gradInput
end

-- L1HingeEmbeddingCriterion: near for 1, and at least the margin apart for -1 --------------------

local L1HingeEmbeddingCriterion = marginClass('L1HingeEmbeddingCriterion', 1)
local distance, ties = fold('a, b', 'abs(a - b)', 'sum'), fold('x', 'eq(x, 0)', 'sum')
local order = map('a, b', 'gt(a, b) - lt(a, b)')

local function isDissimilar(self, target) return checks.number(self, target, 'target') == -1 end

function L1HingeEmbeddingCriterion:updateOutput(input, target)
   local apart = distance(false, pair(self, input))
   self.output = isDissimilar(self, target) and max(0, self.margin - apart) or apart
   return self.output
end

local function breakTie(sign) return sign == 0 and 2 * torch.random(2) - 3 or sign end

function L1HingeEmbeddingCriterion:updateGradInput(input, target)
   local a, b = pair(self, input)
   local dissimilar, toA, toB = isDissimilar(self, target), gradientPair(self, a, b)
   order(toA, a, b)
   if ties(false, toA) > 0 then toA:apply(breakTie) end
   if dissimilar then toA:mul(distance(false, a, b) > self.margin and 0 or -1) end
   toB:neg(toA)
   return self.gradInput
end

-- CosineEmbeddingCriterion: aligned for 1, and with a cosine below the margin for -1 -------------

local CosineEmbeddingCriterion = marginClass('CosineEmbeddingCriterion', 0)
local dot = fold('a, b', 'a * b', 'sum')

local COSINE = [[
   local inverse = 1 / sqrt(aa + 1e-12) / sqrt(bb + 1e-12)
   local cosine = ab * inverse
   local loss = where(eq(t, 1), 1 - cosine, where(eq(t, -1), max(cosine - margin, 0), cosine))
   return ]]
local cosineLoss = fold('ab, aa, bb, t; margin', COSINE .. 'loss', 'sum')
local cosineFactor = map('ab, aa, bb, t; margin, n',
                         COSINE .. 'where(le(loss, 0), 0, where(eq(t, 1), -inverse, inverse) / n)')
local cosineSlope = map('a, b, ab, aa, factor', '(b - ab / (aa + 1e-12) * a) * factor')

-- Each row's three inner products, and its target.
local function rowProducts(self, a, b, target)
   local layout = checks.dimensions(self, a, 1, 2)
   local samples = layout.dim == 1 and 1 or layout.length
   local ab, aa, bb = a.new(samples), a.new(samples), a.new(samples)
   dot(ab, a, b)
   dot(aa, a, a)
   dot(bb, b, b)
   return ab, aa, bb, signs(self, target, a, samples), shared.divisor(self, samples)
end

function CosineEmbeddingCriterion:updateOutput(input, target)
   local a, b = pair(self, input)
   local ab, aa, bb, t, divisor = rowProducts(self, a, b, target)
   self.output = cosineLoss(false, ab, aa, bb, t, self.margin) / divisor
   return self.output
end

function CosineEmbeddingCriterion:updateGradInput(input, target)
   local a, b = pair(self, input)
   local ab, aa, bb, t, divisor = rowProducts(self, a, b, target)
   local samples, toA, toB = ab._layout.count, gradientPair(self, a, b)
   local factor = a.new(samples)
   local along = prepend(samples, 1, prepend(a._layout.count / samples, 0, POINT))
   cosineFactor(factor, ab, aa, bb, t, self.margin, divisor)
   ab, factor = tensor.view(ab, along), tensor.view(factor, along)
   cosineSlope(toA, a, b, ab, tensor.view(aa, along), factor)
   cosineSlope(toB, b, a, ab, tensor.view(bb, along), factor)
   return self.gradInput
end

-- DistanceRatioCriterion: the first distances should be the shorter (arXiv:1610.00243) -----------

local DistanceRatioCriterion = torch.class('nn.DistanceRatioCriterion', 'nn.Criterion')
DistanceRatioCriterion._isInLua = true
local ratioLoss = fold('a, b', 'max(0, a - b) + log1p(exp(-abs(a - b)))', 'sum')
local ratioSlope = map('a, b; n', '1 / (1 + exp(b - a)) / n')

function DistanceRatioCriterion:__init(sizeAverage) shared.init(self, sizeAverage) end

function DistanceRatioCriterion:updateOutput(input)
   local a, b = pair(self, input)
   self.output = ratioLoss(false, a, b) / shared.divisor(self, a._layout.length)
   return self.output
end

function DistanceRatioCriterion:updateGradInput(input)
   local a, b = pair(self, input)
   self.dX, self.dY = self.dX or a.new(), self.dY or a.new()
   ratioSlope(shared.gradInput(self, a, self.dX), a, b, shared.divisor(self, a._layout.length))
   self.gradInput = {self.dX, self.dY:neg(self.dX)}
   return self.gradInput
end
