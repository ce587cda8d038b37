-- `tds.Hash`: a table that knows its size. It iterates in the order of insertion.
local elements = require 'tds.elements'
local torch = require 'torch'
local fail = require('_host.errors').fail
local type, select, setmetatable, tostring = type, select, setmetatable, tostring
local STATE, checked = elements.STATE, elements.checked

local Hash = {}

-- The state of a hash that one thread holds. `tds.shared` has the other sort.
local Private = {}
Private.__index = Private

local function checkedKey(key)
   if key == nil or key ~= key then fail('tds.Hash: the hash index is %s', tostring(key)) end
   return checked(key)
end

-- A removed key keeps its place in `keys` until the next insertion finds too many such places.
local function compact(state)
   local keys, places = {}, {}
   for _, key in ipairs(state.keys) do
      if state.values[key] ~= nil then keys[#keys + 1], places[key] = key, true end
   end
   state.keys, state.places = keys, places
end

function Private:size() return self.count end
function Private:get(key) return self.values[key] end

function Private:set(key, value)
   local old = self.values[key]
   if value ~= nil and not self.places[key] then
      if #self.keys > 2 * self.count then compact(self) end
      self.keys[#self.keys + 1], self.places[key] = key, true
   end
   self.values[key] = value
   self.count = self.count + (value ~= nil and 1 or 0) - (old ~= nil and 1 or 0)
end

function Private:walk()
   local keys, place = self.keys, 0
   return function()
      while place < #keys do
         place = place + 1
         -- The body of the loop may have shared the hash.
         local value = (self.successor or self):get(keys[place])
         if value ~= nil then return keys[place], value end
      end
   end
end

function Hash:__index(key)
   if key ~= key then return nil end
   return self[STATE]:get(checkedKey(key))
end

function Hash:__newindex(key, value) self[STATE]:set(checkedKey(key), checked(value)) end
function Hash:__len() return self[STATE]:size() end
function Hash:__pairs() return self[STATE]:walk() end

local function alignedLabels(keys)
   local labels, width = {}, 0
   for i, key in ipairs(keys) do
      labels[i] = torch.typename(key) or tostring(key)
      width = math.max(width, #labels[i])
   end
   for i, label in ipairs(labels) do labels[i] = label .. (' '):rep(width - #label) end
   return labels
end

function Hash:__tostring()
   return elements.show(self, alignedLabels)
end

function Hash:__write(file)
   -- The entries are listed first, since another thread may be changing their number.
   local list = {}
   for key, value in self[STATE]:walk() do list[#list + 1], list[#list + 2] = key, value end
   file:writeLong(#list / 2)
   for i = 1, #list do file:writeObject(list[i]) end
end

function Hash:__read(file)
   for _ = 1, elements.readCount(file) do
      local key = file:readObject()
      self[key] = file:readObject()
   end
end

local constructor = elements.define('tds.Hash', Hash, function(...)
   local count, source = select('#', ...), ...
   if count > 1 or count == 1 and type(source) ~= 'table' then
      fail('tds.Hash: a Lua table or nothing expected, got %s', torch.type(source))
   end
   local state = setmetatable({values = {}, keys = {}, places = {}, count = 0}, Private)
   local hash = setmetatable({[STATE] = state}, Hash)
   return source and elements.fill(hash, source) or hash
end)

-- The name in the oldest files.
torch.metatype('tds_hash', {__factory = Hash.__factory, __read = Hash.__read})

return constructor
