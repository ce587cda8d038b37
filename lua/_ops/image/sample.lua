-- Reads a picture at arbitrary positions: the work behind rotations, polar maps and warps.
-- Formulas find the offset and weight of each tap along each axis, and a loop only sums the taps.
local copy = require '_ops.copy'
local generate = require '_host.generate'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local map = require '_ops.map'
local nearestByte = require('_ops.image.pick').nearestByte
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local floor, max, min = math.floor, math.max, math.min
local concat, format = table.concat, string.format
local Byte, Double, pointer, view = kinds.Byte, kinds.Double, tensor.pointer, tensor.view

local sample = {}

---The column that marks a position as outside the picture.
sample.OUTSIDE = -1

-- Taps are numbered from the pixel at or before a position.
local offsetOf = map('position; tap, last, stride',
                     'max(min(floor(max(position, 0)) + tap, last), 0) * stride')

local function weightOf(text)
   return map('position; tap, last', [[
      local whole = floor(max(position, 0))
      local part = max(position, 0) - whole
      ]] .. text)
end

-- Taps beyond the edge repeat it, unless the filter `pads`. A pass takes so many `planes`: with
-- more, LuaJIT would run out of room for the values, and leave the loop to its interpreter.
local FILTERS = {
   simple = {taps = 1, planes = 3},
   bilinear = {taps = 2, planes = 3, weigh = weightOf 'return where(tap, part, 1 - part)'},
   bicubic = {taps = 4, planes = 3, pads = true, weigh = weightOf [[
      local d = abs(part - tap)
      local weight = where(lt(d, 1), (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)
      return where(ge(whole + tap, 0) * le(whole + tap, last), weight, 0)]]},
   -- Of sin(pi * d), the taps share all but the sign.
   lanczos = {taps = 6, planes = 1, normalised = true, weigh = weightOf(format([[
      local d, sign = max(part, 1e-30) - tap, 1 - 2 * tap + 4 * floor(0.5 * tap)
      return sign * sin(%.17g * d) / (d * d)]], math.pi / 3))},
}

-- The rows of a stencil are the offsets and weights of the taps across, and then of those down.
-- Weights that a filter lacks are not read, since stray bits can pass for a Lua object.
local BLEND = [[
return function(to, from, fromPlane, stencil, row, count, pad)
   local toPlane = 0LL + count
   row, fromPlane = 0LL + row, 0LL + fromPlane
   for i = 0, count - 1 do
      local at = stencil + i
      <<1,$taps:
      local u@, v@ = 0LL + at[(@ - 1) * row], 0LL + at[(@ - 1 + 2 * $taps) * row]>>
      <<1,$weights:
      local uWeight@, vWeight@ = at[(@ - 1 + $taps) * row], at[(@ - 1 + 3 * $taps) * row]>>
      local cover = (0 <<1,$weights: + uWeight@>>) * (0 <<1,$weights: + vWeight@>>)
      <<0,$lastPlane:
      do
         local from = from + @ * fromPlane
         local value = $sum
         if normalised then value = value / cover end
         if pads and pad ~= 0 then value = value + pad * (1 - cover) end
         to[i + @ * toPlane] = value
      end>>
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

-- A loop of its own for each type of source and of sum too.
local blends = lazy(function(filter)
   local function compile(planes)
      return generate.run('blend', BLEND,
         {pads = filter.pads or false, normalised = filter.normalised or false},
         {taps = filter.taps, weights = filter.weigh and filter.taps or 0,
          sum = weightedSum(filter.taps), lastPlane = planes - 1})
   end
   return lazy(function() return lazy(function() return lazy(compile) end) end)
end)

local function fillAxis(stencil, firstRow, filter, positions, length, stride)
   local band, taps, row = positions._layout, filter.taps, stencil._layout.pitch
   for k = 0, taps - 1 do
      local tap, start = k - floor((taps - 1) / 2), (firstRow + k) * row
      offsetOf(view(stencil, band, start), positions, tap, length - 1, stride)
      if filter.weigh then
         filter.weigh(view(stencil, band, start + taps * row), positions, tap, length - 1)
      end
   end
end

local padded = map('value, column; pad', 'where(lt(column, 0), pad, value)')

local BAND_PIXELS = 4096
-- Rows that are a power of two apart would compete for one set of the cache.
local STAGGER = 40
local columnsOf, rowsOf, stencilOf, valuesOf, marksOf =
   scratch(), scratch(), scratch(), scratch(), scratch()

local function fillBand(result, source, filter, pad, kind, us, vs)
   local layout, count, most = source._layout, us._layout.count, filter.planes
   local stencil = stencilOf(Double, layouts.of(4 * filter.taps, count + STAGGER))
   fillAxis(stencil, 0, filter, us, layout.size[3], layout.stride[3])
   fillAxis(stencil, 2 * filter.taps, filter, vs, layout.size[2], layout.stride[2])
   local values = valuesOf(kind, result._layout)
   for plane = 0, layout.length - 1, most do
      blends[filter][source._kind][kind][min(most, layout.length - plane)](
         pointer(values) + plane * count, pointer(source) + plane * layout.pitch, layout.pitch,
         pointer(stencil), count + STAGGER, count, pad)
   end
   tensor.keep(stencil, source)
   if source._kind == Byte then nearestByte(values, values) end
   local marks = copy.into(marksOf(kind, us._layout), us)
   padded(result, values, view(marks, layouts.prepend(layout.length, 0, marks._layout)), pad)
end

---Fills `result` a band of rows at a time. `locate(first, us, vs)` gets the band's first row, and
---sets two matrices of doubles to the source column and row of each pixel. All count from 0. None
---is NaN, and the column is `sample.OUTSIDE` or else not negative.
---@param result Tensor contiguous, planes x height x width
---@param source Tensor with as many planes, and the same type
---@param mode 'simple'|'bilinear'|'bicubic'|'lanczos' 'simple' rounds positions down
---@param pad number the value outside the picture
---@param kind Kind Float or Double, through which each value passes
---@param locate fun(first: integer, us: Tensor, vs: Tensor)
function sample.into(result, source, mode, pad, kind, locate)
   local height, width = result._layout.size[2], result._layout.size[3]
   local bandRows = max(floor(BAND_PIXELS / width), 1)
   for first = 0, height - 1, bandRows do
      local band = layouts.of(min(bandRows, height - first), width)
      local us, vs = columnsOf(Double, band), rowsOf(Double, band)
      locate(first, us, vs)
      fillBand(tensor.slices(result, 2, first, band.length), source, FILTERS[mode],
               source._kind.cast(pad), kind, us, vs)
   end
end

return sample
