-- Reads a picture at arbitrary positions: the work behind rotations, polar maps and warps.
local generate = require '_host.generate'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local abs, floor, max, min = math.abs, math.floor, math.max, math.min
local sin, sqrt, pi = math.sin, math.sqrt, math.pi
local concat, format = table.concat, string.format

local sample = {}

---The column that marks a position as outside the picture.
sample.OUTSIDE = -1

-- sin(a) * sin(a / 3) / a^2 at each tap's distance, but for a factor that they share.
local function lanczos(t)
   t = max(t, 1e-30)
   local s = sin(pi * t / 3)
   local c = sqrt(3 * (1 - s * s))
   local ahead, behind = (c + s) / 2, (c - s) / 2
   return behind / (t + 2) ^ 2, -ahead / (t + 1) ^ 2, s / t ^ 2,
      behind / (t - 1) ^ 2, -ahead / (t - 2) ^ 2, s / (t - 3) ^ 2
end

-- `weights` is Lua for the weight of each tap, at a fraction `t` past the middle one.
-- Taps beyond the edge repeat it, unless the filter `pads`. A pass takes so many `planes`: with
-- more, LuaJIT would run out of room for the values, and leave the loop to its interpreter.
local FILTERS = {
   simple = {taps = 1, planes = 3, weights = '1'},
   bilinear = {taps = 2, planes = 3, weights = '1 - t, t'},
   bicubic = {taps = 4, planes = 2, pads = true, weights = [[
      t * ((2 - t) * t - 1) / 2, 1 + t * t * (3 * t - 5) / 2,
      t * (1 + t * (4 - 3 * t)) / 2, t * t * (t - 1) / 2]]},
   lanczos = {taps = 6, planes = 1, normalised = true, weights = 'lanczos(t)'},
}

-- Declares the offsets and weights of the taps along one axis, whose name starts all of them.
local STENCIL = [[
   local position = max(AXISs[i], 0)
   local whole = floor(position)
   local t, first = position - whole, whole - $before - 1
   local _ <<1,$taps:, w@>> = nil, $weights
   local scale = normalised and 1 / (0 <<1,$taps: + w@>>) or 1
   <<1,$taps:
   local tap = max(0, min(first + @, AXISLast))
   local AXIS@, AXISWeight@ = (0LL + tap) * AXISStride, w@ * scale
   if pads then AXISWeight@ = AXISWeight@ * (1 - min(abs(tap - first - @), 1)) end>>
]]

local PLANE = [[
do
   local from = from + @ * fromPlane
   local value = $sum
   if pads and pad ~= 0 then value = value + gap end
   to[i + @ * toPlane] = bytes and max(0, min(single(single(value) + 0.5), 255)) or value
end]]

-- It has no branch on a position, since each side of one would be a trace that starts the loop
-- again. Pixels outside are listed, and overwritten at the end.
local BLEND = [[
return function(to, from, count, us, vs, outside, pad, toPlane, source)
   local fromPlane, vStride, uStride = 0LL + source.stride[1], 0LL + source.stride[2],
      0LL + source.stride[3]
   local vLast, uLast, listed = source.size[2] - 1, source.size[3] - 1, 0
   toPlane = 0LL + toPlane
   for i = 0, count - 1 do
      outside[listed] = i
      listed = tobit(listed + tobit(min(us[i], 0) / OUTSIDE))
      $stencils
      local gap = pad * (1 - (0 <<1,$taps: + uWeight@>>) * (0 <<1,$taps: + vWeight@>>))
      $planes
   end
   for k = 0, listed - 1 do <<0,$lastPlane:to[outside[k] + @ * toPlane] = pad >> end
end]]

local function weightedSum(taps)
   local rows = {}
   for j = 1, taps do
      local row = generate.each(format('uWeight@ * from[v%d + u@]', j), 1, taps, ' + ')
      rows[j] = format('vWeight%d * (%s)', j, row)
   end
   return concat(rows, ' + ')
end

local rounded = kinds.Float.array(1)

local function single(value)
   rounded[0] = value
   return rounded[0]
end

local function compile(filter, kind, planes)
   local source = BLEND:gsub('%$stencils', STENCIL:gsub('AXIS', 'u') .. STENCIL:gsub('AXIS', 'v'))
      :gsub('%$planes', generate.each(PLANE, 0, planes - 1, '\n'))
   return generate.run('blend', source, {
      floor = floor, min = min, max = max, abs = abs, tobit = bit.tobit, lanczos = lanczos,
      single = single, OUTSIDE = sample.OUTSIDE, bytes = kind == kinds.Byte,
      pads = filter.pads or false, normalised = filter.normalised or false,
   }, {
      taps = filter.taps, before = floor((filter.taps - 1) / 2), weights = filter.weights,
      sum = weightedSum(filter.taps), lastPlane = planes - 1,
   })
end

local blends = lazy(function(mode)
   return lazy(function(kind)
      return lazy(function(planes) return compile(FILTERS[mode], kind, planes) end)
   end)
end)

local BAND_PIXELS = 4096
local columnsOf, rowsOf, listOf = scratch(), scratch(), scratch()

---Fills `result` a band of rows at a time. `locate(first, us, vs)` gets the band's first row, and
---sets two matrices of doubles to the source column and row of each pixel. All count from 0. None
---is NaN, and the column is `sample.OUTSIDE` or else not negative.
---@param result Tensor contiguous, planes x height x width
---@param source Tensor with as many planes, and the same type
---@param mode 'simple'|'bilinear'|'bicubic'|'lanczos' 'simple' rounds positions down
---@param pad number the value outside the picture
---@param locate fun(first: integer, us: Tensor, vs: Tensor)
function sample.into(result, source, mode, pad, locate)
   local layout, pointer, most = source._layout, tensor.pointer, FILTERS[mode].planes
   local height, width = result._layout.size[2], result._layout.size[3]
   local bandRows, blend = max(floor(BAND_PIXELS / width), 1), blends[mode][source._kind]
   for first = 0, height - 1, bandRows do
      local band = layouts.of(min(bandRows, height - first), width)
      local us, vs = columnsOf(kinds.Double, band), rowsOf(kinds.Double, band)
      local outside = listOf(kinds.Long, band)
      locate(first, us, vs)
      for plane = 0, layout.length - 1, most do
         blend[min(most, layout.length - plane)](
            pointer(result) + (plane * height + first) * width,
            pointer(source) + plane * layout.pitch, band.count, pointer(us), pointer(vs),
            pointer(outside), source._kind.cast(pad), height * width, layout)
      end
      tensor.keep(us, vs, outside)
   end
   tensor.keep(result, source)
end

return sample
