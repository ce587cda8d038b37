-- Rotations, polar maps and warps. Each says where a pixel comes from, in Torch7's single
-- precision, because the last bit of a position can decide which pixel is nearest.
-- Pictures are planes x height x width and share a type. The result is contiguous.
local kinds = require '_tensor.kinds'
local sample = require '_ops.image.sample'
local tensor = require '_tensor'
local define = require('_ops').define
local cos, exp, floor, log, max, min = math.cos, math.exp, math.floor, math.log, math.max, math.min
local sin, sqrt, pi = math.sin, math.sqrt, math.pi
local single, OUTSIDE = kinds.Float.cast, sample.OUTSIDE

local warps = {}

local function rotate(result, source, theta, mode)
   local height, width = source._layout.size[2], source._layout.size[3]
   local midX, midY, c, s = (width - 1) / 2, (height - 1) / 2, cos(theta), sin(theta)
   local isNearest, round = mode == 'simple', source._kind == kinds.Double and tonumber or single
   if isNearest then c, s = single(c), single(s) end
   local function locate(y, us, vs)
      local dy = y - midY
      for x = 0, width - 1 do
         local dx, u, v = x - midX
         if isNearest then
            u = single(single(single(c * dx) - single(s * dy)) + midX)
            v = single(single(single(c * dy) + single(s * dx)) + midY)
         else
            u, v = round(round(c * dx - s * dy) + midX), round(round(c * dy + s * dx) + midY)
         end
         if not (u > -0.5 and u < width - 0.5 and v > -0.5 and v < height - 0.5) then
            us[x], vs[x] = OUTSIDE, 0
         elseif isNearest then
            us[x], vs[x] = u + 0.5, v + 0.5
         else
            us[x], vs[x] = max(u, 0), max(v, 0)
         end
      end
   end
   sample.into(result, source, mode, 0, locate)
end

---Turns a picture anticlockwise about its centre, by `theta` radians.
---@type fun(result: Tensor, source: Tensor, theta: number, mode: 'simple'|'bilinear')
warps.rotate = define('image.warps.rotate', 'result:write, source, theta, mode', rotate)

local function polar(result, source, mode, isFull, isLog)
   local height, width = source._layout.size[2], source._layout.size[3]
   local rows, columns = result._layout.size[2], result._layout.size[3]
   local reach = isFull and single(sqrt(single(width * width + height * height)) / 2)
      or min(width, height) / 2
   local radii, growth = kinds.Float.array(columns), single(log(reach) / columns)
   for x = 0, columns - 1 do
      radii[x] = isLog and exp(single(x * growth)) or single(reach * x) / columns
   end
   local isSingle = mode == 'bilinear' and (source._kind ~= kinds.Double or isLog)
   local round = isSingle and single or tonumber
   local function locate(y, us, vs)
      local angle = single(2 * pi * y / rows)
      local c, s = cos(angle), sin(angle)
      for x = 0, columns - 1 do
         local u, v = round(width / 2 - radii[x] * s), round(height / 2 + radii[x] * c)
         if not (u >= 0 and u < width and v >= 0 and v < height) then
            u, v = OUTSIDE, 0
         elseif u >= width - 1 or v >= height - 1 then
            u, v = floor(u), floor(v)
         end
         us[x], vs[x] = u, v
      end
   end
   sample.into(result, source, mode, 0, locate)
end

---The result's rows are angles, and its columns are distances from the centre, or their
---logarithms. They reach the corners if `isFull`, or else the nearest edge.
---@type fun(result: Tensor, source: Tensor, mode: string, isFull: boolean, isLog: boolean)
warps.polar = define('image.warps.polar', 'result:write, source, mode, isFull, isLog', polar)

local function warp(result, source, flow, mode, isOffset, pad)
   local height, width = source._layout.size[2], source._layout.size[3]
   local rows, columns = result._layout.size[2], result._layout.size[3]
   local origin, shift = isOffset and 1 or 0, mode == 'simple' and 0.5 or 0
   local function locate(y, us, vs)
      local down = tensor.pointer(flow) + y * columns
      local across = down + rows * columns
      for x = 0, columns - 1 do
         local u, v = single(origin * x + across[x]), single(origin * y + down[x])
         if pad and (u < 0 or u > width - 1 or v < 0 or v > height - 1) then
            us[x], vs[x] = OUTSIDE, 0
         else
            us[x] = (u > 0 and min(u, width - 1) or 0) + shift
            vs[x] = (v > 0 and min(v, height - 1) or 0) + shift
         end
      end
   end
   sample.into(result, source, mode, pad or 0, locate)
end

---`flow` is contiguous floats: the source's row for each pixel, and then its column. They count
---from the pixel if `isOffset`, or else from 0. Outside lies `pad`, or else the nearest edge.
---@type fun(result: Tensor, source: Tensor, flow: Tensor, mode: string, isOffset: boolean,
---pad?: number)
warps.warp = define('image.warps.warp', 'result:write, source, flow, mode, isOffset, pad', warp)

return warps
