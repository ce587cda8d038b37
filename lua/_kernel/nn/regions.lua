-- Max pooling over boxes that are not evenly spaced, with the rules of `pooling.maxForward`.
local geometry = require '_kernel.nn.geometry'
local kinds = require '_kernel.kinds'
local lowest = require('_kernel.nn.pooling').lowest
local tabulate = require '_kernel.nn.tabulate'
local tensor = require '_kernel.tensor'
local typed = require '_kernel.nn.typed'
local concat, floor, ipairs, pointer = table.concat, math.floor, ipairs, tensor.pointer

local regions = {}

local search = typed('region maxima', [[
return function(best, at, plane, origins, shapes, lowest)
   for box = 0, #shapes - 1 do
      local origin, offsets = origins[box], shapes[box + 1]
      local top, winner = lowest, -1
      for i = 1, #offsets do
         local position = origin + offsets[i]
         if plane[position] > top then top, winner = plane[position], position end
      end
      best[box], at[box] = top, winner + 1
   end
end]])

local function countsOf(lists)
   local counts = {}
   for d, list in ipairs(lists) do counts[d] = #list end
   return counts
end

local function offsetsWithin(sizes, input)
   local places = tabulate(kinds.Double, sizes, 0, function(place, d, i)
      return place * input[d] + i
   end)
   local list = {}
   for i = 1, places._layout.count do list[i] = pointer(places)[i - 1] end
   return list
end

---For each box in row-major order, how far its elements lie from its first.
---@param input integer[] the sizes of a plane
---@param lengths integer[][] for each dimension, the length of each interval
---@return integer[][]
function regions.shapes(input, lengths)
   local counts, shapes, known = countsOf(lengths), {}, {}
   for box = 0, geometry.product(counts) - 1 do
      local sizes, rest = {}, box
      for d = #counts, 1, -1 do
         sizes[d], rest = lengths[d][rest % counts[d] + 1], floor(rest / counts[d])
      end
      local key = concat(sizes, 'x')
      known[key] = known[key] or offsetsWithin(sizes, input)
      shapes[box + 1] = known[key]
   end
   return shapes
end

---Where each box starts in its plane, from 0.
---@param input integer[]
---@param starts integer[][] for each dimension, the start of each interval, from 0
---@return Tensor
function regions.origins(input, starts)
   return tabulate(kinds.Double, countsOf(starts), 0, function(place, d, i)
      return place * input[d] + starts[d][i + 1]
   end)
end

---The boxes must lie within the plane.
---@param output Tensor contiguous, overwritten
---@param positions Tensor a contiguous LongTensor, overwritten
---@param input Tensor contiguous
---@param shapes integer[][]
---@param originsOf fun(plane: integer): Tensor the planes count from 0
function regions.maxForward(output, positions, input, shapes, originsOf)
   local kind, boxes = input._kind, #shapes
   local planes = output._layout.count / boxes
   local area = input._layout.count / planes
   for plane = 0, planes - 1 do
      local origins = originsOf(plane)
      search[kind](pointer(output) + plane * boxes, pointer(positions) + plane * boxes,
                   pointer(input) + plane * area, pointer(origins), shapes, lowest[kind])
      tensor.keep(origins, output, positions, input)
   end
end

return regions
