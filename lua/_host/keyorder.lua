-- The order of a table's keys: whole numbers from 1 up, the other numbers, strings by their bytes,
-- false, true, and last the objects, as LuaJIT finds them.
local rawtype = require('_host.userdata').rawtype
local next, rawget, setmetatable, floor, sort = next, rawget, setmetatable, math.floor, table.sort

local keyorder = {}

---Never changed once made. It holds no object, so it keeps none alive, and it goes on serving a
---table that loses keys. The keys from 1 to `run` are their own positions, and are not listed.
---@class KeyOrder
---@field run integer
---@field size integer the last position
---@field keys any[] by position - run
---@field positions table<any, integer>
---@field hasObjects boolean

local INDEX, NUMBER, STRING, BOOLEAN, OBJECT = 1, 2, 3, 4, 5
-- Up to this size, tables with the same keys share an order.
local SHARED_SIZE = 64

local byTable, byFirstKey = setmetatable({}, {__mode = 'kv'}), setmetatable({}, {__mode = 'kv'})

local function rank(key)
   local kind = rawtype(key)
   if kind == 'string' then return STRING end
   if kind == 'number' then return key >= 1 and key % 1 == 0 and INDEX or NUMBER end
   return kind == 'boolean' and BOOLEAN or OBJECT
end

---@param key any
---@return boolean
function keyorder.isObject(key) return rank(key) == OBJECT end

local function before(a, b)
   local rankA, rankB = rank(a), rank(b)
   if rankA ~= rankB then return rankA < rankB end
   if rankA == BOOLEAN then return b and not a end
   return a < b
end

local function build(source)
   local run, groups, hasObjects = 0, {}, false
   while rawget(source, run + 1) ~= nil do run = run + 1 end
   for key in next, source do
      local group = rank(key)
      if group == OBJECT then
         hasObjects = true
      elseif group ~= INDEX or key > run then
         local members = groups[group] or {}
         groups[group], members[#members + 1] = members, key
      end
   end
   local keys, positions, count = {}, {}, 0
   for group = INDEX, BOOLEAN do
      local members = groups[group]
      if members then
         if group == BOOLEAN then sort(members, before) else sort(members) end
         for i = 1, #members do
            count = count + 1
            keys[count], positions[members[i]] = members[i], run + count
         end
      end
   end
   return {run = run, size = run + count, keys = keys, positions = positions,
           hasObjects = hasObjects}
end

-- How many keys the table has, provided that the order has them all and not too many besides.
local function fit(order, source)
   local positions, count = order.positions, 0
   for key in next, source do
      if not positions[key] then
         local group = rank(key)
         if not (group == INDEX and key <= order.run or group == OBJECT and order.hasObjects) then
            return nil
         end
      end
      count = count + 1
   end
   return order.size <= 2 * count + 8 and count or nil
end

---Looks at every key, but sorts only when it meets a new one.
---@param source table
---@return KeyOrder
---@return integer count of the table's keys
function keyorder.of(source)
   local first = next(source)
   local order = byTable[source] or byFirstKey[first]
   local count = order and fit(order, source)
   if count then return order, count end
   order = build(source)
   if order.size > SHARED_SIZE then
      byTable[source] = order
   elseif first ~= nil then
      byTable[source], byFirstKey[first] = nil, order
   end
   -- The collector may have emptied a weak table meanwhile.
   return order, fit(order, source) or 0
end

---The position of the last key that does not come after this one, which is not an object.
---@param order KeyOrder
---@param key number|string|boolean
---@return integer
function keyorder.search(order, key)
   local run, keys = order.run, order.keys
   if rank(key) == INDEX and key <= run then return key end
   local low, high = 0, order.size - run
   while low < high do
      local middle = floor((low + high + 1) / 2)
      if before(key, keys[middle]) then high = middle - 1 else low = middle end
   end
   return run + low
end

local function keyAt(order, position)
   if position <= order.run then return position end
   return order.keys[position - order.run]
end

---The first entry past a position that the table still has, objects aside.
---@param order KeyOrder
---@param source table
---@param position integer
---@return any key
---@return any value
---@return integer position
function keyorder.after(order, source, position)
   if position >= order.size then return nil, nil, position end
   -- The usual case enters no loop, so that it compiles into its caller's.
   local key = keyAt(order, position + 1)
   local value = rawget(source, key)
   if value ~= nil then return key, value, position + 1 end
   for later = position + 2, order.size do
      key = keyAt(order, later)
      value = rawget(source, key)
      if value ~= nil then return key, value, later end
   end
   return nil, nil, order.size
end

return keyorder
