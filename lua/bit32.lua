-- Lua 5.2's operations on unsigned 32-bit integers, over LuaJIT's signed ones.
local arguments = require '_host.arguments'
local bit = require 'bit'
local fail = require('_host.errors').fail
local floor, min, select = math.floor, math.min, select

local bit32 = {}
local RANGE = 2 ^ 32

local function word(name, position, value)
   return bit.tobit(arguments.number(name, position, value) % RANGE)
end

local function folding(name, combine, result)
   return function(...)
      local bits = result
      for i = 1, select('#', ...) do bits = combine(bits, word(name, i, (select(i, ...)))) end
      return bits % RANGE
   end
end

bit32.band = folding('band', bit.band, -1)
bit32.bor = folding('bor', bit.bor, 0)
bit32.bxor = folding('bxor', bit.bxor, 0)

function bit32.btest(...) return bit32.band(...) ~= 0 end
function bit32.bnot(value) return bit.bnot(word('bnot', 1, value)) % RANGE end

local function shiftLeft(bits, count)
   if count >= 32 or count <= -32 then return 0 end
   return count < 0 and bit.rshift(bits, -count) or bit.lshift(bits, count)
end

local function defineShift(name, shift)
   bit32[name] = function(value, count)
      return shift(word(name, 1, value), arguments.integer(name, 2, count)) % RANGE
   end
end

defineShift('lshift', shiftLeft)
defineShift('rshift', function(bits, count) return shiftLeft(bits, -count) end)
defineShift('arshift', function(bits, count)
   return count < 0 and shiftLeft(bits, -count) or bit.arshift(bits, min(count, 31))
end)
defineShift('lrotate', bit.rol)
defineShift('rrotate', bit.ror)

-- The place value of a field's lowest bit, and how many values the field can hold.
local function field(name, position, first, width)
   first = arguments.integer(name, position, first)
   width = arguments.integer(name, position + 1, width, 1)
   if first < 0 then arguments.reject(name, position, 'field cannot be negative') end
   if width < 1 then arguments.reject(name, position + 1, 'width must be positive') end
   if first + width > 32 then
      fail('%s: trying to access non-existent bits %d to %d', name, first, first + width - 1)
   end
   return 2 ^ first, 2 ^ width
end

---@return integer bits from `first` to `first + width - 1`, counting from 0
function bit32.extract(value, first, width)
   local unit, size = field('extract', 2, first, width)
   return floor(word('extract', 1, value) / unit) % size
end

---@return integer value with those bits replaced
function bit32.replace(value, replacement, first, width)
   local unit, size = field('replace', 3, first, width)
   local bits = word('replace', 1, value) % RANGE
   return bits + (word('replace', 2, replacement) % size - floor(bits / unit) % size) * unit
end

return bit32
