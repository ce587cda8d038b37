-- Under `--cuda-on-cpu`, a network that was saved on a GPU loads onto the pretend device. Its own
-- layers may count on their input being there too, as when they keep indices in `input.new()`.
local common = require 'nn.common'
local torch = require 'torch'
local kindOf = require('_tensor').kindOf
local traverse = require('_host.tables').traverse
local ipairs, loaded = ipairs, package.loaded

local function isOnDevice(device, network)
   for _, module in ipairs(common.descendants(network)) do
      if device.nameOf(module.weight) or device.nameOf(module.output) then return true end
   end
   return false
end

local function adoptAll(device, nest)
   traverse(nest, function(value)
      if kindOf(value) and value._kind.floating then device.adopt(value) end
      return torch.type(value) == 'table'
   end)
end

---Puts what came from Python where the network is.
---@param network table
---@param nest any an input, or the gradient of an output
---@return any nest
return function(network, nest)
   local device = loaded['_app.cuda.device']
   if device and isOnDevice(device, network) then adoptAll(device, nest) end
   return nest
end
