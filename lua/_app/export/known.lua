-- Whether a layer still does what its class does in this library.
local intercept = require '_app.export.intercept'
local isNamesake = require('torch.class').isNamesake
local isLibrary = require('_host.errors').isLibrary
local getinfo, getmetatable, ipairs, rawget = debug.getinfo, getmetatable, ipairs, rawget
local type = type

local known = {}

---Every method that the forward pass of one of our layers reaches through `self`.
known.FORWARD = {
   'updateOutput', '_extend', '_getActualPosition', '_getPositiveDimension', '_trackStatistics',
   'backCompatibility', 'checkInputDim', 'flattenInputs', 'makeInputContiguous', 'permuteIn',
   'renorm', 'reshapeInput', 'rethrowErrors', 'runForwardFunction', 'setParams', 'updateWeight',
   'updateWeightMatrix', 'validateParameters', 'windowNarrow',
}

---@param method any
---@return boolean
function known.isForeign(method)
   return type(method) == 'function'
      and not isLibrary(getinfo(intercept.original(method), 'S').source)
end

---The classes that a layer or criterion may be taken for: its own, and its parents as far as the
---one that has its forward pass. None if a subclass, a field or a patch has changed that pass.
---@param module table
---@param method? 'forward'|'updateOutput' how it is called
---@return string[]
function known.lineage(module, method)
   if rawget(module, 'updateOutput') or method == 'forward' and known.isForeign(module.forward) then
      return {}
   end
   for _, name in ipairs(known.FORWARD) do
      if known.isForeign(module[name]) then return {} end
   end
   local names, class = {}, getmetatable(module)
   while class do
      if not isNamesake(class) then names[#names + 1] = rawget(class, '__typename') end
      class = not rawget(class, 'updateOutput') and getmetatable(class)
   end
   return names
end

return known
