-- Convolution and cross-correlation in any number of dimensions, on contiguous tensors:
-- outputs x size... from inputs x size... and a kernel of outputs x inputs x size...
-- A tap is one position of the kernel; in memory it is a fixed offset from its window's corner.
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local generate = require '_host.generate'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local define = require('_ops').define
local pointer, view, offset, prepend = tensor.pointer, tensor.view, layouts.offset, layouts.prepend

local correlation = {}

-- The sizes of `part`, as a corner of `whole`.
local function within(part, whole)
   if part.dim == 0 then return part end
   return prepend(part.length, whole.pitch, within(part.tail, whole.tail))
end

local function offsetsOf(layout)
   local offsets = {}
   for i = 1, layout.count do offsets[i] = offset(layout, i - 1) end
   return offsets
end

-- A valid result gathers from the larger tensor; a full one is the larger, and is scattered to.
local ROWS = [[
return function(small, large, weights, taps, corners, length)
   for row = 0, corners.count / length - 1 do
      local near, corner = small + row * length, large + offset(corners, row * length)
      for tap = 1, #taps do
         local weight, far = weights[tap - 1] + $zero, corner + taps[tap]
         for i = 0, length - 1 do $to[i] = $to[i] + weight * $from[i] end
      end
   end
end]]

local function rowLoops(to, from)
   return lazy(function(kind)
      return generate.run('correlation', ROWS, {offset = offset},
                          {to = to, from = from, zero = kind.integer and '0LL' or '0'})
   end)
end
local gathering, scattering = rowLoops('near', 'far'), rowLoops('far', 'near')

-- With few taps, one pass along a row takes them all: on short rows, starting a loop is the cost.
local FEW_TAPS = 32
local ALL_TAPS = [[
return function(small, large, weights, taps, corners, length)
   <<1,$taps:local weight@, tap@ = weights[@ - 1] + $zero, taps[@] >>
   for row = 0, corners.count / length - 1 do
      local near, far = small + row * length, large + offset(corners, row * length)
      for i = 0, length - 1 do near[i] = near[i] <<1,$taps: + weight@ * far[i + tap@]>> end
   end
end]]

local gatheringAtOnce = lazy(function(taps)
   return lazy(function(kind)
      return generate.run('correlation', ALL_TAPS, {offset = offset},
                          {taps = taps, zero = kind.integer and '0LL' or '0'})
   end)
end)

local function byLoops(result, input, kernel, isFull)
   local small, large = isFull and input or result, isFull and result or input
   local window = kernel._layout.tail.tail
   local loop = (isFull and scattering or window.count <= FEW_TAPS and gatheringAtOnce[window.count]
                    or gathering)[input._kind]
   local taps = offsetsOf(within(window, large._layout.tail))
   local corners = within(small._layout.tail, large._layout.tail)
   local inputs, length = input._layout.length, corners.size[corners.dim]
   copy.zero(result)
   for o = 0, result._layout.length - 1 do
      for i = 0, inputs - 1 do
         local to = pointer(result) + o * result._layout.pitch
         local from = pointer(input) + i * input._layout.pitch
         loop(isFull and from or to, isFull and to or from,
              pointer(kernel) + (o * inputs + i) * window.count, taps, corners, length)
      end
   end
   tensor.keep(result, input, kernel)
end

local function widened(plane, window)
   if plane.dim == 0 then return plane end
   local tail = widened(plane.tail, window.tail)
   return prepend(plane.length + 2 * (window.length - 1), tail.count, tail)
end

local room = scratch()

local function padded(input, window)
   local plane = widened(input._layout.tail, window)
   local larger = copy.zero(room(input._kind, prepend(input._layout.length, plane.count, plane)))
   local margin = within(window, plane).reach - 1
   copy.into(view(larger, within(input._layout, larger._layout), margin), input)
   return larger
end

local function flipped(kernel)
   local result, taps = tensor.blank(kernel._kind, kernel._layout), kernel._layout.tail.tail.count
   local to, from = pointer(result), pointer(kernel)
   for first = 0, kernel._layout.count - 1, taps do
      for t = 0, taps - 1 do to[first + t] = from[first + taps - 1 - t] end
   end
   tensor.keep(kernel)
   return result
end

local nonFinite = fold('x', 'ne(x * 0, 0)', 'sum')

-- A full result is a valid one of a padded input, unless that would be mostly padding.
local MOST_WASTE = 8

local generated = {
   name = 'simd',
   suits = function(result, input, kernel, isFull)
      if not (input._kind.floating and simd.available()) then return false end
      -- Padding would turn an infinite weight into NaN.
      return not isFull or result._layout.tail.count <= MOST_WASTE * input._layout.tail.count
         and nonFinite(false, kernel) == 0
   end,
   run = function(result, input, kernel, isFull, isFlipped)
      if isFull then input = padded(input, kernel._layout.tail.tail) end
      require('_backend.simd.correlate')(result, input, kernel, isFlipped)
   end,
}

local loops = {
   name = 'loop',
   run = function(result, input, kernel, isFull, isFlipped)
      byLoops(result, input, isFlipped ~= isFull and flipped(kernel) or kernel, isFull)
   end,
}

---Overwrites `result`, which has the right sizes and overlaps neither operand. `isFull` keeps the
---windows that hang over an edge, and `isFlipped` reverses the kernel, which makes a convolution.
---@type fun(result: Tensor, input: Tensor, kernel: Tensor, isFull: boolean, isFlipped: boolean)
correlation.correlate = define('correlation.correlate',
                               'result:write, input, kernel, isFull, isFlipped', {generated, loops})

return correlation
