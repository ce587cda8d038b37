-- mklnn: layers that pass MKL tensors, and so oneDNN's layouts, from one to the next.
require 'nn'
require 'mkltorch'
local frozen = require '_tensor.frozen'
local mklnn = require 'mklnn.namespace'
local tensor = require '_tensor'
local torch = require 'torch'
local fail = require('_host.errors').fail
local ipairs = ipairs

require 'mklnn.batchnorm'
require 'mklnn.borders'
require 'mklnn.concat'
require 'mklnn.convolution'
require 'mklnn.pointwise'
require 'mklnn.pooling'

mklnn.convert = require 'mklnn.convert'

local function eachWeight(caller, network, visit)
   if not torch.isTypeOf(network, 'nn.Module') then
      fail('mklnn.%s: expected an nn module, got a %s', caller, torch.type(network))
   end
   for _, module in ipairs(network:listModules()) do
      if tensor.kindOf(module.weight) then visit(module.weight) end
   end
   return network
end

---Promises that the weights of a network, converted or not, will not change, so that convolutions
---may keep them rearranged between calls. Accumulating a layer's gradients ends the promise.
---@param network table
---@return table network
function mklnn.freeze(network)
   return eachWeight('freeze', network, frozen.freeze)
end

---@param network table
---@return table network
function mklnn.unfreeze(network)
   return eachWeight('unfreeze', network, frozen.thaw)
end

return mklnn
