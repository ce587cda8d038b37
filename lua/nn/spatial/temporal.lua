-- Convolution and max pooling along a sequence: frames x features, alone or in a batch.
local checks = require 'nn.checks'
local filters = require 'nn.spatial.filters'
local frames = require 'nn.spatial.frames'
local indices = require 'nn.spatial.indices'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local nn = require 'nn.namespace'
local offsets = require '_ops.nn.offsets'
local pooling = require '_ops.nn.pooling'
local torch = require 'torch'
local weights = require 'nn.spatial.weights'
local window = require 'nn.spatial.window'
local Module, TEMPORAL = nn.Module, window.TEMPORAL
local format, ceil, max = string.format, math.ceil, math.max

local reset = weights.resetter(function(self) return self.kW * self.inputFrameSize end)

-- Features are the planes of a convolution of rank 1.
local function planConvolution(self, input, featuresFirst, outputs, groups)
   local g = window.read(self, TEMPORAL)
   local batch, features, sizes = layer.planesOf(self, input, 1)
   if not featuresFirst then features, sizes = sizes[1], {features} end
   frames.requireFeatures(self, input, features)
   g.batch, g.inputPlanes, g.input = batch, features, sizes
   g.outputPlanes, g.groups = outputs, groups
   g = window.slide(self, input, g)
   return {
      geometry = g, swapped = not featuresFirst, bias = layouts.of(outputs),
      weight = layouts.transposed(layouts.of(outputs, g.taps, features / groups), 2, 3),
      output = featuresFirst and layer.resized(input, outputs, g.outputArea)
         or layer.resized(input, g.outputArea, outputs),
   }
end

local Convolution = layer.class('TemporalConvolution')
Convolution.reset = reset

function Convolution:__init(inputFrameSize, outputFrameSize, kW, dW)
   Module.__init(self)
   self.inputFrameSize = checks.number(self, inputFrameSize, 'inputFrameSize')
   self.outputFrameSize = checks.number(self, outputFrameSize, 'outputFrameSize')
   window.set(self, TEMPORAL, 'd', 1, window.set(self, TEMPORAL, 'k', nil, kW, dW))
   weights.create(self, {outputFrameSize, inputFrameSize * kW}, {outputFrameSize})
end

filters.implement(Convolution, window.fields(TEMPORAL, 'inputFrameSize', 'outputFrameSize'),
                  function(self, input)
   return planConvolution(self, input, false, layer.whole(self, 'outputFrameSize', 1), 1)
end)
require('nn.spatial.sequences')(Convolution)

-- A shared weight takes its update directly, as an unshared one does.
function Convolution:sharedAccUpdateGradParameters(input, gradOutput, rate)
   self:defaultAccUpdateGradParameters(input, gradOutput, rate)
end

local Row = layer.class('TemporalRowConvolution')
Row.reset, Row.noBias = reset, weights.noBias
weights.dropColumns(Row, Module)

function Row:__init(inputFrameSize, kW, dW, featFirst)
   Module.__init(self)
   self.inputFrameSize = checks.number(self, inputFrameSize, 'inputFrameSize')
   self.featFirst = not not featFirst
   window.set(self, TEMPORAL, 'd', 1, window.set(self, TEMPORAL, 'k', nil, kW, dW))
   weights.create(self, {inputFrameSize, 1, kW}, {inputFrameSize})
end

filters.implement(Row, window.fields(TEMPORAL, 'inputFrameSize', 'featFirst'), function(self, input)
   local features = layer.whole(self, 'inputFrameSize', 1)
   return planConvolution(self, input, self.featFirst, features, features)
end)

function Row:__tostring__()
   return format('%s(%d, %d%s%s)%s', torch.type(self), self.inputFrameSize, self.kW,
                 self.dW ~= 1 and format(', %d', self.dW) or '',
                 window.showNonZero(self, TEMPORAL, 'pad'), self.bias and '' or ' without bias')
end

local MaxPooling = layer.class('TemporalMaxPooling')
indices.addClearing(MaxPooling, Module)

function MaxPooling:__init(kW, dW)
   Module.__init(self)
   window.set(self, TEMPORAL, 'd', 'kernel', window.set(self, TEMPORAL, 'k', false, kW, dW))
end

layer.implement(MaxPooling, {
   fields = {'kW', 'dW'}, plan = frames.planPooling,
   forward = function(self, plan, output, input)
      offsets.maxForward(plan.geometry, output, indices.prepare(self, plan.output), input)
   end,
   backward = function(self, plan, gradInput, gradOutput)
      local found = offsets.decode(plan.geometry, indices.recall(self, plan.output))
      pooling.maxBackward(plan.geometry, gradInput, gradOutput, found)
   end,
})

-- Keeps the k largest values of each feature, in their order; k grows with the sequence.
local KMaxPooling = layer.class('TemporalDynamicKMaxPooling')
indices.addClearing(KMaxPooling, Module)

function KMaxPooling:__init(minK, factor)
   Module.__init(self)
   self.minK = minK and checks.number(self, minK, 'minK')
   self.factor = checks.number(self, factor or 0, 'factor')
end

layer.implement(KMaxPooling, {
   fields = {'minK', 'factor'},
   plan = function(self, input)
      local _, length, features = layer.planesOf(self, input, 1)
      local k = max(layer.whole(self, 'minK'), ceil(self.factor * length))
      if k < 1 or k > length then
         checks.fail(self, 'cannot keep %d of the %d frames in an input of size %s',
                     k, length, input._layout.shape)
      end
      return {k = k, time = input._layout.dim - 1, output = layer.resized(input, k, features[1])}
   end,
   forward = function(self, plan, output, input)
      local _, order = input:sort(plan.time, true)
      self.indices = order:narrow(plan.time, 1, plan.k):sort(plan.time)
      output:gather(input, plan.time, self.indices)
   end,
   backward = function(self, plan, gradInput, gradOutput)
      gradInput:zero():scatter(plan.time, indices.recall(self, plan.output), gradOutput)
   end,
})
