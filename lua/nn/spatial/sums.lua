-- Layers built on the sum over each window: sub-sampling and Lp pooling.
local checks = require 'nn.checks'
local filters = require 'nn.spatial.filters'
local frames = require 'nn.spatial.frames'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local planes = require '_ops.nn.planes'
local pooling = require '_ops.nn.pooling'
local scratch = require '_tensor.scratch'
local sums = require '_ops.nn.sums'
local torch = require 'torch'
local weights = require 'nn.spatial.weights'
local window = require 'nn.spatial.window'
local view = require('_tensor').view
local Module, SPATIAL, TEMPORAL = nn.Module, window.SPATIAL, window.TEMPORAL
local format, ipairs, unpack = string.format, ipairs, unpack

local buffer = scratch()
local product = map('x, y', 'x * y')
local affine = map('x, gain, bias', 'x * gain + bias')

-- A sub-sampling plan says that the output is `batch` x `gains` x `area`.
local function spread(self, plan, like)
   local stored = checks.typed(self, self.weight, like, 'weight')
   -- Old Lp poolings hold a constant for each plane and tap; Torch7 reads the first of them.
   local isOld = stored.dim == 3 and stored.length == plan.gains.count
   local gains = weights.read(self, 'weight', like, isOld and stored.packed or plan.gains)
   return planes.spread(view(gains, plan.gains), plan.batch, plan.area)
end

local function defineSubSampling(name, axes, countField, plan)
   local class = layer.class(name)
   class.reset = weights.resetter(function(self) return self.kW * (self.kH or 1) end)
   function class:__init(count, ...)
      Module.__init(self)
      self[countField] = checks.number(self, count, countField)
      window.set(self, axes, 'd', 1, window.set(self, axes, 'k', nil, ...))
      weights.create(self, {count}, {count})
   end
   layer.implement(class, {
      fields = window.fields(axes, countField), plan = plan,
      forward = function(self, p, output, input)
         local gains, bias = spread(self, p, input), weights.read(self, 'bias', input, p.gains)
         sums.forward(p.geometry, output, input)
         affine(output, output, gains, planes.spread(bias, p.batch, p.area))
      end,
      backward = function(self, p, gradInput, gradOutput)
         local scaled = buffer(gradOutput._kind, p.output)
         product(scaled, gradOutput, spread(self, p, gradOutput))
         sums.backward(p.geometry, gradInput, scaled)
      end,
      accumulate = function(self, p, input, gradOutput, scale)
         local terms = buffer(input._kind, p.output)
         sums.forward(p.geometry, terms, input)
         product(terms, terms, gradOutput)
         weights.accumulate(self, 'gradWeight', p.gains, terms, p.batch, scale)
         weights.accumulate(self, 'gradBias', p.gains, gradOutput, p.batch, scale)
      end,
   })
end

defineSubSampling('SpatialSubSampling', SPATIAL, 'nInputPlane', function(self, input)
   local g = window.read(self, SPATIAL)
   g.batch, g.inputPlanes, g.input = layer.planesOf(self, input, 2)
   filters.requirePlanes(self, input, g.inputPlanes, layer.whole(self, 'nInputPlane', 1))
   g = window.slide(self, input, g)
   return {geometry = g, output = layer.resized(input, unpack(g.output)),
           batch = g.batch, gains = layouts.of(g.inputPlanes), area = g.outputArea}
end)

defineSubSampling('TemporalSubSampling', TEMPORAL, 'inputFrameSize', function(self, input)
   local plan = frames.planPooling(self, input)
   local features = plan.geometry.input[2]
   frames.requireFeatures(self, input, features)
   plan.batch, plan.gains, plan.area = plan.output.count / features, layouts.of(features), 1
   return plan
end)

local SpatialLP, Sequential = layer.class('SpatialLPPooling', 'Sequential')

function SpatialLP:__init(_, norm, ...)
   Sequential.__init(self)
   window.set(self, SPATIAL, 'd', 'kernel', window.set(self, SPATIAL, 'k', nil, ...))
   local isEuclidean = checks.number(self, norm, 'pnorm') == 2
   self:add(isEuclidean and nn.Square() or nn.Power(norm))
      :add(nn.SpatialAveragePooling(self.kW, self.kH, self.dW, self.dH))
      :add(nn.MulConstant(self.kW * self.kH))
      :add(isEuclidean and nn.Sqrt() or nn.Power(1 / norm))
end

-- Old models hold a SpatialSubSampling with constant weights, which must never be trained.
for _, method in ipairs{'reset', 'accGradParameters', 'accUpdateGradParameters',
                        'zeroGradParameters', 'updateParameters'} do
   SpatialLP[method] = function() end
end

local FeatureLP = layer.class('FeatureLPPooling')

local raise = map('x; gain, power', 'pow(x * gain, power)')
local perPower = map('g, y; taps, power', 'where(eq(y, 0), 0, taps * g / pow(y, power))')
local timesPower = map('sum, x; power', 'where(eq(sum, 0), 0, sum * pow(x, power))')

local function between(self, name, least, most)
   local value = layer.whole(self, name)
   if value < least or value > most then
      checks.expected(self, value, 'a %s from %d to %d', name, least, most)
   end
   return value
end

local function featureWindow(self)
   return between(self, 'width', 2, 16), between(self, 'stride', 1, 4)
end

function FeatureLP:__init(width, stride, power, batchMode)
   Module.__init(self)
   self.width, self.stride, self.batch_mode = width, stride, batchMode
   self.power = power and checks.number(self, power, 'power')
   featureWindow(self)
end

function FeatureLP:__tostring__()
   return format('%s(w%d s%d power %g batch %d)', torch.type(self), self.width, self.stride,
                 self.power, self.batch_mode and 1 or 0)
end

layer.implement(FeatureLP, {
   fields = {'width', 'stride', 'batch_mode'}, backwardReadsInput = true,
   plan = function(self, input)
      local dim = self.batch_mode and 2 or 1
      checks.given(self, 'power')
      checks.dimensions(self, input, dim, dim + 2)
      return frames.planAlong(self, input, dim, featureWindow(self))
   end,
   forward = function(self, plan, output, input)
      local powers = buffer(input._kind, input._layout)
      raise(powers, input, 1, self.power)
      pooling.averageForward(plan.geometry, output, powers, true)
      raise(output, output, plan.geometry.taps, 1 / self.power)
   end,
   backward = function(self, plan, gradInput, gradOutput, input)
      local shares = buffer(input._kind, plan.output)
      perPower(shares, gradOutput, layer.recall(self, 'output', gradOutput), plan.geometry.taps,
               self.power - 1)
      pooling.averageBackward(plan.geometry, gradInput, shares, true)
      timesPower(gradInput, gradInput, input, self.power - 1)
   end,
})
