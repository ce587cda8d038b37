-- Networks of mklnn layers are recorded, and replayed on new input.
local check = require 'check'
local mklnn = require 'mklnn'
local nn = require 'nn'
local record = require('_ops.recorder').record
local replay = require '_ops.replay'

torch.setdefaulttensortype('torch.FloatTensor')

local function convolution() return nn.SpatialConvolution(16, 16, 5, 1, 1, 1, 2, 0) end

local LAYERS = {
   convolution = convolution,
   max = function() return nn.SpatialMaxPooling(3, 3, 2, 2) end,
   average = function() return nn.SpatialAveragePooling(3, 3, 2, 2, 1, 1) end,
   normalisation = function() return nn.SpatialBatchNormalization(16) end,
   LRN = function() return nn.SpatialCrossMapLRN(5, 0.3) end,
   ReLU = function() return nn.ReLU(true) end,
   Dropout = function() return nn.Dropout(0.3) end,
   Concat = function() return nn.Concat(2):add(convolution()):add(convolution()) end,
}

local function seeded()
   torch.manualSeed(3)
   return torch._gen._state
end

local PASSES = {
   evaluation = function(network, x)
      network:evaluate()
      return network:forward(x)
   end,
   training = function(network, x)
      network:zeroGradParameters()
      local y = network:forward(x)
      return {y, network:backward(x, y:clone()), (select(2, network:parameters()))}
   end,
}

for name, make in pairs(LAYERS) do
   -- The convolution hands the layer its planes in blocks, where oneDNN is present.
   local function build()
      seeded()
      return mklnn.convert(nn.Sequential():add(convolution()):add(make()), 'mkl')
   end
   for mode, pass in pairs(PASSES) do
      check.case(name .. ' in ' .. mode, function()
         local first, second = torch.randn(4, 16, 14, 13), torch.randn(4, 16, 14, 13)
         local network = build()
         check.truthy(#network:findModules('mklnn.SpatialConvolution') > 0, 'a converted layer')
         local recording = record(function(x) return pass(network, x) end, first)
         local replayed = replay(recording, second, seeded())
         network = build()
         seeded()
         check.near(replayed, pass(network, second), 1e-4)
      end)
   end
end

check.case("reading an MKL tensor's elements refuses", function()
   local layer = mklnn.SpatialConvolution(16, 16, 5, 1)
   check.raises('cannot record this', record,
                function(x) return layer:forward(x:mkl()):th():sum() end, torch.randn(4, 16, 9, 9))
end)

check.done()
