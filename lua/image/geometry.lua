-- Scaling, cropping, shifting and flipping.
local calls = require 'image.calls'
local copy = require '_ops.copy'
local image = require 'image.namespace'
local pick = require '_ops.image.pick'
local rescale = require '_ops.image.rescale'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local abs, floor, max, min = math.abs, math.floor, math.max, math.min

-- The width and height that a size such as 256, '^256', '64x48', '*2/3' or '*1.5' stands for.
local function resolve(size, width, height)
   local times, over = tonumber(size), max(width, height)
   if not times and type(size) == 'string' then
      local across, down = size:match('(%d+)x(%d+)')
      if across then return across, down end
      times, over = size:match('%^(%d+)'), min(width, height)
      if not times then times, over = size:match('%*(%d+)/(%d+)') end
      if not times then times, over = tonumber(size:match('%*(.+)')), 1 end
   end
   if not times then
      calls.refuse('the size', "a number, 'WxH', '^MIN', '*FACTOR' or '*N/D'", size)
   end
   return width * times / over, height * times / over
end

local function scaled(planes, height, width, mode)
   mode = calls.choice('the mode', mode, 'bilinear | bicubic | simple')
   local result = calls.canvas(planes, height, width)
   rescale[mode](result, planes)
   return result
end

calls.withDestination('scale', 1, function(dst, src, ...)
   local planes, height, width = calls.picture(src)
   local first, second, mode = ...
   if dst then
      if second then fail('a destination gives the size, so only a mode may follow the source') end
      mode, height, width = first, calls.sizeOf(dst, src)
   else
      if tonumber(second) then
         width, height = first, second
      else
         mode, width, height = second, resolve(first, width, height)
      end
      width = max(calls.integer('the width', width), 1)
      height = max(calls.integer('the height', height), 1)
   end
   return calls.deliver(dst, scaled(planes, height, width, mode), src)
end)

local function window(planes, x, y, width, height)
   return planes:narrow(2, y + 1, height):narrow(3, x + 1, width)
end

-- The share of the spare width and height that lies before a crop.
local ANCHORS = {c = {0.5, 0.5}, tl = {0, 0}, tr = {1, 0}, bl = {0, 1}, br = {1, 1}}

calls.withDestination('crop', 1, function(dst, src, left, top, right, bottom)
   local planes, fullHeight, fullWidth = calls.picture(src)
   local width, height
   if type(left) == 'string' and not tonumber(left) then
      local anchor = ANCHORS[calls.choice('the format', left, 'c | tl | tr | bl | br')]
      width, height = calls.number('the width', top), calls.number('the height', right)
      left, top = (fullWidth - width) * anchor[1], (fullHeight - height) * anchor[2]
      if anchor == ANCHORS.c then left, top = floor(left), floor(top) end
   elseif dst and not right then
      height, width = calls.sizeOf(dst, src)
   else
      width = calls.number('x2', right) - calls.number('x1', left)
      height = calls.number('y2', bottom) - calls.number('y1', top)
   end
   left, top = calls.integer('x1', left), calls.integer('y1', top)
   width, height = calls.count('the width', width), calls.count('the height', height)
   if left < 0 or top < 0 or left + width > fullWidth or top + height > fullHeight then
      fail('crop goes outside bounds of src: %.14gx%.14g at (%.14g, %.14g) in %dx%d',
           width, height, left, top, fullWidth, fullHeight)
   end
   local result = calls.canvas(planes, height, width)
   pick.single(result, window(planes, left, top, width, height))
   if dst then result = scaled(result, calls.sizeOf(dst, src)) end
   return calls.deliver(dst, result, src)
end)

calls.withDestination('translate', 1, function(dst, src, x, y)
   local planes, height, width = calls.picture(src)
   x, y = calls.integer('x', x), calls.integer('y', y)
   local result = copy.zero(calls.canvas(planes, height, width))
   width, height = width - abs(x), height - abs(y)
   if width > 0 and height > 0 then
      copy.into(window(result, max(x, 0), max(y, 0), width, height),
                window(planes, max(-x, 0), max(-y, 0), width, height))
   end
   return calls.deliver(dst, result, src)
end)

local function flip(dst, src, dim)
   local layout = src._layout.packed
   local isReady = dst and dst._kind == src._kind and dst._layout == layout
   local result = isReady and tensor.prepare(dst, layout) or tensor.blank(src._kind, layout)
   pick.flip(result, copy.contiguous(src), dim)
   return isReady and dst or calls.deliver(dst, result)
end

calls.withDestination('flip', 1, function(dst, src, dim)
   local dims = calls.pixels(calls.tensor('the picture', src, 1, 5))._layout.dim
   dim = calls.count('the dimension', dim)
   if dim > dims then calls.refuse('the dimension', 'at most ' .. dims, dim) end
   return flip(dst, src, dim)
end)

for name, fromLast in pairs{hflip = 0, vflip = 1} do
   calls.withDestination(name, 1, function(dst, src)
      calls.pixels(calls.tensor('the picture', src, 2, 4))
      return flip(dst, src, src._layout.dim - fromLast)
   end)
end

calls.define('gaussianpyramid', function(levels, src, scales)
   if tensor.kindOf(levels) then levels, src, scales = {}, levels, src end
   local _, height, width = calls.picture(src)
   if type(levels) ~= 'table' then calls.refuse('the destination', 'a list', levels) end
   if type(scales) ~= 'table' then calls.refuse('the scales', 'a list', scales) end
   local blur, results = image.gaussian{normalize = true}, {}
   for i, scale in ipairs(scales) do
      scale = calls.number('a scale', scale)
      local level = scale == 1 and i == 1 and src:clone()
         or image.scale(src, width * scale, height * scale, 'simple')
      results[i] = level
      if level._kind.floating then
         src = image.convolve(level, blur:typeAs(level), 'same')
      else
         src = image.convolve(level:typeAs(blur), blur, 'same'):round():typeAs(level)
      end
   end
   for i, level in ipairs(results) do levels[i] = calls.deliver(levels[i], level) end
   return levels
end)
