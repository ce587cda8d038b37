-- Max and average pooling in any number of dimensions, a tile of windows at a time.
-- Tensors are contiguous and have the right number of elements; only the geometry gives shapes.
local columns = require '_ops.nn.columns'
local copy = require '_ops.copy'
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
local sums = require '_ops.nn.sums'
local tabulate = require '_ops.tabulate'
local tensor = require '_tensor'
local windows = require '_ops.nn.windows'
local define = require('_ops').define
local view, pointer, prepend = tensor.view, tensor.pointer, layouts.prepend
local tilesOf, partOf = windows.tilesOf, windows.partOf
local min, max, tonumber = math.min, math.max, tonumber

local pooling = {}

local divide, divideEvenly = map('x, divisor', 'x / divisor'), map('x; divisor', 'x / divisor')
local rowBuffer = scratch()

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

local function staysInside(g, d)
   return g.pad[d] == 0 and (g.output[d] - 1) * g.stride[d] + geometry.span(g, d) <= g.input[d]
end

local function maxInVectors(g, output, indices, input, plan, isByRow)
   local lowest = windows.lowest[input._kind]
   if staysInside(g, 1) and staysInside(g, 2) then
      return maxima.pool(plan, g, 0, output, indices, input, g.batch * g.inputPlanes, g.input[2],
                         lowest, isByRow)
   end
   local tiles = wholePlanesOf(g)
   for i = 1, #tiles do
      local tile = tiles[i]
      maxima.pool(plan, g, tile.sample, output, indices, columns.source(tile, input, lowest),
                  tile.samples, tile.frame.size[4], lowest, isByRow)
   end
end

-- The windows without their padding; none if that is not all there is to them.
local boxesOf = geometry.memoised(function(g)
   local starts, lengths = {}, {}
   for d = 1, g.rank do
      starts[d], lengths[d] = {}, {}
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

local byRows = {name = 'simd'}

function byRows.suits(g, output) return g.kernel[2] == 1 and maxima.suits(g, output) end

function byRows.run(g, output, indices, input, _, plan)
   maxInVectors(g, output, indices, input, plan, true)
end

local byBoxes = {name = 'boxes'}

-- A tap is known by its distance from the window's start, unless the window is wider than a plane.
function byBoxes.suits(g)
   return g.rank == 3 and g.kernel[2] <= g.input[2] and g.kernel[3] <= g.input[3]
      and g.inputArea < 2 ^ 30 and simd.available() and boxesOf(g).sizes ~= nil
end

local tapsByDistance = geometry.memoised(function(g)
   local offsets = pooling.placesOf(g).offsets
   local taps = tensor.new(kinds.Int, layouts.of(pointer(offsets)[g.taps - 1] + 1))
   for tap = 0, g.taps - 1 do pointer(taps)[pointer(offsets)[tap]] = tap end
   return taps
end)

function byBoxes.run(g, output, indices, input, labels)
   regions.maxForward(output, indices, input, boxesOf(g))
   local at, origins = pointer(indices), pointer(pooling.placesOf(g).origins)
   local tapAt, labelOf = pointer(tapsByDistance(g)), pointer(labels)
   for _ = 1, g.batch * g.inputPlanes do
      for i = 0, g.outputArea - 1 do
         local position = tonumber(at[i])
         at[i] = labelOf[position > 0 and tapAt[position - 1 - origins[i]] or g.taps]
      end
      at = at + g.outputArea
   end
   tensor.keep(g, indices, labels)
end

---`maxForward` with a label for the winning tap in place of its position. There is a label for each
---tap, and a last one for no winner. Those of a single column must count from 0, and end with -1.
---@type fun(g: Geometry, output: Tensor, indices: Tensor, input: Tensor, labels: Tensor)
pooling.maxLabelled =
   define('nn.pooling.maxLabelled', 'g, output:write, indices:write, input, labels',
          {byRows, byBoxes, {name = 'windows', run = maxLabelled}})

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

local function areWhole(g, countsPadding)
   for d = 1, g.rank do
      local pad = g.pad[d]
      if pad > 0 and not countsPadding
         or (g.output[d] - 1) * g.stride[d] + g.kernel[d] > g.input[d] + 2 * pad then
         return false
      end
   end
   return true
end

local function divideAll(g, result, totals, countsPadding)
   if areWhole(g, countsPadding) then return divideEvenly(result, totals, g.taps) end
   local sizes = (countsPadding and sizesWithPadding or sizesWithin)[totals._kind](g)
   divide(result, totals, view(sizes, prepend(g.batch * g.inputPlanes, 0, sizes._layout)))
end

local function averageForward(g, output, input, countsPadding)
   sums.forward(g, output, input)
   divideAll(g, output, output, countsPadding)
end

---The divisor may count `pad`, but never what lies beyond it.
---@type fun(g: Geometry, output: Tensor, input: Tensor, countsPadding: boolean)
pooling.averageForward =
   define('nn.pooling.averageForward', 'g, output:write, input, countsPadding',
          {{name = 'sums', run = averageForward}})

local function averageBackward(g, gradInput, gradOutput, countsPadding)
   local shares = rowBuffer(gradOutput._kind, gradOutput._layout)
   divideAll(g, shares, gradOutput, countsPadding)
   sums.backward(g, gradInput, shares)
end

---@type fun(g: Geometry, gradInput: Tensor, gradOutput: Tensor, countsPadding: boolean)
pooling.averageBackward =
   define('nn.pooling.averageBackward', 'g, gradInput:write, gradOutput, countsPadding',
          {{name = 'sums', run = averageBackward}})

return pooling
