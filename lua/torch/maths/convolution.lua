-- conv2, xcorr2, conv3 and xcorr3.
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local layouts = require '_tensor.layout'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local view, require, ipairs = tensor.view, require, ipairs

local function lastDimensions(layout, count)
   return layout.dim > count and lastDimensions(layout.tail, count) or layout.packed
end

local function stack(count, layout)
   return layouts.prepend(count, layout.count, layout)
end

-- Gives false if the window does not fit.
local function resultPlane(image, window, isFull)
   if image.dim == 0 then return image end
   local size = image.length + (window.length - 1) * (isFull and 1 or -1)
   local tail = size >= 1 and resultPlane(image.tail, window.tail, isFull)
   return tail and stack(size, tail)
end

local function convolve(result, x, kernel, dim, isFull, isConvolution)
   local lx, lk = x._layout, kernel._layout
   local image, window = lastDimensions(lx, dim), lastDimensions(lk, dim)
   local plane, planes = resultPlane(image, window, isFull), lx.count / image.count
   if not plane then
      fail('Input image is smaller than kernel: %s against %s', image.shape, window.shape)
   end
   -- Either each plane has its own kernel, or every output plane sums over them all.
   local groups, outputs, inputs = planes, 1, 1
   if lk.dim > lx.dim then groups, outputs, inputs = 1, lk.length, planes end
   if lk.count ~= outputs * planes * window.count then
      fail('invalid number of input planes: the input is %s and the kernel %s', lx.shape, lk.shape)
   end
   tensor.check(x)
   tensor.check(kernel)
   x, kernel = copy.contiguous(x), copy.contiguous(kernel)
   local layout = lx.dim == dim and plane or stack(groups * outputs, plane)
   local isDirect = result._layout.contiguous and not overlap.threatens(result, x)
      and not overlap.threatens(result, kernel)
   local target = tensor.prepare(isDirect and result or tensor.empty(x._kind), layout)
   local to, from = stack(outputs, plane), stack(inputs, image)
   local weights = stack(outputs, stack(inputs, window))
   for group = 0, groups - 1 do
      require('_ops.correlation').correlate(
         view(target, to, group * to.count), view(x, from, group * from.count),
         view(kernel, weights, group * weights.count), isFull, isConvolution)
   end
   if not isDirect then copy.into(tensor.prepare(result, layout), target) end
end

local FORM = '[result:out] x:tensor%d kernel:tensor%d [mode:V|F=V]'
local HELP = "The %dD %s of x, or of its planes, with a kernel: the valid part, or with 'F' all."

for _, dim in ipairs{2, 3} do
   for _, name in ipairs{'conv', 'xcorr'} do
      local function kernel(result, x, weights, mode)
         convolve(result, x, weights, dim, mode == 'F', name == 'conv')
      end
      local help = HELP:format(dim, name == 'conv' and 'convolution' or 'cross-correlation')
      declare{name = name .. dim, help = help,
              {FORM:format(dim, dim), kernel}, {FORM:format(dim + 1, dim + 1), kernel},
              {FORM:format(dim + 1, dim + 2), kernel}}
   end
end
