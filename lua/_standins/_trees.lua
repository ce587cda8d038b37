-- Nested tables of tensors, to and from Python. See `bridges/trees.py`.
local arrays = require '_ops.ndarrays'
local torch = require 'torch'
local bridge = require('_host.python').module 'bridges.trees'
local fail = require('_host.errors').fail

local trees = {}

local function build(steps, key, kind, ...)
   if kind == 'tensor' then return key, arrays.import(...) end
   if kind == 'plain' then return key, (...) end
   local built = {}
   for _ = 1, (...) do
      local name, value = build(steps, bridge.step(steps))
      built[name] = value
   end
   return key, built
end

---@param steps userdata from `trees.walk`
---@return any
function trees.import(steps)
   return (select(2, build(steps, bridge.step(steps))))
end

local function export(value, parents)
   if torch.isTensor(value) then return bridge.array(arrays.export(value)) end
   local kind = type(value)
   if kind == 'number' or kind == 'string' or kind == 'boolean' then return value end
   if kind ~= 'table' then fail('Unsupported type: %s', torch.type(value)) end
   if parents[value] then fail('cannot save a table that holds itself') end
   parents[value] = true
   local copy = bridge.new()
   for key, entry in pairs(value) do
      if type(key) ~= 'string' then fail('names must be strings, got the key %s', tostring(key)) end
      bridge.put(copy, key, export(entry, parents))
   end
   parents[value] = nil
   return copy
end

---@param value any a tensor, a plain value, or a table of those under names
---@return any
function trees.export(value) return export(value, {}) end

return trees
