-- Pooling to a given output size, whatever the size of the input.
local checks = require 'nn.checks'
local indices = require 'nn.spatial.indices'
local kinds = require '_tensor.kinds'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local nn = require 'nn.namespace'
local positions = require '_ops.nn.positions'
local regions = require '_ops.nn.regions'
local resample = require '_ops.nn.resample'
local resampled = require 'nn.spatial.resampled'
local scratch = require '_tensor.scratch'
local Module, toFloat = nn.Module, kinds.Float.cast
local floor, ceil, min, ipairs, unpack = math.floor, math.ceil, math.min, ipairs, unpack

local FIELDS = {'H', 'W'}
local positionBuffer = scratch()

local function initialise(self, width, height)
   Module.__init(self)
   self.W = width and checks.number(self, width, 'W')
   self.H = height and checks.number(self, height, 'H')
end

local Average = layer.class('SpatialAdaptiveAveragePooling')
Average.__init = initialise

function Average:empty() self:clearState() end

resampled(Average, FIELDS, function(self, input)
   local axes, _, _, sizes = {}, layer.planesOf(self, input, 2)
   for d, size in ipairs(sizes) do
      local count = layer.whole(self, FIELDS[d], 1)
      axes[d] = resample.axis(size, count, function(i, take)
         local first, beyond = floor(i * size / count), ceil((i + 1) * size / count)
         for from = first, beyond - 1 do take(from, 1 / (beyond - first)) end
      end)
   end
   return axes
end)

local Max = layer.class('SpatialAdaptiveMaxPooling')
Max.__init = initialise
indices.addClearing(Max, Module)

-- The single-precision rounding is Torch7's: it sometimes widens an interval by one.
local function intervals(size, count)
   local function boundary(i) return toFloat(toFloat(i / count) * size) end
   local starts, lengths = {}, {}
   for i = 1, count do
      starts[i] = floor(boundary(i - 1))
      lengths[i] = min(ceil(boundary(i)), size) - starts[i]
   end
   return starts, lengths
end

layer.implement(Max, {
   fields = FIELDS,
   plan = function(self, input)
      local batch, planes, sizes = layer.planesOf(self, input, 2)
      local starts, lengths, counts = {}, {}, {}
      for d, size in ipairs(sizes) do
         counts[d] = layer.whole(self, FIELDS[d], 1)
         starts[d], lengths[d] = intervals(size, counts[d])
      end
      local output, origins = layer.resized(input, unpack(counts)), regions.origins(sizes, starts)
      return {
         output = output, indices = layouts.prepend(2, output.count, output), width = sizes[2],
         planes = batch * planes, boxes = regions.boxes(sizes, starts, lengths),
         origins = origins,
      }
   end,
   forward = function(self, plan, output, input)
      regions.adaptiveMax(output, indices.prepare(self, plan.indices), input, plan.boxes,
                          plan.origins, plan.width)
   end,
   backward = function(self, plan, gradInput, gradOutput)
      local found = positionBuffer(kinds.Long, plan.output)
      regions.toPositions(found, indices.recall(self, plan.indices), plan.origins, plan.width)
      positions.scatterAdd(gradInput, gradOutput, found, plan.planes)
   end,
})
