-- Weighted sums of the pixels around each of a list of places.
local generate = require '_host.generate'
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local define = require('_ops').define
local concat, format, pointer = table.concat, string.format, tensor.pointer

---@class SamplingFilter taps beyond the picture repeat its edge
---@field taps 1|2|4|6 along each axis; a single tap has no weight
---@field first integer the first tap, counted from the pixel at or before a place
---@field isNormalised? boolean the sum is divided by that of the weights
---@field pads? boolean what the weights lack of 1 goes to the padding

-- Taps are spelled out, since LuaJIT starts such short loops slowly.
local PLANE = [[
return function(to, from, layout, columns, rows, weights, step, count, pad)
   local bottom, right = layout.size[2] - 1, layout.size[3] - 1
   local down, across = layout.stride[2], layout.stride[3]
   for i = 0, count - 1 do
      local column, row = max(columns[i], 0) + first - 1, max(rows[i], 0) + first - 1
      <<1,$taps:
      local u@ = 0LL + max(min(column + @, right), 0) * across
      local v@ = 0LL + max(min(row + @, bottom), 0) * down>>
      <<1,$weights:
      local uWeight@, vWeight@ = weights[i + (@ - 1) * step], weights[i + (@ - 1 + $taps) * step]>>
      local cover = (0 <<1,$weights: + uWeight@>>) * (0 <<1,$weights: + vWeight@>>)
      local value = $sum
      if isNormalised then value = value / cover end
      if pads then value = value + pad * (1 - cover) end
      to[i] = columns[i] < 0 and pad or cast(value)
   end
end]]

local function weightedSum(taps)
   if taps == 1 then return 'from[v1 + u1]' end
   local rows = {}
   for j = 1, taps do
      local row = generate.each(format('uWeight@ * from[v%d + u@]', j), 1, taps, ' + ')
      rows[j] = format('vWeight%d * (%s)', j, row)
   end
   return concat(rows, ' + ')
end

local function compile(filter, through)
   local taps = filter.taps
   return generate.run('blend', PLANE, {
      first = filter.first, pads = filter.pads or false, cast = through.cast,
      isNormalised = filter.isNormalised or false, min = math.min, max = math.max,
   }, {taps = taps, weights = taps > 1 and taps or 0, sum = weightedSum(taps)})
end

-- A loop of its own for each type of source too.
local loops = lazy(function(filter)
   return lazy(function() return lazy(function(through) return compile(filter, through) end) end)
end)

local function blendEach(values, source, wholes, weights, filter, pad, through)
   local layout, columns = source._layout, pointer(wholes)
   for plane = 0, layout.length - 1 do
      loops[filter][source._kind][through](
         pointer(values) + plane * values._layout.pitch, pointer(source) + plane * layout.pitch,
         layout, columns, columns + wholes._layout.pitch, weights and pointer(weights),
         weights and weights._layout.pitch, values._layout.tail.count, pad)
   end
   tensor.keep(values, source, wholes, weights)
end

local kernel

local function blendGenerated(...)
   kernel = kernel or require '_backend.simd.blend'
   kernel(...)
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
   {name = 'simd', suits = simd.available, run = blendGenerated},
   {name = 'loop', run = blendEach},
})

return blend
