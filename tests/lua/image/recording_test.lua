-- The functions of `image` are recorded and replayed on another picture, or refuse.
local check = require 'check'
local image = require 'image'
local record = require('_ops.recorder').record
local replay = require '_ops.replay'

local function picture(kind)
   return torch.rand(3, 9, 12):mul(kind == 'Byte' and 255 or 1):type('torch.' .. kind .. 'Tensor')
end

-- Returns the names of the operations.
local function replays(f, make)
   local recording, other = record(f, make()), make()
   check.equal(replay(recording, other), f(other))
   local names = {}
   for _, step in ipairs(recording.steps) do names[step.operation] = true end
   return names
end

-- The operation that must be among the steps, the function, and what follows the picture.
local CALLS = {
   {'image.rescale.bilinear', 'scale', 7, 15},
   {'image.rescale.bicubic', 'scale', 20, 5, 'bicubic'},
   {'image.rescale.simple', 'scale', 7, 15, 'simple'},
   {'image.pick.single', 'crop', 1, 2, 8, 7},
   {'image.pick.flip', 'hflip'},
   {'image.pick.flip', 'vflip'},
   {'image.pick.flip', 'flip', 1},
   {'copy.into', 'translate', 2, -1},
   {'image.warps.rotate', 'rotate', 0.4},
   {'image.warps.rotate', 'rotate', 0.4, 'bilinear'},
   {'image.warps.polar', 'polar', 'bilinear', 'full'},
   {'image.warps.polar', 'logpolar'},
   {'image.warps.warp', 'warp', torch.randn(2, 5, 6), 'lanczos', true, 'pad', 1},
   {'image.warps.warp', 'affinetransform', torch.Tensor{{1, 0.2}, {0, 0.9}}},
   {'map', 'rgb2y'},
   {'map', 'rgb2hsv'},
   {'map', 'hsl2rgb'},
}
for _, call in ipairs(CALLS) do
   for _, kind in ipairs{'Byte', 'Float', 'Double'} do
      check.case(call[2] .. ' ' .. kind, function()
         local names = replays(function(x) return image[call[2]](x, unpack(call, 3)) end,
                               function() return picture(kind) end)
         check.truthy(names[call[1]], call[1])
      end)
   end
end

for _, name in ipairs{'rgb2yuv', 'yuv2rgb', 'rgb2nrgb', 'rgb2hsl', 'hsv2rgb', 'rgb2lab'} do
   check.case(name, function() replays(image[name], function() return picture('Float') end) end)
end

check.case('a flow field may be an input', function()
   replays(function(given) return image.warp(given[1], given[2]) end,
           function() return {picture('Float'), torch.randn(2, 5, 6)} end)
end)

check.case('a constant picture may be decoded', function()
   local file = image.compressPNG(picture('Byte'))
   replays(function(x) return x + image.decompress(file, 3, 'float') end,
           function() return picture('Float') end)
end)

check.case('what takes pixels into Lua or a codec refuses', function()
   for _, f in ipairs{
      function(x) return image.compressPNG(x) end,
      function(x) return image.toDisplayTensor(x) end,
      function(x) return image.lcn(x[1]) end,
      function(x) return image.y2jet(x[1] + 1) end,
   } do
      check.raises('cannot record this', record, f, picture('Float'))
   end
   check.raises('cannot record this', record, function(x) return image.decompress(x) end,
                image.compressPNG(picture('Byte')))
end)

check.done()
