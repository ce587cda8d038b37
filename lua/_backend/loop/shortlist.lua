-- The first few keys in order, found in one pass. It gives up on a tie or a NaN, since without
-- those there is only one answer, and on keys that arrive so nearly in reverse that it would crawl.
local ffi = require 'ffi'
local tensor = require '_tensor'
local huge, pointer = math.huge, tensor.pointer

local shortlist = {}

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

---Whether `k` keys are few enough among `count`.
---@param count integer
---@param k integer
---@return boolean
function shortlist.suits(count, k) return k <= LONGEST and k * KEYS_FOR_EACH <= count end

local function scan(keys, count, step, k, sign)
   for j = 0, k do best[j] = huge end
   local bar, moves = huge, MOVES_FOR_EACH_KEY * count
   for at = 0, (count - 1) * step, step do
      local key = sign * keys[at]
      if not (key >= bar) then -- luacheck: ignore 581
         if key ~= key or moves < 0 then return false end
         moves = moves - insert(key, at, k)
         bar = best[k]
      end
   end
   return true
end

---Writes the least elements of a vector of floats or doubles, and their places from 1.
---@param x Tensor with a stride above 0
---@param values Tensor as long as are wanted
---@param indices Tensor
---@param sign 1|-1 the keys are compared times this
---@return boolean found if not, what was written is of no use
function shortlist.find(x, values, indices, sign)
   local k, step = values._layout.count, x._layout.pitch
   local isFound = scan(pointer(x), x._layout.count, step, k, sign)
   local to, places = pointer(values), pointer(indices)
   for j = 0, k - 1 do
      if best[j] == best[j + 1] then isFound = false end
      to[j * values._layout.pitch] = sign * best[j]
      places[j * indices._layout.pitch] = where[j] / step + 1
   end
   tensor.keep(x, values, indices)
   return isFound
end

return shortlist
