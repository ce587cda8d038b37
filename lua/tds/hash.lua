-- `tds.Hash`: a table that knows its size. It iterates in the order of insertion.
local elements = require 'tds.elements'
local torch = require 'torch'
local fail = require('_host.errors').fail
local type, select, setmetatable, tostring = type, select, setmetatable, tostring
local STATE, checked = elements.STATE, elements.checked

local Hash = {}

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

function Hash:__index(key)
   return self[STATE].values[checkedKey(key)]
end

function Hash:__newindex(key, value)
   local state = self[STATE]
   local old = state.values[checkedKey(key)]
   if checked(value) ~= nil and not state.places[key] then
      if #state.keys > 2 * state.count then compact(state) end
      state.keys[#state.keys + 1], state.places[key] = key, true
   end
   state.values[key] = value
   state.count = state.count + (value ~= nil and 1 or 0) - (old ~= nil and 1 or 0)
end

function Hash:__len()
   return self[STATE].count
end

function Hash:__pairs()
   local keys, values, place = self[STATE].keys, self[STATE].values, 0
   return function()
      while place < #keys do
         place = place + 1
         local key = keys[place]
         if values[key] ~= nil then return key, values[key] end
      end
   end
end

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
   file:writeLong(self[STATE].count)
   for key, value in pairs(self) do
      file:writeObject(key)
      file:writeObject(value)
   end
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
   local hash = setmetatable({[STATE] = {values = {}, keys = {}, places = {}, count = 0}}, Hash)
   return source and elements.fill(hash, source) or hash
end)

-- The name in the oldest files.
torch.metatype('tds_hash', {__factory = Hash.__factory, __read = Hash.__read})

return constructor
