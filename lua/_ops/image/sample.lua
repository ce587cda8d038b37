-- Reads a picture at arbitrary positions: the work behind rotations, polar maps and warps.
local generate = require '_host.generate'
local kinds = require '_tensor.kinds'
local lazy = require '_host.lazy'
local tensor = require '_tensor'
local abs, floor, max, min, sin, pi = math.abs, math.floor, math.max, math.min, math.sin, math.pi
local concat, format, single = table.concat, string.format, kinds.Float.cast

local sample = {}

---The column that marks a position as outside the picture.
sample.OUTSIDE = -1

local function lanczos(distance)
   if abs(distance) < 1e-6 then return 1 end
   return 3 * sin(pi * distance) * sin(pi * distance / 3) / (pi * distance) ^ 2
end

-- `weights` is Lua for the weight of each tap, at a fraction `t` past the middle one.
-- Taps beyond the edge repeat it, unless the filter `pads`.
local FILTERS = {
   simple = {taps = 1, weights = '1'},
   bilinear = {taps = 2, weights = '1 - t, t'},
   bicubic = {taps = 4, pads = true, weights = [[
      t * ((2 - t) * t - 1) / 2, 1 + t * t * (3 * t - 5) / 2,
      t * (1 + t * (4 - 3 * t)) / 2, t * t * (t - 1) / 2]]},
   lanczos = {
      taps = 6, normalised = true, weights = generate.each('lanczos(t + 3 - @)', 1, 6, ', '),
   },
}

-- For one axis, turns positions into the offsets and weights of their taps.
local STENCIL = [[
return function(offsets, weights, positions, width, last, stride)
   for x = 0, width - 1 do
      local whole = floor(positions[x])
      local t, first, at = positions[x] - whole, whole - $before - 1, x * $taps - 1
      local _ <<1,$taps:, w@>> = nil, $weights
      local scale = normalised and 1 / (0 <<1,$taps: + w@>>) or 1
      <<1,$taps:
      local tap@ = max(0, min(first + @, last))
      if pads and tap@ ~= first + @ then w@ = 0 end
      offsets[at + @], weights[at + @] = tap@ * stride, w@ * scale>>
   end
end]]

local BLEND = [[
return function(to, from, width, us, columns, across, rows, down, pad)
   for x = 0, width - 1 do
      if us[x] < 0 then
         to[x] = pad
      else
         local at = x * $taps - 1
         <<1,$taps:local c@, w@ = columns[at + @], across[at + @] >>
         local value = $sum
         if pads and pad ~= 0 then
            value = value + pad * (1 - (0 <<1,$taps: + w@>>) * (0 <<1,$taps: + down[at + @]>>))
         end
         to[x] = bytes and max(0, min(single(single(value) + 0.5), 255)) or value
      end
   end
end]]

local function weightedSum(taps)
   local rows = {}
   for j = 1, taps do
      local row = generate.each(format('w@ * from[rows[at + %d] + c@]', j), 1, taps, ' + ')
      rows[j] = format('down[at + %d] * (%s)', j, row)
   end
   return concat(rows, ' + ')
end

local loops = lazy(function(mode)
   local filter = FILTERS[mode]
   local fragments = {
      taps = filter.taps, before = floor((filter.taps - 1) / 2), weights = filter.weights,
      sum = weightedSum(filter.taps),
   }
   return lazy(function(kind)
      local values = {
         floor = floor, min = min, max = max, lanczos = lanczos, single = single,
         pads = filter.pads or false, normalised = filter.normalised or false,
         bytes = kind == kinds.Byte,
      }
      return {
         stencil = generate.run('stencil', STENCIL, values, fragments),
         blend = generate.run('blend', BLEND, values, fragments),
      }
   end)
end)

---Fills `result` row by row. `locate(y, us, vs)` sets the source column and row of each pixel of
---row `y`, counting from 0: both within the picture, or else the column is `sample.OUTSIDE`.
---@param result Tensor contiguous, planes x height x width
---@param source Tensor with as many planes, and the same type
---@param mode 'simple'|'bilinear'|'bicubic'|'lanczos' 'simple' rounds positions down
---@param pad number the value outside the picture
---@param locate fun(y: integer, us: ffi.cdata*, vs: ffi.cdata*)
function sample.into(result, source, mode, pad, locate)
   local size, stride = source._layout.size, source._layout.stride
   local height, width = result._layout.size[2], result._layout.size[3]
   local loop, taps = loops[mode][source._kind], width * FILTERS[mode].taps
   local doubles, longs = kinds.Double.array, kinds.Long.array
   local us, vs, across, down = doubles(width), doubles(width), doubles(taps), doubles(taps)
   local columns, rows = longs(taps), longs(taps)
   local to, from = tensor.pointer(result), tensor.pointer(source)
   pad = source._kind.cast(pad)
   for y = 0, height - 1 do
      locate(y, us, vs)
      loop.stencil(columns, across, us, width, size[3] - 1, stride[3])
      loop.stencil(rows, down, vs, width, size[2] - 1, stride[2])
      for plane = 0, size[1] - 1 do
         loop.blend(to + (plane * height + y) * width, from + plane * stride[1], width,
                    us, columns, across, rows, down, pad)
      end
   end
   tensor.keep(result, source)
end

return sample
