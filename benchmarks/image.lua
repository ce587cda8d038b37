-- Plain Torch7 code, so the same file times this project and Torch7 itself.
-- Usage: th image.lua [PATTERN]
-- Prints one line a workload: name, best seconds, checksum.
require 'image'
torch.setdefaulttensortype('torch.FloatTensor')
torch.manualSeed(1)

local floats = torch.rand(3, 375, 500)
local doubles, bytes, thumbnail = floats:double(), (floats * 255):byte(), torch.rand(3, 32, 32)
local lab = image.rgb2lab(floats)

-- A name, then the call.
local workloads = {
   {'scale_down', image.scale, floats, 224, 224},
   {'scale_up', image.scale, floats, 800, 600},
   {'scale_down_double', image.scale, doubles, '^256'},
   {'scale_down_byte', image.scale, bytes, '^256'},
   {'scale_thumbnail', image.scale, thumbnail, 64, 64},
   {'scale_game_frame', image.scale, torch.rand(210, 160), 84, 84},
   {'scale_bicubic', image.scale, floats, '^256', 'bicubic'},
   {'scale_simple', image.scale, floats, 800, 600, 'simple'},
   {'crop', image.crop, floats, 'c', 224, 224},
   {'hflip', image.hflip, floats},
   {'hflip_into', image.hflip, floats:clone(), floats},
   {'rgb2y', image.rgb2y, floats},
   {'rgb2y_byte', image.rgb2y, bytes},
   {'rgb2yuv', image.rgb2yuv, floats},
   {'yuv2rgb', image.yuv2rgb, floats},
   {'rgb2hsv', image.rgb2hsv, floats},
   {'rgb2hsv_byte', image.rgb2hsv, bytes},
   {'hsl2rgb', image.hsl2rgb, floats},
   {'rgb2lab', image.rgb2lab, floats},
   {'lab2rgb', image.lab2rgb, lab},
}

local time = paths.dofile 'timing.lua'
for _, workload in ipairs(workloads) do
   if workload[1]:find(arg[1] or '') then
      time(workload[1], function() return workload[2](unpack(workload, 3)) end)
   end
end
