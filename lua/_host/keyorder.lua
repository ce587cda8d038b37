-- The order of a table's keys: whole numbers from 1 up, the other numbers, strings by their bytes,
-- false, true, and last the objects, as LuaJIT finds them.
local newTable = require 'table.new'
local rawtype = require('_host.userdata').rawtype
local next, rawget, setmetatable = next, rawget, setmetatable
local floor, max, insert, sort = math.floor, math.max, table.insert, table.sort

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
-- Up to this size, tables with nearly the same keys share an order.
local SHARED_SIZE = 64
local USUAL_SIZE = 16
local NO_KEYS = {keys = {}, positions = {}}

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
   return rankA ~= OBJECT and a < b
end

---Sorts a list of keys in place: numbers ascending, strings by their bytes, false, true, and last
---the objects, in the order given.
---@param keys any[]
---@return any[] keys
function keyorder.sort(keys)
   local kind, alike = rawtype(keys[1]), 1
   while alike < #keys and rawtype(keys[alike + 1]) == kind do alike = alike + 1 end
   if alike >= #keys and (kind == 'string' or kind == 'number') then
      sort(keys)
   elseif #keys > 1 then
      local groups, count = {[NUMBER] = {}, [STRING] = {}, [BOOLEAN] = {}, [OBJECT] = {}}, 0
      for i = 1, #keys do insert(groups[max(rank(keys[i]), NUMBER)], keys[i]) end
      for group = NUMBER, OBJECT do
         local members = groups[group]
         if group ~= OBJECT then sort(members, group == BOOLEAN and before or nil) end
         for i = 1, #members do keys[count + i] = members[i] end
         count = count + #members
      end
   end
   return keys
end

---The first key, found without sorting.
---@param source table
---@return any key
---@return integer count of the keys
function keyorder.least(source)
   local least, count = nil, 0
   for key in next, source do
      if count == 0 or before(key, least) then least = key end
      count = count + 1
   end
   return least, count
end

-- The keys past the run that `known` lacks, sorted; whether there are objects; the number of all.
local function newKeys(source, run, known)
   local keys, found, count, shared, hasObjects = newTable(USUAL_SIZE, 0), 0, 0, nil, false
   for key in next, source do
      local group = rank(key)
      count = count + 1
      if group == OBJECT then
         hasObjects = true
      elseif not known[key] and (group ~= INDEX or key > run) then
         found, shared = found + 1, (found == 0 or shared == group) and group
         keys[found] = key
      end
   end
   sort(keys, (not shared or shared == BOOLEAN) and before or nil)
   return keys, hasObjects, count
end

local function hasRoom(size, count) return size <= 2 * count + 8 end

-- Adds the older keys that are past the run: all of them, or those that `source` still has.
local function merge(added, older, run, source)
   local keys, taken, count = newTable(#older + #added, 0), 0, 0
   for i = 1, #older do
      local key = older[i]
      if (not source or rawget(source, key) ~= nil) and (rank(key) ~= INDEX or key > run) then
         while taken < #added and before(added[taken + 1], key) do
            taken, count = taken + 1, count + 1
            keys[count] = added[taken]
         end
         count = count + 1
         keys[count] = key
      end
   end
   for i = taken + 1, #added do keys[count + i - taken] = added[i] end
   return keys
end

local function build(source, older)
   local run = 0
   while rawget(source, run + 1) ~= nil do run = run + 1 end
   local keys, hasObjects, count = newKeys(source, run, older.positions)
   if older ~= NO_KEYS then
      -- Records that differ in a field or two would otherwise keep replacing each other's order.
      local isAlike = #keys <= 2 and hasRoom(run + #older.keys + #keys, count)
      keys = merge(keys, older.keys, run, not isAlike and source)
   end
   local positions = newTable(0, #keys)
   for i = 1, #keys do positions[keys[i]] = run + i end
   return {run = run, size = run + #keys, keys = keys, positions = positions,
           hasObjects = hasObjects}
end

-- Whether the order has all the table's keys, and not too many besides.
local function fits(order, source)
   local positions, count = order.positions, 0
   for key in next, source do
      if not positions[key] then
         local group = rank(key)
         if not (group == INDEX and key <= order.run or group == OBJECT and order.hasObjects) then
            return false
         end
      end
      count = count + 1
   end
   return hasRoom(order.size, count)
end

local function candidate(source) return byTable[source] or byFirstKey[(next(source))] end

---The table's order, if that needs no sorting.
---@param source table
---@return KeyOrder?
function keyorder.known(source)
   local order = candidate(source)
   return order and fits(order, source) and order or nil
end

---Looks at every key, but sorts only those that are new.
---@param source table
---@return KeyOrder
function keyorder.of(source)
   local order = candidate(source)
   if order and fits(order, source) then return order end
   order = build(source, order or NO_KEYS)
   local first = next(source)
   if order.size > SHARED_SIZE then
      byTable[source] = order
   elseif first ~= nil then
      byTable[source], byFirstKey[first] = nil, order
   end
   return order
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
