-- Rotations, polar maps and warps. Each says where a pixel comes from, in Torch7's single
-- precision, because the last bit of a position can decide which pixel is nearest.
local calls = require 'image.calls'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local sample = require '_ops.image.sample'
local tensor = require '_tensor'
local torch = require 'torch'
local fail = require('_host.errors').fail
local cos, exp, floor, log, max, min = math.cos, math.exp, math.floor, math.log, math.max, math.min
local sin, sqrt, pi = math.sin, math.sqrt, math.pi
local single, OUTSIDE = kinds.Float.cast, sample.OUTSIDE

-- Torch7's rotations and polar maps pass every value through a float.
local function deliverSingle(dst, result, src)
   if result._kind == kinds.Double then copy.into(result, copy.clone(result, kinds.Float)) end
   return calls.deliver(dst, result, src)
end

calls.withDestination('rotate', 1, function(dst, src, theta, mode)
   local planes, height, width = calls.picture(src)
   theta = single(calls.number('the angle', theta))
   mode = calls.choice('the mode', mode, 'simple | bilinear')
   local midX, midY, c, s = (width - 1) / 2, (height - 1) / 2, cos(theta), sin(theta)
   local isNearest, round = mode == 'simple', src._kind == kinds.Double and tonumber or single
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
   local result = sample.into(calls.canvas(planes, height, width), planes, mode, 0, locate)
   return deliverSingle(dst, result, src)
end)

-- Rows are angles, and `radius(x, columns, reach)` is the distance of column x from the centre.
local function polar(name, radius)
   calls.withDestination(name, 1, function(dst, src, mode, extent)
      local planes, height, width = calls.picture(src)
      mode = calls.choice('the interpolation', mode, 'simple | bilinear')
      local reach = calls.choice('the mode', extent, 'valid | full') == 'full'
         and single(sqrt(single(width * width + height * height)) / 2) or min(width, height) / 2
      local rows, columns = max(width, height), max(width, height)
      if dst then rows, columns = calls.sizeOf(dst, src) end
      local radii = kinds.Float.array(columns)
      for x = 0, columns - 1 do radii[x] = radius(x, columns, reach) end
      local isSingle = mode == 'bilinear' and (src._kind ~= kinds.Double or name == 'logpolar')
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
      local result = sample.into(calls.canvas(planes, rows, columns), planes, mode, 0, locate)
      return deliverSingle(dst, result, src)
   end)
end

polar('polar', function(x, columns, reach) return single(reach * x) / columns end)
polar('logpolar', function(x, columns, reach)
   return exp(single(x * single(log(reach) / columns)))
end)

local function warp(dst, src, field, mode, isOffset, border, pad)
   local planes, height, width = calls.picture(src)
   mode = calls.choice('the mode', mode, 'bilinear | simple | bicubic | lanczos')
   local pads = calls.choice('the clamp mode', border, 'clamp | pad') == 'pad'
   if pad and not pads then fail("a pad value needs the clamp mode 'pad'") end
   if pad and not tonumber(pad) then calls.refuse('the pad value', 'a number', pad) end
   local flow = copy.clone(field, kinds.Float)
   local rows, columns = flow:size(2), flow:size(3)
   local origin, shift = isOffset and 1 or 0, mode == 'simple' and 0.5 or 0
   local function locate(y, us, vs)
      local down = tensor.pointer(flow) + y * columns
      local across = down + rows * columns
      for x = 0, columns - 1 do
         local u, v = single(origin * x + across[x]), single(origin * y + down[x])
         if pads and (u < 0 or u > width - 1 or v < 0 or v > height - 1) then
            us[x], vs[x] = OUTSIDE, 0
         else
            us[x] = (u > 0 and min(u, width - 1) or 0) + shift
            vs[x] = (v > 0 and min(v, height - 1) or 0) + shift
         end
      end
   end
   local result = calls.canvas(planes, rows, columns)
   return calls.deliver(dst, sample.into(result, planes, mode, tonumber(pad) or 0, locate), src)
end

calls.withDestination('warp', 2, function(dst, src, field, mode, ...)
   if calls.tensor('the flow field', field, 3, 3):size(1) ~= 2 then
      calls.refuse('the flow field', '2 x height x width', field)
   end
   local isOffset, border, pad = ...
   return warp(dst, src, field, mode, isOffset or select('#', ...) == 0, border, pad)
end)

calls.withDestination('affinetransform', 2, function(dst, src, matrix, mode, shift, border, pad)
   local _, height, width = calls.picture(src)
   if calls.tensor('the matrix', matrix, 2, 2)._layout.shape ~= '2x2' then
      calls.refuse('the matrix', '2x2', matrix)
   end
   shift = shift or {0, 0}
   if type(shift) ~= 'table' then calls.tensor('the translation', shift, 1, 1) end
   -- The vector from each pixel to the centre.
   local inward = torch.Tensor(2, height, width)
   for axis, length in ipairs{height, width} do
      local line = length > 1 and torch.linspace(-1, 1, length) or torch.zeros(1)
      line = line:mul((1 - length) / 2):view(axis == 1 and length or 1, -1)
      inward[axis]:copy(line:expand(height, width))
   end
   local field = inward - torch.mm(matrix:typeAs(inward), inward:view(2, -1)):viewAs(inward)
   for axis = 1, 2 do field[axis]:csub(calls.number('the translation', shift[axis])) end
   return warp(dst, src, field, mode, true, border, pad)
end)
