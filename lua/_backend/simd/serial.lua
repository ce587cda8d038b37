-- Lanes taken an element at a time: running totals and extremes of integers, and moves and sums
-- through indices. A Lua loop takes 20 ns to start on each lane, and has no threads.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local runs = require '_backend.simd.runs'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address, overlapsItself = target.at, tensor.address, layouts.overlapsItself
local offset, min = layouts.offset, math.min

-- Three operands. In bytes, a step leads along a lane, a gap to the next lane of a run, and a leap
-- from the end of a run to the next.
local Piece = ffi.typeof[[struct {
   int64_t start1, start2, start3, step1, step2, step3, gap1, gap2, gap3, leap1, leap2, leap3;
   int64_t runs, lanes, size, pitch;
}]]

local PIECE, LANES, LEFT, VALUE = unpack(target.arguments)
local FIRST, SECOND, THIRD, TOTAL, PLACE = unpack(target.scratch)
local CURSORS = {FIRST, SECOND, THIRD}
local STARTS, STEPS = {unpack(target.saved, 1, 3)}, {unpack(target.saved, 4, 6)}
local field = words.places(Piece, PIECE)

---@class SerialTask
---@field walks integer how many operands, from the first, move along the lane
---@field writes integer which operand; threads share its lanes unless those overlap
---@field start? fun(code: Assembler, kind: Kind) before each lane
---@field step fun(code: Assembler, kind: Kind, left: Place) `left` is the number of elements from
---this one to the end of the lane
---@field finish? fun(code: Assembler, kind: Kind)

---@type table<string, SerialTask>
local tasks = {}

local function running(operation, identity)
   return {
      walks = 2, writes = 2,
      start = function(code) code:set(TOTAL, identity) end,
      step = function(code, kind)
         code:loadInteger(VALUE, at(FIRST), kind.name)
         code[operation](code, TOTAL, VALUE)
         code:storeLow(at(SECOND), TOTAL, kind.bytes)
      end,
   }
end
tasks.cumsum, tasks.cumprod = running('add', 0), running('multiply', 1)

-- A long lane seldom finds a better element, so a branch beats a conditional move. PLACE counts
-- from the end.
local function seeking(greater, lesser)
   return {
      walks = 1, writes = 2,
      start = function(code, kind)
         code:loadInteger(TOTAL, at(FIRST), kind.name)
         code:load(PLACE, LEFT)
      end,
      step = function(code, kind, left)
         code:loadInteger(VALUE, at(FIRST), kind.name)
         code:compare(lesser, greater)
         local isNoBetter = code:jumpIf('notLess')
         code:load(TOTAL, VALUE)
         code:lea(PLACE, left)
         isNoBetter()
      end,
      finish = function(code, kind)
         code:storeLow(at(SECOND), TOTAL, kind.bytes)
         code:load(VALUE, field('size'))
         code:subtract(VALUE, PLACE)
         code:subtractConstant(VALUE, -1)
         code:store(at(THIRD), VALUE)
      end,
   }
end
tasks.max, tasks.min = seeking(VALUE, TOTAL), seeking(TOTAL, VALUE)

local INTEGER_OF_BYTES = {[1] = 'Byte', [2] = 'Short', [4] = 'Int', [8] = 'Long'}
local CHOSEN, OWN = at(FIRST, 0, PLACE), at(THIRD)

local function through(writes, emitMove)
   return {
      walks = 3, writes = writes,
      start = function(code)
         code:load(TOTAL, field('pitch'))
         code:subtract(FIRST, TOTAL)
      end,
      step = function(code, kind)
         code:load(PLACE, at(SECOND))
         code:multiply(PLACE, TOTAL)
         emitMove(code, kind)
      end,
   }
end

local function copying(from, to)
   return function(code, kind)
      code:loadInteger(VALUE, from, INTEGER_OF_BYTES[kind.bytes])
      code:storeLow(to, VALUE, kind.bytes)
   end
end
tasks.gather, tasks.scatter = through(3, copying(CHOSEN, OWN)), through(1, copying(OWN, CHOSEN))

tasks.scatterAdd = through(1, function(code, kind)
   local v = target.vectors(code, kind.name, 1)
   v:load(0, CHOSEN)
   v:add(0, 0, OWN)
   v:store(CHOSEN, 0)
end)

local UNROLLED = 4

-- Lanes of up to UNROLLED elements have a kernel for their `size`, without loops. Others have 0.
local function compile(name, kind, size)
   local code, task = target.assembler(), tasks[name]
   local function take(count)
      for left = count, 1, -1 do
         task.step(code, kind, at(LEFT, left))
         for n = 1, task.walks do code:add(CURSORS[n], STEPS[n]) end
      end
   end
   local function takeInGroups(count)
      words.whileLeft(code, LEFT, count, function() take(count) end)
   end
   local function emitLane()
      for n = 1, 3 do
         code:load(CURSORS[n], STARTS[n])
         code:add(STARTS[n], field('gap' .. n))
      end
      code:load(LEFT, field('size'))
      if task.start then task.start(code, kind) end
      if size > 0 then
         code:clear(LEFT)
         take(size)
      else
         takeInGroups(UNROLLED)
         takeInGroups(1)
      end
      if task.finish then task.finish(code, kind) end
   end
   code:enter(target.saved)
   for n = 1, 3 do
      code:load(STARTS[n], field('start' .. n))
      code:load(STEPS[n], field('step' .. n))
   end
   code:repeating(field('runs'), function()
      code:load(LANES, field('lanes'))
      code:repeating(LANES, emitLane)
      for n = 1, 3 do code:add(STARTS[n], field('leap' .. n)) end
   end)
   code:leave()
   return code:finish(('serial-%s-%s-%d'):format(name, kind.name, size))
end

local pieces = require('_backend.simd.pieces')(Piece)
local WORK_PER_ELEMENT = 64
-- Threads take whole runs if each gets so many, since lanes of one run may share lines.
local RUNS_PER_THREAD = 4

local function launcher(name)
   local kernels = lazy(function(kind)
      return lazy(function(size) return compile(name, kind, size) end)
   end)
   local walks, writes = tasks[name].walks, tasks[name].writes
   return function(dim, a, b, c, pitch)
      c = c or b
      local size = (walks == 1 and a or b)._layout.size[dim]
      local kernel = kernels[a._kind][size <= UNROLLED and size or 0]
      local aBytes, bBytes, cBytes = a._kind.bytes, b._kind.bytes, c._kind.bytes
      local la, lb, lc = a._layout, b._layout, c._layout
      local aStep, bStep, cStep = la.stride[dim], lb.stride[dim], lc.stride[dim]
      local written = writes == 1 and a or writes == 2 and b or c
      if walks == 3 and not pitch then aStep, pitch = 0, aStep end
      local keepsOrder = overlapsItself(written._layout)
      local run, as, bs, cs = runs.find(dim, la, lb, lc, keepsOrder and 'rowMajor' or 'inGrids')
      local runCount, aHop, bHop, cHop = runs.grids(run, as, bs, cs)
      local sharesRuns = runCount >= min(run, RUNS_PER_THREAD * backend.threads())
      local elements = runCount * run * size
      local last = pieces:divide(sharesRuns and runCount or run, keepsOrder and 0 or elements)
      local aStart, bStart, cStart = address(a), address(b), address(c)
      local aGap, bGap, cGap = as.runStep, bs.runStep, cs.runStep
      pieces.work = elements * WORK_PER_ELEMENT
      for lane = 0, as.count - 1, runCount * run do
         for p = 0, last do
            local piece, first, count = pieces:at(p)
            local lanes = sharesRuns and run or count
            first = lane + (sharesRuns and first * run or first)
            piece.start1, piece.step1 = aStart + offset(as, first) * aBytes, aStep * aBytes
            piece.start2, piece.step2 = bStart + offset(bs, first) * bBytes, bStep * bBytes
            piece.start3, piece.step3 = cStart + offset(cs, first) * cBytes, cStep * cBytes
            piece.gap1, piece.leap1 = aGap * aBytes, (aHop - lanes * aGap) * aBytes
            piece.gap2, piece.leap2 = bGap * bBytes, (bHop - lanes * bGap) * bBytes
            piece.gap3, piece.leap3 = cGap * cBytes, (cHop - lanes * cGap) * cBytes
            piece.runs, piece.lanes = sharesRuns and count or runCount, lanes
            piece.size, piece.pitch = size, (pitch or 0) * aBytes
         end
         pieces:run(kernel)
      end
      tensor.keep(a, b, c)
   end
end

---`cumsum` and `cumprod` take `(dim, x, result)`, and `max` and `min` `(dim, x, values, indices)`.
---`gather` and `scatter` take `(dim, x, index, other)`, and pair `other[i]` with `x[index[i]]` in
---each lane. Given a `pitch` as well, they pair it with `x[i + (index[i] - 1) * pitch]`.
---`scatterAdd` adds reals, and is otherwise `scatter`. Indices are longs.
return lazy(launcher)
