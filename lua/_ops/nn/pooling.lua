-- Max and average pooling in any number of dimensions, a tile of windows at a time.
-- Tensors are contiguous and have the right number of elements; only the geometry gives shapes.
local columns = require '_ops.nn.columns'
local copy = require '_ops.copy'
local direct = require '_ops.nn.direct'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local loop = require '_backend.loop'
local map = require '_ops.map'
local maxima = require '_backend.simd.maxima'
local positions = require '_ops.nn.positions'
local regions = require '_ops.nn.regions'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tabulate = require '_ops.nn.tabulate'
local tensor = require '_tensor'
local windows = require '_ops.nn.windows'
local define = require('_ops').define
local view, pointer, prepend = tensor.view, tensor.pointer, layouts.prepend
local min, max = math.min, math.max

local pooling = {}

local TILE_WINDOWS, TILE_ELEMENTS, LEAST_WINDOWS = 2 ^ 15, 2 ^ 19, 16

local divide = map('x, divisor', 'x / divisor')
local rowBuffer, onesBuffer = scratch(), scratch()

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

local VECTOR_TILE_WINDOWS = 2 ^ 18

local wholePlanesOf = geometry.memoised(function(g)
   local capacity = max(g.outputArea, VECTOR_TILE_WINDOWS * 4 / max(g.stride[1] * g.stride[2], 4))
   return columns.tiles(g, g.batch * g.inputPlanes, 1, capacity)
end)

local function maxInVectors(g, output, indices, input, plan)
   local tiles, lowest = wholePlanesOf(g), windows.lowest[input._kind]
   for i = 1, #tiles do
      local source = columns.source(tiles[i], input, lowest)
      maxima.pool(plan, g, tiles[i], output, indices, source, lowest)
   end
end

-- The windows without their padding; none if that is not all there is to them.
local boxesOf = geometry.memoised(function(g)
   local starts, lengths = {{}, {}}, {{}, {}}
   for d = 1, 2 do
      for i = 1, g.output[d] do
         local from = (i - 1) * g.stride[d] - g.pad[d]
         starts[d][i] = max(from, 0)
         lengths[d][i] = min(from + g.kernel[d], g.input[d]) - starts[d][i]
         if lengths[d][i] < 1 or g.dilation[d] > 1 then return {} end
      end
   end
   return regions.boxes(g.input, starts, lengths)
end)

local inBoxes = {name = 'boxes'}

function inBoxes.suits(g) return g.rank == 2 and simd.available() and boxesOf(g).sizes ~= nil end

function inBoxes.run(g, output, indices, input)
   regions.maxForward(output, indices, input, boxesOf(g))
end

local function maxInWindows(g, output, indices, input)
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

---Finds each window's maximum and its position (see `_ops/nn/positions.lua`), a Long.
---Of equal elements the first wins.
---@type fun(g: Geometry, output: Tensor, indices: Tensor, input: Tensor)
pooling.maxForward = define('nn.pooling.maxForward', 'g, output:write, indices:write, input', {
   {name = 'simd', suits = maxima.suits, run = maxInVectors},
   inBoxes,
   {name = 'windows', run = maxInWindows},
})

local function maxLabelled(g, output, indices, input, labels)
   local tiles = tilesOf(g)
   for i = 1, #tiles do
      local tile = tiles[i]
      local winners = findMaxima(g, tile, output, input)
      label[input._kind](pointer(partOf(indices, g, tile)), pointer(winners), tile.count,
                         pointer(labels))
      tensor.keep(winners, labels, indices)
   end
end

---`maxForward` with a label for the winning tap in place of its position. There is a label for each
---tap, and a last one for no winner.
---@type fun(g: Geometry, output: Tensor, indices: Tensor, input: Tensor, labels: Tensor)
pooling.maxLabelled =
   define('nn.pooling.maxLabelled', 'g, output:write, indices:write, input, labels', maxLabelled)

---@param g Geometry
---@param gradInput Tensor overwritten
---@param gradOutput Tensor
---@param indices Tensor
function pooling.maxBackward(g, gradInput, gradOutput, indices)
   positions.scatterAdd(gradInput, gradOutput, indices, g.batch * g.inputPlanes)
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

-- Sums of windows are a convolution of each plane alone with a filter of ones.
local planeByPlane = geometry.memoised(function(g)
   return geometry.new{
      batch = g.batch * g.inputPlanes, inputPlanes = 1, input = g.input, output = g.output,
      kernel = g.kernel, stride = g.stride, pad = g.pad, dilation = g.dilation,
   }
end)

local function suitsConvolution(g)
   return direct.supports(g) and g.outputArea >= LEAST_WINDOWS and g.stride[2] <= 2
end

local function onesFor(g, kind) return copy.fill(onesBuffer(kind, layouts.of(g.taps)), 1) end

local function allDivisors(g, kind, countsPadding)
   local sizes = (countsPadding and sizesWithPadding or sizesWithin)[kind](g)
   return view(sizes, prepend(g.batch * g.inputPlanes, 0, sizes._layout))
end

local function convolveForward(g, output, input, countsPadding)
   direct.forward(planeByPlane(g), output, input, onesFor(g, input._kind))
   divide(output, output, allDivisors(g, input._kind, countsPadding))
end

local function convolveBackward(g, gradInput, gradOutput, countsPadding)
   local kind = gradOutput._kind
   local shares = rowBuffer(kind, gradOutput._layout)
   divide(shares, gradOutput, allDivisors(g, kind, countsPadding))
   direct.backwardData(planeByPlane(g), gradInput, shares, onesFor(g, kind))
end

local function averaging(convolve, byWindows)
   return {
      {name = 'direct', suits = suitsConvolution, run = convolve},
      {name = 'windows', run = byWindows},
   }
end

local function averageForward(g, output, input, countsPadding)
   local tiles = tilesOf(g)
   for i = 1, #tiles do
      local tile = tiles[i]
      local part = partOf(output, g, tile)
      windows.sum(part, columns.source(tile, input, 0), tile.oneTap, tile.taps)
      divide(part, part, divisorsOf(g, tile, input._kind, countsPadding))
   end
end

---The geometry has no dilation. The divisor may count `pad`, but never what lies beyond it.
---@type fun(g: Geometry, output: Tensor, input: Tensor, countsPadding: boolean)
pooling.averageForward =
   define('nn.pooling.averageForward', 'g, output:write, input, countsPadding',
          averaging(convolveForward, averageForward))

local function averageBackward(g, gradInput, gradOutput, countsPadding)
   local kind, tiles = gradOutput._kind, tilesOf(g)
   copy.zero(gradInput)
   for i = 1, #tiles do
      local tile = tiles[i]
      local shares = rowBuffer(kind, layouts.of(tile.count))
      divide(shares, partOf(gradOutput, g, tile), divisorsOf(g, tile, kind, countsPadding))
      columns.addBack(tile, gradInput, view(shares, prepend(g.taps, 0, shares._layout)))
   end
end

---@type fun(g: Geometry, gradInput: Tensor, gradOutput: Tensor, countsPadding: boolean)
pooling.averageBackward =
   define('nn.pooling.averageBackward', 'g, gradInput:write, gradOutput, countsPadding',
          averaging(convolveBackward, averageBackward))

return pooling
