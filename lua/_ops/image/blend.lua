-- Weighted sums of the pixels around each of a list of places.
local kernel = require '_backend.simd.blend'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local define = require('_ops').define
local max, min, pointer = math.max, math.min, tensor.pointer

---@class SamplingFilter taps beyond the picture repeat its edge
---@field taps 1|2|4|6 along each axis; a single tap has no weight
---@field first integer the first tap, counted from the pixel at or before a place
---@field isNormalised? boolean the sum is divided by that of the weights
---@field pads? boolean what the weights lack of 1 goes to the padding

local function blendPlace(from, layout, column, row, weights, step, filter, pad)
   local size, stride, taps = layout.size, layout.stride, filter.taps
   if taps == 1 then return from[row * stride[2] + column * stride[3]] end
   local total, across, down = 0, 0, 0
   for j = 0, taps - 1 do
      local line, sum = max(min(row + filter.first + j, size[2] - 1), 0) * stride[2], 0
      for i = 0, taps - 1 do
         local at = line + max(min(column + filter.first + i, size[3] - 1), 0) * stride[3]
         sum = sum + weights[i * step] * from[at]
      end
      local weight = weights[(taps + j) * step]
      total, across, down = total + weight * sum, across + weights[j * step], down + weight
   end
   if filter.isNormalised then return total / (across * down) end
   return filter.pads and total + pad * (1 - across * down) or total
end

local function blendEach(values, source, wholes, weights, filter, pad, through)
   local layout, columns = source._layout, pointer(wholes)
   local rows, step = columns + wholes._layout.pitch, weights and weights._layout.pitch
   for plane = 0, layout.length - 1 do
      local to = pointer(values) + plane * values._layout.pitch
      local from = pointer(source) + plane * layout.pitch
      for i = 0, values._layout.tail.count - 1 do
         to[i] = columns[i] < 0 and pad or through.cast(blendPlace(
            from, layout, columns[i], rows[i], weights and pointer(weights) + i, step, filter, pad))
      end
   end
   tensor.keep(values, source, wholes, weights)
end

local PARAMETERS = 'values:write, source, wholes, weights, filter, pad, through'

local blend = {}

---Each plane of `values` is contiguous, with an element for each place. `source` has as many planes
---and the same real type. `wholes` is two rows of ints: the column and the row at or before each
---place, where a negative column asks for `pad`. `weights` has a row of doubles for each tap
---across, and then for each tap down. Sums are rounded to the type `through`.
---@type fun(values: Tensor, source: Tensor, wholes: Tensor, weights: Tensor?,
---filter: SamplingFilter, pad: number, through: Kind)
blend.run = define('image.blend.run', PARAMETERS, {
   {name = 'simd', suits = simd.available, run = kernel},
   {name = 'loop', run = blendEach},
})

return blend
