-- Layers over batches whose planes are interleaved in blocks (see `blocks.lua`). Only oneDNN makes
-- such batches, and each family has a function that says which of them it takes.
local batchnorm = require '_backend.dnnl.batchnorm'
local convolution = require '_backend.dnnl.convolution'
local map = require '_ops.map'
local operations = require '_ops'
local pooling = require '_backend.dnnl.pooling'
local Float = require('_tensor.kinds').Float

local blocked = {}

local function define(name, parameters, run)
   local backEnds = {{name = 'dnnl', run = run}}
   blocked[name] = operations.define('nn.blocked.' .. name, parameters, backEnds)
end

-- The passes of `convolution.lua`, with the blocks of the two batches.
blocked.resultBlock = convolution.resultBlock
define('forward', 'g, output:write, input, weight, bias, outputBlock, inputBlock',
       convolution.forward)
define('backwardData', 'g, gradInput:write, gradOutput, weight, inputBlock, outputBlock',
       convolution.backwardData)

local addScaled = map('x, y; scale', 'x + scale * y')
define('backwardWeights', 'g, gradWeight:update, input, gradOutput, scale, inputBlock, outputBlock',
       function(g, gradWeight, input, gradOutput, scale, inputBlock, outputBlock)
   convolution.backwardWeights(g, gradWeight, input, gradOutput, scale, inputBlock, outputBlock,
                               addScaled)
end)

---@param g Geometry
---@param method PoolingMethod
---@param block integer
---@param kind Kind
---@return boolean
---@return Layout? winners of the tensor in which max pooling notes them
function blocked.pools(g, method, block, kind)
   local primitives = kind == Float and pooling.find(g, method, block)
   local port = primitives and primitives.ahead.ports.workspace
   return primitives ~= false, port and port.layout or nil
end

define('pool', 'g, output:write, winners:write, input, method, block',
       function(g, output, winners, input, method, block)
   pooling.find(g, method, block).ahead:call{input = input, output = output, workspace = winners}
end)

define('poolBack', 'g, gradInput:write, gradOutput, winners, method, block',
       function(g, gradInput, gradOutput, winners, method, block)
   pooling.find(g, method, block).back
      :call{gradOutput = gradOutput, gradInput = gradInput, workspace = winners}
end)

---Whether it normalises this batch by the batch's own statistics.
---@param x Tensor
---@param block integer
---@param eps number
---@return boolean
function blocked.normalises(x, block, eps)
   return x._kind == Float and batchnorm.find(x._layout, block, eps) ~= false
end

define('normalise', 'output:write, mean:write, variance:write, x, scale, shift, block, eps',
       function(output, mean, variance, x, scale, shift, block, eps)
   batchnorm.find(x._layout, block, eps).ahead:call{
      input = x, output = output, scale = scale, shift = shift, mean = mean, variance = variance,
   }
end)

define('normaliseBack',
       'gradInput:write, byScale:write, byShift:write, x, g, mean, variance, scale, block, eps',
       function(gradInput, byScale, byShift, x, g, mean, variance, scale, block, eps)
   batchnorm.find(x._layout, block, eps).back:call{
      input = x, gradOutput = g, gradInput = gradInput, mean = mean, variance = variance,
      scale = scale, gradScale = byScale, gradShift = byShift,
   }
end)

return blocked
