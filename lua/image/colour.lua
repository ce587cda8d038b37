-- Colour spaces. A conversion is a formula for each plane of its result.
local calls = require 'image.calls'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local tensor = require '_tensor'
local blank, format = tensor.blank, string.format
local Byte, Float, Double = kinds.Byte, kinds.Float, kinds.Double

local toUnit = map('x', 'x / 255')
local toLevel = map('x; top', 'min(max(x * top + 0.5, 0), 255)')

local function narrowed(values, top)
   toLevel(values, values, top)
   return copy.clone(values, Byte)
end

-- A step from three planes to one plane for each formula. `shared` holds common statements.
local function step(planes, shared, ...)
   local kernels = {}
   for i, formula in ipairs{...} do kernels[i] = map(planes, shared .. ' return ' .. formula) end
   return function(source, kind)
      local plane = source._layout.tail.packed
      local result = blank(kind or source._kind, layouts.prepend(#kernels, plane.count, plane))
      local a, b, c = source[1], source[2], source[3]
      for i, kernel in ipairs(kernels) do kernel(result[i], a, b, c) end
      return result
   end
end

local function checkColours(src)
   if calls.pixels(calls.tensor('the picture', src, 2, 4)):size(1) < 3 then
      calls.refuse('the picture', '3 x height x width', src)
   end
end

-- Until June 2013 the destination came second. An empty one there cannot be a source.
local function define(name, body)
   calls.withDestination(name, 1, function(dst, src)
      if dst and src:dim() == 0 then return body(src, dst) end
      return body(dst, src)
   end)
end

local function conversion(name, convert, takesBytes)
   define(name, function(dst, src)
      checkColours(src)
      local colours, depth, result = src:narrow(1, 1, 3), src:size(1)
      if src._kind ~= Byte then
         result = convert(colours)
      elseif takesBytes then
         colours = copy.clone(colours, Float)
         toUnit(colours, colours)
         result = narrowed(convert(colours), 255)
      else
         calls.refuse('the picture', 'a Float or Double tensor', src)
      end
      if depth > 3 then result = result:cat(src:narrow(1, 4, depth - 3), 1) end
      return calls.deliver(dst, result)
   end)
end

local LUMA = '0.299 * r + 0.587 * g + 0.114 * b'
local luma = step('r, g, b', '', LUMA)

define('rgb2y', function(dst, src)
   checkColours(calls.tensor('the picture', src, 3, 3))
   if src._kind ~= Byte then return calls.deliver(dst, luma(src)) end
   return calls.deliver(dst, narrowed(luma(copy.clone(src, Double), Float), 1))
end)

conversion('rgb2yuv', step('r, g, b', '', LUMA,
   '-0.14713 * r - 0.28886 * g + 0.436 * b', '0.615 * r - 0.51499 * g - 0.10001 * b'))

conversion('yuv2rgb', step('y, u, v', '',
   'y + 1.13983 * v', 'y - 0.39465 * u - 0.5806 * v', 'y + 2.03211 * u'))

conversion('rgb2nrgb', step('r, g, b', 'local sum = r + g + b + 1e-6',
   'r / sum', 'g / sum', 'b / sum'))

local HEXAGON = [[
   local high, low = max(max(r, g), b), min(min(r, g), b)
   local chroma, grey, lightness = high - low, eq(high, low), (high + low) / 2
   local red, green = eq(high, r), eq(high, g)
   local sector = where(red, 6 * lt(g, b), where(green, 2, 4))
   local turn = where(red, g - b, where(green, b - r, r - g)) / chroma
   local hue = where(grey, 0, (turn + sector) / 6)]]

conversion('rgb2hsv', step('r, g, b', HEXAGON, 'hue', 'where(grey, 0, chroma / high)', 'high'),
           true)

conversion('rgb2hsl', step('r, g, b', HEXAGON, 'hue',
   'where(grey, 0, chroma / where(gt(lightness, 0.5), 2 - high - low, high + low))', 'lightness'),
   true)

-- Round the hexagon each plane is full for two sectors, falls, is empty for two, and rises.
conversion('hsv2rgb', step('h, s, v', [[
   local whole = floor(h * 6)
   local part = h * 6 - whole
   local function plane(lead)
      local sector = whole + lead - 6 * floor((whole + lead) / 6)
      local lack = where(lt(sector, 3), eq(sector, 2) * part, where(eq(sector, 5), 1 - part, 1))
      return v * (1 - lack * s)
   end]], 'plane(1)', 'plane(5)', 'plane(3)'), true)

conversion('hsl2rgb', step('h, s, l', [[
   local high = where(lt(l, 0.5), l * (1 + s), l + s - l * s)
   local low = 2 * l - high
   local function plane(turn)
      turn = turn + lt(turn, 0) - gt(turn, 1)
      local rising, falling = low + (high - low) * 6 * turn, low + (high - low) * (2 / 3 - turn) * 6
      return where(lt(turn, 1 / 2), where(lt(turn, 1 / 6), rising, high),
                   where(lt(turn, 2 / 3), falling, low))
   end]], 'plane(h + 1 / 3)', 'plane(h)', 'plane(h - 1 / 3)'), true)

-- CIE L*a*b* from sRGB, with the D65 white point.
local CIE = format('local EPSILON, KAPPA, WHITE_X, WHITE_Z = %s, %s, %s, %s ',
                   '216 / 24389', '24389 / 27', '0.950456', '1.088754')
local linearise = map('x', 'where(le(x, 0.04045), x / 12.92, ((x + 0.055) / 1.055) ^ 2.4)')

local toRoots = step('r, g, b', CIE .. [[
   local function root(t) return where(gt(t, EPSILON), t ^ (1 / 3), (KAPPA * t + 16) / 116) end]],
   'root((0.412453 * r + 0.35758 * g + 0.180423 * b) / WHITE_X)',
   'root(0.212671 * r + 0.71516 * g + 0.072169 * b)',
   'root((0.019334 * r + 0.119193 * g + 0.950227 * b) / WHITE_Z)')
local rootsToLab = step('x, y, z', '', '116 * y - 16', '500 * (x - y)', '200 * (y - z)')

conversion('rgb2lab', function(rgb)
   local linear = blank(Double, rgb._layout)
   linearise(linear, rgb)
   return rootsToLab(toRoots(linear), rgb._kind)
end)

local labToRgb = step('l, a, b', CIE .. [[
   local function cube(t)
      return where(gt(t * t * t, EPSILON), t * t * t, (116 * t - 16) / KAPPA)
   end
   local function encode(t)
      return where(le(t, 0.0031308), 12.92 * t, 1.055 * max(t, 0.003) ^ (1 / 2.4) - 0.055)
   end
   local root = (l + 16) / 116
   local x, y, z = cube(root + a / 500) * WHITE_X, cube(root), cube(root - b / 200) * WHITE_Z]],
   'encode(3.2404542 * x - 1.5371385 * y - 0.4985314 * z)',
   'encode(-0.969266 * x + 1.8760108 * y + 0.041556 * z)',
   'encode(0.0556434 * x - 0.2040259 * y + 1.0572252 * z)')

conversion('lab2rgb', function(lab) return labToRgb(lab:double(), lab._kind) end)
