-- `tensor.image`: the C routines under Torch7's package, which some programs call directly.
local calls = require 'image.calls'
local image = require 'image.namespace'
local kinds = require '_tensor.kinds'
local fail = require('_host.errors').fail

local entries = {}

-- Scripts may replace the package's functions with their own, which call these.
local crop, rotate, scale, warp = image.crop, image.rotate, image.scale, image.warp

-- A routine never resizes its destination.
local function fill(dst, result)
   if calls.tensor('the destination', dst, 2, 4):nElement() ~= result:nElement() then
      calls.refuse('the destination', 'of size ' .. result._layout.shape, dst)
   end
   dst:copy(result)
end

function entries.saturate(x)
   return calls.pixels(calls.tensor('the picture', x, 1, 5))._kind.floating and x:clamp(0, 1) or x
end

function entries.cropNoScale(src, dst, x, y) crop(dst, src, x, y) end

for name, mode in pairs{Simple = 'simple', Bilinear = 'bilinear', Bicubic = 'bicubic'} do
   entries['scale' .. name] = function(src, dst) scale(dst, src, mode) end
end

for ending, mode in pairs{[''] = 'simple', Bilinear = 'bilinear'} do
   entries['rotate' .. ending] = function(src, dst, theta) fill(dst, rotate(src, theta, mode)) end
   for name, project in pairs{polar = image.polar, logPolar = image.logpolar} do
      entries[name .. ending] = function(src, dst, full)
         project(dst, src, mode, full == 1 and 'full' or 'valid')
      end
   end
end

local WARPS = {[0] = 'simple', 'bilinear', 'bicubic', 'lanczos'}

function entries.warp(dst, src, field, mode, isOffset, border, pad)
   if not WARPS[mode] then calls.refuse('the mode', '0, 1, 2 or 3', mode) end
   border = border == 1 and 'pad' or 'clamp'
   fill(dst, warp(src, field, WARPS[mode], isOffset, border, pad ~= 0 and pad))
end

for name in ('rgb2y rgb2hsl hsl2rgb rgb2hsv hsv2rgb rgb2lab lab2rgb'):gmatch('%S+') do
   local convert = image[name]
   entries[name] = function(src, dst) fill(dst, convert(src)) end
end

for name, flip in pairs{hflip = image.hflip, vflip = image.vflip} do
   entries[name] = function(dst, src) fill(dst, flip(src)) end
end

for name, instead in pairs{colorize = 'colorize', drawRect = 'drawRect', flip = 'flip',
                           gaussian = 'gaussian', text = 'drawText', translate = 'translate'} do
   entries[name] = function()
      fail('tensor.image.%s is not supported: call image.%s', name, instead)
   end
end

for _, kind in ipairs{kinds.Byte, kinds.Float, kinds.Double} do kind.Tensor.image = entries end
