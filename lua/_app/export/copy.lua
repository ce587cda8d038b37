-- A copy of a network to run and throw away, so that exporting changes nothing in the original.
-- Unlike `clone`, it shares the parameters' memory, and calls no `read` or `write`.
local intercept = require '_app.export.intercept'
local known = require '_app.export.known'
local tensor = require '_tensor'
local torch = require 'torch'
local getmetatable, setmetatable = debug.getmetatable, debug.setmetatable
local ipairs, next, rawget, type = ipairs, next, rawget, type

-- Checkpoints often hold the results of their last batch, which can outweigh the parameters.
local RESULTS = {output = true, gradInput = true, finput = true, fgradInput = true}
local LARGE = 2 ^ 16

local function isStale(holder, key, value)
   return RESULTS[key] and tensor.kindOf(value) and value._layout.count > LARGE
      and torch.isTypeOf(holder, 'nn.Module') and known.lineage(holder)[1]
end

-- Maps to itself each object that the copy shares.
local function sharedWith(network)
   local shared = {}
   for _, package in next, package.loaded do shared[package] = package end
   for _, list in next, {network:parameters()} do
      for _, t in next, list do
         if tensor.kindOf(t) then shared[t._storage] = t._storage end
      end
   end
   return shared
end

local function duplicate(network)
   local copies, queue = sharedWith(network), {}
   local function copyOf(value)
      if copies[value] then return copies[value] end
      local copy
      if tensor.kindOf(value) then
         copy = value._storage._size == 0 and value.new()
            or tensor.wrap(value._kind, copyOf(value._storage), value._offset, value._layout)
      elseif torch.isStorage(value) then
         copy = value.new(value:size()):copy(value)
      elseif type(value) == 'table' and not rawget(value, '__typename') then
         copy, queue[#queue + 1] = {}, value
      else
         return value
      end
      copies[value] = copy
      return copy
   end
   local root = copyOf(network)
   for _, original in ipairs(queue) do
      local copy = copies[original]
      for key, value in next, original do
         copy[copyOf(key)] = isStale(original, key, value) and value.new() or copyOf(value)
      end
      setmetatable(copy, getmetatable(original))
   end
   return root
end

---@param network table
---@return table copy whose recurrent layers remember nothing
return function(network)
   local copy = duplicate(network)
   for _, module in ipairs(intercept.modulesIn(copy)) do
      if type(module.forget) == 'function' then module:forget() end
      if type(module.resetStates) == 'function' then module:resetStates() end
   end
   return copy
end
