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

function Vec:__index(key)
   if type(key) == 'number' then return self[STATE].values[position(key)] end
   return methods[key] or fail("tds.Vec: '%s' is neither a number nor a method", tostring(key))
end

function Vec:__newindex(key, value)
   local state, index = self[STATE], position(key)
   state.values[index] = checked(value)
   if index > state.count then state.count = index end
end

function Vec:__len()
   return self[STATE].count
end

local function step(vec, index)
   local state = vec[STATE]
   if index < state.count then return index + 1, state.values[index + 1] end
end

function Vec:__ipairs()
   return step, self, 0
end
Vec.__pairs = Vec.__ipairs

function methods:insert(...)
   local state, given, index, value = self[STATE], select('#', ...), ...
   if given == 1 then
      index, value = state.count + 1, index
   elseif given ~= 2 then
      fail('tds.Vec: insert expects [index,] value')
   end
   index, value = position(index), checked(value)
   if index > state.count + 1 then
      fail('tds.Vec: cannot insert at %d in a vector of %d elements', index, state.count)
   end
   local values = state.values
   for i = state.count, index, -1 do values[i + 1] = values[i] end
   values[index], state.count = value, state.count + 1
end

function methods:remove(index)
   local state = self[STATE]
   index = position(index or state.count)
   if index > state.count then return end
   local values = state.values
   for i = index, state.count do values[i] = values[i + 1] end
   state.count = state.count - 1
end

function methods:resize(size)
   if not (type(size) == 'number' and size >= 0 and size <= MAX_SIZE) then
      fail('tds.Vec: the size must be a number from 0 to 2^31 - 1, got %s', tostring(size))
   end
   local state = self[STATE]
   for i = floor(size) + 1, state.count do state.values[i] = nil end
   state.count = floor(size)
end

function methods:sort(less)
   if type(less) ~= 'function' then
      fail('tds.Vec: sort expects a Lua function, got %s', torch.type(less))
   end
   -- Positions are sorted, because the values may include nil. Ties keep their order.
   local state, order, sorted = self[STATE], {}, {}
   local values = state.values
   for i = 1, state.count do order[i] = i end
   table.sort(order, function(a, b)
      if a < b then return less(values[a], values[b]) or not less(values[b], values[a]) end
      return a > b and less(values[a], values[b]) and not less(values[b], values[a])
   end)
   for i = 1, state.count do sorted[i] = values[order[i]] end
   state.values = sorted
end

function methods:concat(separator, first, last)
   local words = {}
   for i = first or 1, last or self[STATE].count do words[#words + 1] = tostring(self[i]) end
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
   file:writeLong(self[STATE].count)
   for _, value in ipairs(self) do file:writeObject(value) end
end

function Vec:__read(file)
   for i = 1, elements.readCount(file) do self[i] = file:readObject() end
end

return elements.define('tds.Vec', Vec, function(...)
   local source = select('#', ...) == 1 and type((...)) == 'table' and ... or {...}
   if not elements.hasOnlyNumberKeys(source) then
      fail('tds.Vec: a Lua table with number keys expected')
   end
   return elements.fill(setmetatable({[STATE] = {values = {}, count = 0}}, Vec), source)
end)
