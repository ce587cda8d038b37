-- Max pooling over windows whose places come from a uniform sample for each plane and dimension.
local define = require('_ops').define
local regions = require '_ops.nn.regions'
local tensor = require '_tensor'
local floor, min = math.floor, math.min

local fractional = {}

-- The arithmetic is in the input's precision, so that the windows are Torch7's.
local function startsOf(sample, room, count, round)
   local starts, step = {}, round(room / (count - 1))
   local origin = floor(round(sample * step))
   for i = 1, count - 1 do
      local start = floor(round(round(i - 1 + sample) * step)) - origin
      starts[i] = start >= 0 and min(start, room) or 0
   end
   starts[count] = room
   return starts
end

---Tensors are contiguous. The lists have an entry for each dimension, the slowest first.
---@param output Tensor
---@param positions Tensor of Long
---@param input Tensor
---@param samples Tensor for each plane, its fastest dimension first
---@param sizes integer[] of a plane
---@param pool integer[] of a window
---@param counts integer[] of windows
---@param boxes Boxes
local function maxForward(output, positions, input, samples, sizes, pool, counts, boxes)
   regions.maxForward(output, positions, input, boxes, function(plane)
      local starts = {}
      for d = 1, #sizes do
         local sample = tensor.pointer(samples)[(plane + 1) * #sizes - d]
         starts[d] = startsOf(sample, sizes[d] - pool[d], counts[d], input._kind.cast)
      end
      return regions.origins(sizes, starts)
   end)
end

fractional.maxForward = define('nn.fractional.maxForward',
   'output:write, positions:write, input, samples, sizes, pool, counts, boxes', maxForward)

return fractional
