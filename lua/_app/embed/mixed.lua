-- `torch.load` mends the buffers of a network that cannot run. A `Model` has one type throughout,
-- so it also casts a network whose stray buffers might have been harmless.
local buffers = require 'torch.t7.old.buffers'
local common = require 'nn.common'
local kindOf = require('_tensor').kindOf
local torch = require 'torch'
local floatingKind, mayConvert = buffers.floatingKind, buffers.mayConvert
local ipairs, pairs = ipairs, pairs

local mixed = {}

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
