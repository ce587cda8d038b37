-- Walking tables that users hand us, the same way on every run.
local getmetatable, pairs, rawget, sort = debug.getmetatable, pairs, rawget, table.sort
local rawtype = require('_host.userdata').rawtype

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

---The keys of a table: numbers ascending, then strings by their bytes, booleans, then the rest.
---An object with `__pairs` keeps its own order.
---@param source table
---@return any[]
function tables.keys(source)
   local keys, strings, others = {}, {}, {}
   local ownOrder = tables.metamethod(source, '__pairs')
   for key in pairs(source) do
      local kind = rawtype(key)
      local group = (ownOrder or kind == 'number') and keys or kind == 'string' and strings
         or others
      if ownOrder or kind ~= 'boolean' then group[#group + 1] = key end
   end
   if ownOrder then return keys end
   sort(keys)
   sort(strings)
   for i = 1, #strings do keys[#keys + 1] = strings[i] end
   if rawget(source, false) ~= nil then keys[#keys + 1] = false end
   if rawget(source, true) ~= nil then keys[#keys + 1] = true end
   for i = 1, #others do keys[#keys + 1] = others[i] end
   return keys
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

return tables
