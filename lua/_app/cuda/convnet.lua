-- The layers that cunn had from cuda-convnet until April 2015, whose batch is the last dimension.
local checks = require 'nn.checks'
local nn = require 'nn'

local function setWindow(self, kW, kH, dW, dH)
   self.kW, self.kH = checks.integer(self, kW, 'kW', 1), checks.integer(self, kH, 'kH', 1)
   self.dW, self.dH = dW, dH
end

local LAYERS = {}

LAYERS.SpatialConvolutionCUDA = {
   transposes = true,
   fanIn = function(self) return self.kW * self.kH * self.nInputPlane end,
   init = function(self, inputs, outputs, kW, kH, dW, dH, padding, partialSum)
      local parameter = require('_app.cuda.borrowed').parameter
      self.nInputPlane = checks.integer(self, inputs, 'nInputPlane', 1)
      self.nOutputPlane = checks.integer(self, outputs, 'nOutputPlane', 1)
      setWindow(self, kW, kH, dW or 1, dH or 1)
      self.padding, self.partialSum = padding or 0, partialSum or 0
      parameter(self, 'weight', self.nInputPlane, self.kH, self.kW, self.nOutputPlane)
      parameter(self, 'bias', self.nOutputPlane)
   end,
}

LAYERS.SpatialMaxPoolingCUDA = {
   init = function(self, kW, kH, dW, dH) setWindow(self, kW, kH, dW or kW, dH or kH) end,
}

-- Until a program builds one, it may bring its own class, and saved ones become nn's layers.
for name, how in pairs(LAYERS) do
   nn[name] = nn[name] or function(...)
      local class = 'nn.' .. name
      if not require('torch').getmetatable(class) then
         require('_app.cuda.borrowed').define(class, how)
      end
      return nn[name](...)
   end
end
