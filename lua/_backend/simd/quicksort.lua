-- `_backend/loop/quicksort.lua` as generated code, for longs, or doubles without NaN. It leaves
-- every key in the same place, ties included, but its scans have no branch that depends on a key: a
-- partition first lists where the scan from each end would stop, and then swaps those in pairs.
local ffi = require 'ffi'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local scratch = require('_tensor.scratch')()
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local CUT_OFF = require('_backend.loop.quicksort').CUT_OFF
local at, address = target.at, tensor.address

local quicksort = {}

local job = ffi.new 'struct { int64_t keys, places, highs, lows, last, wanted, rows, pitch; }'

local JOB, KEYS, PLACES, I = unpack(target.arguments)
local A, B, HIGH, LOW, UP = unpack(target.scratch)
local DOWN, FIRST, LAST, BELOW, ABOVE, PIVOT = unpack(target.saved)

local field = words.places(job, JOB)
local function key(index, shift) return at(KEYS, 8 * (shift or 0), index, 8) end
local function place(index, shift) return at(PLACES, 8 * (shift or 0), index, 8) end

local function advance(code, register, by) code:lea(register, at(register, by)) end

local function jumpUnlessLess(code, a, b)
   code:compare(a, b)
   return code:jumpIf('notLess')
end

local function whileLess(code, a, b, emitBody)
   local skip, top = jumpUnlessLess(code, a, b), code:here()
   emitBody()
   code:compare(a, b)
   code:jumpIf('less', top)
   skip()
end

local function swap(code, i, j)
   for _, element in ipairs{key, place} do
      code:load(A, element(i))
      code:load(B, element(j))
      code:store(element(i), B)
      code:store(element(j), A)
   end
end

-- Stores at `i` the lesser of the key in HIGH, whose place is in LOW, and that at `j`, with HIGH on
-- a tie. Leaves the other in A, and its place in B.
local function storeLesser(code, i, j, shift)
   code:load(A, key(j, shift))
   code:load(B, place(j, shift))
   code:load(BELOW, HIGH)
   code:load(ABOVE, LOW)
   code:compare(HIGH, A)
   code:moveIfGreater(BELOW, A)
   code:moveIfGreater(ABOVE, B)
   code:moveIfGreater(A, HIGH)
   code:moveIfGreater(B, LOW)
   code:store(key(i), BELOW)
   code:store(place(i), ABOVE)
end

local function order(code, i, j)
   code:load(HIGH, key(i))
   code:load(LOW, place(i))
   storeLesser(code, i, j)
   code:store(key(j), A)
   code:store(place(j), B)
end

local function loadRange(code)
   code:clear(FIRST)
   code:load(LAST, field('last'))
end

-- Turns doubles into integers in the same order, with both zeros as one; or back again.
local function recode(code)
   loadRange(code)
   advance(code, LAST, 1)
   code:set(LOW, -2 ^ 63)
   code:clear(HIGH)
   whileLess(code, FIRST, LAST, function()
      code:load(A, key(FIRST))
      code:load(B, LOW)
      code:subtract(B, A)
      code:compare(HIGH, A)
      code:moveIfGreater(A, B)
      code:store(key(FIRST), A)
      advance(code, FIRST, 1)
   end)
end

-- Appends I to a list, and takes it back if `greater` exceeds `less`.
local function offer(code, list, greater, less)
   code:store(at(list), I)
   code:load(B, list)
   advance(code, list, 8)
   code:compare(greater, less)
   code:moveIfGreater(list, B)
end

-- Both lists run from UP to LAST, whose keys are on the right sides already.
local function listStops(code)
   code:load(PIVOT, key(FIRST))
   code:load(HIGH, field('highs'))
   code:load(LOW, field('lows'))
   for _, list in ipairs{HIGH, LOW} do
      code:store(at(list), UP)
      advance(code, list, 8)
   end
   code:lea(I, at(UP, 1))
   whileLess(code, I, LAST, function()
      code:load(A, key(I))
      offer(code, HIGH, PIVOT, A)
      offer(code, LOW, A, PIVOT)
      advance(code, I, 1)
   end)
   code:store(at(HIGH), LAST)
   code:store(at(LOW), LAST)
   code:load(HIGH, field('highs'))
end

local function nextPair(code)
   advance(code, HIGH, 8)
   advance(code, LOW, -8)
   code:load(UP, at(HIGH))
   code:load(DOWN, at(LOW))
end

-- Leaves the pivot at DOWN, and the upper part from UP.
local function partition(code)
   code:lea(UP, at(FIRST, 1))
   code:lea(I, at(FIRST, 0, LAST, 1))
   code:halve(I)
   swap(code, I, UP)
   order(code, UP, LAST)
   order(code, FIRST, LAST)
   order(code, UP, FIRST)
   listStops(code)
   nextPair(code)
   whileLess(code, UP, DOWN, function()
      swap(code, UP, DOWN)
      nextPair(code)
   end)
   -- A scan also stops at the last pair that was swapped. If the two meet on a key, they go on.
   code:load(A, at(HIGH, -8))
   code:load(B, at(LOW, 8))
   code:compare(UP, DOWN)
   local crossed = code:jumpIf('notZero')
   nextPair(code)
   crossed()
   code:compare(UP, B)
   code:moveIfGreater(UP, B)
   code:compare(A, DOWN)
   code:moveIfGreater(DOWN, A)
   swap(code, FIRST, DOWN)
end

-- Each key is carried to the end, past every lesser one. That is more steps than stopping at its
-- place, but none is mispredicted.
local function insertionSort(code)
   code:load(UP, LAST)
   whileLess(code, FIRST, UP, function()
      advance(code, UP, -1)
      code:load(I, UP)
      code:load(HIGH, key(I))
      code:load(LOW, place(I))
      whileLess(code, I, LAST, function()
         storeLesser(code, I, I, 1)
         code:load(HIGH, A)
         code:load(LOW, B)
         advance(code, I, 1)
      end)
      code:store(key(I), HIGH)
      code:store(place(I), LOW)
   end)
end

-- Ties and sorted data leave most short ranges in order already.
local function unlessOrdered(code, emitBody)
   code:load(B, FIRST)
   code:load(I, FIRST)
   whileLess(code, I, LAST, function()
      code:load(A, key(I))
      advance(code, I, 1)
      code:compare(A, key(I))
      code:moveIfGreater(B, I)
   end)
   local ordered = jumpUnlessLess(code, FIRST, B)
   emitBody(code)
   ordered()
end

-- The longer part waits on the stack, which bounds its depth, above a range that starts below 0.
local function sortLong(code)
   code:set(A, -1)
   code:push(A)
   code:push(A)
   local top = code:here()
   code:lea(A, at(FIRST, CUT_OFF - 1))
   whileLess(code, A, LAST, function()
      partition(code)
      advance(code, DOWN, -1)
      code:lea(A, at(DOWN, 0, UP, 1))
      code:lea(B, at(FIRST, 0, LAST, 1))
      local lowerIsLonger = jumpUnlessLess(code, A, B)
      code:push(UP)
      code:push(LAST)
      code:load(LAST, DOWN)
      local chosen = code:jumpIf('always')
      lowerIsLonger()
      code:push(FIRST)
      code:push(DOWN)
      code:load(FIRST, UP)
      chosen()
      code:lea(A, at(FIRST, CUT_OFF - 1))
   end)
   unlessOrdered(code, insertionSort)
   code:pop(LAST)
   code:pop(FIRST)
   code:clear(A)
   code:compare(FIRST, A)
   code:jumpIf('notLess', top)
end

local BODIES = {}

function BODIES.sort(code)
   code:lea(A, at(FIRST, CUT_OFF))
   local short = jumpUnlessLess(code, A, LAST)
   sortLong(code)
   local done = code:jumpIf('always')
   short()
   insertionSort(code)
   done()
end

function BODIES.select(code)
   code:lea(A, at(FIRST, 1))
   whileLess(code, A, LAST, function()
      partition(code)
      code:load(A, field('wanted'))
      code:lea(B, at(A, 1))
      code:compare(B, DOWN)
      code:moveIfGreater(FIRST, UP)
      code:lea(B, at(DOWN, 1))
      advance(code, DOWN, -1)
      code:compare(B, A)
      code:moveIfGreater(LAST, DOWN)
      code:lea(A, at(FIRST, 1))
   end)
   local single = jumpUnlessLess(code, FIRST, LAST)
   order(code, FIRST, LAST)
   single()
end

local function compile(name, kind)
   local code = target.assembler()
   code:enter(target.saved)
   code:load(KEYS, field('keys'))
   code:load(PLACES, field('places'))
   code:repeating(field('rows'), function()
      if kind.floating then recode(code) end
      loadRange(code)
      BODIES[name](code)
      if kind.floating then recode(code) end
      code:add(KEYS, field('pitch'))
      code:add(PLACES, field('pitch'))
   end)
   code:leave()
   return code:finish(('quicksort-%s-%s'):format(name, kind.name), 'void (*)(void *)')
end

local kernels = lazy(function(name) return lazy(function(kind) return compile(name, kind) end) end)

local function run(name, keys, places)
   local layout = keys._layout
   local length = layout.size[2] + 2
   local lists = scratch(kinds.Long, layouts.of(2 * length))
   job.keys, job.places, job.highs = address(keys), address(places), address(lists)
   job.lows, job.last = address(lists) + 8 * length, layout.size[2] - 1
   job.rows, job.pitch = layout.length, 8 * layout.pitch
   kernels[name][keys._kind](job)
   tensor.keep(keys, places, lists)
end

---@param keys Tensor
---@param places Tensor
function quicksort.sort(keys, places) run('sort', keys, places) end

---@param keys Tensor
---@param places Tensor
---@param wanted integer from 0
function quicksort.select(keys, places, wanted)
   job.wanted = wanted
   run('select', keys, places)
end

return quicksort
