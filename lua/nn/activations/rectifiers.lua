-- Rectifiers and gates that need more than one formula: learned or random slopes, and outputs
-- of another size than the input.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local noise = require '_ops.nn.noise'
local results = require 'nn.activations.results'
local tensor = require '_tensor'
local torch = require 'torch'
local format, prepend, POINT, view = string.format, layouts.prepend, layouts.POINT, tensor.view

-- PReLU: a learned slope below zero, shared or one for each plane --------------------------------

local PReLU, Module = torch.class('nn.PReLU', 'nn.Module')
local leak = map('value, x, slope', 'where(gt(x, 0), value, slope * value)')
local slopeGradient = fold('x, g', 'where(le(x, 0), x * g, 0)', 'sum')

function PReLU:__init(planes)
   Module.__init(self)
   self.nOutputPlane = checks.integer(self, planes or 0, 'the number of planes', 0)
   self.weight = torch.Tensor(math.max(self.nOutputPlane, 1)):fill(0.25)
   self.gradWeight = self.weight:clone():zero()
end

-- The input as samples, planes, and elements in a plane.
local function planeSizes(self, input)
   local layout, planes = checks.typed(self, input, self.weight), self.nOutputPlane
   checks.dimensions(self, input, 1, math.huge)
   if planes == 0 then return 1, 1, layout.count end
   -- Until March 2017, three dimensions were one picture.
   local isBatch = layout.dim > 1 and (layout.dim ~= 3 or layout.size[2] == planes)
   if layout.size[isBatch and 2 or 1] ~= planes then
      checks.expected(self, input, '%d input planes, after the batch dimension', planes)
   end
   local samples = isBatch and layout.length or 1
   return samples, planes, layout.count / (samples * planes)
end

local function slopesFor(self, input)
   local samples, planes, area = planeSizes(self, input)
   if self.weight._layout.count ~= planes then
      checks.expected(self, self.weight, 'a weight of %d elements', planes)
   end
   local repeated = prepend(samples, 0, prepend(planes, 1, prepend(area, 0, POINT)))
   return view(copy.contiguous(self.weight), repeated)
end

function PReLU:updateOutput(input)
   local slopes = slopesFor(self, input)
   leak(results.output(self, input), input, input, slopes)
   return self.output
end

function PReLU:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   local slopes = slopesFor(self, input)
   leak(results.gradInput(self, input, gradOutput), gradOutput, input, slopes)
   return self.gradInput
end

function PReLU:accGradParameters(input, gradOutput, scale)
   local byPlane = layouts.transposed(layouts.of(planeSizes(self, input)), 1, 2)
   checks.matching(self, gradOutput, input, 'gradOutput')
   local totals = tensor.blank(input._kind, layouts.of(byPlane.length))
   slopeGradient(totals, view(copy.contiguous(input), byPlane),
                 view(copy.contiguous(gradOutput), byPlane))
   return self.gradWeight:add(scale or 1, totals)
end

-- RReLU: a random slope for each element while training, and their mean otherwise ---------------

local RReLU = torch.class('nn.RReLU', 'nn.Module')
local times = map('value, slope', 'value * slope')
local leakEvenly = map('value, x; slope', 'where(le(x, 0), slope * value, value)')

function RReLU:__init(lower, upper, inPlace)
   Module.__init(self)
   self.lower = checks.number(self, lower or 1 / 8, 'the lower bound')
   self.upper = checks.number(self, upper or 1 / 3, 'the upper bound')
   if self.lower < 0 or self.lower > self.upper then
      checks.fail(self, 'expected 0 <= lower <= upper, got %s and %s', self.lower, self.upper)
   end
   self.noise, self.train, self.inplace = torch.Tensor(), true, inPlace or false
end

-- Only the elements that leak use up a random number.
local function drawSlopes(self, input)
   local slopes, cast = tensor.setLayout(self.noise, input._layout.packed), input._kind.cast
   noise.slopes(slopes:copy(input), torch._gen._state, cast(self.lower), cast(self.upper))
   return slopes
end

function RReLU:updateOutput(input)
   local output = results.output(self, input, self.inplace)
   if self.train then
      times(output, input, drawSlopes(self, input))
   else
      leakEvenly(output, input, input, (self.lower + self.upper) / 2)
   end
   return output
end

function RReLU:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   local gradInput = results.gradInput(self, input, gradOutput, self.inplace)
   if self.train and self.upper - self.lower > 1e-6 then
      checks.matching(self, gradOutput, self.noise, 'gradOutput')
      times(gradInput, gradOutput, self.noise)
   else
      leakEvenly(gradInput, gradOutput, input, (self.lower + self.upper) / 2)
   end
   return gradInput
end

function RReLU:clearState()
   nn.utils.clear(self, 'noise')
   return Module.clearState(self)
end

function RReLU:__tostring__()
   return format('%s (l:%f, u:%f)', torch.type(self), self.lower, self.upper)
end

-- Layers whose input or output has two halves ----------------------------------------------------

local function halves(t, dim)
   local half = t._layout.size[dim] / 2
   return t:narrow(dim, 1, half), t:narrow(dim, half + 1, half)
end

-- CReLU: the positive parts, then the negative parts, along the feature dimension.
local CReLU, Sequential = torch.class('nn.CReLU', 'nn.Sequential')
local rectify = map('x; sign', 'max(sign * x, 0)')
local unrectify = map('x, g, h', 'where(gt(x, 0), g, where(lt(x, 0), -h, 0))')

function CReLU:__init(sampleDimensions, inPlace)
   Sequential.__init(self)
   self.nInputDims = sampleDimensions
      and checks.integer(self, sampleDimensions, 'the number of input dimensions', 1)
   self.inplace = inPlace or false
   -- Torch7 runs these when it loads a saved model.
   local bothSigns = nn.ConcatTable():add(nn.Identity()):add(nn.MulConstant(-1))
   self.modules = {bothSigns, nn.JoinTable(2), nn.ReLU(inPlace)}
end

local function doubled(self, input)
   local layout = checks.typed(self, input, self.output)
   checks.dimensions(self, input, 1, math.huge)
   local dim = layout.dim == checks.given(self, 'nInputDims') + 1 and 2 or 1
   return layouts.narrowed(layout, dim, 2 * layout.size[dim]).packed, dim
end

function CReLU:updateOutput(input)
   local layout, dim = doubled(self, input)
   local positive, negative = halves(tensor.prepare(self.output, layout), dim)
   rectify(positive, input, 1)
   rectify(negative, input, -1)
   return self.output
end

function CReLU:updateGradInput(input, gradOutput)
   local layout, dim = doubled(self, input)
   checks.shaped(self, gradOutput, input, layout, 'gradOutput')
   unrectify(tensor.prepare(self.gradInput, input._layout), input, halves(gradOutput, dim))
   return self.gradInput
end

CReLU.backward = Module.backward
CReLU.accGradParameters = Module.accGradParameters
CReLU.accUpdateGradParameters = Module.accUpdateGradParameters

function CReLU.__tostring__() return 'CReLU()' end

-- GatedLinearUnit: the first half times the sigmoid of the second.
local GatedLinearUnit = torch.class('nn.GatedLinearUnit', 'nn.Module')
local gated = map('value, gate', 'value / (1 + exp(-gate))')
local gateSlope = map('g, value, gate', [[
   local open = 1 / (1 + exp(-gate))
   return g * value * open * (1 - open)]])

function GatedLinearUnit:__init(dim)
   Module.__init(self)
   self.dim = dim and checks.integer(self, dim, 'the dimension', 1)
end

local function halvingDimension(self, input)
   local layout = checks.typed(self, input, self.output)
   local dim = self.dim or layout.dim
   if (layout.size[dim] or 1) % 2 ~= 0 then
      checks.expected(self, input, 'an input whose dimension %d has an even size', dim)
   end
   return dim
end

function GatedLinearUnit:updateOutput(input)
   local value, gate = halves(input, halvingDimension(self, input))
   gated(tensor.prepare(self.output, value._layout), value, gate)
   return self.output
end

function GatedLinearUnit:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   local dim = halvingDimension(self, input)
   local value, gate = halves(input, dim)
   checks.matching(self, gradOutput, value, 'gradOutput')
   local toValue, toGate = halves(tensor.prepare(self.gradInput, input._layout), dim)
   gated(toValue, gradOutput, gate)
   gateSlope(toGate, gradOutput, value, gate)
   return self.gradInput
end
