-- Max pooling over boxes that need not be evenly spaced, with the rules of `pooling.maxForward`.
local copy = require '_ops.copy'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local loop = require '_backend.loop'
local map = require '_ops.map'
local simd = require '_backend.simd'
local tabulate = require '_ops.tabulate'
local tensor = require '_tensor'
local windows = require '_ops.nn.windows'
local define = require('_ops').define
local pointer, view, require = tensor.pointer, tensor.view, require
local floor, max, ipairs, tonumber = math.floor, math.max, ipairs, tonumber

---@class Boxes each is an interval in every dimension, within the plane and not empty
---@field sizes integer[] of a plane, in two or three dimensions
---@field counts integer[] of intervals
---@field intervals Tensor of Long: a start, from 0, and a length, for one dimension after another
---@field planeStep integer how much further the next plane's intervals are; 0 if they are the same

local regions = {}

local function countsOf(lists)
   local counts = {}
   for d, list in ipairs(lists) do counts[d] = #list end
   return counts
end

---Boxes that are the same in every plane.
---@param sizes integer[] of a plane
---@param starts integer[][] for each dimension, the start of each interval, from 0
---@param lengths integer[][]
---@return Boxes
function regions.boxes(sizes, starts, lengths)
   local counts, total, at = countsOf(starts), 0, 0
   for _, count in ipairs(counts) do total = total + count end
   local intervals = tensor.blank(kinds.Long, layouts.of(total, 2))
   local data = pointer(intervals)
   for d, count in ipairs(counts) do
      for i = 1, count do data[at], data[at + 1], at = starts[d][i], lengths[d][i], at + 2 end
   end
   return {sizes = sizes, counts = counts, intervals = intervals, planeStep = 0}
end

---Where each box starts in its plane, from 0.
---@param input integer[]
---@param starts integer[][] for each dimension, the start of each interval, from 0
---@return Tensor origins of Long
function regions.origins(input, starts)
   local places = tabulate(kinds.Int, countsOf(starts), 0, function(place, d, i)
      return place * input[d] + starts[d][i + 1]
   end)
   return copy.clone(places, kinds.Long)
end

local scan = loop.typed([=[
function(plane, first, length, best, winner)
   for i = first, first + length - 1 do
      if plane[i] > best then best, winner = plane[i], i + 1 end
   end
   return best, winner
end]=])

local WHOLE = {[0] = 0, 1}

local function poolBox(kind, plane, height, width, frames, rows, columns)
   local best, winner, run = windows.lowest[kind], 0, scan[kind]
   local left, length = tonumber(columns[0]), tonumber(columns[1])
   for t = tonumber(frames[0]), tonumber(frames[0] + frames[1]) - 1 do
      for y = tonumber(rows[0]), tonumber(rows[0] + rows[1]) - 1 do
         best, winner = run(plane, (t * height + y) * width + left, length, best, winner)
      end
   end
   return best, winner
end

local function poolInLoops(output, positions, input, boxes)
   local sizes, counts, rank = boxes.sizes, boxes.counts, #boxes.sizes
   local area, depth, n = geometry.product(sizes), rank == 3 and counts[1] or 0, 0
   local values, at = pointer(output), pointer(positions)
   for plane = 0, input._layout.count / area - 1 do
      local frames = pointer(boxes.intervals) + plane * boxes.planeStep
      local rows, source = frames + 2 * depth, pointer(input) + plane * area
      local columns = rows + 2 * counts[rank - 1]
      for t = 0, max(depth, 1) - 1 do
         for y = 0, counts[rank - 1] - 1 do
            for x = 0, counts[rank] - 1 do
               values[n], at[n] = poolBox(input._kind, source, sizes[rank - 1], sizes[rank],
                                          depth > 0 and frames + 2 * t or WHOLE, rows + 2 * y,
                                          columns + 2 * x)
               n = n + 1
            end
         end
      end
   end
   tensor.keep(output, positions, input, boxes)
end

---Pools with generated code, which must be available. Tensors are contiguous.
---@param output Tensor overwritten
---@param positions Tensor of Long, overwritten
---@param input Tensor
---@param boxes Boxes
function regions.maxForward(output, positions, input, boxes)
   if geometry.product(boxes.sizes) >= 2 ^ 31 then
      return poolInLoops(output, positions, input, boxes)
   end
   require('_backend.simd.pooling.boxes')(output, positions, input, boxes,
                                          windows.lowest[input._kind])
end

---Defines an operation whose back ends differ only in the `pool` that they give to `run`.
---@param name string
---@param parameters string
---@param run fun(pool: fun(output: Tensor, positions: Tensor, input: Tensor, boxes: Boxes), ...)
---@return function
function regions.define(name, parameters, run)
   return define(name, parameters, {
      {name = 'simd', suits = simd.available, run = function(...) run(regions.maxForward, ...) end},
      {name = 'loop', run = function(...) run(poolInLoops, ...) end},
   })
end

local function toCoordinates(indices, origins, width)
   local half, count = indices._layout.count / 2, origins._layout.count
   local at, starts = pointer(indices), pointer(origins)
   for first = 0, half - 1, count do
      for i = first, first + count - 1 do
         local distance = max(tonumber(at[i] - starts[i - first]) - 1, -1)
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
regions.adaptiveMax = regions.define('nn.regions.adaptiveMax',
   'output:write, indices:write, input, boxes, origins, width',
   function(pool, output, indices, input, boxes, origins, width)
      pool(output, indices, input, boxes)
      toCoordinates(indices, origins, width)
   end)

local located = map('row, column, origin; width',
                    'where(column, (row - 1) * width + column + origin, 0)')

---Turns those indices into positions, of which there are half as many.
---@param positions Tensor
---@param indices Tensor
---@param origins Tensor
---@param width integer
function regions.toPositions(positions, indices, origins, width)
   local half, count = positions._layout.count, origins._layout.count
   local layout = layouts.of(half / count, count)
   located(view(positions, layout), view(indices, layout), view(indices, layout, half),
           tensor.repeated(origins, layout, 2), width)
end

return regions
