-- Max pooling of regions of interest into a fixed grid of bins, as in Fast R-CNN.
local define = require('_ops').define
local kinds = require '_tensor.kinds'
local loop = require '_backend.loop'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local floor, ceil, min, max, pointer = math.floor, math.ceil, math.min, math.max, tensor.pointer

local rois = {}

-- The edges of bins are computed in float, since its rounding can move one by a whole pixel.
local single = kinds.Float.cast

local function round(x) return x < 0 and -floor(0.5 - x) or floor(x + 0.5) end

-- For each bin along one axis, its first pixel and the one after its last, from 0.
local function edges(from, to, bins, size, scale, rounds)
   local first = round(single(single(from - 1) * scale))
   local length = max(round(single(single(to - 1) * scale)) - first + (rounds and 0 or 1), 1)
   local step, starts, ends = single(length / bins), {}, {}
   for bin = 1, bins do
      starts[bin] = min(max(first + (rounds and round or floor)(single((bin - 1) * step)), 0), size)
      ends[bin] = min(max(first + (rounds and round or ceil)(single(bin * step)), 0), size)
   end
   return starts, ends
end

-- One bin in every plane. Planes are the inner loop, the only long one.
local poolBin = loop.typed([=[
function(output, positions, bins, images, at, planes, area, width, top, bottom, left, right, none)
   local isEmpty = bottom <= top or right <= left
   for p = 0, planes - 1 do
      output[p * bins], positions[p * bins] = isEmpty and 0 or -3.4028234663852886e38, none
   end
   for y = top, bottom - 1 do
      for x = left, right - 1 do
         local first = at + y * width + x
         for p = 0, planes - 1 do
            local value = images[first + p * area]
            if value > output[p * bins] then
               output[p * bins], positions[p * bins] = value, first + p * area + 1
            end
         end
      end
   end
end]=])

---@param output Tensor regions x planes x rows x columns of bins. All the tensors are contiguous.
---@param positions Tensor a LongTensor like it: where in `images` each maximum is, from 1. An empty
---bin, whose maximum is 0, has the position after the last.
---@param images Tensor batch x planes x height x width
---@param regions Tensor a row for each: its image, left, top, right and bottom, all from 1
---@param scale number from those coordinates to the images'
---@param rounds boolean bins end at the nearest pixel, and so do not overlap
local function pool(output, positions, images, regions, scale, rounds)
   local given, sizes, kernel = pointer(regions), images._layout.size, poolBin[images._kind]
   local planes, height, width = sizes[2], sizes[3], sizes[4]
   local rows, columns = output._layout.size[3], output._layout.size[4]
   local bins, area = rows * columns, height * width
   for r = 0, regions._layout.length - 1 do
      local region = given + 5 * r
      local total = region[1] + region[2] + region[3] + region[4]
      if not (region[0] >= 1 and region[0] < sizes[1] + 1) then
         fail('region %d is in image %g, but the batch has %d', r + 1, region[0], sizes[1])
      elseif total - total ~= 0 then
         fail('region %d has a coordinate that is not finite', r + 1)
      end
      local lefts, rights = edges(region[1], region[3], columns, width, single(scale), rounds)
      local tops, bottoms = edges(region[2], region[4], rows, height, single(scale), rounds)
      for bin = 0, bins - 1 do
         local i, j, at = floor(bin / columns) + 1, bin % columns + 1, r * planes * bins + bin
         kernel(pointer(output) + at, pointer(positions) + at, bins, pointer(images),
                floor(region[0] - 1) * planes * area, planes, area, width, tops[i], bottoms[i],
                lefts[j], rights[j], images._layout.count + 1)
      end
   end
   tensor.keep(output, positions, images, regions)
end

rois.max = define('nn.rois.max', 'output:write, positions:write, images, regions, scale, rounds',
                  pool)

return rois
