-- Published networks often have Float weights beside Double buffers, because their authors emptied
-- the buffers with `torch.Tensor()` and cast the network after loading it.
local common = require 'nn.common'
local kindOf = require('_tensor').kindOf
local isLibrary = require('_host.errors').isLibrary
local torch = require 'torch'
local getinfo, ipairs, pairs, type = debug.getinfo, ipairs, pairs, type

local mixed = {}

local function floatingKind(value)
   local kind = kindOf(value)
   return kind and kind.floating and kind or nil
end

-- The one type of all the parameters, if they have one.
local function weightKind(network)
   local found
   for _, parameter in ipairs(network:parameters() or {}) do
      local kind = floatingKind(parameter)
      if kind and found and kind ~= found then return nil end
      found = found or kind
   end
   return found
end

local function holdsAnother(module, kind)
   for _, value in pairs(module) do
      if (floatingKind(value) or kind) ~= kind then return true end
   end
   return false
end

-- Whether what follows this layer may be meant to have another type.
local function mayConvert(module)
   local pass = module.updateOutput
   return torch.isTypeOf(module, 'nn.Copy') or torch.isTypeOf(module, 'nn.Convert')
      or torch.isTypeOf(module, 'nn.DontCast')
      or type(pass) ~= 'function' or not isLibrary(getinfo(pass, 'S').source)
end

---The type to cast a network to, if its buffers disagree with its weights by accident. A network
---that may change type on purpose is left alone, unless one of our layers disagrees with itself.
---@param network table
---@return Kind?
function mixed.remedy(network)
   local kind = weightKind(network)
   if not kind then return nil end
   local disagrees, converts = false, false
   for _, module in ipairs(common.descendants(network)) do
      local differs = holdsAnother(module, kind)
      if mayConvert(module) then
         converts = converts or (floatingKind(module.output) or kind) ~= kind
            or torch.isTypeOf(module, 'nn.DontCast')
      elseif differs and kindOf(module.weight) then
         return kind
      else
         disagrees = disagrees or differs
      end
   end
   return disagrees and not converts and kind or nil
end

return mixed
