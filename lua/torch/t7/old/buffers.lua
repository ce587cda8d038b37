-- Published networks often have Float weights beside Double buffers, because their authors emptied
-- the buffers with `torch.Tensor()`. Only a network that could not run as saved is changed, and no
-- method of a layer is called.
local tensor = require '_tensor'
local torch = require 'torch.namespace'
local isLibrary = require('_host.errors').isLibrary
local getinfo, ipairs, next, rawget = debug.getinfo, ipairs, next, rawget

local buffers = {}

local CONVERTERS = {'nn.Copy', 'nn.Convert', 'nn.DontCast'}

local function floatingKind(value)
   local kind = tensor.kindOf(value)
   return kind and kind.floating and kind or nil
end

local function childrenOf(layer)
   local modules, children = rawget(layer, 'modules'), {}
   for _, child in ipairs(torch.type(modules) == 'table' and modules or children) do
      if torch.isTypeOf(child, 'nn.Module') then children[#children + 1] = child end
   end
   return children
end

-- Whether what follows this layer may be meant to have another type.
local function mayConvert(layer)
   for _, name in ipairs(CONVERTERS) do
      if torch.isTypeOf(layer, name) then return true end
   end
   local pass = layer.updateOutput
   return type(pass) ~= 'function' or not isLibrary(getinfo(pass, 'S').source)
end

local function weightKind(layer)
   return layer and not mayConvert(layer) and floatingKind(rawget(layer, 'weight')) or nil
end

local function differs(layer, kind)
   return kind and (floatingKind(rawget(layer, 'output')) or kind) ~= kind and not mayConvert(layer)
end

-- A layer's output must have the type of its own weights, and of its neighbours' in a sequence.
local function cannotRun(layer)
   if differs(layer, weightKind(layer)) then return true end
   local steps = torch.type(layer) == 'nn.Sequential' and childrenOf(layer) or {}
   for i, step in ipairs(steps) do
      local following = not torch.isTypeOf(steps[i + 1], 'nn.LookupTable') and steps[i + 1]
      if not rawget(step, 'modules')
         and (differs(step, weightKind(steps[i - 1])) or differs(step, weightKind(following))) then
         return true
      end
   end
   return false
end

local function recast(layer, kind)
   for key, value in next, layer do
      if (floatingKind(value) or kind) ~= kind
         and (key == 'output' or key == 'gradInput' or value._layout.count == 0) then
         layer[key] = value:type(kind.tensorName)
      end
   end
end

local function mend(layers)
   local kind, isBroken, isUniform = nil, false, true
   for _, layer in ipairs(layers) do
      local own = floatingKind(rawget(layer, 'weight'))
      kind, isBroken = kind or own, isBroken or cannotRun(layer)
      isUniform = isUniform and (own or kind) == kind
   end
   if not isBroken then return false end
   for _, layer in ipairs(layers) do
      -- Past a layer that changes type, only weights show which type is meant.
      if mayConvert(layer) and (floatingKind(rawget(layer, 'output')) or kind) ~= kind then
         isUniform = false
      end
   end
   local changed = false
   for _, layer in ipairs(layers) do
      local wanted = weightKind(layer) or isUniform and not mayConvert(layer) and kind
      if wanted then
         changed = changed or differs(layer, wanted)
         recast(layer, wanted)
      end
   end
   return changed
end

---Gives the buffers of each network the type of its weights, if it cannot run otherwise.
---@param loaded table[] objects, each after those that it holds
---@return boolean changed
function buffers.mend(loaded)
   local seen, changed = {}, false
   for i = #loaded, 1, -1 do
      if not seen[loaded[i]] and torch.isTypeOf(loaded[i], 'nn.Module') then
         local layers = {loaded[i]}
         seen[loaded[i]] = true
         for _, layer in ipairs(layers) do
            for _, child in ipairs(childrenOf(layer)) do
               if not seen[child] then seen[child], layers[#layers + 1] = true, child end
            end
         end
         changed = mend(layers) or changed
      end
   end
   return changed
end

buffers.floatingKind, buffers.mayConvert = floatingKind, mayConvert

return buffers
