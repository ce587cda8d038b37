-- Lanes taken an element at a time: running totals and extremes of integers, and moves and sums
-- through indices. A Lua loop takes 20 ns to start on each lane, and has no threads.
local ffi = require 'ffi'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local runs = require '_backend.simd.runs'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local at, address, overlapsItself = target.at, tensor.address, layouts.overlapsItself
local offset = layouts.offset

-- Three operands. In bytes, a step leads along a lane and a gap to the next lane.
local Piece = ffi.typeof[[struct {
   int64_t start1, start2, start3, step1, step2, step3, gap1, gap2, gap3, lanes, size, pitch;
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

local function compile(name, kind)
   local code, task = target.assembler(), tasks[name]
   local function takeInGroups(count)
      words.whileLeft(code, LEFT, count, function()
         for left = count, 1, -1 do
            task.step(code, kind, at(LEFT, left))
            for n = 1, task.walks do code:add(CURSORS[n], STEPS[n]) end
         end
      end)
   end
   code:enter(target.saved)
   for n = 1, 3 do
      code:load(STARTS[n], field('start' .. n))
      code:load(STEPS[n], field('step' .. n))
   end
   code:load(LANES, field('lanes'))
   code:repeating(LANES, function()
      for n = 1, 3 do
         code:load(CURSORS[n], STARTS[n])
         code:add(STARTS[n], field('gap' .. n))
      end
      code:load(LEFT, field('size'))
      if task.start then task.start(code, kind) end
      takeInGroups(UNROLLED)
      takeInGroups(1)
      if task.finish then task.finish(code, kind) end
   end)
   code:leave()
   return code:finish(('serial-%s-%s'):format(name, kind.name))
end

local pieces = require('_backend.simd.pieces')(Piece)
local WORK_PER_ELEMENT = 64

local function launcher(name)
   local kernels = lazy(function(kind) return compile(name, kind) end)
   local walks, writes = tasks[name].walks, tasks[name].writes
   return function(dim, a, b, c, pitch)
      c = c or b
      local kernel, size = kernels[a._kind], (walks == 1 and a or b)._layout.size[dim]
      local aBytes, bBytes, cBytes = a._kind.bytes, b._kind.bytes, c._kind.bytes
      local aStep, written = a._layout.stride[dim], writes == 1 and a or writes == 2 and b or c
      if walks == 3 and not pitch then aStep, pitch = 0, aStep end
      local keepsOrder = overlapsItself(written._layout)
      local run, as, bs, cs =
         runs(dim, a._layout, b._layout, c._layout, keepsOrder and 'rowMajor' or 'any')
      local last = pieces:divide(run, keepsOrder and 0 or run * size)
      local aStart, bStart, cStart = address(a), address(b), address(c)
      pieces.work = run * size * WORK_PER_ELEMENT
      for lane = 0, as.count - 1, run do
         for p = 0, last do
            local piece, first, count = pieces:at(p)
            piece.start1 = aStart + (offset(as, lane) + first * as.runStep) * aBytes
            piece.start2 = bStart + (offset(bs, lane) + first * bs.runStep) * bBytes
            piece.start3 = cStart + (offset(cs, lane) + first * cs.runStep) * cBytes
            piece.gap1, piece.step1 = as.runStep * aBytes, aStep * aBytes
            piece.gap2, piece.step2 = bs.runStep * bBytes, b._layout.stride[dim] * bBytes
            piece.gap3, piece.step3 = cs.runStep * cBytes, c._layout.stride[dim] * cBytes
            piece.lanes, piece.size, piece.pitch = count, size, (pitch or 0) * aBytes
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
