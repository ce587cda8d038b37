-- A radix sort, several times faster than a comparison sort. Keys with no ties and no NaN have
-- only one order, so it may stand in for the quicksort on those; on any others it gives up.
local ffi = require 'ffi'
local band, bor, bxor, rshift, arshift = bit.band, bit.bor, bit.bxor, bit.rshift, bit.arshift
local cast, fill = ffi.cast, ffi.fill

local radix = {}

local DIGITS, BASE, SIGN = 4, 256, bit.tobit(2 ^ 31)
local floats, words = ffi.typeof('float *'), ffi.typeof('int32_t *')
local starts = ffi.new('int32_t[?]', DIGITS * BASE)

-- An entry is two words: the key rounded to float, coded so that its bits sort, and its place.
local function encode(keys, entries, count)
   local rounded = cast(floats, entries)
   for i = 0, count - 1 do rounded[2 * i] = keys[i] end
   fill(starts, DIGITS * BASE * 4)
   for i = 0, count - 1 do
      local code = bxor(entries[2 * i], bor(arshift(entries[2 * i], 31), SIGN))
      entries[2 * i], entries[2 * i + 1] = code, i
      local a, b = band(code, 255), BASE + band(rshift(code, 8), 255)
      local c, d = 2 * BASE + band(rshift(code, 16), 255), 3 * BASE + rshift(code, 24)
      starts[a], starts[b] = starts[a] + 1, starts[b] + 1
      starts[c], starts[d] = starts[c] + 1, starts[d] + 1
   end
end

local function distribute(from, to, count, digit)
   local slots, shift, total = starts + digit * BASE, 8 * digit, 0
   for value = 0, BASE - 1 do slots[value], total = total, total + slots[value] end
   for i = 0, count - 1 do
      local code = from[2 * i]
      local value = band(rshift(code, shift), 255)
      local slot = slots[value]
      to[2 * slot], to[2 * slot + 1], slots[value] = code, from[2 * i + 1], slot + 1
   end
end

-- Doubles that round to the same float may still be out of order. A few are mended by insertion.
local function settle(keys, entries, count)
   local moves = 0
   for i = 1, count - 1 do
      local place, hole = entries[2 * i + 1], i
      while hole > 0 and not (keys[entries[2 * hole - 1]] < keys[place]) do
         if moves == count or not (keys[entries[2 * hole - 1]] > keys[place]) then return false end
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
   encode(keys, entries, count)
   distribute(entries, spare, count, 0)
   distribute(spare, entries, count, 1)
   distribute(entries, spare, count, 2)
   distribute(spare, entries, count, 3)
   if not settle(keys, entries, count) then return false end
   for i = 0, count - 1 do places[i] = entries[2 * i + 1] end
   return true
end

return radix
