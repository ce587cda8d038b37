-- Lanes taken an element at a time: running totals and extremes of integers, the top few reals,
-- and moves and sums through indices. A Lua loop takes 20 ns to start on each lane, has no threads,
-- and crawls if its trace happened to take a rare branch.
local backend = require '_backend.settings'
local frame = require '_backend.simd.serial.frame'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local runs = require '_backend.simd.runs'
local target = require '_backend.simd.target'
local tasks = require '_backend.simd.serial.tasks'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address, overlapsItself = target.at, tensor.address, layouts.overlapsItself
local offset, min = layouts.offset, math.min
local field, LANES, LEFT = frame.field, frame.LANES, frame.LEFT
local CURSORS, STARTS, STEPS = frame.CURSORS, frame.STARTS, frame.STEPS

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
   if task.room then code:reserve()(task.room) end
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

local pieces = require('_backend.simd.pieces')(frame.Piece)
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
            piece.size, piece.results, piece.pitch = size, lb.size[dim], (pitch or 0) * aBytes
         end
         pieces:run(kernel)
      end
      tensor.keep(a, b, c)
   end
end

---`cumsum` and `cumprod` take `(dim, x, result)`, and `max` and `min` `(dim, x, values, indices)`.
---So do `least` and `greatest`; see `shortlist.lua`.
---`gather` and `scatter` take `(dim, x, index, other)`, and pair `other[i]` with `x[index[i]]` in
---each lane. Given a `pitch` as well, they pair it with `x[i + (index[i] - 1) * pitch]`.
---`scatterAdd` adds reals, and is otherwise `scatter`. Indices are longs.
return lazy(launcher)
