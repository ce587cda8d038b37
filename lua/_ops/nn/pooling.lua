-- Max and average pooling in any number of dimensions, a tile of windows at a time.
-- Tensors are contiguous and have the right number of elements; only the geometry gives shapes.
local columns = require '_ops.nn.columns'
local copy = require '_ops.copy'
local dnnlPooling = require '_backend.dnnl.pooling'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local loop = require '_backend.loop'
local map = require '_ops.map'
local maxima = require '_backend.simd.maxima'
local positions = require '_ops.nn.positions'
local scatter = require '_backend.simd.scatter'
local scratch = require '_tensor.scratch'
local tabulate = require '_ops.nn.tabulate'
local tensor = require '_tensor'
local windows = require '_ops.nn.windows'
local view, pointer, prepend = tensor.view, tensor.pointer, layouts.prepend
local min, max = math.min, math.max

local pooling = {}

---The maximum of a window in which nothing is greater: NaN and -inf never win.
---@type table<Kind, number>
pooling.lowest = windows.lowest

local TILE_WINDOWS, TILE_ELEMENTS = 2 ^ 15, 2 ^ 19

local divide = map('x, divisor', 'x / divisor')
local rowBuffer = scratch()

local tilesOf = geometry.memoised(function(g)
   return columns.tiles(g, g.batch * g.inputPlanes, 1, min(TILE_WINDOWS, TILE_ELEMENTS / g.taps))
end)

local function partOf(output, g, tile)
   return view(output, layouts.of(tile.count), tile.sample * g.outputArea + tile.position)
end

---Where each window starts in its plane, and how far each tap is from there.
---@type fun(g: Geometry): {origins: Tensor, offsets: Tensor}
pooling.placesOf = geometry.memoised(function(g)
   local input = g.input
   return {
      origins = tabulate(kinds.Double, g.output, 0, function(place, d, i)
         return place * input[d] + i * g.stride[d] - g.pad[d]
      end),
      offsets = tabulate(kinds.Double, g.kernel, 0, function(place, d, i)
         return place * input[d] + i * g.dilation[d]
      end),
   }
end)

local locate = loop.typed([[
function(at, winners, samples, count, origins, offsets, none)
   for _ = 1, samples do
      for i = 0, count - 1 do
         local tap = winners[i]
         at[i] = tap < none and origins[i] + offsets[tap] + 1 or 0
      end
      at, winners = at + count, winners + count
   end
end]])

local label = loop.typed([=[
function(at, winners, count, labels)
   for i = 0, count - 1 do at[i] = labels[winners[i]] end
end]=])

local function findMaxima(g, tile, output, input)
   local source = columns.source(tile, input, windows.lowest[input._kind])
   return windows.max(partOf(output, g, tile), source, tile.oneTap, tile.taps)
end

---Finds each window's maximum and its position (see `_ops/nn/positions.lua`).
---Of equal elements the first wins.
---@param g Geometry
---@param output Tensor overwritten
---@param indices Tensor a LongTensor, overwritten
---@param input Tensor
function pooling.maxForward(g, output, indices, input)
   if maxima.suits(g, input._kind) then return maxima.forward(g, output, indices, input) end
   local kind, tiles, places = input._kind, tilesOf(g), pooling.placesOf(g)
   for i = 1, #tiles do
      local tile = tiles[i]
      local winners = findMaxima(g, tile, output, input)
      locate[kind](pointer(partOf(indices, g, tile)), pointer(winners),
                   tile.samples, tile.positions, pointer(places.origins) + tile.position,
                   pointer(places.offsets), g.taps)
      tensor.keep(winners, places, indices)
   end
end

---`maxForward` with a label for the winning tap in place of its position.
---@param g Geometry
---@param output Tensor overwritten
---@param indices Tensor a LongTensor, overwritten
---@param input Tensor
---@param labels Tensor a LongTensor: one for each tap, and a last one for no winner
function pooling.maxLabelled(g, output, indices, input, labels)
   local tiles = tilesOf(g)
   for i = 1, #tiles do
      local tile = tiles[i]
      local winners = findMaxima(g, tile, output, input)
      label[input._kind](pointer(partOf(indices, g, tile)), pointer(winners), tile.count,
                         pointer(labels))
      tensor.keep(winners, labels, indices)
   end
end

---@param g Geometry
---@param gradInput Tensor overwritten
---@param gradOutput Tensor
---@param indices Tensor
function pooling.maxBackward(g, gradInput, gradOutput, indices)
   local planes = g.batch * g.inputPlanes
   if scatter.tryAdd(gradInput, gradOutput, indices, planes) then return end
   positions.scatterAdd(gradInput, gradOutput, indices, planes)
end

local function windowSizes(countsPadding)
   local sizesOf = geometry.memoised(function(g)
      -- With padding only cudnn has empty windows, which average to 0. Torch7 divides by 0.
      local least = max(unpack(g.pad)) > 0 and 1 or -math.huge
      return tabulate(kinds.Double, g.output, 1, function(size, d, i)
         local from, margin = i * g.stride[d] - g.pad[d], countsPadding and g.pad[d] or 0
         local extent = min(from + g.kernel[d], g.input[d] + margin) - max(from, -margin)
         return size * max(extent, least)
      end)
   end)
   return lazy(function(kind)
      return geometry.memoised(function(g) return copy.clone(sizesOf(g), kind) end)
   end)
end
local sizesWithPadding, sizesWithin = windowSizes(true), windowSizes(false)

local function divisorsOf(g, tile, kind, countsPadding)
   local sizes = (countsPadding and sizesWithPadding or sizesWithin)[kind](g)
   return view(sizes, prepend(tile.samples, 0, layouts.of(tile.positions)), tile.position)
end

---@param g Geometry without dilation
---@param output Tensor overwritten
---@param input Tensor
---@param countsPadding boolean whether the divisor counts `pad`; it never counts what lies beyond
function pooling.averageForward(g, output, input, countsPadding)
   if dnnlPooling.tryAverage('ahead', g, output, input, countsPadding) then return end
   local tiles = tilesOf(g)
   for i = 1, #tiles do
      local tile = tiles[i]
      local part = partOf(output, g, tile)
      windows.sum(part, columns.source(tile, input, 0), tile.oneTap, tile.taps)
      divide(part, part, divisorsOf(g, tile, input._kind, countsPadding))
   end
end

---@param g Geometry
---@param gradInput Tensor overwritten
---@param gradOutput Tensor
---@param countsPadding boolean
function pooling.averageBackward(g, gradInput, gradOutput, countsPadding)
   if dnnlPooling.tryAverage('back', g, gradInput, gradOutput, countsPadding) then return end
   local kind, tiles = gradOutput._kind, tilesOf(g)
   copy.zero(gradInput)
   for i = 1, #tiles do
      local tile = tiles[i]
      local shares = rowBuffer(kind, layouts.of(tile.count))
      divide(shares, partOf(gradOutput, g, tile), divisorsOf(g, tile, kind, countsPadding))
      columns.addBack(tile, gradInput, view(shares, prepend(g.taps, 0, shares._layout)))
   end
end

return pooling
