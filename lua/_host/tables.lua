-- Walking tables that users hand us, the same way on every run.
local keyorder = require '_host.keyorder'
local getmetatable, next, pairs, rawget = debug.getmetatable, next, pairs, rawget

local tables = {}

---@param value any
---@param name string
---@return any
function tables.metamethod(value, name)
   local meta = getmetatable(value)
   return meta and rawget(meta, name)
end

---What `#value` gives in a script.
---@param value any
---@return any
function tables.length(value)
   local length = tables.metamethod(value, '__len')
   if length then return length(value) end
   return #value
end

-- Also whether they came as 1, 2, 3...
local function listKeys(source)
   local keys, count, isList = {}, 0, true
   for key in pairs(source) do
      count = count + 1
      keys[count], isList = key, isList and key == count
   end
   return keys, isList
end

---The keys of a table: numbers ascending, then strings by their bytes, booleans, then the rest.
---@param source table
---@return any[]
function tables.sortedKeys(source)
   local keys, isList = listKeys(source)
   return isList and keys or keyorder.sort(keys)
end

---`sortedKeys`, but an object with `__pairs` keeps its own order.
---@param source table
---@return any[]
function tables.keys(source)
   return tables.metamethod(source, '__pairs') and listKeys(source) or tables.sortedKeys(source)
end

---Iterates over the given keys of a table, and their values.
---@param source table
---@param keys? any[] `tables.keys(source)` by default
---@return fun(): any, any
function tables.entries(source, keys)
   keys = keys or tables.keys(source)
   local position = 0
   return function()
      position = position + 1
      local key = keys[position]
      if key ~= nil then return key, source[key] end
   end
end

---Visits every object in a value, keys included, breadth first and once each.
---@param root any
---@param visit fun(value: table|function|userdata): any whether to look inside it, if a table
function tables.traverse(root, visit)
   local queue, seen, position = {{root}}, {}, 1
   local function meet(value)
      if not keyorder.isObject(value) or seen[value] then return end
      seen[value] = true
      if visit(value) then queue[#queue + 1] = value end
   end
   while queue[position] do
      for key, value in next, queue[position] do
         meet(key)
         meet(value)
      end
      position = position + 1
   end
end

return tables
