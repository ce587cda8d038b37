-- Makes the Lua forms of Python's values, and packs Lua's for Python. See `values/exchange.py`.
local arrays = require '_ops.ndarrays'
local copy = require '_ops.copy'
local handles = require '_app.embed.handles'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local order = require 'torch.t7.order'
local python = require '_host.python'
local records = require 'torch.t7.records'
local tensor = require '_tensor'
local rawtype = require('_host.userdata').rawtype
local istype = require('ffi').istype
local metatableOf, rawget, select, tostring = debug.getmetatable, rawget, select, tostring
local concat, error, loaded, setmetatable = table.concat, error, package.loaded, setmetatable

local exchange = {held = handles.get, release = handles.release}

local warnOutgrown = python.module('values.arrays').warn_outgrown

local MOST_ON_STACK = 4000
local WEAK_KEYS = {__mode = 'k'}
-- A table cannot show that it is an empty list, or where a list with None in it ends.
local listLengths = setmetatable({}, WEAK_KEYS)
-- The callables and exceptions that Lua values stand for.
local originals = setmetatable({}, WEAK_KEYS)

-- From Python ---------------------------------------------------------------------------------

---@param length integer
---@return table
function exchange.sparseList(length)
   local list = {}
   listLengths[list] = length
   return list
end

---@param sort 'object'|'function'
---@return table
function exchange.record(sort)
   return records.new(sort, {})
end

---`arrays.import`, for a tensor or a storage.
---@return Tensor|Storage
function exchange.array(owner, geometry, address, bytes, isStorage)
   local t = arrays.import(owner, geometry, address, bytes)
   if t._layout.count > 0 then t._storage._owner.onOutgrown = warnOutgrown end
   if not isStorage then return t end
   if t._layout.count == 0 then return t._kind.Storage.new() end
   return (t._layout.contiguous and t or copy.clone(t))._storage
end

-- To a script that catches it, an exception passes for its message.
local Exception = {}
function Exception:__tostring() return self.message end
function Exception.__concat(a, b) return tostring(a) .. tostring(b) end

local function outcome(ok, ...)
   if ok then return handles.open(...) end
   local exception, message = ...
   if not message then python.unwind(exception) end
   local standIn = setmetatable({message = message}, Exception)
   originals[standIn] = exception
   error(standIn, 0)
end

local function answered(called, ...)
   if called then return outcome(...) end
   if rawtype(...) == 'string' then error(..., 0) end
   python.unwind(...)
end

---Calls Python with a callable and a parcel. It answers true and the results, or false, an
---exception and its message, which is nil for one that no script may catch.
---@type fun(callable: userdata, ...: any): boolean, ...
exchange.dispatch = nil

---@param callable userdata
---@return function
function exchange.callback(callable)
   local function callback(...)
      return answered(pcall(exchange.dispatch, callable, exchange.pack(...)))
   end
   originals[callback] = callable
   return callback
end

---@param value any
---@return boolean
function exchange.isFromPython(value)
   return originals[value] ~= nil
end

---@param value any
---@return boolean
function exchange.isException(value)
   return metatableOf(value) == Exception
end

-- To Python -----------------------------------------------------------------------------------

local Reference = {}

---Marks a table to reach Python as a LuaObject, rather than as a copy.
---@param value any
---@return any
function exchange.byReference(value)
   if rawtype(value) ~= 'table' or metatableOf(value) then return value end
   return setmetatable({value}, Reference)
end

local function put(parcel, tag, a, b, c)
   local items, size = parcel.items, parcel.size
   parcel.tags[#parcel.tags + 1] = tag
   items[size + 1], items[size + 2], items[size + 3] = a, b, c
   parcel.size = size + (c ~= nil and 3 or b ~= nil and 2 or 1)
end

-- A container's contents follow those of the containers before it.
local function defer(parcel, tag, count, contents, length)
   put(parcel, tag, count)
   parcel.queue[#parcel.queue + 1] = {contents, length}
end

local function sparseLength(source, length, plain)
   local declared = listLengths[source]
   if not declared then return nil end
   for _, key in ipairs(plain) do
      if rawtype(key) ~= 'number' or key < 1 or key > declared or key % 1 ~= 0 then return nil end
   end
   return math.max(length, declared)
end

local function putTable(parcel, source)
   local length, plain, objects = order.keys(source)
   local listed = not objects
      and (sparseLength(source, length, plain) or length > 0 and #plain == 0 and length)
   if listed then return defer(parcel, 'L', listed, source, listed) end

   local entries, size = {}, 0
   local function add(key)
      entries[size + 1], entries[size + 2], size = key, source[key], size + 2
   end
   for key = 1, length do add(key) end
   for i = 1, #plain do add(plain[i]) end
   if objects then order.sortObjects(objects, source, {}) end
   for i = 1, objects and #objects or 0 do add(objects[i]) end
   defer(parcel, 'D', size / 2, entries, size)
end

local function isPackage(parcel, value)
   if not parcel.packages then
      parcel.packages = {}
      for _, each in next, loaded do
         if rawtype(each) == 'table' then parcel.packages[each] = true end
      end
   end
   return parcel.packages[value]
end

local function regular(value)
   local mkl = rawget(loaded, 'mkltorch.tensor')
   if rawtype(mkl) ~= 'table' or not mkl.is(value) then return nil end
   return value:isSeamless() and value:directTH() or value:th()
end

local function putComposite(parcel, value)
   local owner, sort = metatableOf(value), records.sortOf(value)
   local t = kinds.ofTensorClass[owner] and value or regular(value)
   if t then return put(parcel, 'T', arrays.export(t)) end
   local kind = kinds.ofStorageClass[owner]
   if kind then
      return put(parcel, 'S', arrays.export(tensor.wrap(kind, value, 0, layouts.new{value._size})))
   elseif sort == 'object' then
      return defer(parcel, 'O', 0, {value.class, value.version, value.header, value.fields}, 4)
   elseif sort == 'function' then
      parcel.binary[value.dump] = true
      return defer(parcel, 'F', 0, {value.dump, value.upvalues}, 2)
   elseif rawtype(value) == 'table' and not owner and not isPackage(parcel, value) then
      return putTable(parcel, value)
   end
   put(parcel, 'H', handles.hold(owner == Reference and value[1] or value))
end

local function putValue(parcel, value)
   local given = rawtype(value)
   if given == 'number' then
      -- lupa turns whole numbers into Python integers, which have no negative zero.
      put(parcel, value == 0 and 1 / value < 0 and 'z' or 'v', value)
   elseif given == 'string' then
      put(parcel, parcel.binary[value] and 'v' or 's', value)
   elseif given == 'nil' or given == 'boolean' then
      put(parcel, given == 'nil' and 'n' or 'v', value or false)
   elseif given == 'cdata' and (istype('int64_t', value) or istype('uint64_t', value)) then
      put(parcel, 'i', tostring(value):match('^-?%d+'))
   elseif originals[value] then
      put(parcel, 'v', originals[value])
   elseif parcel.places[value] then
      put(parcel, 'r', parcel.places[value])
   else
      parcel.places[value], parcel.placed = parcel.placed, parcel.placed + 1
      putComposite(parcel, value)
   end
end

---The arguments of `exchange.from_lua`: a count, a letter for each value, and their items.
---@param ... any
---@return integer count, string tags, any ...
function exchange.pack(...)
   local count = select('#', ...)
   local queue = {{{...}, count}}
   local parcel = {
      tags = {}, items = {}, size = 0, queue = queue, places = {}, placed = 0, binary = {},
   }
   for _, waiting in ipairs(queue) do
      for i = 1, waiting[2] do putValue(parcel, waiting[1][i]) end
   end
   local tags = concat(parcel.tags)
   if parcel.size > MOST_ON_STACK then return count, tags, parcel.items, parcel.size end
   return count, tags, unpack(parcel.items, 1, parcel.size)
end

return exchange
