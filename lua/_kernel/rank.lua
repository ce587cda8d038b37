-- Sorting and order statistics along a dimension. Every kernel is
-- `kernel(dim, x, values, indices, ...)`, on results that have their sizes and overlap nothing.
local backend = require '_kernel.backend'
local fold = require '_kernel.fold'
local kinds = require '_kernel.kinds'
local lanes = require '_kernel.lanes'
local layouts = require '_kernel.layout'
local quicksort = require '_kernel.quicksort'
local tensor = require '_kernel.tensor'
local grouped = require('_kernel.reduce').grouped
local numpy = require('_kernel.numpy').module('sorting')
local blank, pointer, keep, type = tensor.blank, tensor.pointer, tensor.keep, type
local sort, select = quicksort.sort, quicksort.select

local rank = {}

-- `arrange` reorders a lane's keys, and returns where the wanted ones start.
local ARRANGE = [[
   for i = 0, xSize - 1 do keys[i], places[i] = x[i * xStep], i end
   local first = arrange(keys, places, xSize, valuesSize, a, b)
   for i = 0, valuesSize - 1 do
      local place = places[first + i]
      values[i * valuesStep], indices[i * indicesStep] = x[place * xStep], place + 1
   end]]

local countHuge = fold('x; limit', 'gt(x, limit) + lt(x, -limit)', 'sum')

-- Keys are doubles whenever those are exact, so that one compiled sort serves every type.
local function keyKind(x)
   return x._kind == kinds.Long and countHuge(false, x, 2 ^ 53) > 0 and kinds.Long or kinds.Double
end

local function ranking(arrange)
   local kernel = lanes.kernel('x, values, indices; keys, places, a, b', ARRANGE, {arrange = arrange})
   return function(dim, x, values, indices, a, b)
      local lane = layouts.of(x._layout.size[dim])
      local keys, places = blank(keyKind(x), lane), blank(kinds.Double, lane)
      kernel(dim, x, values, indices, pointer(keys), pointer(places), a, b)
      keep(keys, places)
   end
end

local function sortDescending(keys, places, first, last)
   -- The least 64-bit integer has no negative, but it has a complement.
   local mirror = type(keys[first]) == 'number' and 0 or -1
   for i = first, last do keys[i] = mirror - keys[i] end
   sort(keys, places, first, last)
end

local sortLanes = ranking(function(keys, places, count, _, descending)
   (descending and sortDescending or sort)(keys, places, 0, count - 1)
   return 0
end)

local function laneOf(t, dim, lane)
   local layout = t._layout
   return tensor.view(t, layouts.prepend(layout.size[dim], layout.stride[dim], layouts.POINT),
                      layouts.offset(layouts.without(layout, dim), lane))
end

-- A lane without ties or NaN has only one order, so any algorithm may find it.
local function sortWithNumpy(dim, x, values, indices, descending)
   local ambiguous = blank(kinds.Byte, layouts.of(x._layout.count / x._layout.size[dim]))
   numpy.sort(grouped(x, dim), grouped(values, dim), grouped(indices, dim), ambiguous, descending)
   local flags = pointer(ambiguous)
   for lane = 0, ambiguous._layout.count - 1 do
      if flags[lane] ~= 0 then
         sortLanes(1, laneOf(x, dim, lane), laneOf(values, dim, lane), laneOf(indices, dim, lane),
                   descending)
      end
   end
   keep(ambiguous)
end

-- Importing numpy costs as much as sorting this many of its smallest inputs in Lua.
local IMPORT_COST = 128
local sortedSoFar = 0

---@param dim integer
---@param x Tensor
---@param values Tensor
---@param indices Tensor
---@param descending boolean
function rank.sort(dim, x, values, indices, descending)
   local count = x._layout.count
   sortedSoFar = sortedSoFar + count
   if count >= backend.numpyFrom and sortedSoFar >= IMPORT_COST * backend.numpyFrom then
      sortWithNumpy(dim, x, values, indices, descending)
   else
      sortLanes(dim, x, values, indices, descending)
   end
end

---Takes `largest` and `sorted`; the size of `values` gives k.
rank.topk = ranking(function(keys, places, count, k, largest, sorted)
   if not largest then
      select(keys, places, count, k - 1)
      if sorted then sort(keys, places, 0, k - 2) end
      return 0
   end
   local first = count - k
   if first > 0 then select(keys, places, count, first - 1) end
   if sorted then sortDescending(keys, places, first, count - 1) end
   return first
end)

---Takes k, from 1.
rank.kthvalue = ranking(function(keys, places, count, _, k)
   select(keys, places, count, k - 1)
   return k - 1
end)

---The least of the commonest values.
rank.mode = ranking(function(keys, places, count)
   sort(keys, places, 0, count - 1)
   local best, longest, start = 0, 0, 0
   for i = 1, count do
      if i == count or keys[i] ~= keys[i - 1] then
         if i - start > longest then best, longest = i - 1, i - start end
         start = i
      end
   end
   return best
end)

return rank
