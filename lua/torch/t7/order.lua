-- The order in which the entries of a table are saved. It depends only on the contents, so that
-- equal objects give equal bytes on every run.
local keyorder = require '_host.keyorder'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local typename = require('torch.class').typename
local type = require('_host.userdata').type
local next, tostring, getmetatable, rawget = next, tostring, getmetatable, rawget
local sort, concat, min, isObject = table.sort, table.concat, math.min, keyorder.isObject

local order = {}

local SKETCH_DEPTH, SKETCH_WIDTH = 3, 64

---@param source table
---@return integer length the keys from 1 to this come first
---@return any[] plain then the other numbers, the strings and the booleans, sorted
---@return any[]? objects then these, for `order.sortObjects`
function order.keys(source)
   local length, plain, objects = 0, {}, nil
   while rawget(source, length + 1) ~= nil do length = length + 1 end
   for key in next, source do
      if isObject(key) then
         objects = objects or {}
         objects[#objects + 1] = key
      elseif type(key) ~= 'number' or key < 1 or key > length or key % 1 ~= 0 then
         plain[#plain + 1] = key
      end
   end
   return length, keyorder.sort(plain), objects
end

---`order.keys`, with all but the objects in one list.
---@param source table
---@return any[] keys
---@return any[]? objects
function order.list(source)
   local length, plain, objects = order.keys(source)
   local keys = {}
   for i = 1, length do keys[i] = i end
   for i = 1, #plain do keys[length + i] = plain[i] end
   return keys, objects
end

local function sketchArray(kind, storage, offset, layout)
   local words = {kind.name, layout.shape}
   for i = 0, min(layout.count, SKETCH_WIDTH) - 1 do
      local index = offset + layouts.offset(layout, i)
      if index < storage._size then
         words[#words + 1] = kind.load(memory.data(storage, kind), index)
      end
   end
   return concat(words, ' ')
end

-- Text that tells values apart by what they hold, as far as a short look can.
local function sketch(value, indices, depth)
   local given, owner = type(value), getmetatable(value)
   if given == 'number' then return ('number %.17g'):format(value) end
   if given == 'string' or given == 'boolean' then return given .. ' ' .. tostring(value) end
   if indices[value] then return ('#%10d'):format(indices[value]) end
   if given == 'function' then
      local info = debug.getinfo(value, 'S')
      return ('function %s %d'):format(info.short_src, info.linedefined)
   elseif kinds.ofTensorClass[owner] then
      return sketchArray(value._kind, value._storage, value._offset, value._layout)
   elseif kinds.ofStorageClass[owner] then
      return sketchArray(kinds.ofStorageClass[owner], value, 0, layouts.new{value._size})
   end
   local words = {typename(value) or given}
   if given == 'table' and depth > 0 then
      local length, plain = order.keys(value)
      for i = 1, min(length + #plain, SKETCH_WIDTH) do
         local key = i <= length and i or plain[i - length]
         words[i + 1] = tostring(key) .. '=' .. sketch(rawget(value, key), indices, depth - 1)
      end
   end
   return '{' .. concat(words, ',') .. '}'
end

local function sketchAll(keys, source, indices, depth)
   local sketches, seen, distinct = {}, {}, true
   for i = 1, #keys do
      local key = keys[i]
      local text = sketch(key, indices, depth) .. '=' .. sketch(source[key], indices, depth)
      sketches[key], distinct, seen[text] = text, distinct and not seen[text], true
   end
   return sketches, distinct
end

---Sorts keys that are tables, objects or functions: first those that the file already holds,
---then by what they and their values contain.
---@param keys any[]
---@param source table
---@param indices table<any, integer> the objects written so far
function order.sortObjects(keys, source, indices)
   if not keys[2] then return end
   local sketches, distinct
   for depth = 0, SKETCH_DEPTH do
      sketches, distinct = sketchAll(keys, source, indices, depth)
      if distinct then break end
   end
   sort(keys, function(a, b) return sketches[a] < sketches[b] end)
end

return order
