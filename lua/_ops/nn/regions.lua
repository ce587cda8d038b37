-- Max pooling over boxes that are not evenly spaced, with the rules of `pooling.maxForward`.
-- The boxes are gathered into windows of one size; a smaller box repeats its last elements.
local copy = require '_ops.copy'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local loop = require '_backend.loop'
local scratch = require '_tensor.scratch'
local tabulate = require '_ops.nn.tabulate'
local tensor = require '_tensor'
local windows = require '_ops.nn.windows'
local define = require('_ops').define
local Int = kinds.Int
local pointer, prepend, POINT = tensor.pointer, layouts.prepend, layouts.POINT
local floor, min, max, ipairs, tonumber = math.floor, math.min, math.max, ipairs, tonumber

---@class Boxes the sizes of the boxes in a plane
---@field count integer
---@field taps integer the elements of the largest
---@field offsets Tensor taps x count: how far each element lies from its box's first
---@field owners Tensor taps x count: the number of the box

local regions = {}

local TILE_ELEMENTS = 2 ^ 16

local gatheredBuffer = scratch()

local gather = loop.typed([=[
function(to, plane, count, origins, offsets, owners)
   for i = 0, count - 1 do to[i] = plane[origins[owners[i]] + offsets[i]] end
end]=])

local locate = loop.typed([=[
function(at, winners, count, origins, offsets, none)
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
   local offsets, within = tensor.blank(Int, layouts.of(taps, count)), {}
   local function place(outer, d, i)
      return outer * input[d] + min(within[d], lengths[d][i + 1] - 1)
   end
   for tap = 0, taps - 1 do
      local rest = tap
      for d = #input, 1, -1 do within[d], rest = rest % longest[d], floor(rest / longest[d]) end
      copy.into(tensor.view(offsets, layouts.of(count), tap * count),
                tabulate(Int, counts, 0, place))
   end
   return {count = count, taps = taps, offsets = offsets,
           owners = tabulate(Int, {taps, count}, 0, function(_, _, i) return i end)}
end

---Where each box starts in its plane, from 0.
---@param input integer[]
---@param starts integer[][] for each dimension, the start of each interval, from 0
---@return Tensor
function regions.origins(input, starts)
   return tabulate(Int, countsOf(starts), 0, function(place, d, i)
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

local function toCoordinates(indices, origins, width)
   local half, count = indices._layout.count / 2, origins._layout.count
   local at, starts = pointer(indices), pointer(origins)
   for first = 0, half - 1, count do
      for i = first, first + count - 1 do
         local distance = max(tonumber(at[i]) - 1 - starts[i - first], -1)
         local row = floor(max(distance, 0) / width)
         at[i], at[half + i] = row + 1, distance - row * width + 1
      end
   end
   tensor.keep(indices, origins)
end

---Pools boxes that start at the same `origins` in each plane of `width` columns. The indices are
---those that Torch7's adaptive pooling keeps: rows within the box, then columns, both from 1.
---A column of 0 stands for no element.
---@type fun(output: Tensor, indices: Tensor, input: Tensor, Boxes, origins: Tensor, width: integer)
regions.adaptiveMax = define('nn.regions.adaptiveMax',
                             'output:write, indices:write, input, boxes, origins, width',
                             function(output, indices, input, boxes, origins, width)
   regions.maxForward(output, indices, input, boxes, function() return origins end)
   toCoordinates(indices, origins, width)
end)

---Turns those indices into positions, of which there are half as many.
---@type fun(positions: Tensor, indices: Tensor, origins: Tensor, width: integer)
regions.toPositions = define('nn.regions.toPositions', 'positions:write, indices, origins, width',
                             function(positions, indices, origins, width)
   local half, count = positions._layout.count, origins._layout.count
   local to, at, starts = pointer(positions), pointer(indices), pointer(origins)
   for first = 0, half - 1, count do
      for i = first, first + count - 1 do
         local row, column = tonumber(at[i]), tonumber(at[half + i])
         to[i] = column == 0 and 0 or starts[i - first] + (row - 1) * width + column
      end
   end
   tensor.keep(positions, indices, origins)
end)

return regions
