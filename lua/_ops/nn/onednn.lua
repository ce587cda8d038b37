-- oneDNN's convolution of batches in the usual layout.
local blocked = require '_ops.nn.blocked'
local kernels = require '_backend.dnnl.convolution'

---@type ConvolutionMethod
local onednn = {name = 'dnnl', suits = kernels.suits}

function onednn.forward(g, output, input, weight, bias)
   blocked.forward(g, output, input, weight, bias, 1, 1)
end

function onednn.backwardData(g, gradInput, gradOutput, weight)
   blocked.backwardData(g, gradInput, gradOutput, weight, 1, 1)
end

function onednn.backwardWeights(g, gradWeight, input, gradOutput, scale)
   blocked.backwardWeights(g, gradWeight, input, gradOutput, scale, 1, 1)
end

return onednn
