-- `ccn2`: cuda-convnet2's layers, whose batch is the last dimension.
require 'cunn'

local borrowed = require '_app.cuda.borrowed'
local checks = require 'nn.checks'
local unsupported = require '_app.cuda.unsupported'

local ccn2 = {}
_G.ccn2 = ccn2

borrowed.define('ccn2.SpatialConvolution', {
   transposes = true,
   fanIn = function(self) return self.weight:size(1) end,
   init = function(self, inputs, outputs, size, step, padding, groups, partialSum)
      self.nInputPlane = checks.integer(self, inputs, 'nInputPlane', 1)
      self.nOutputPlane = checks.integer(self, outputs, 'nOutputPlane', 1)
      self.kH, self.dH, self.padding = checks.integer(self, size, 'kH', 1), step or 1, padding or 0
      self.groups, self.partialSum = groups or 1, partialSum
      borrowed.parameter(self, 'weight', inputs * size * size / self.groups, outputs)
      borrowed.parameter(self, 'bias', outputs)
   end,
})

for _, name in ipairs{'ccn2.SpatialMaxPooling', 'ccn2.SpatialAvgPooling'} do
   borrowed.define(name, {init = function(self, size, step)
      self.kW, self.dW = checks.integer(self, size, 'kW', 1), step or size
   end})
end

borrowed.define('ccn2.SpatialCrossResponseNormalization', {
   init = function(self, size, scale, power, least, isBlocked)
      self.size, self.blocked = checks.integer(self, size, 'size', 1), isBlocked or false
      self.addScale, self.powScale, self.minDiv = (scale or 1e-4) / size, power or 0.75, least or 1
   end,
})

for name in ([[SpatialConvolutionLocal SpatialCrossMaxPooling SpatialResponseNormalization
   SpatialContrastNormalization SpatialResizeBilinear]]):gmatch('%S+') do
   ccn2[name] = unsupported('ccn2.' .. name)
end

return ccn2
