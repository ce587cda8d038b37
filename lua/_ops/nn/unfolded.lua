-- The back end that can do every convolution: matrix products over unfolded tiles.
local blas = require '_ops.blas'
local columns = require '_ops.nn.columns'
local copy = require '_ops.copy'
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local overlay = require '_ops.nn.overlay'
local scratch = require '_tensor.scratch'
local view = require('_tensor').view
local prepend, transposed, max = layouts.prepend, layouts.transposed, math.max

---@type ConvolutionMethod
local unfolded = {name = 'unfolded'}

-- A tile should stay in the cache, yet be wide enough to repay the packing of the weights.
local TILE_ELEMENTS, MIN_WINDOWS = 2 ^ 19, 768

local add = map('x, y', 'x + y')
local productBuffer = scratch()

local tilesOf = geometry.memoised(function(g)
   local rows = max(g.inputPlanes * g.taps, g.outputPlanes)
   return columns.tiles(g, g.batch, g.inputPlanes, max(TILE_ELEMENTS / rows, MIN_WINDOWS))
end)

-- The tile's part of an output, as planes x windows, or planes x samples x windows.
local function partOf(output, g, tile)
   local sampleSize, windows = g.outputPlanes * g.outputArea, layouts.of(tile.positions)
   if tile.samples > 1 then windows = prepend(tile.samples, sampleSize, windows) end
   return view(output, prepend(g.outputPlanes, g.outputArea, windows),
               tile.sample * sampleSize + tile.position)
end

local function matrixFor(part, g, tile)
   if tile.samples == 1 then return part end
   return productBuffer(part._kind, layouts.of(g.outputPlanes, tile.count))
end

local function gradientMatrix(gradOutput, g, tile)
   local part = partOf(gradOutput, g, tile)
   return tile.samples == 1 and part or copy.into(matrixFor(part, g, tile), part)
end

local function weightMatrix(weight, g)
   return view(weight, layouts.of(g.outputPlanes, g.inputPlanes / g.groups * g.taps))
end

-- Cuts the rows of a matrix into a block for each group.
local function blocks(matrix, groups, transpose)
   local layout = matrix._layout
   if groups > 1 then
      local rows = layout.length / groups
      layout = prepend(groups, rows * layout.pitch, layouts.narrowed(layout, 1, rows))
   end
   return view(matrix, transpose and transposed(layout, layout.dim - 1, layout.dim) or layout)
end

local function multiply(groups, c, beta, alpha, a, transposeA, b, transposeB)
   local gemm = groups == 1 and blas.gemm or blas.batchGemm
   gemm(blocks(c, groups), beta, alpha, blocks(a, groups, transposeA),
        blocks(b, groups, transposeB))
end

function unfolded.forward(g, output, input, weight, bias)
   local tiles, weights = tilesOf(g), weightMatrix(weight, g)
   for i = 1, #tiles do
      local tile = tiles[i]
      local part = partOf(output, g, tile)
      local product = matrixFor(part, g, tile)
      multiply(g.groups, product, 0, 1, weights, false, columns.unfold(tile, input, 0), false)
      if bias then
         local along = prepend(tile.count, 0, layouts.POINT)
         add(part, product, view(bias, prepend(g.outputPlanes, 1, along)))
      elseif tile.samples > 1 then
         copy.into(part, product)
      end
   end
end

function unfolded.backwardData(g, gradInput, gradOutput, weight)
   local tiles, weights = tilesOf(g), weightMatrix(weight, g)
   local isAtOnce = tiles[1].positions == g.outputArea and overlay.suits(g)
   if not isAtOnce then copy.zero(gradInput) end
   for i = 1, #tiles do
      local tile = tiles[i]
      local matrix = columns.blank(tile, weight._kind)
      multiply(g.groups, matrix, 0, 1, weights, true, gradientMatrix(gradOutput, g, tile), false)
      if isAtOnce then
         overlay.run(g, tile, gradInput, matrix)
      else
         columns.addBack(tile, gradInput, matrix)
      end
   end
end

function unfolded.backwardWeights(g, gradWeight, input, gradOutput, scale)
   local tiles, sums = tilesOf(g), weightMatrix(gradWeight, g)
   for i = 1, #tiles do
      local tile = tiles[i]
      multiply(g.groups, sums, 1, scale, gradientMatrix(gradOutput, g, tile), false,
               columns.unfold(tile, input, 0), true)
   end
end

return unfolded
