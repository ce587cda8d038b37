-- The locally connected layer: a convolution whose every window has its own weights and bias.
local checks = require 'nn.checks'
local filters = require 'nn.spatial.filters'
local geometry = require '_tensor.geometry'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local planes = require '_ops.nn.planes'
local untied = require '_ops.nn.untied'
local weights = require 'nn.spatial.weights'
local window = require 'nn.spatial.window'
local SPATIAL, unpack = window.SPATIAL, unpack

local Local, parent = layer.class('SpatialConvolutionLocal')
filters.addMethods(Local, parent, SPATIAL)

function Local:__init(nInputPlane, nOutputPlane, ...)
   parent.__init(self)
   filters.setPlanes(self, nInputPlane, nOutputPlane)
   window.set(self, SPATIAL, 'pad', 'previous', window.set(self, SPATIAL, 'd', 1,
              window.set(self, SPATIAL, 'k', nil, window.set(self, SPATIAL, 'i', nil, ...))))
   self.oH, self.oW = unpack(geometry.windowCounts(window.read(self, SPATIAL), {self.iH, self.iW}))
   if self.oH < 1 or self.oW < 1 then
      checks.fail(self, 'a %s kernel does not fit in a %s input',
                  window.show(self, SPATIAL, 'k'), window.show(self, SPATIAL, 'i'))
   end
   weights.create(self, {self.oH, self.oW, nOutputPlane, nInputPlane, self.kH, self.kW},
                  {nOutputPlane, self.oH, self.oW})
end

function Local:__tostring__()
   return filters.describe(self, SPATIAL, window.show(self, SPATIAL, 'i') .. ', ', '')
end

layer.implement(Local, {
   fields = window.fields(SPATIAL, 'nInputPlane', 'nOutputPlane', 'iW', 'iH'),
   plan = function(self, input)
      local g = window.read(self, SPATIAL)
      g.batch, g.inputPlanes, g.input = layer.planesOf(self, input, 2)
      g.outputPlanes = self.nOutputPlane
      local wanted = layer.resized(input, self.nInputPlane, self.iH, self.iW)
      checks.shaped(self, input, input, wanted, 'input')
      g = window.slide(self, input, g)
      return {
         geometry = g, output = layer.resized(input, g.outputPlanes, unpack(g.output)),
         weight = layouts.of(g.outputArea, g.outputPlanes, g.inputPlanes, g.taps),
         bias = layouts.of(g.outputPlanes, g.outputArea),
      }
   end,
   forward = function(self, plan, output, input)
      local bias = self.bias and weights.read(self, 'bias', input, plan.bias)
      untied.forward(plan.geometry, output, input, weights.read(self, 'weight', input, plan.weight))
      if bias then planes.addBias(output, bias, plan.geometry.batch) end
   end,
   backward = function(self, plan, gradInput, gradOutput)
      local weight = weights.read(self, 'weight', gradOutput, plan.weight)
      untied.backwardData(plan.geometry, gradInput, gradOutput, weight)
   end,
   accumulate = function(self, plan, input, gradOutput, scale)
      local gradWeight = weights.read(self, 'gradWeight', input, plan.weight)
      weights.accumulate(self, 'gradBias', plan.bias, gradOutput, plan.geometry.batch, scale)
      untied.backwardWeights(plan.geometry, gradWeight, input, gradOutput, scale)
      weights.write(self, 'gradWeight', gradWeight, plan.weight)
   end,
})
