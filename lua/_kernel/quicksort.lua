-- Sedgewick's quicksort and Hoare's selection on an array of keys, moving `places` along with it.
-- Neither is stable, and programs see the order in which they leave equal keys. The pivot rule
-- and the cut-off are therefore fixed: they are the ones that give Torch7's order.
local floor, min, max, type = math.floor, math.min, math.max, type

local quicksort = {}

local CUT_OFF, BRANCHLESS_FROM = 10, 24

local function swap(keys, places, a, b)
   keys[a], keys[b], places[a], places[b] = keys[b], keys[a], places[b], places[a]
end

local function order(keys, places, a, b)
   if keys[a] > keys[b] then swap(keys, places, a, b) end
end

-- 1 for a positive number, however small, and 0 for any other or for NaN.
local function isPositive(value)
   return min(max(value * 1e300 * 1e300, 0), 1)
end

-- Makes the swaps that `partition` would, without its unpredictable branches: it lists where each
-- of the two scans would stop, and then pairs the lists. Returns where the scans are left.
local function swapStrays(keys, places, work, pivot, up, down)
   local length = down - up
   local highs, lows = 0, length
   for i = up + 1, down - 1 do
      local excess = keys[i] - pivot
      work[highs], work[lows] = i, i
      highs, lows = highs + (1 - isPositive(-excess)), lows + (1 - isPositive(excess))
   end
   for pair = 1, min(highs, lows - length) do
      local high, low = work[pair - 1], work[lows - pair]
      if high >= low then break end
      swap(keys, places, high, low)
      up, down = high, low
   end
   return up, down
end

-- Splits three or more keys round the median of the first, the middle and the last. Returns where
-- that pivot ends up, and where the upper part starts.
local function partition(keys, places, work, first, last)
   local up, down = first + 1, last
   swap(keys, places, floor((first + last) / 2), up)
   order(keys, places, up, last)
   order(keys, places, first, last)
   order(keys, places, up, first)
   local pivot = keys[first]
   if last - first >= BRANCHLESS_FROM and type(pivot) == 'number' then
      up, down = swapStrays(keys, places, work, pivot, up, down)
   end
   while true do
      repeat up = up + 1 until not (keys[up] < pivot)
      repeat down = down - 1 until not (keys[down] > pivot)
      if down < up then break end
      swap(keys, places, up, down)
   end
   swap(keys, places, first, down)
   return down, up
end

-- Leaves unsorted only stretches of up to CUT_OFF keys. Recursing into the shorter part bounds
-- the depth.
local function roughSort(keys, places, work, first, last)
   while last - first >= CUT_OFF do
      local pivot, upper = partition(keys, places, work, first, last)
      if pivot - first < last - upper then
         roughSort(keys, places, work, first, pivot - 1)
         first = upper
      else
         roughSort(keys, places, work, upper, last)
         last = pivot - 1
      end
   end
end

---Sorts from `first` to `last` into ascending order.
---@param keys ffi.cdata*
---@param places ffi.cdata*
---@param work ffi.cdata* room for two doubles a key
---@param first integer
---@param last integer
function quicksort.sort(keys, places, work, first, last)
   if last - first > CUT_OFF then roughSort(keys, places, work, first, last) end
   for start = last - 1, first, -1 do
      local key, place, hole = keys[start], places[start], start
      while hole < last and keys[hole + 1] < key do
         keys[hole], places[hole] = keys[hole + 1], places[hole + 1]
         hole = hole + 1
      end
      keys[hole], places[hole] = key, place
   end
end

---Puts at `target` the key that a sort would, with none larger before it and none smaller after.
---@param keys ffi.cdata*
---@param places ffi.cdata*
---@param work ffi.cdata* room for two doubles a key
---@param count integer
---@param target integer from 0
function quicksort.select(keys, places, work, count, target)
   local first, last = 0, count - 1
   while last - first > 1 do
      local pivot, upper = partition(keys, places, work, first, last)
      if pivot <= target then first = upper end
      if pivot >= target then last = pivot - 1 end
   end
   if last > first then order(keys, places, first, last) end
end

return quicksort
