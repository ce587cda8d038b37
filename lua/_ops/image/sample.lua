-- Reads a picture at arbitrary positions: the work behind rotations, polar maps and warps.
-- Formulas find the pixel before each position and the weight of each tap, and a kernel sums them.
local blend = require '_ops.image.blend'
local copy = require '_ops.copy'
local even = require('_ops.nn.cuts').even
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local nearestByte = require('_ops.image.pick').nearestByte
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local format, min = string.format, math.min
local Byte, Double, Float, Int, view = kinds.Byte, kinds.Double, kinds.Float, kinds.Int, tensor.view

local sample = {}

---The column that marks a position as outside the picture.
sample.OUTSIDE = -1

local atMost = map('position; last', 'min(position, last)')

local function weightOf(text)
   return map('position; tap, last', [[
      local whole = floor(max(position, 0))
      local part = max(position, 0) - whole
      ]] .. text)
end

---@type table<string, SamplingFilter>
local FILTERS = {
   simple = {taps = 1, first = 0},
   bilinear = {taps = 2, first = 0, weigh = weightOf 'return where(tap, part, 1 - part)'},
   bicubic = {taps = 4, first = -1, pads = true, weigh = weightOf [[
      local d = abs(part - tap)
      local weight = where(lt(d, 1), (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)
      return where(ge(whole + tap, 0) * le(whole + tap, last), weight, 0)]]},
   -- Of sin(pi * d), the taps share all but the sign.
   lanczos = {taps = 6, first = -2, isNormalised = true, weigh = weightOf(format([[
      local d, sign = max(part, 1e-30) - tap, 1 - 2 * tap + 4 * floor(0.5 * tap)
      return sign * sin(%.17g * d) / (d * d)]], math.pi / 3))},
}

-- Generated code takes enough for threads to share the formulas too, or the weights would cross
-- between their caches. Other back ends are quicker on less.
local BAND_PIXELS, SMALL_BAND_PIXELS = 65536, 4096
local columnsOf, rowsOf, wholesOf, weightsOf = scratch(), scratch(), scratch(), scratch()
local realsOf, valuesOf = scratch(), scratch()

-- Rows that are a power of two apart would compete for one set of the cache.
local STAGGER = 40

local function staggered(buffer, kind, rows, count)
   local room = buffer(kind, layouts.of(rows, count + STAGGER))
   return view(room, layouts.narrowed(room._layout, 2, count))
end

local function fillAxis(wholes, weights, axis, filter, positions, last)
   local band, pitch = positions._layout, wholes._layout.pitch
   atMost(view(wholes, band, axis * pitch), positions, last)
   if not weights then return end
   for k = 0, filter.taps - 1 do
      filter.weigh(view(weights, band, (axis * filter.taps + k) * pitch), positions,
                   filter.first + k, last)
   end
end

local function fillBand(result, source, filter, pad, kind, us, vs)
   local size, count = source._layout.size, us._layout.count
   local wholes = staggered(wholesOf, Int, 2, count)
   local weights = filter.weigh and staggered(weightsOf, Double, 2 * filter.taps, count)
   fillAxis(wholes, weights, 0, filter, us, size[3] - 1)
   fillAxis(wholes, weights, 1, filter, vs, size[2] - 1)
   local values = result._kind == Byte and valuesOf(Float, result._layout) or result
   blend.run(values, source, wholes, weights, filter, pad, kind)
   if result._kind == Byte then nearestByte(result, values) end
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
   local bandRows = even(height, (simd.available() and BAND_PIXELS or SMALL_BAND_PIXELS) / width)
   pad = source._kind.cast(pad)
   if source._kind == Byte then source = copy.into(realsOf(Float, source._layout), source) end
   for first = 0, height - 1, bandRows do
      local band = layouts.of(min(bandRows, height - first), width)
      local us, vs = columnsOf(Double, band), rowsOf(Double, band)
      locate(first, us, vs)
      fillBand(tensor.slices(result, 2, first, band.length), source, FILTERS[mode], pad, kind, us,
               vs)
   end
end

return sample
