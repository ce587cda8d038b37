-- Generated stand-ins for Torch7's two photographs, with their sizes.
local calls = require 'image.calls'
local image = require 'image.namespace'
local map = require '_ops.map'
local torch = require 'torch'

-- A lit ball on a chequered floor under a sky: shading, edges and fine detail.
local scene = map('x, y; sky, ball, floorTint', [[
   local depth = 1 / max(y + 0.02, 0.02)
   local tile = floor(2 * x * depth) + floor(2 * depth)
   local shadow = min(0.35 + 2 * ((x - 0.2) * (x - 0.2) + 16 * (y - 0.55) * (y - 0.55)), 1)
   local ground = floorTint * (0.45 + 0.5 * (tile - 2 * floor(tile / 2))) * shadow
   local air = sky + (1 - sky) * (0.75 + 0.7 * y + 0.05 * sin(9 * x + 4 * sin(11 * y)))
   local u, v = (x + 0.1) / 0.5, (y - 0.05) / 0.5
   local bulge = 1 - u * u - v * v
   local light = max(0.7 * sqrt(max(bulge, 0)) - 0.45 * u - 0.55 * v, 0)
   local lit = ball * (0.15 + 0.8 * light) + 0.6 * light ^ 40
   return floor(255 * min(where(gt(bulge, 0), lit, where(gt(y, 0), ground, air)), 1))]])

local TINTS = {{0.15, 0.9, 0.85}, {0.4, 0.25, 0.9}, {0.85, 0.2, 0.65}}

local function render(height, width)
   local function ramp(rows, columns)
      local line = torch.DoubleTensor():linspace(-1, 1, rows * columns)
      return line:view(rows, columns):expand(height, width)
   end
   local levels = torch.Tensor(3, height, width)
   for i, tint in ipairs(TINTS) do
      scene(levels[i], ramp(1, width), ramp(height, 1), unpack(tint))
   end
   return levels
end

calls.define('lena', function() return render(512, 512):div(255) end)
calls.define('fabio', function() return image.rgb2y(render(257, 271))[1]:floor():div(255) end)
