-- Max pooling over windows whose places come from a uniform sample for each plane and dimension.
local layouts = require '_tensor.layout'
local regions = require '_ops.nn.regions'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local Long = require('_tensor.kinds').Long
local floor, min = math.floor, math.min

local fractional = {}

local intervalBuffer = scratch()

-- The arithmetic is in the input's precision, so that the windows are Torch7's.
local function place(intervals, sample, room, count, length, round)
   local step = round(room / (count - 1))
   local origin = floor(round(sample * step))
   for i = 0, count - 2 do
      local start = floor(round(round(i + sample) * step)) - origin
      intervals[2 * i], intervals[2 * i + 1] = start >= 0 and min(start, room) or 0, length
   end
   intervals[2 * count - 2], intervals[2 * count - 1] = room, length
end

local function boxesOf(samples, sizes, pool, counts)
   local rank, step = #sizes, 0
   for d = 1, rank do step = step + 2 * counts[d] end
   local planes = samples._layout.count / rank
   local intervals, at = intervalBuffer(Long, layouts.of(planes * step)), 0
   for d = 1, rank do
      for plane = 0, planes - 1 do
         place(tensor.pointer(intervals) + plane * step + at,
               tensor.pointer(samples)[(plane + 1) * rank - d], sizes[d] - pool[d], counts[d],
               pool[d], samples._kind.cast)
      end
      at = at + 2 * counts[d]
   end
   return {sizes = sizes, counts = counts, intervals = intervals, planeStep = step}
end

---Tensors are contiguous, and positions are Longs. The samples list each plane's fastest dimension
---first. The sizes of a plane and of a window, and the counts of windows, list the slowest first.
---@type fun(output: Tensor, positions: Tensor, input: Tensor, samples: Tensor, ...: integer[])
fractional.maxForward = regions.define('nn.fractional.maxForward',
   'output:write, positions:write, input, samples, sizes, pool, counts',
   function(pool, output, positions, input, samples, sizes, window, counts)
      pool(output, positions, input, boxesOf(samples, sizes, window, counts))
   end)

return fractional
