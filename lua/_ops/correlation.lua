-- Convolution and cross-correlation in any number of dimensions, on contiguous tensors:
-- outputs x size... from inputs x size... and a kernel of outputs x inputs x size...
-- A tap is one position of the kernel; in memory it is a fixed offset from its window's corner.
local blas = require '_ops.blas'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local generate = require '_host.generate'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local map = require '_ops.map'
local tensor = require '_tensor'
local define = require('_ops').define
local pointer, view, offset, prepend = tensor.pointer, tensor.view, layouts.offset, layouts.prepend
local min, max, floor, unpack = math.min, math.max, math.floor, unpack

local correlation = {}

local BULK_FROM, MOST_WASTE, LONG_ROW = 4096, 6, 96
local STRETCH, TAPS_A_PASS, COLUMN_ELEMENTS, LEAST_COLUMNS = 65536, 5, 2 ^ 17, 64

-- The sizes of `part`, as a corner of `whole`.
local function within(part, whole)
   return layouts.new(part.size, whole.stride)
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

local function weightedSums(parameter, start)
   return lazy(function(taps)
      local each = generate.each
      return map(parameter .. each('x@ ', 1, taps) .. ';' .. each('w@ ', 1, taps),
                 start .. each(' + w@ * x@', 1, taps))
   end)
end
local firstSums, laterSums = weightedSums('', '0'), weightedSums('sum ', 'sum')

-- One output plane: `sum` becomes a weighted sum of shifted views of the input.
local function addTaps(sum, input, part, first, weights, taps)
   for done = 0, #taps - 1, TAPS_A_PASS do
      local count, operands = min(TAPS_A_PASS, #taps - done), {}
      for t = 1, count do operands[t] = view(input, part, first + taps[done + t]) end
      for t = 1, count do operands[count + t] = weights[done + t - 1] end
      if done == 0 then
         firstSums[count](sum, unpack(operands))
      else
         laterSums[count](sum, sum, unpack(operands))
      end
   end
end

local function byStretches(wide, input, kernel, windows, span)
   local taps = offsetsOf(windows)
   for first = 0, span - 1, STRETCH do
      local line = layouts.of(min(STRETCH, span - first))
      addTaps(view(wide, line, first), input, line, first, pointer(kernel), taps)
   end
   tensor.keep(kernel)
end

-- Long rows can go straight to the result, a band of them at a time.
local function byBands(result, input, kernel, windows, wanted)
   local taps, plane = offsetsOf(windows), result._layout.tail
   local band = max(1, floor(STRETCH / plane.pitch))
   for first = 0, plane.length - 1, band do
      local rows = min(band, plane.length - first)
      addTaps(view(result, layouts.narrowed(plane, 1, rows), first * plane.pitch), input,
              layouts.narrowed(wanted, 1, rows), first * wanted.pitch, pointer(kernel), taps)
   end
   tensor.keep(kernel)
end

-- Several: a block of windows at a time becomes the columns of a matrix.
local function byProducts(wide, input, kernel, windows, span)
   local outputs = wide._layout.length
   local block = max(LEAST_COLUMNS, floor(COLUMN_ELEMENTS / windows.count))
   local weights = view(kernel, layouts.of(outputs, windows.count))
   local scratch = tensor.blank(input._kind, layouts.of(windows.count, min(block, span)))
   local sizes, strides = layouts.lists(windows)
   for first = 0, span - 1, block do
      local width = min(block, span - first)
      sizes[windows.dim + 1], strides[windows.dim + 1] = width, 1
      local columns = view(scratch, layouts.of(windows.count, width))
      copy.into(columns, view(input, layouts.new(sizes, strides), first))
      blas.gemm(view(wide, prepend(outputs, wide._layout.pitch, layouts.of(width)), first), 0, 1,
                weights, columns)
   end
end

-- A valid correlation of each plane as one long row. The windows that wrap round an edge are
-- computed too, and dropped.
local function inBulk(result, input, kernel)
   local plane, outputs = input._layout.tail, result._layout.length
   local wanted = within(result._layout.tail, plane)
   local windows = within(kernel._layout.tail, input._layout)
   if outputs == 1 and wanted.size[wanted.dim] >= LONG_ROW then
      return byBands(result, input, kernel, windows, wanted)
   end
   local wide = tensor.blank(input._kind, layouts.of(outputs, wanted.reach))
   local method = outputs == 1 and byStretches or byProducts
   method(wide, input, kernel, windows, wanted.reach)
   copy.into(result, view(wide, prepend(outputs, wanted.reach, wanted)))
end

local function paddedPlane(input, window)
   local sizes = {}
   for d = 1, window.dim do sizes[d] = input._layout.size[d + 1] + 2 * (window.size[d] - 1) end
   return layouts.new(sizes)
end

local function padded(input, window, plane)
   local larger = tensor.new(input._kind, prepend(input._layout.length, plane.count, plane))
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

local bulk = {
   name = 'bulk',
   suits = function(result, input, kernel, isFull)
      local positions = (isFull and input or result)._layout.tail.count
      if not input._kind.floating or positions * kernel._layout.count < BULK_FROM then return end
      local plane = isFull and paddedPlane(input, kernel._layout.tail.tail) or input._layout.tail
      -- Padding would turn an infinite weight into NaN.
      return within(result._layout.tail, plane).reach <= MOST_WASTE * positions
         and not (isFull and nonFinite(false, kernel) > 0) and plane
   end,
   run = function(result, input, kernel, isFull, isFlipped, plane)
      inBulk(result, isFull and padded(input, kernel._layout.tail.tail, plane) or input,
             isFlipped and flipped(kernel) or kernel)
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
correlation.correlate =
   define('correlation.correlate', 'result:write, input, kernel, isFull, isFlipped', {bulk, loops})

return correlation
