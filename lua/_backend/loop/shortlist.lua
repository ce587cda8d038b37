-- The first few keys in order, found in one pass. It gives up on a tie or a NaN, since without
-- those there is only one answer, and on keys that arrive so nearly in reverse that it would crawl.
local ffi = require 'ffi'
local huge = math.huge

local LONGEST, KEYS_FOR_EACH, MOVES_FOR_EACH_KEY = 256, 16, 2
-- One more than was asked for is kept, to show a tie for the last place.
local best, where = ffi.new('double[?]', LONGEST + 1), ffi.new('double[?]', LONGEST + 1)

-- Returns how many keys that took moving.
local function insert(key, position, last)
   local slot = 0
   for j = last, 1, -1 do
      if best[j - 1] <= key then
         slot = j
         break
      end
      best[j], where[j] = best[j - 1], where[j - 1]
   end
   best[slot], where[slot] = key, position
   return last - slot + 1
end

---Puts the positions of the k least keys at the start of `places`, or changes nothing.
---@param keys ffi.cdata* doubles
---@param places ffi.cdata*
---@param count integer
---@param k integer
---@param sign 1|-1 the keys are compared times this
---@return boolean found
local function shortlist(keys, places, count, k, sign)
   if k > LONGEST or k * KEYS_FOR_EACH > count then return false end
   for j = 0, k do best[j] = huge end
   local bar, moves = huge, MOVES_FOR_EACH_KEY * count
   for i = 0, count - 1 do
      local key = sign * keys[i]
      if not (key >= bar) then -- luacheck: ignore 581
         if key ~= key or moves < 0 then return false end
         moves = moves - insert(key, i, k)
         bar = best[k]
      end
   end
   for j = 1, k do
      if best[j] == best[j - 1] then return false end
   end
   for j = 0, k - 1 do places[j] = where[j] end
   return true
end

return shortlist
