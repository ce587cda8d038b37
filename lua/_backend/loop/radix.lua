-- A radix sort, faster than a comparison sort. Keys with no ties and no NaN have
-- only one order, so it may stand in for the quicksort on those; on any others it gives up.
local ffi = require 'ffi'
local band, bxor, rshift, arshift, tobit = bit.band, bit.bxor, bit.rshift, bit.arshift, bit.tobit
local cast, fill = ffi.cast, ffi.fill
local ceil, min, max, frexp, huge = math.ceil, math.min, math.max, math.frexp, math.huge

local radix = {}

local WIDEST_DIGIT = 11
-- With this many bits more than it takes to number the keys, few keys share all their digits.
local SPARE_BITS = 9
local floats, words = ffi.typeof('float *'), ffi.typeof('int32_t *')
local slots = ffi.new('int32_t[?]', 2 ^ WIDEST_DIGIT)

local function bitLength(value)
   local _, exponent = frexp(value)
   return exponent
end

-- An entry is two words: a code and the key's place. The code is the key rounded to float, with
-- its bits changed so that they sort as an integer. Returns the least and the greatest code.
local function encode(keys, entries, count)
   local rounded, least, greatest = cast(floats, entries), huge, -huge
   for i = 0, count - 1 do rounded[2 * i] = keys[i] end
   for i = 0, count - 1 do
      local code = bxor(entries[2 * i], rshift(arshift(entries[2 * i], 31), 1))
      entries[2 * i], entries[2 * i + 1] = code, i
      least, greatest = min(least, code), max(greatest, code)
   end
   return least, greatest
end

-- A stable sort by one digit of each code's excess over the least.
local function distribute(from, to, count, least, shift, mask)
   fill(slots, 4 * (mask + 1))
   for i = 0, count - 1 do
      local digit = band(rshift(from[2 * i] - tobit(least), shift), mask)
      slots[digit] = slots[digit] + 1
   end
   local total = 0
   for digit = 0, mask do slots[digit], total = total, tobit(total + slots[digit]) end
   for i = 0, count - 1 do
      local code = from[2 * i]
      local digit = band(rshift(code - tobit(least), shift), mask)
      local slot = slots[digit]
      to[2 * slot], to[2 * slot + 1], slots[digit] = code, from[2 * i + 1], slot + 1
   end
end

-- Only the leading bits have been sorted. Insertion mends the rest, unless that takes too long.
local function settle(keys, entries, count)
   local moves = 0
   for i = 1, count - 1 do
      local place, hole = entries[2 * i + 1], i
      while hole > 0 do
         local before = keys[entries[2 * hole - 1]]
         if before < keys[place] then break end
         local isInverted = before > keys[place]
         if not isInverted or moves == 2 * count then return false end
         entries[2 * hole + 1], entries[2 * hole - 1] = entries[2 * hole - 1], place
         hole, moves = hole - 1, moves + 1
      end
   end
   return true
end

---Writes to `places` the positions of the keys in ascending order, or else changes neither.
---@param keys ffi.cdata* doubles
---@param places ffi.cdata*
---@param work ffi.cdata* room for `2 * count` doubles
---@param count integer below 2^30
---@return boolean sorted
function radix.sort(keys, places, work, count)
   local entries, spare = cast(words, work), cast(words, work + count)
   local least, greatest = encode(keys, entries, count)
   local span = max(bitLength(greatest - least), 1)
   local wanted = min(bitLength(count) + SPARE_BITS, span)
   local width = ceil(wanted / ceil(wanted / WIDEST_DIGIT))
   for shift = span - wanted, span - 1, width do
      distribute(entries, spare, count, least, shift, 2 ^ width - 1)
      entries, spare = spare, entries
   end
   if not settle(keys, entries, count) then return false end
   for i = 0, count - 1 do places[i] = entries[2 * i + 1] end
   return true
end

return radix
