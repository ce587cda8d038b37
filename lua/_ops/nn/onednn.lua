-- oneDNN's convolution of batches in the usual layout.
local blocked = require '_ops.nn.blocked'
local direct = require '_ops.nn.direct'
local kernels = require '_backend.dnnl.convolution'

---@type ConvolutionMethod
local onednn = {name = 'dnnl'}

-- What the direct method could do but leaves alone, it leaves to matrix products.
function onednn.suits(pass, g, kind)
   return not direct.supports(g) and kernels.suits(pass, g, kind)
end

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
