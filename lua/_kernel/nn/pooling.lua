-- Max and average pooling in any number of dimensions, as reductions of unfolded tiles.
-- Tensors are contiguous and have the right number of elements; only the geometry gives shapes.
local columns = require '_kernel.nn.columns'
local copy = require '_kernel.copy'
local fold = require '_kernel.fold'
local geometry = require '_kernel.nn.geometry'
local kinds = require '_kernel.kinds'
local layouts = require '_kernel.layout'
local map = require '_kernel.map'
local positions = require '_kernel.nn.positions'
local scratch = require '_kernel.nn.scratch'
local tabulate = require '_kernel.nn.tabulate'
local tensor = require '_kernel.tensor'
local typed = require '_kernel.nn.typed'
local variants = require '_kernel.variants'
local view, pointer, prepend, POINT = tensor.view, tensor.pointer, layouts.prepend, layouts.POINT
local min, max = math.min, math.max

local pooling = {}

---The maximum of a window in which nothing is greater: NaN and -inf never win.
---@type table<Kind, number>
pooling.lowest = {
   [kinds.Float] = -(2 - 2 ^ -23) * 2 ^ 127, [kinds.Double] = -(2 - 2 ^ -52) * 2 ^ 1023,
}

local TILE_ELEMENTS = 2 ^ 17

local sum = fold('x', 'x', 'sum')
local largest = fold('x; lowest', 'max(x, lowest)', 'max')
local firstWinner = fold('x, best, tap; lowest, none',
                         'where(eq(x, best) * gt(x, lowest), tap, none)', 'min')
local divide = map('x, divisor', 'x / divisor')
local rowBuffer = scratch()

local tilesOf = geometry.memoised(function(g)
   return columns.tiles(g, g.batch * g.inputPlanes, 1, TILE_ELEMENTS / g.taps)
end)

local function partOf(output, g, tile)
   return view(output, layouts.of(tile.count), tile.sample * g.outputArea + tile.position)
end

local function windowsOf(tile, input, padding)
   return view(columns.unfold(tile, input, padding), layouts.transposed(tile.matrix, 1, 2))
end

-- Where each window starts in its plane, and how far each tap is from there.
local placesOf = geometry.memoised(function(g)
   local kernel, input = g.kernel, g.input
   return {
      origins = tabulate(kinds.Double, g.output, 0, function(place, d, i)
         return place * input[d] + i * g.stride[d] - g.pad[d]
      end),
      offsets = tabulate(kinds.Double, kernel, 0, function(place, d, i)
         return place * input[d] + i * g.dilation[d]
      end),
      taps = variants.lazy(function(kind)
         return tabulate(kind, kernel, 0, function(tap, d, i) return tap * kernel[d] + i end)
      end),
   }
end)

local locate = typed('pooling indices', [[
return function(at, winners, samples, count, origins, offsets, none)
   local window = 0
   for i = 0, samples * count - 1 do
      local tap = winners[i]
      at[i] = tap < none and origins[window] + offsets[tap] + 1 or 0
      window = window + 1
      if window == count then window = 0 end
   end
end]])

---Finds each window's maximum and its position (see `_kernel/nn/positions.lua`).
---Of equal elements the first wins.
---@param g Geometry
---@param output Tensor overwritten
---@param indices Tensor a LongTensor, overwritten
---@param input Tensor
function pooling.maxForward(g, output, indices, input)
   local kind, tiles, places = input._kind, tilesOf(g), placesOf(g)
   local lowest, taps = pooling.lowest[kind], g.taps
   for i = 1, #tiles do
      local tile = tiles[i]
      local windows, best = windowsOf(tile, input, lowest), partOf(output, g, tile)
      local winners = rowBuffer(kind, best._layout)
      largest(best, windows, lowest)
      firstWinner(winners, windows, view(best, prepend(tile.count, 1, prepend(taps, 0, POINT))),
                  view(places.taps[kind], prepend(tile.count, 0, layouts.of(taps))), lowest, taps)
      locate[kind](pointer(partOf(indices, g, tile)), pointer(winners),
                   tile.samples, tile.positions, pointer(places.origins) + tile.position,
                   pointer(places.offsets), taps)
      tensor.keep(winners, places, indices)
   end
end

---@param g Geometry
---@param gradInput Tensor overwritten
---@param gradOutput Tensor
---@param indices Tensor
function pooling.maxBackward(g, gradInput, gradOutput, indices)
   positions.scatterAdd(gradInput, gradOutput, indices, g.batch * g.inputPlanes)
end

local function windowSizes(countsPadding)
   local sizesOf = geometry.memoised(function(g)
      return tabulate(kinds.Double, g.output, 1, function(size, d, i)
         local from, margin = i * g.stride[d] - g.pad[d], countsPadding and g.pad[d] or 0
         return size * (min(from + g.kernel[d], g.input[d] + margin) - max(from, -margin))
      end)
   end)
   return variants.lazy(function(kind)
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
   local tiles = tilesOf(g)
   for i = 1, #tiles do
      local tile = tiles[i]
      local part = partOf(output, g, tile)
      sum(part, windowsOf(tile, input, 0))
      divide(part, part, divisorsOf(g, tile, input._kind, countsPadding))
   end
end

---@param g Geometry
---@param gradInput Tensor overwritten
---@param gradOutput Tensor
---@param countsPadding boolean
function pooling.averageBackward(g, gradInput, gradOutput, countsPadding)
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
