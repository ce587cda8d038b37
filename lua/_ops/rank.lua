-- Sorting and order statistics along `dim`. `values` gets elements of `x`, and `indices` their
-- places from 1. Both have their sizes already, and overlap nothing.
local ffi = require 'ffi'
local fold = require '_ops.fold'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local loop = require '_backend.loop'
local quicksort = require '_backend.loop.quicksort'
local radix = require '_backend.loop.radix'
local shortlist = require '_backend.loop.shortlist'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local define = require('_ops').define
local blank, pointer, keep, cast, type = tensor.blank, tensor.pointer, tensor.keep, ffi.cast, type

local rank = {}

local RANKED = 'dim, x, values:write, indices:write'

-- `arrange` reorders a lane's keys, and returns where the wanted ones start.
local ARRANGE = [[
   for i = 0, xSize - 1 do keys[i], places[i] = x[i], i end
   local first = arrange(sorter, keys, places, xSize, valuesSize, a, b)
   for i = 0, valuesSize - 1 do
      local place = places[first + i]
      values[i], indices[i] = x[place], place + 1
   end]]

local countHuge = fold('x; limit', 'gt(x, limit) + lt(x, -limit)', 'sum')

-- Keys are doubles whenever those are exact, so that one compiled sort serves every type.
local function keyKind(x)
   return x._kind == kinds.Long and countHuge(false, x, 2 ^ 53) > 0 and kinds.Long or kinds.Double
end

local countNaNs = fold('x', 'ne(x, x)', 'sum')
local GENERATED_FROM = 256

local function suitsGenerated(_, x)
   return x._layout.count >= GENERATED_FROM and simd.available() and keyKind(x) == kinds.Double
      and (x._kind.integer or countNaNs(false, x) == 0)
end

local function ranking(arrange)
   local kernel =
      loop.lanes('x, values, indices; sorter, keys, places, a, b', ARRANGE, {arrange = arrange})
   return function(sorter, dim, x, values, indices, a, b)
      local size = x._layout.size[dim]
      local scratch = blank(kinds.Double, layouts.of(2 * size))
      local data = pointer(scratch)
      local keys = sorter == quicksort and cast(keyKind(x).pointer, data) or data
      kernel(dim, x, values, indices, sorter, keys, data + size, a, b)
      keep(scratch)
   end
end

local function generated() return (require '_backend.simd.quicksort') end

-- Back ends that run `arrange` with each quicksort, after `first` if there is one.
local function backEnds(arrange, first)
   local run, list = ranking(arrange), {first}
   list[#list + 1] =
      {name = 'simd', suits = suitsGenerated, run = function(...) run(generated(), ...) end}
   list[#list + 1] = {name = 'loop', run = function(...) run(quicksort, ...) end}
   return list
end

local function reverseKeys(keys, first, last)
   -- The least 64-bit integer has no negative, but it has a complement.
   local mirror = type(keys[first]) == 'number' and 0 or -1
   for i = first, last do keys[i] = mirror - keys[i] end
end

local function sortLane(sorter, keys, places, count, _, descending)
   if descending then reverseKeys(keys, 0, count - 1) end
   sorter.sort(keys, places, 0, count - 1)
   return 0
end

-- Longer lanes nearly always have a tie, or leave the cache; integers have ties at any length.
local RADIX_FROM, RADIX_UP_TO = 64, {[kinds.Float] = 2 ^ 12, [kinds.Double] = 2 ^ 15}
-- Where ties are common, trying the radix sort is a waste: a failure costs this many successes.
local FAILURE = 4

local radixLanes = ranking(function(sorter, keys, places, count, _, descending, state)
   if descending then reverseKeys(keys, 0, count - 1) end
   if state.credit >= 0 and radix.sort(keys, places, pointer(state.work), count) then
      state.credit = state.credit + 1
   else
      state.credit = state.credit - FAILURE
      sorter.sort(keys, places, 0, count - 1)
   end
   return 0
end)

rank.sort = define('rank.sort', RANKED .. ', descending', backEnds(sortLane, {
   name = 'radix',
   suits = function(dim, x)
      local size = x._layout.size[dim]
      return size >= RADIX_FROM and size <= (RADIX_UP_TO[x._kind] or 0)
   end,
   run = function(dim, x, values, indices, descending)
      local work = blank(kinds.Double, layouts.of(2 * x._layout.size[dim]))
      radixLanes(suitsGenerated(dim, x) and generated() or quicksort, dim, x, values, indices,
                 descending, {work = work, credit = 2 * FAILURE})
      keep(work)
   end,
}))

---The smallest or `largest` elements, as many as `values` holds, in order if `sorted`.
rank.topk = define('rank.topk', RANKED .. ', largest, sorted',
                   backEnds(function(sorter, keys, places, count, k, largest, sorted)
   if (sorted or k == 1) and type(keys[0]) == 'number'
      and shortlist(keys, places, count, k, largest and -1 or 1) then
      return 0
   end
   if not largest then
      sorter.select(keys, places, count, k - 1)
      if sorted then sorter.sort(keys, places, 0, k - 2) end
      return 0
   end
   local first = count - k
   if first > 0 then sorter.select(keys, places, count, first - 1) end
   if sorted then
      reverseKeys(keys, first, count - 1)
      sorter.sort(keys, places, first, count - 1)
   end
   return first
end))

---The k-th smallest, from 1.
rank.kthvalue = define('rank.kthvalue', RANKED .. ', k',
                       backEnds(function(sorter, keys, places, count, _, k)
   sorter.select(keys, places, count, k - 1)
   return k - 1
end))

---The least of the commonest values.
rank.mode = define('rank.mode', RANKED, backEnds(function(sorter, keys, places, count)
   sorter.sort(keys, places, 0, count - 1)
   local best, longest, start = 0, 0, 0
   for i = 1, count do
      if i == count or keys[i] ~= keys[i - 1] then
         if i - start > longest then best, longest = i - 1, i - start end
         start = i
      end
   end
   return best
end))

return rank
