-- `tds.Vec`: a list that may hold nil.
local elements = require 'tds.elements'
local torch = require 'torch'
local fail = require('_host.errors').fail
local type, select, setmetatable, tostring = type, select, setmetatable, tostring
local floor, STATE, checked = math.floor, elements.STATE, elements.checked

local Vec, methods = {}, {}

local MAX_SIZE = 2 ^ 31 - 1

local function position(index)
   if not (type(index) == 'number' and index >= 1 and index <= MAX_SIZE) then
      fail('tds.Vec: a positive number below 2^31 expected as key, got %s', tostring(index))
   end
   return floor(index)
end

-- The state of a vector that one thread holds. `tds.shared` has the other sort.
local Private = {}
Private.__index = Private

function Private:size() return self.count end
function Private:get(index) return self.values[index] end
function Private:replace(values, count) self.values, self.count = values, count end

function Private:set(index, value)
   self.values[index] = value
   if index > self.count then self.count = index end
end

function Private:insert(index, value)
   local values, count = self.values, self.count
   index = index or count + 1
   for i = count, index, -1 do values[i + 1] = values[i] end
   values[index], self.count = value, count + 1
end

function Private:remove(index)
   local values, count = self.values, self.count
   index = index or count
   if index > count then return end
   for i = index, count do values[i] = values[i + 1] end
   self.count = count - 1
end

function Private:resize(size)
   for i = size + 1, self.count do self.values[i] = nil end
   self.count = size
end

function Vec:__index(key)
   if type(key) == 'number' then return self[STATE]:get(position(key)) end
   return methods[key] or fail("tds.Vec: '%s' is neither a number nor a method", tostring(key))
end

function Vec:__newindex(key, value) self[STATE]:set(position(key), checked(value)) end
function Vec:__len() return self[STATE]:size() end

local function step(vec, index)
   local state = vec[STATE]
   if index < state:size() then return index + 1, state:get(index + 1) end
end

function Vec:__ipairs()
   return step, self, 0
end
Vec.__pairs = Vec.__ipairs

function methods:insert(...)
   local state, given, index, value = self[STATE], select('#', ...), ...
   if given == 1 then return state:insert(nil, checked(index)) end
   if given ~= 2 then fail('tds.Vec: insert expects [index,] value') end
   index, value = position(index), checked(value)
   if index > state:size() + 1 then
      fail('tds.Vec: cannot insert at %d in a vector of %d elements', index, state:size())
   end
   state:insert(index, value)
end

function methods:remove(index)
   local state = self[STATE]
   local place = position(index or state:size())
   state:remove(index and place or nil)
end

function methods:resize(size)
   if not (type(size) == 'number' and size >= 0 and size <= MAX_SIZE) then
      fail('tds.Vec: the size must be a number from 0 to 2^31 - 1, got %s', tostring(size))
   end
   self[STATE]:resize(floor(size))
end

function methods:sort(less)
   if type(less) ~= 'function' then
      fail('tds.Vec: sort expects a Lua function, got %s', torch.type(less))
   end
   -- Positions are sorted, because the values may include nil. Ties keep their order.
   local count, values, order, sorted = self[STATE]:size(), {}, {}, {}
   for i = 1, count do values[i], order[i] = self[i], i end
   table.sort(order, function(a, b)
      if a < b then return less(values[a], values[b]) or not less(values[b], values[a]) end
      return a > b and less(values[a], values[b]) and not less(values[b], values[a])
   end)
   for i = 1, count do sorted[i] = values[order[i]] end
   self[STATE]:replace(sorted, count)
end

function methods:concat(separator, first, last)
   local words = {}
   for i = first or 1, last or self[STATE]:size() do words[#words + 1] = tostring(self[i]) end
   return table.concat(words, separator)
end

function methods:concatstorage(separator, first, last)
   return torch.CharStorage():string(methods.concat(self, separator, first, last))
end

local function numberedLabels(keys)
   local labels = {}
   for i = 1, #keys do labels[i] = ('%5d'):format(i) end
   return labels
end

function Vec:__tostring()
   return elements.show(self, numberedLabels)
end

function Vec:__write(file)
   local count = self[STATE]:size()
   file:writeLong(count)
   for i = 1, count do file:writeObject(self[i]) end
end

function Vec:__read(file)
   for i = 1, elements.readCount(file) do self[i] = file:readObject() end
end

return elements.define('tds.Vec', Vec, function(...)
   local source = select('#', ...) == 1 and type((...)) == 'table' and ... or {...}
   if not elements.hasOnlyNumberKeys(source) then
      fail('tds.Vec: a Lua table with number keys expected')
   end
   local state = setmetatable({values = {}, count = 0}, Private)
   return elements.fill(setmetatable({[STATE] = state}, Vec), source)
end)
