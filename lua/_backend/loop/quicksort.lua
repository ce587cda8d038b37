-- Sedgewick's quicksort and Hoare's selection on each row of keys, moving `places` along with it.
-- Neither is stable, and programs see the order in which they leave equal keys. The pivot rule
-- and the cut-off are therefore fixed: they are the ones that give Torch7's order.
local tensor = require '_tensor'
local floor = math.floor

local quicksort = {}

local CUT_OFF = 10
quicksort.CUT_OFF = CUT_OFF

local function swap(keys, places, a, b)
   keys[a], keys[b], places[a], places[b] = keys[b], keys[a], places[b], places[a]
end

local function order(keys, places, a, b)
   if keys[a] > keys[b] then swap(keys, places, a, b) end
end

-- Splits three or more keys round the median of the first, the middle and the last. Returns where
-- that pivot ends up, and where the upper part starts.
local function partition(keys, places, first, last)
   local up, down = first + 1, last
   swap(keys, places, floor((first + last) / 2), up)
   order(keys, places, up, last)
   order(keys, places, first, last)
   order(keys, places, up, first)
   local pivot = keys[first]
   while true do
      up, down = up + 1, down - 1
      while keys[up] < pivot do up = up + 1 end
      while keys[down] > pivot do down = down - 1 end
      if down < up then break end
      swap(keys, places, up, down)
   end
   swap(keys, places, first, down)
   return down, up
end

-- Leaves unsorted only stretches of up to CUT_OFF keys. Recursing into the shorter part bounds
-- the depth.
local function roughSort(keys, places, first, last)
   while last - first >= CUT_OFF do
      local pivot, upper = partition(keys, places, first, last)
      if pivot - first < last - upper then
         roughSort(keys, places, first, pivot - 1)
         first = upper
      else
         roughSort(keys, places, upper, last)
         last = pivot - 1
      end
   end
end

local function sort(keys, places, count)
   local first, last = 0, count - 1
   if last - first > CUT_OFF then roughSort(keys, places, first, last) end
   for start = last - 1, first, -1 do
      local key, place, hole = keys[start], places[start], start
      while hole < last and keys[hole + 1] < key do
         keys[hole], places[hole] = keys[hole + 1], places[hole + 1]
         hole = hole + 1
      end
      keys[hole], places[hole] = key, place
   end
end

local function select(keys, places, count, target)
   local first, last = 0, count - 1
   while last - first > 1 do
      local pivot, upper = partition(keys, places, first, last)
      if pivot <= target then first = upper end
      if pivot >= target then last = pivot - 1 end
   end
   if last > first then order(keys, places, first, last) end
end

local function eachRow(arrange, keys, places, target)
   local layout, keyData, placeData = keys._layout, tensor.pointer(keys), tensor.pointer(places)
   for row = 0, layout.length - 1 do
      arrange(keyData + row * layout.pitch, placeData + row * layout.pitch, layout.size[2], target)
   end
   tensor.keep(keys, places)
end

---Sorts each row into ascending order.
---@param keys Tensor a matrix with contiguous rows
---@param places Tensor of Long, with the same layout
function quicksort.sort(keys, places) eachRow(sort, keys, places) end

---Puts at `target` the key that a sort would, with none larger before it and none smaller after.
---@param keys Tensor
---@param places Tensor
---@param target integer from 0
function quicksort.select(keys, places, target) eachRow(select, keys, places, target) end

return quicksort
