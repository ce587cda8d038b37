-- Sorting and order statistics along `dim`. `values` gets elements of `x`, and `indices` their
-- places from 1. Both have their sizes already, and overlap nothing.
local copy = require '_ops.copy'
local counting = require '_backend.simd.counting'
local fold = require '_ops.fold'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local loop = require '_backend.loop'
local map = require '_ops.map'
local monotonic = require '_ops.monotonic'
local quicksort = require '_backend.loop.quicksort'
local radix = require '_backend.loop.radix'
local reduce = require '_ops.reduce'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local define = require('_ops').define
local countZeros, fitsDoubles = reduce.countZeros, reduce.fitsDoubles
local view, pointer, keep, narrowed = tensor.view, tensor.pointer, tensor.keep, layouts.narrowed
local slices = tensor.slices
local prepend, floor, min, max = layouts.prepend, math.floor, math.min, math.max

local rank = {}

local RANKED = 'dim, x, values:write, indices:write'

local keysOf, placesOf, spare = scratch(), scratch(), scratch()

local LOAD = 'each i of x { keys[i], places[i] = x[i], i }'
local loads = lazy(function() return loop.lanes('x, keys, places', LOAD) end)
local DELIVER =
   'each i of values { local place = places[i] values[i], indices[i] = x[place], place + 1 }'
-- One for places that are longs, and one for those of the type of x.
local deliver = loop.lanes('x, values, indices, places', DELIVER)
local deliverCounted = loop.lanes('x, values, indices, places', DELIVER)

-- The same sizes, with the lanes one after another in memory.
local function packedLanes(layout, dim, size)
   if layout.dim == 0 then return layout, size end
   local tail, pitch = packedLanes(layout.tail, dim - 1, size)
   if dim == 1 then return prepend(size, 1, tail), pitch end
   return prepend(layout.length, pitch, tail), pitch * layout.length
end

-- `keys` and `places` are matrices with a lane in each row. `arrange` reorders them together, and
-- returns the column where the wanted ones start.
local function arrangeBlock(job, dim, x, values, indices)
   local layout, size = x._layout, x._layout.size[dim]
   local matrix = layouts.of(layout.count / size, size)
   local keys, places = keysOf(job.keyKind, matrix), placesOf(kinds.Long, matrix)
   local lanes = packedLanes(layout, dim, size)
   loads[job.keyKind](dim, x, view(keys, lanes), view(places, lanes))
   local k = values._layout.size[dim]
   local first = job.arrange(job.sorter, keys, places, k, job.a, job.b)
   deliver(dim, x, values, indices, view(places, narrowed(lanes, dim, k), first))
end

-- The same sizes, with the lanes side by side and their elements `pitch` apart.
local function adjacentLanes(layout, dim, pitch)
   if layout.dim == 0 then return layout, 1 end
   local tail, lanes = adjacentLanes(layout.tail, dim - 1, pitch)
   if dim == 1 then return prepend(layout.length, pitch, tail), lanes end
   return prepend(layout.length, lanes, tail), lanes * layout.length
end

local largestMagnitude = fold('x', 'abs(x)', 'max')

local function countBlock(job, dim, x, values, indices)
   local kind, size, k = x._kind, x._layout.size[dim], values._layout.size[dim]
   local room = layouts.of(counting.room(kind, size, x._layout.count / size))
   local keys, lanes = keysOf(kind, room), adjacentLanes(x._layout, dim, room.pitch)
   copy.into(view(keys, lanes), x)
   counting.find(keys, spare(kind, room), size, k, job.first, job.step)
   local places = view(keys, narrowed(lanes, dim, k))
   if largestMagnitude(false, places) >= counting.TIED then return false end
   deliverCounted(dim, x, values, indices, places)
   return true
end

-- Where ties are common, a way that gives up on them is a waste: a failure costs so many successes.
local FAILURE = 4

local function countOrArrangeBlock(job, dim, x, values, indices)
   if job.credit >= 0 and countBlock(job, dim, x, values, indices) then
      job.credit = job.credit + 1
   else
      job.credit = job.credit - FAILURE
      arrangeBlock(job, dim, x, values, indices)
   end
end

-- Lanes go a block at a time, so that a short one costs no call and a block stays in the cache.
local BLOCK = 4096

local function inBlocks(job, cut, dim, x, values, indices)
   local layout = x._layout
   if layout.count <= max(BLOCK, layout.size[dim]) then
      return job.rankBlock(job, dim, x, values, indices)
   end
   if cut == dim then cut = cut + 1 end
   local total = layout.size[cut]
   local each = max(floor(BLOCK * total / layout.count), 1)
   for first = 0, total - 1, each do
      local count = min(each, total - first)
      inBlocks(job, cut + 1, dim, slices(x, cut, first, count), slices(values, cut, first, count),
               slices(indices, cut, first, count))
   end
end

local countNaNs = fold('x', 'ne(x, x)', 'sum')
local GENERATED_FROM = 8

local function suitsGenerated(_, x)
   return x._layout.count >= GENERATED_FROM and simd.available()
      and (x._kind.integer or countNaNs(false, x) == 0)
end

-- Lua compiles one sort for every type whose keys doubles hold. Generated code compares integers.
local function newJob(arrange, isGenerated, x, a, b)
   local areLongs = x._kind == kinds.Long and (isGenerated or not fitsDoubles(x))
   return {
      sorter = isGenerated and require '_backend.simd.quicksort' or quicksort, arrange = arrange,
      keyKind = areLongs and kinds.Long or kinds.Double, a = a, b = b, rankBlock = arrangeBlock,
   }
end

local function ranking(arrange, isGenerated, dim, x, values, indices, a, b)
   inBlocks(newJob(arrange, isGenerated, x, a, b), 1, dim, x, values, indices)
end

-- `ranks(size, k, a, b)` gives the first that is wanted, from 0, and the step to the next; or
-- nothing if their order is the quicksort's own.
local function byCounting(arrange, ranks)
   return {
      name = 'counting',
      suits = function(dim, x, values, _, a, b)
         local size = x._layout.size[dim]
         return counting.suits(x._kind, size, x._layout.count / size)
            and ranks(size, values._layout.size[dim], a, b) and suitsGenerated(dim, x)
      end,
      run = function(dim, x, values, indices, a, b)
         local job = newJob(arrange, true, x, a, b)
         job.rankBlock, job.credit = countOrArrangeBlock, FAILURE
         job.first, job.step = ranks(x._layout.size[dim], values._layout.size[dim], a, b)
         inBlocks(job, 1, dim, x, values, indices)
      end,
   }
end

local function fromAnEnd(size, _, largest) return largest and size - 1 or 0, largest and -1 or 1 end

-- Back ends that run `arrange` with each quicksort, after any others.
local function backEnds(arrange, ...)
   local function run(isGenerated)
      return function(dim, x, values, indices, a, b)
         ranking(arrange, isGenerated, dim, x, values, indices, a, b)
      end
   end
   local list = {...}
   list[#list + 1] = {name = 'simd', suits = suitsGenerated, run = run(true)}
   list[#list + 1] = {name = 'loop', run = run(false)}
   return list
end

local mirrored = map('x; mirror', 'mirror - x')

-- The least 64-bit integer has no negative, but it has a complement.
local function reverse(keys) mirrored(keys, keys, keys._kind.integer and -1 or 0) end

local function sortRows(sorter, keys, places, _, descending)
   if descending then reverse(keys) end
   sorter.sort(keys, places)
   return 0
end

-- Longer lanes nearly always have a tie, or leave the cache; integers have ties at any length.
local RADIX_FROM, RADIX_UP_TO = 64, {[kinds.Float] = 2 ^ 12, [kinds.Double] = 2 ^ 15}

local function radixRows(sorter, keys, places, size, descending, state)
   if descending then reverse(keys) end
   local work = spare(kinds.Double, layouts.of(2 * size))
   for row = 0, keys._layout.length - 1 do
      local lane, order = slices(keys, 1, row, 1), slices(places, 1, row, 1)
      if state.credit >= 0 and radix.sort(pointer(lane), pointer(order), pointer(work), size) then
         state.credit = state.credit + 1
      else
         state.credit = state.credit - FAILURE
         sorter.sort(lane, order)
      end
   end
   keep(work)
   return 0
end

local byRadix = {
   name = 'radix',
   suits = function(dim, x)
      local size = x._layout.size[dim]
      return size >= RADIX_FROM and size <= (RADIX_UP_TO[x._kind] or 0)
   end,
   run = function(dim, x, values, indices, descending)
      ranking(radixRows, suitsGenerated(dim, x), dim, x, values, indices, descending,
              {credit = 2 * FAILURE})
   end,
}

rank.sort = define('rank.sort', RANKED .. ', descending', backEnds(
   sortRows, monotonic(fromAnEnd), byCounting(sortRows, fromAnEnd), byRadix))

local function selectRows(sorter, keys, places, k, largest, sorted)
   local first = largest and keys._layout.size[2] - k or 0
   local count = largest and k or k - 1
   if first > 0 or not largest then sorter.select(keys, places, (largest and first or k) - 1) end
   if sorted and count > 1 then
      sortRows(sorter, slices(keys, 2, first, count), slices(places, 2, first, count), k, largest)
   end
   return first
end

local function laneOf(t, dim, lane)
   local layout = t._layout
   return view(t, prepend(layout.size[dim], layout.stride[dim], layouts.POINT),
               layouts.offset(layouts.without(layout, dim), lane))
end

local generated = lazy(function(name) return require('_backend.simd.' .. name) end)

-- The odd lane with a tie goes to the quicksort alone. If they are common, the whole call does.
local shortlisting = {
   name = 'shortlist', mayDecline = true,
   suits = function(dim, x, values, _, _, sorted)
      local k = values._layout.size[dim]
      return (sorted or k == 1) and x._kind.floating
         and generated['serial.shortlist'].suits(x._layout.size[dim], k) and suitsGenerated(dim, x)
   end,
   run = function(dim, x, values, indices, largest, sorted)
      generated.serial[largest and 'greatest' or 'least'](dim, x, values, indices)
      local failures, lanes = countZeros(false, indices), x._layout.count / x._layout.size[dim]
      if failures == 0 then return end
      if failures * FAILURE > lanes then return false end
      for lane = 0, lanes - 1 do
         local places = laneOf(indices, dim, lane)
         if countZeros(false, places) > 0 then
            ranking(selectRows, true, 1, laneOf(x, dim, lane), laneOf(values, dim, lane), places,
                    largest, sorted)
         end
      end
   end,
}

local function topRanks(size, k, largest, sorted)
   if sorted or k == 1 then return fromAnEnd(size, k, largest) end
end

---The smallest or `largest` elements, as many as `values` holds, in order if `sorted`.
rank.topk = define('rank.topk', RANKED .. ', largest, sorted', backEnds(
   selectRows, monotonic(topRanks), byCounting(selectRows, topRanks), shortlisting))

local function selectKth(sorter, keys, places, _, k)
   sorter.select(keys, places, k - 1)
   return k - 1
end

local function kthRank(_, _, k) return k - 1, 1 end

---The k-th smallest, from 1.
rank.kthvalue = define('rank.kthvalue', RANKED .. ', k',
                       backEnds(selectKth, monotonic(kthRank), byCounting(selectKth, kthRank)))

local same = map('x, y', 'eq(x, y)')

-- Puts first the place that ends the first of the longest runs. It has no branch on the keys.
local pickCommonest = loop.lanes('repeats, places', [[
   local best, longest, run = 0, 0, 0
   each i of places {
      run = run * repeats[i] + 1
      local gain = max(run - longest, 0)
      best, longest = best + (i - best) * gain, longest + gain
   }
   places[0] = places[best] ]], {max = max})

---The least of the commonest values.
rank.mode = define('rank.mode', RANKED, backEnds(function(sorter, keys, places)
   sorter.sort(keys, places)
   if keys._layout.size[2] == 1 then return 0 end
   local repeats, line = spare(kinds.Byte, keys._layout), layouts.of(keys._layout.count - 1)
   same(view(repeats, line, 1), view(keys, line, 1), view(keys, line))
   pickCommonest(2, repeats, places)
   return 0
end))

return rank
