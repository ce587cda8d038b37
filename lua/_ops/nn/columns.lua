-- im2col and its adjoint. The windows of a batch are cut into tiles, so that the unfolded matrix
-- stays small however large the batch or its planes are.
local copy = require '_ops.copy'
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local view = require('_tensor').view
local floor, ceil, min, max, unpack = math.floor, math.ceil, math.min, math.max, unpack
local prepend, narrowed = layouts.prepend, layouts.narrowed
local offset, POINT = layouts.offset, layouts.POINT

---@class Tile whole samples, or consecutive windows of one sample
---@field sample integer the first, from 0
---@field samples integer
---@field position integer its first window within a sample, from 0
---@field positions integer windows in each sample
---@field count integer windows in all
---@field matrix Layout (planes * taps) x count
---@field oneTap Layout the first element of every window, within `columns.source`
---@field taps Layout the elements of one window
---@field overlaps boolean[] for each dimension, whether its windows share elements

local columns = {}

local add = map('x, y', 'x + y')
local matrixBuffer, frameBuffer = scratch(), scratch()

local function stacked(sizes, steps, strides, tail)
   for d = #sizes, 1, -1 do tail = prepend(sizes[d], steps[d] * strides[d + 2], tail) end
   return tail
end

-- Describes the tile's windows within `source`, which is samples x planes x sizes.
local function describeWindows(tile, g, box, source)
   local strides, planes = source.stride, source.size[2]
   local starts = prepend(tile.samples, strides[1], stacked(box, g.stride, strides, POINT))
   tile.windows = prepend(planes, strides[2], stacked(g.kernel, g.dilation, strides, starts))
   tile.oneTap = prepend(planes, strides[2], starts)
   tile.taps = stacked(g.kernel, g.dilation, strides, POINT)
end

-- A tile whose windows leave the plane goes through a frame: a padded copy of what they cover.
local function newTile(g, batch, first, size)
   local planes, box = batch.size[2], {unpack(size, 2)}
   local tile = {sample = first[1], samples = size[1], position = 0, overlaps = {}}
   local covered, inside, margins = {size[1], planes}, {size[1], planes}, {}
   local shift, isInside, isOutside = first[1] * batch.pitch, true, false
   for d = 1, g.rank do
      local span = geometry.span(g, d)
      local from, length = first[d + 1] * g.stride[d] - g.pad[d], (box[d] - 1) * g.stride[d] + span
      local low, high = max(from, 0), min(from + length, g.input[d])
      covered[d + 2], inside[d + 2], margins[d] = length, high - low, low - from
      isInside, isOutside = isInside and high - low == length, isOutside or high <= low
      shift = shift + low * batch.stride[d + 2]
      tile.position = tile.position * g.output[d] + first[d + 1]
      tile.overlaps[d] = box[d] > 1 and g.stride[d] < span
   end
   tile.shift, tile.positions = shift, geometry.product(box)
   tile.count = tile.samples * tile.positions
   tile.matrix = layouts.of(planes * g.taps, tile.count)
   tile.frame = not isInside and layouts.new(covered)
   if tile.frame and not isOutside then
      tile.inBatch = layouts.new(inside, batch.stride)
      tile.inFrame, tile.margin = layouts.new(inside, tile.frame.stride), 0
      for d = 1, g.rank do tile.margin = tile.margin + margins[d] * tile.frame.stride[d + 2] end
   end
   describeWindows(tile, g, box, tile.frame or batch)
   return tile
end

-- The largest box of at most `capacity` consecutive windows that cuts `extent` evenly.
local function largestBox(extent, capacity)
   local box = {}
   for d = #extent, 1, -1 do
      box[d] = ceil(extent[d] / ceil(extent[d] / capacity))
      capacity = max(1, floor(capacity / extent[d]))
   end
   return box
end

---Cuts the windows over a contiguous batch into tiles.
---@param g Geometry
---@param samples integer
---@param planes integer in each sample
---@param capacity number the most windows in a tile
---@return Tile[]
function columns.tiles(g, samples, planes, capacity)
   local batch = layouts.new{samples, planes, unpack(g.input)}
   local extent, tiles, first, size = {samples, unpack(g.output)}, {}, {}, {}
   local box = largestBox(extent, max(1, floor(capacity)))
   local function cut(d)
      if not extent[d] then
         tiles[#tiles + 1] = newTile(g, batch, first, size)
         return
      end
      for start = 0, extent[d] - 1, box[d] do
         first[d], size[d] = start, min(box[d], extent[d] - start)
         cut(d + 1)
      end
   end
   cut(1)
   return tiles
end

---The shared matrix for a tile, with arbitrary contents.
---@param tile Tile
---@param kind Kind
---@return Tensor
function columns.blank(tile, kind)
   return matrixBuffer(kind, tile.matrix)
end

---A tensor that starts where the tile's first window does, to be read before the next call.
---@param tile Tile
---@param input Tensor the whole batch
---@param padding number the value outside the planes
---@return Tensor
function columns.source(tile, input, padding)
   if not tile.frame then return view(input, tile.oneTap, tile.shift) end
   local frame = copy.fill(frameBuffer(input._kind, tile.frame), padding)
   if tile.inBatch then
      copy.into(view(frame, tile.inFrame, tile.margin), view(input, tile.inBatch, tile.shift))
   end
   return frame
end

---The tile's windows as the columns of a matrix, to be read before the next call.
---@param tile Tile
---@param input Tensor the whole batch
---@param padding number the value outside the planes
---@return Tensor matrix (planes * taps) x count
function columns.unfold(tile, input, padding)
   local source = columns.source(tile, input, padding)
   if tile.windows.contiguous then return view(source, tile.matrix) end
   return copy.into(matrixBuffer(input._kind, tile.matrix), view(source, tile.windows))
end

local function accumulate(target, addend)
   add(target, target, addend)
end

---Adds each column to the window that `unfold` would have taken it from.
---@param tile Tile
---@param target Tensor the whole batch
---@param matrix Tensor (planes * taps) x count; its rows are contiguous, and may all be one row
function columns.addBack(tile, target, matrix)
   if tile.frame and not tile.inBatch then return end
   local sum, shift = target, tile.shift
   if tile.frame then sum, shift = copy.zero(frameBuffer(target._kind, tile.frame)), 0 end
   -- Taps go one at a time only in the dimensions where windows overlap.
   local to, taps, pitch = tile.windows, tile.taps, matrix._layout.pitch
   local from, rows = layouts.of(tile.count), POINT
   for d = #tile.overlaps, 1, -1 do
      local size, overlaps = tile.taps.size[d], tile.overlaps[d]
      from = prepend(overlaps and 1 or size, pitch, from)
      rows, pitch = prepend(overlaps and size or 1, pitch, rows), pitch * size
      if overlaps then to = narrowed(to, d + 1, 1) else taps = narrowed(taps, d, 1) end
   end
   from = prepend(to.length, pitch, from)
   for tap = 0, taps.count - 1 do
      accumulate(view(sum, to, shift + offset(taps, tap)), view(matrix, from, offset(rows, tap)))
   end
   if tile.frame then
      accumulate(view(target, tile.inBatch, tile.shift), view(sum, tile.inFrame, tile.margin))
   end
end

return columns
