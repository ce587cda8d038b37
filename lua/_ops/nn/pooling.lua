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
local resample = require '_ops.nn.resample'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tabulate = require '_ops.nn.tabulate'
local tensor = require '_tensor'
local windows = require '_ops.nn.windows'
local define = require('_ops').define
local view, pointer, prepend = tensor.view, tensor.pointer, layouts.prepend
local min, max = math.min, math.max

local pooling = {}

local TILE_WINDOWS, TILE_ELEMENTS = 2 ^ 15, 2 ^ 19

local divide, divideEvenly = map('x, divisor', 'x / divisor'), map('x; divisor', 'x / divisor')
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

local byRows = {name = 'simd'}

function byRows.suits(g, output) return g.kernel[2] == 1 and maxima.suits(g, output) end

function byRows.run(g, output, indices, input, _, plan)
   maxInVectors(g, output, indices, input, plan, true)
end

---`maxForward` with a label for the winning tap in place of its position. There is a label for each
---tap, and a last one for no winner. Those of a single column must count from 0, and end with -1.
---@type fun(g: Geometry, output: Tensor, indices: Tensor, input: Tensor, labels: Tensor)
pooling.maxLabelled =
   define('nn.pooling.maxLabelled', 'g, output:write, indices:write, input, labels',
          {byRows, {name = 'windows', run = maxLabelled}})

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

local SMALL_AREA, SMALL_TAPS, LEAST_WINDOWS, MOST_TAPS = 256, 9, 16, 25
-- From `LEAST_RUN` elements, a whole plane is summed faster by a formula.
local LEAST_RUN, LONGEST_LIST = 16, 2 ^ 16

-- Sums of windows are a convolution of each plane alone with a filter of ones.
local separated = geometry.memoised(function(g)
   return geometry.new{
      batch = g.batch * g.inputPlanes, inputPlanes = 1, input = g.input, output = g.output,
      kernel = g.kernel, stride = g.stride, pad = g.pad, dilation = g.dilation,
   }
end)

local function planeByPlane(g) return g.inputPlanes == 1 and g or separated(g) end

-- Such planes fill no vectors, and are quickest as one list of all their windows' elements.
local function isSmall(g)
   return g.inputArea <= SMALL_AREA and g.taps <= SMALL_TAPS and g.stride[g.rank] > 1
end

local function suitsConvolution(g)
   return direct.supports(g) and g.outputArea >= LEAST_WINDOWS and g.stride[2] <= 2
      and g.taps <= MOST_TAPS and not isSmall(g)
end

local function onesFor(g, kind) return copy.fill(onesBuffer(kind, layouts.of(g.taps)), 1) end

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

local function divideAll(g, result, sums, countsPadding)
   if areWhole(g, countsPadding) then return divideEvenly(result, sums, g.taps) end
   local sizes = (countsPadding and sizesWithPadding or sizesWithin)[sums._kind](g)
   divide(result, sums, view(sizes, prepend(g.batch * g.inputPlanes, 0, sizes._layout)))
end

local function convolveForward(g, output, input)
   direct.forward(planeByPlane(g), output, input, onesFor(g, input._kind))
end

local function convolveBackward(g, gradInput, gradOutput)
   direct.backwardData(planeByPlane(g), gradInput, gradOutput, onesFor(g, gradOutput._kind))
end

-- They are also sums along one dimension after another, if that makes no long lists.
local function suitsAxes(g)
   if g.outputArea == 1 and g.taps == g.inputArea and g.taps >= LEAST_RUN then return false end
   for d = 1, g.rank do
      if max(g.input[d], g.output[d] * g.kernel[d]) > LONGEST_LIST then return false end
   end
   return simd.available()
end

local function axesOf(g)
   local axes = {}
   for d, size in ipairs(g.input) do
      axes[d] = resample.axis(size, g.output[d], function(i, take)
         local first = i * g.stride[d] - g.pad[d]
         for from = max(first, 0), min(first + g.kernel[d], size) - 1 do take(from, 1) end
      end)
   end
   return axes
end

local stepsOf = geometry.memoised(function(g)
   local axes, steps = axesOf(g), {}
   if isSmall(g) then axes = {resample.joined(axes)} end
   steps.forward, steps.backward = resample.plan(axes, 0)
   return steps
end)

local function axesForward(g, output, input) resample.run(stepsOf(g).forward, output, input) end

local function axesBackward(g, gradInput, gradOutput)
   resample.run(stepsOf(g).backward, gradInput, gradOutput)
end

local function windowsForward(g, output, input)
   local tiles = tilesOf(g)
   for i = 1, #tiles do
      local tile = tiles[i]
      windows.sum(partOf(output, g, tile), columns.source(tile, input, 0), tile.oneTap, tile.taps)
   end
end

local function windowsBackward(g, gradInput, gradOutput)
   local tiles = tilesOf(g)
   copy.zero(gradInput)
   for i = 1, #tiles do
      local part = partOf(gradOutput, g, tiles[i])
      columns.addBack(tiles[i], gradInput, view(part, prepend(g.taps, 0, part._layout)))
   end
end

local function summing(convolve, byAxes, byWindows)
   return {
      {name = 'direct', suits = suitsConvolution, run = convolve},
      {name = 'axes', suits = suitsAxes, run = byAxes},
      {name = 'windows', run = byWindows},
   }
end

---The geometry has no dilation.
---@type fun(g: Geometry, output: Tensor, input: Tensor)
pooling.sumForward = define('nn.pooling.sumForward', 'g, output:write, input',
                            summing(convolveForward, axesForward, windowsForward))

---@type fun(g: Geometry, gradInput: Tensor, gradOutput: Tensor)
pooling.sumBackward = define('nn.pooling.sumBackward', 'g, gradInput:write, gradOutput',
                             summing(convolveBackward, axesBackward, windowsBackward))

local function averageForward(g, output, input, countsPadding)
   pooling.sumForward(g, output, input)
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
   pooling.sumBackward(g, gradInput, shares)
end

---@type fun(g: Geometry, gradInput: Tensor, gradOutput: Tensor, countsPadding: boolean)
pooling.averageBackward =
   define('nn.pooling.averageBackward', 'g, gradInput:write, gradOutput, countsPadding',
          {{name = 'sums', run = averageBackward}})

return pooling
