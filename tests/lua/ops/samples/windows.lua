local blocks = require '_ops.nn.blocks'

local function step(make, ...)
   local sizes = {...}
   return function()
      local layer, x = make():float(), torch.randn(unpack(sizes)):float()
      layer:zeroGradParameters()
      layer:backward(x, layer:forward(x):clone():normal())
   end
end

local function convolution(inputs, outputs, side, stride, ...)
   return step(function()
      return nn.SpatialConvolution(inputs, outputs, side, side, stride, stride, 1, 1)
   end, ...)
end

local wide = convolution(64, 64, 3, 1, 4, 64, 24, 24)
local strided = convolution(3, 192, 12, 4, 2, 3, 158, 158)
local solid = step(function() return nn.VolumetricConvolution(16, 16, 3, 3, 3) end, 2, 16, 8, 8, 8)
local framewise = step(function() return nn.VolumetricConvolution(16, 32, 3, 1, 1) end,
                       2, 16, 10, 12, 14)
local max = step(function() return nn.SpatialMaxPooling(3, 3, 2, 2, 1, 1) end, 4, 16, 40, 40)
local average = step(function() return nn.SpatialAveragePooling(3, 3, 1, 1) end, 4, 16, 40, 40)

local samples = {
   {'nn.pooling.maxForward', 'simd boxes windows', max},
   {'nn.regions.adaptiveMax', 'simd loop',
    step(function() return nn.SpatialAdaptiveMaxPooling(7, 5) end, 4, 16, 30, 41)},
   {'nn.fractional.maxForward', 'simd loop',
    step(function() return nn.SpatialFractionalMaxPooling(2, 3, 0.7, 0.6) end, 4, 16, 30, 41)},
   {'nn.fractional.maxForward', 'simd loop', step(function()
      return nn.VolumetricFractionalMaxPooling(2, 3, 2, 0.7, 0.6, 0.5)
   end, 2, 3, 9, 12, 11)},
   {'nn.positions.scatterAdd', 'simd loop', max},
   {'nn.pooling.maxLabelled', 'simd windows',
    step(function() return nn.TemporalMaxPooling(3, 2) end, 4, 16, 41)},
   {'nn.offsets.decode', 'formula loop',
    step(function() return nn.TemporalMaxPooling(3, 2) end, 5, 90, 41)},
   {'nn.pooling.maxLabelled', 'boxes windows',
    step(function() return nn.VolumetricMaxPooling(3, 2, 3, 2, 1, 2, 1, 1, 1) end, 2, 3, 6, 7, 8)},
   {'nn.sums.forward', 'direct axes windows', average},
   {'nn.sums.backward', 'direct axes windows', average},
   {'nn.resample.run', 'simd runs',
    step(function() return nn.SpatialUpSamplingBilinear(2) end, 2, 5, 11, 23)},
   {'nn.blocks.convert', 'dnnl formula', function()
      blocks.convert(torch.FloatTensor(2, 16, 3, 3), 8, torch.randn(2, 16, 3, 3):float(), 1)
   end},
   {'softmax.forward', 'dnnl formula', step(nn.SoftMax, 300, 300)},
   {'softmax.logForward', 'dnnl formula', step(nn.LogSoftMax, 300, 300)},
}
for _, pass in ipairs{'forward', 'backwardData', 'backwardWeights'} do
   samples[#samples + 1] = {'nn.convolution.' .. pass, 'winograd direct unfolded', wide}
   samples[#samples + 1] = {'nn.convolution.' .. pass, 'phases direct unfolded', strided}
   samples[#samples + 1] = {'nn.convolution.' .. pass, 'frames dnnl unfolded', solid}
   samples[#samples + 1] = {'nn.convolution.' .. pass, 'squeezed frames dnnl unfolded', framewise}
end
for name, class in pairs{forward = nn.SoftMax, backward = nn.SoftMax, logForward = nn.LogSoftMax,
                         logBackward = nn.LogSoftMax} do
   samples[#samples + 1] = {'softmax.' .. name, 'loop formula', step(class, 5, 7)}
end
return samples
