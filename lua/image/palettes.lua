-- Colour maps, and pictures of labels.
local calls = require 'image.calls'
local image = require 'image.namespace'
local kinds = require '_tensor.kinds'
local tensor = require '_tensor'
local torch = require 'torch'
local fail = require('_host.errors').fail
local abs, fmod, max, min = math.abs, math.fmod, math.max, math.min

calls.define('colormap', function(count)
   count = calls.count('the number of colours', count)
   local hsl, drift = torch.DoubleTensor(3, count):fill(0.5), 0
   for i = 1, count do
      hsl[1][i], hsl[2][i] = (i - 1) * 39 % 360 / 360, 0.3 + fmod(drift, 0.7)
      drift = drift + 1 / 9
   end
   return torch.Tensor(count, 3):copy(image.hsl2rgb(hsl):t())
end)

calls.define('jetColormap', function(count)
   local colours = torch.Tensor(calls.count('the number of colours', count), 3)
   for i = 1, colours:size(1) do
      for plane = 1, 3 do
         colours[i][plane] = max(0, min(1.5 - abs(4 * i / count - (4 - plane)), 1))
      end
   end
   return colours
end)

local function labelsOf(src)
   calls.pixels(calls.tensor('the labels', src, 1, 3))
   if src:dim() == 1 then return src:contiguous():view(1, -1) end
   if src:dim() == 3 and src:size(1) > 1 then calls.refuse('the labels', 'a single plane', src) end
   return src:dim() == 3 and src[1] or src
end

local function inTypeOf(labels, colours)
   if labels._kind == kinds.Byte then colours:mul(255):round() end
   return colours:typeAs(labels)
end

-- The label `first` gets the first colour.
local function paint(dst, labels, colours, first)
   local rows, count = labels:double():clone():csub(first):trunc(), colours:size(1)
   if not (rows:min() >= 0 and rows:max() < count) then
      fail('the labels must be from %d to %d, got %.14g to %.14g', first, first + count - 1,
           labels:min(), labels:max())
   end
   local planes = colours:t():index(2, rows:add(1):long():view(-1))
   return calls.deliver(dst, planes:view(-1, labels:size(1), labels:size(2)))
end

calls.withDestination('y2jet', 1, function(dst, src)
   local labels = labelsOf(src)
   calls.count('the largest label', labels:max())
   return paint(dst, labels, inTypeOf(labels, image.jetColormap(labels:max())), 1)
end)

calls.define('colorize', function(dst, src, colours)
   if not tensor.kindOf(colours) then dst, src, colours = nil, dst, src end
   local labels = labelsOf(src)
   colours = colours or inTypeOf(labels, image.colormap(labels:max() + 1))
   return paint(dst, labels, calls.tensor('the colour map', colours, 2, 2), 0)
end)
