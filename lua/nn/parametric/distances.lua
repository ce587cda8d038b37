-- Measures of vectors, row by row: DotProduct, CosineDistance, PairwiseDistance and Normalize.
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local parameters = require 'nn.parametric.parameters'
local powers = require '_ops.powers'
local rows = require 'nn.parametric.rows'
local torch = require 'torch'
local of, prepare = require('_tensor.layout').of, require('_tensor').prepare
local across, blank, huge = rows.across, rows.blank, math.huge
local Module = torch.getmetatable('nn.Module')

local dot, multiply = fold('x, y', 'x * y', 'sum'), map('x, y', 'x * y')

local function dots(count, x, y)
   local result = blank(x, count)
   dot(result, x, y)
   return result
end

-- A layer that gives a number for each pair of rows. `forward(self, output, x, y)` writes them, and
-- `backward(self, byX, byY, x, y, g)` takes a gradient for each element of the rows.
local function measure(name, buffersOfTorch7, forward, backward)
   local class = torch.class(name, 'nn.Module')

   local function pairOf(self, input)
      checks.pair(self, input)
      local count, width = rows.measure(self, input[1], self.output)
      checks.matching(self, input[2], input[1], 'input 2')
      return input[1], input[2], count, width
   end

   function class:__init()
      Module.__init(self)
      self.gradInput = {torch.Tensor(), torch.Tensor()}
   end

   function class:updateOutput(input)
      local x, y, count = pairOf(self, input)
      forward(self, prepare(self.output, of(count)), x, y)
      return self.output
   end

   function class:updateGradInput(input, gradOutput)
      local x, y, count, width = pairOf(self, input)
      checks.matching(self, gradOutput, blank(x, count), 'gradOutput')
      local list = buffers.list(self, 'gradInput', 2)
      backward(self, buffers.like(list, 1, x), buffers.like(list, 2, y), x, y,
               across(copy.contiguous(gradOutput), width))
      return list
   end

   class.clearState = parameters.clearer(Module, buffersOfTorch7)
   return class
end

measure('nn.DotProduct', 'buffer', function(_, output, x, y) dot(output, x, y) end,
   function(_, byX, byY, x, y, g)
      multiply(byX, y, g)
      multiply(byY, x, g)
   end)

-- CosineDistance -----------------------------------------------------------------------------

local reciprocalNorms = map('xx, yy', 'sqrt(1 / (xx + 1e-12) * (1 / (yy + 1e-12)))')
local shareOf = map('xy, xx', 'xy / (xx + 1e-12)')
local rejection = map('x, y, share, factor, g', '(y - share * x) * factor * g')

local function cosine(_, output, x, y)
   local count = output._layout.count
   reciprocalNorms(output, dots(count, x, x), dots(count, y, y))
   multiply(output, output, dots(count, x, y))
end

local function cosineGradients(_, byX, byY, x, y, g)
   local count, width = g:size(1), g:size(2)
   local xx, yy, xy = dots(count, x, x), dots(count, y, y), dots(count, x, y)
   local factor = blank(x, count)
   reciprocalNorms(factor, xx, yy)
   shareOf(xx, xy, xx)
   shareOf(yy, xy, yy)
   rejection(byX, x, y, across(xx, width), across(factor, width), g)
   rejection(byY, y, x, across(yy, width), across(factor, width), g)
end

measure('nn.CosineDistance', 'buffer w w1 w22 w32 ones _input1 _input2', cosine, cosineGradients)

-- PairwiseDistance ---------------------------------------------------------------------------

local gaps = {
   [huge] = fold('x, y; p', 'abs(x - y)', 'max'),
   other = powers('x, y; p', 'local gap = abs(x - y) return gap ^ p', 'sum'),
}
local SLOPE = 'x, y, distance, g; exponent'
local slopes = {
   [2] = map(SLOPE, '(x - y) / (distance + 1e-6) * g'),
   [huge] = map(SLOPE, 'eq(abs(x - y), distance) * (gt(x, y) - lt(x, y)) * g'),
   other = powers(SLOPE, [[local share = abs(x - y) / (distance + 1e-6)
                           return (gt(x, y) - lt(x, y)) * share ^ exponent * g]]),
}

local function distance(self, output, x, y)
   local p, total = self.norm, gaps[self.norm] or gaps.other
   total(output, x, y, p)
   if p ~= 1 and p ~= huge then output:pow(1 / p) end
end

local signOfGap = map('x, y', 'local d = x - y return where(gt(d, 0), 1, where(eq(d, 0), 0, -1))')
local countTies = fold('sign', 'eq(sign, 0)', 'sum')

-- A tie draws its sign, as in Torch7.
local function randomSign(gap)
   if gap == 0 then return 2 * torch.random(2) - 3 end
   return gap > 0 and 1 or -1
end

local function distanceGradients(self, byX, byY, x, y, g)
   if self.norm == 1 then
      signOfGap(byX, x, y)
      if countTies(false, byX) > 0 then byX:apply(randomSign) end
      multiply(byX, byX, g)
   else
      local slope, distances = slopes[self.norm] or slopes.other, blank(x, g:size(1))
      distance(self, distances, x, y)
      slope(byX, x, y, across(distances, g:size(2)), g, self.norm - 1)
   end
   byY:copy(byX):neg()
end

local Pairwise = measure('nn.PairwiseDistance', 'diff outExpand grad ones',
                         distance, distanceGradients)

function Pairwise:__init(p)
   Module.__init(self)
   self.norm, self.gradInput = checks.number(self, p or 2, 'p'), {}
end

-- Normalize ----------------------------------------------------------------------------------

local Normalize = torch.class('nn.Normalize', 'nn.Module')

function Normalize:__init(p, eps)
   Module.__init(self)
   if checks.number(self, p, 'p') <= 0 then checks.fail(self, '%s-norm not supported', p) end
   self.p, self.eps = p, eps or 1e-10
end

local sumsOfPowers = {
   [huge] = fold('x; p', 'abs(x)', 'max'),
   other = powers('x; p', 'local size = abs(x) return size ^ p', 'sum'),
}
local divide = map('x, y', 'x / y')
local TANGENT = 'x, g, cross, power, norm; exponent, eps'
local tangents = {
   [2] = map(TANGENT, '(power * g - x * cross) / (power * norm)'),
   other = powers(TANGENT, [[local size = abs(x) + eps
                             return (power * g - x * size ^ exponent * cross) / (power * norm)]]),
}

-- Sets `norm`, and `normp`, its p-th power.
local function measureNorms(self, input)
   local count, width = rows.measure(self, input, self.output)
   local p, sumOfPowers = self.p, sumsOfPowers[self.p] or sumsOfPowers.other
   self.normp = blank(input, count, 1)
   sumOfPowers(self.normp, input, p)
   self.norm = torch.pow(self.normp:add(self.eps), p == huge and 1 or 1 / p)
   return count, width
end

function Normalize:updateOutput(input)
   local _, width = measureNorms(self, input)
   divide(prepare(self.output, input._layout), input, across(self.norm, width))
   return self.output
end

function Normalize:updateGradInput(input, gradOutput)
   local count, width = measureNorms(self, input)
   checks.matching(self, gradOutput, input, 'gradOutput')
   local gradInput, p = prepare(checks.buffer(self, 'gradInput', input), input._layout), self.p
   local cross, norm = dots(count, input, gradOutput), across(self.norm, width)
   if p ~= huge then
      local tangent = tangents[p] or tangents.other
      tangent(gradInput, input, gradOutput, across(cross, width), across(self.normp, width), norm,
              p - 2, p < 2 and self.eps or 0)
      return gradInput
   end
   -- Only each row's largest element moves its norm.
   local x, result = rows.matrix(input), rows.matrix(gradInput)
   local _, largest = torch.abs(x):max(2)
   divide(result, gradOutput, norm)
   local pull = x:gather(2, largest):cmul(cross):cdiv(torch.pow(self.norm, 3))
   result:scatter(2, largest, result:gather(2, largest):csub(pull))
   return gradInput
end

Normalize.clearState = parameters.clearer(Module,
   'norm normp cross buffer buffer2 _output _gradInput _indices')

function Normalize:__tostring__()
   return (self.p % 1 == 0 and '%s(%d)' or '%s(%f)'):format(torch.type(self), self.p)
end

return nn
