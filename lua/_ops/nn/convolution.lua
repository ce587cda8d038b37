-- Convolution in any number of dimensions, and the choice of back end for each pass.
-- Tensors are contiguous, share a floating type and have the right number of elements; only the
-- geometry says what their shapes are. The weight is outputPlanes x inputPlanes/groups x kernel.
-- A transposed convolution is `backwardData`.

---@alias Pass 'forward'|'backwardData'|'backwardWeights'

---@class ConvolutionBackEnd its passes take the arguments of this module's
---@field suits fun(pass: Pass, g: Geometry, kind: Kind): boolean asked on every call
---@field forward function
---@field backwardData function
---@field backwardWeights function

local convolution = {}

---In order of preference.
---@type ConvolutionBackEnd[]
convolution.backEnds = {
   (require '_ops.nn.winograd'),
   require('_ops.nn.phases')(convolution),
   (require '_backend.dnnl.convolution'),
   (require '_ops.nn.unfolded'),
}

---@param pass Pass
---@param g Geometry
---@param kind Kind
---@return ConvolutionBackEnd
local function choose(pass, g, kind)
   local backEnds, i = convolution.backEnds, 1
   while not backEnds[i].suits(pass, g, kind) do i = i + 1 end
   return backEnds[i]
end
convolution.choose = choose

---@param g Geometry
---@param output Tensor overwritten
---@param input Tensor
---@param weight Tensor
---@param bias? Tensor
function convolution.forward(g, output, input, weight, bias)
   choose('forward', g, input._kind).forward(g, output, input, weight, bias)
end

---@param g Geometry
---@param gradInput Tensor overwritten
---@param gradOutput Tensor
---@param weight Tensor
function convolution.backwardData(g, gradInput, gradOutput, weight)
   choose('backwardData', g, weight._kind).backwardData(g, gradInput, gradOutput, weight)
end

---Adds `scale` times the weight's gradient to `gradWeight`.
---@param g Geometry
---@param gradWeight Tensor
---@param input Tensor
---@param gradOutput Tensor
---@param scale number
function convolution.backwardWeights(g, gradWeight, input, gradOutput, scale)
   choose('backwardWeights', g, input._kind)
      .backwardWeights(g, gradWeight, input, gradOutput, scale)
end

return convolution
