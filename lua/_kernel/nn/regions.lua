-- Max pooling over boxes that are not evenly spaced, with the rules of `pooling.maxForward`.
-- The boxes are gathered into windows of one size; a smaller box repeats its last elements.
local Double = require('_kernel.kinds').Double
local copy = require '_kernel.copy'
local geometry = require '_kernel.nn.geometry'
local layouts = require '_kernel.layout'
local scratch = require '_kernel.nn.scratch'
local tabulate = require '_kernel.nn.tabulate'
local tensor = require '_kernel.tensor'
local typed = require '_kernel.nn.typed'
local windows = require '_kernel.nn.windows'
local pointer, prepend, POINT = tensor.pointer, layouts.prepend, layouts.POINT
local floor, min, max, ipairs = math.floor, math.min, math.max, ipairs

---@class Boxes the sizes of the boxes in a plane
---@field count integer
---@field taps integer the elements of the largest
---@field offsets Tensor taps x count: how far each element lies from its box's first
---@field owners Tensor taps x count: the number of the box

local regions = {}

local TILE_ELEMENTS = 2 ^ 16

local gatheredBuffer = scratch()

local gather = typed('region elements', [=[
return function(to, plane, count, origins, offsets, owners)
   for i = 0, count - 1 do to[i] = plane[origins[owners[i]] + offsets[i]] end
end]=])

local locate = typed('region indices', [=[
return function(at, winners, count, origins, offsets, none)
   for box = 0, count - 1 do
      local tap = winners[box]
      at[box] = tap < none and origins[box] + offsets[tap * count + box] + 1 or 0
   end
end]=])

local function countsOf(lists)
   local counts = {}
   for d, list in ipairs(lists) do counts[d] = #list end
   return counts
end

---@param input integer[] the sizes of a plane
---@param lengths integer[][] for each dimension, the length of each interval
---@return Boxes
function regions.boxes(input, lengths)
   local counts, longest = countsOf(lengths), {}
   for d, list in ipairs(lengths) do
      longest[d] = 1
      for _, length in ipairs(list) do longest[d] = max(longest[d], length) end
   end
   local count, taps = geometry.product(counts), geometry.product(longest)
   local offsets, within = tensor.blank(Double, layouts.of(taps, count)), {}
   local function place(outer, d, i)
      return outer * input[d] + min(within[d], lengths[d][i + 1] - 1)
   end
   for tap = 0, taps - 1 do
      local rest = tap
      for d = #input, 1, -1 do within[d], rest = rest % longest[d], floor(rest / longest[d]) end
      copy.into(tensor.view(offsets, layouts.of(count), tap * count),
                tabulate(Double, counts, 0, place))
   end
   return {count = count, taps = taps, offsets = offsets,
           owners = tabulate(Double, {taps, count}, 0, function(_, _, i) return i end)}
end

---Where each box starts in its plane, from 0.
---@param input integer[]
---@param starts integer[][] for each dimension, the start of each interval, from 0
---@return Tensor
function regions.origins(input, starts)
   return tabulate(Double, countsOf(starts), 0, function(place, d, i)
      return place * input[d] + starts[d][i + 1]
   end)
end

---The boxes must lie within the plane.
---@param output Tensor contiguous, overwritten
---@param positions Tensor a contiguous LongTensor, overwritten
---@param input Tensor contiguous
---@param boxes Boxes
---@param originsOf fun(plane: integer): Tensor the planes count from 0
function regions.maxForward(output, positions, input, boxes, originsOf)
   local kind, count, size = input._kind, boxes.count, boxes.count * boxes.taps
   local total, chunk = output._layout.count / count, max(1, floor(TILE_ELEMENTS / size))
   local area, offsets = input._layout.count / total, pointer(boxes.offsets)
   for first = 0, total - 1, chunk do
      local planes, origins = min(chunk, total - first), {}
      local gathered = gatheredBuffer(kind, layouts.of(planes * size))
      for i = 0, planes - 1 do
         origins[i] = originsOf(first + i)
         gather[kind](pointer(gathered) + i * size, pointer(input) + (first + i) * area, size,
                      pointer(origins[i]), offsets, pointer(boxes.owners))
      end
      local winners = windows.max(tensor.view(output, layouts.of(planes * count), first * count),
                                  gathered, prepend(planes, size, layouts.of(count)),
                                  prepend(boxes.taps, count, POINT))
      for i = 0, planes - 1 do
         locate[kind](pointer(positions) + (first + i) * count, pointer(winners) + i * count, count,
                      pointer(origins[i]), offsets, boxes.taps)
      end
      tensor.keep(origins, winners, positions, boxes)
   end
end

return regions
