-- Rotations, polar maps and warps.
local calls = require 'image.calls'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local torch = require 'torch'
local warps = require '_ops.image.warps'
local fail = require('_host.errors').fail
local max, single = math.max, kinds.Float.cast

calls.withDestination('rotate', 1, function(dst, src, theta, mode)
   local planes, height, width = calls.picture(src)
   theta = single(calls.number('the angle', theta))
   mode = calls.choice('the mode', mode, 'simple | bilinear')
   local result = calls.canvas(planes, height, width)
   warps.rotate(result, planes, theta, mode)
   return calls.deliver(dst, result, src)
end)

for name, isLog in pairs{polar = false, logpolar = true} do
   calls.withDestination(name, 1, function(dst, src, mode, extent)
      local planes, height, width = calls.picture(src)
      mode = calls.choice('the interpolation', mode, 'simple | bilinear')
      local isFull = calls.choice('the mode', extent, 'valid | full') == 'full'
      local rows, columns = max(width, height), max(width, height)
      if dst then rows, columns = calls.sizeOf(dst, src) end
      local result = calls.canvas(planes, rows, columns)
      warps.polar(result, planes, mode, isFull, isLog)
      return calls.deliver(dst, result, src)
   end)
end

local function warp(dst, src, field, mode, isOffset, border, pad)
   local planes = calls.picture(src)
   mode = calls.choice('the mode', mode, 'bilinear | simple | bicubic | lanczos')
   local pads = calls.choice('the clamp mode', border, 'clamp | pad') == 'pad'
   if pad and not pads then fail("a pad value needs the clamp mode 'pad'") end
   if pad and not tonumber(pad) then calls.refuse('the pad value', 'a number', pad) end
   local result = calls.canvas(planes, field:size(2), field:size(3))
   warps.warp(result, planes, copy.clone(field, kinds.Float), mode, not not isOffset,
              pads and (tonumber(pad) or 0) or nil)
   return calls.deliver(dst, result, src)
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
