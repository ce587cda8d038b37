-- Growing vectors of numbers or strings. They were a way round a heap limit that we do not have.
local counted = require '_standins.fb._counted'
local ffi = require 'ffi'
local unsupported = require '_standins._unsupported'
local fail = require('_host.errors').fail

local ffivector, Vector, methods = {}, counted(), {}

local function checked(index, last)
   if type(index) ~= 'number' or not (index >= 1 and index <= last) or index % 1 ~= 0 then
      fail('Index out of range: %s, in a vector that allows 1 to %d', tostring(index), last)
   end
   return index
end

function Vector:__index(key)
   if type(key) == 'string' then return methods[key] end
   return self._items[checked(key, self._count)] or self._blank
end

function Vector:__newindex(index, value)
   self._items[checked(index, self._count + 1)] = self._convert(value)
   self._count = math.max(self._count, index)
end

function methods:resize(count)
   for i = count + 1, self._count do self._items[i] = nil end
   self._count = count
end

function methods:reserve(count) self._reserved = count end
function methods:capacity() return math.max(self._reserved, self._count) end

local function constructor(blank, convert)
   return function(capacity)
      return setmetatable({_items = {}, _count = 0, _reserved = capacity or 0, _blank = blank,
                           _convert = convert}, Vector)
   end
end

ffivector.new_string = constructor('', function(value)
   return type(value) == 'string' and value or fail('a string is needed, got %s', type(value))
end)

for name in ([[float double char short int long signed_char unsigned_char unsigned_short
   unsigned_int unsigned_long int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t
   uint64_t]]):gmatch('%S+') do
   local cell = ffi.new(name:gsub('signed_', 'signed ') .. '[1]')
   ffivector['new_' .. name] = constructor(0, function(value)
      cell[0] = value
      return tonumber(cell[0])
   end)
end

return unsupported.add(ffivector, 'fb.ffivector.', 'new')
