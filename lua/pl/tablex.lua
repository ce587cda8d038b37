-- Penlight's table operations. Where order can show, keys are visited sorted.
local fail = require('_host.errors').fail
local operands = require 'pl._operands'
local tables = require '_host.tables'
local callable = require('pl.utils').function_arg
local classify, iterable, entries = operands.classify, operands.iterable, tables.entries
local getmetatable, setmetatable, ipairs, pairs = getmetatable, setmetatable, ipairs, pairs
local abs, sort, tostring, type = math.abs, table.sort, tostring, type

local tablex = {}

---@return table target with the entries of `source` added
function tablex.update(target, source)
   operands.writeable(1, target)
   for key, value in pairs(iterable(2, source)) do target[key] = value end
   return target
end

tablex.update(tablex, require 'pl._lists')

function tablex.copy(source) return tablex.update({}, iterable(1, source)) end

---@return integer number of entries
function tablex.size(source)
   local count = 0
   for _ in pairs(iterable(1, source)) do count = count + 1 end
   return count
end

local function deepcopy(source, open)
   if type(source) ~= 'table' then return source end
   if open[source] then return open[source] end
   local copy = {}
   open[source] = copy
   for key, value in pairs(source) do copy[key] = deepcopy(value, open) end
   open[source] = nil
   return setmetatable(copy, getmetatable(source) or nil)
end

---Copies nested tables, with their metatables and cycles. Tensors are shared.
function tablex.deepcopy(source) return deepcopy(source, {}) end

---@param ignoreMeta? boolean whether to bypass `__eq`
---@param tolerance? number
---@return boolean
function tablex.deepcompare(first, second, ignoreMeta, tolerance)
   local open = {}
   local function same(a, b)
      local kind = type(a)
      if kind ~= type(b) then return false end
      if kind == 'number' and tolerance then return a == b or abs(a - b) < tolerance end
      if kind ~= 'table' or not ignoreMeta and tables.metamethod(a, '__eq') then return a == b end
      open[a] = open[a] or {}
      if open[a][b] then return true end
      open[a][b] = true
      for key in pairs(b) do
         if a[key] == nil then return false end
      end
      for key, value in pairs(a) do
         if not same(value, b[key]) then return false end
      end
      return true
   end
   return same(first, second)
end

---@return any key, any verdict
function tablex.find_if(source, accept, argument)
   accept = callable(2, accept)
   for key, value in entries(iterable(1, source)) do
      local verdict = accept(value, argument)
      if verdict then return key, verdict end
   end
   return nil
end

local function mapInto(result, action, source, ...)
   action = callable(1, action)
   for _, key in ipairs(tables.keys(iterable(2, source))) do
      result[key] = action(source[key], ...)
   end
   return result
end

function tablex.map(action, source, ...)
   return classify(mapInto({}, action, source, ...), nil, source)
end

function tablex.transform(action, source, ...) mapInto(source, action, source, ...) end

---@return table
function tablex.map2(action, a, b, ...)
   local result = {}
   action, b = callable(1, action), iterable(3, b)
   for key, value in entries(iterable(2, a)) do result[key] = action(value, b[key], ...) end
   return classify(result, 'List', a)
end

function tablex.foreach(source, action, ...)
   action = callable(2, action)
   for key, value in entries(iterable(1, source)) do action(value, key, ...) end
end

---Collects what `action(key, value)` returns: a value to append, or a value and its new key.
---Values that share a key are gathered in a list.
---@return table
function tablex.pairmap(action, source, ...)
   local result = {}
   action = callable(1, action)
   for oldKey, oldValue in entries(iterable(2, source)) do
      local value, key = action(oldKey, oldValue, ...)
      key = key or #result + 1
      local present = result[key]
      if type(present) == 'table' then
         present[#present + 1] = value
      else
         result[key] = present and {present, value} or value
      end
   end
   return result
end

function tablex.keys(source) return classify(tables.keys(iterable(1, source)), 'List') end

---@return table
function tablex.values(source)
   return classify(tablex.pairmap(function(_, value) return value end, iterable(1, source)), 'List')
end

---@return table positions by element
function tablex.index_map(list)
   return classify(tablex.pairmap('', iterable(1, list)), 'Map')
end

---@return table<any, true>
function tablex.makeset(list)
   local set = {}
   for _, value in pairs(iterable(1, list)) do set[value] = true end
   return classify(set, 'Set')
end

-- Adds the entries of `source` whose keys are, or are not, in `other`.
local function pick(result, source, other, inOther)
   for key, value in pairs(source) do
      if (other[key] ~= nil) == inOther then result[key] = value end
   end
   return result
end

---@param keepAll? boolean the union rather than the intersection
---@return table
function tablex.merge(a, b, keepAll)
   local result = keepAll and tablex.update(tablex.copy(a), b)
      or pick({}, iterable(1, a), iterable(2, b), true)
   return classify(result, 'Map', a)
end

function tablex.union(a, b) return tablex.merge(a, b, true) end
function tablex.intersection(a, b) return tablex.merge(a, b, false) end

---@param symmetric? boolean
---@return table
function tablex.difference(a, b, symmetric)
   local result = pick({}, iterable(1, a), iterable(2, b), false)
   return classify(symmetric and pick(result, b, a, false) or result, 'Map', a)
end

---@param excluded? table[] tables not to look into
---@return any place of a value among nested tables, such as 'math.sin'
function tablex.search(root, wanted, excluded)
   local seen = tablex.copy(tablex.makeset(excluded or {}))
   local function look(source)
      seen[source] = true
      local found = tablex.find_if(source, '==', wanted)
      if found ~= nil then return found end
      for key, value in entries(source) do
         found = type(value) == 'table' and not seen[value] and look(value)
         if found then
            return (type(key) == 'string' and '%s.%s' or '[%s]%s'):format(tostring(key), found)
         end
      end
   end
   return look(root)
end

---@return fun(): any, any entries in the order of their keys
function tablex.sort(source, before)
   local keys = tables.keys(iterable(1, source))
   if before then sort(keys, callable(2, before)) end
   return entries(source, keys)
end

---@return fun(): any, any entries in the order of their values
function tablex.sortv(source, before)
   before = callable(2, before or '<')
   return tablex.sort(source, function(a, b) return before(source[a], source[b]) end)
end

---@return table view that refuses changes
function tablex.readonly(source)
   return setmetatable({}, {
      __metatable = false, __index = source,
      __len = function() return tables.length(source) end,
      __ipairs = function() return ipairs(source) end,
      __pairs = function() return entries(source) end,
      __newindex = function() fail('Attempt to modify read-only table') end,
   })
end

return tablex
