-- Convolution in any number of dimensions. Tensors are contiguous, share a floating type and have
-- the right number of elements; only the geometry says what their shapes are. The weight is
-- outputPlanes x inputPlanes/groups x kernel. A transposed convolution is `backwardData`.
local define = require('_ops').define
local oneDnn = require '_backend.dnnl.convolution'

---@alias Pass 'forward'|'backwardData'|'backwardWeights'

---@class ConvolutionMethod a back end of all three passes, which take this module's arguments
---@field name string
---@field suits? fun(pass: Pass, g: Geometry, kind: Kind): boolean asked on every call
---@field mayDecline? boolean
---@field forward function
---@field backwardData function
---@field backwardWeights function

local convolution = {}

---In order of preference.
---@type ConvolutionMethod[]
local METHODS = {
   require('_ops.nn.squeezed')(convolution),
   (require '_ops.nn.winograd'),
   require('_ops.nn.phases')(convolution),
   (require '_ops.nn.direct'),
   require('_ops.nn.frames')(convolution),
   (require '_ops.nn.onednn'),
   (require '_ops.nn.unfolded'),
}

local function definePass(pass, parameters)
   local backEnds = {}
   for i, method in ipairs(METHODS) do
      local suits = method.suits
      backEnds[i] = {
         name = method.name, run = method[pass], mayDecline = method.mayDecline,
         suits = suits and function(g, result) return suits(pass, g, result._kind) end,
      }
   end
   return define('nn.convolution.' .. pass, parameters, backEnds)
end

---@type fun(g: Geometry, output: Tensor, input: Tensor, weight: Tensor, bias?: Tensor)
convolution.forward = definePass('forward', 'g, output:write, input, weight, bias')

---@type fun(g: Geometry, gradInput: Tensor, gradOutput: Tensor, weight: Tensor)
convolution.backwardData = definePass('backwardData', 'g, gradInput:write, gradOutput, weight')

---Adds `scale` times the weight's gradient to `gradWeight`.
---@type fun(g: Geometry, gradWeight: Tensor, input: Tensor, gradOutput: Tensor, scale: number)
convolution.backwardWeights =
   definePass('backwardWeights', 'g, gradWeight:update, input, gradOutput, scale')

---The name of the back end that a pass will try first.
---@param pass Pass
---@param g Geometry
---@param kind Kind
---@return string
function convolution.preferred(pass, g, kind)
   local i = 1
   while METHODS[i].suits and not METHODS[i].suits(pass, g, kind) do i = i + 1 end
   return METHODS[i].name
end

---Whether oneDNN should do a pass whose batches may stay in its layouts.
---@param pass Pass
---@param g Geometry
---@param kind Kind
---@return boolean
function convolution.suitsBlocks(pass, g, kind)
   local name = convolution.preferred(pass, g, kind)
   return name ~= 'winograd' and name ~= 'phases' and oneDnn.suits(pass, g, kind)
end

return convolution
