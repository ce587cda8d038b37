-- Locally connected filters: a convolution whose every window has weights of its own.
-- The interface is that of `_ops/nn/convolution.lua`, without groups or a bias.
-- The weight is outputArea x outputPlanes x (inputPlanes * taps).
local blas = require '_ops.blas'
local columns = require '_ops.nn.columns'
local copy = require '_ops.copy'
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local scratch = require '_tensor.scratch'
local define = require('_ops').define
local view = require('_tensor').view
local ipairs, max = ipairs, math.max

local untied = {}

-- Each tile reads its weights once, so the more samples it holds the better.
local TILE_ELEMENTS = 2 ^ 22

local inputBuffer, outputBuffer = scratch(), scratch()

local tilesOf = geometry.memoised(function(g)
   local rows = max(g.inputPlanes * g.taps, g.outputPlanes)
   return columns.tiles(g, g.batch, g.inputPlanes, TILE_ELEMENTS / rows)
end)

local function transposed(t, a, b)
   return view(t, layouts.transposed(t._layout, a, b))
end

-- Each of these gives a matrix for each of the tile's positions. This: outputs x inputs.
local function weightsOf(weight, g, tile)
   local stack = layouts.of(tile.positions, g.outputPlanes, g.inputPlanes * g.taps)
   return view(weight, stack, tile.position * stack.pitch)
end

-- Samples x inputs.
local function inputsOf(matrix, tile)
   local stack = layouts.of(tile.matrix.length, tile.samples, tile.positions)
   return transposed(view(matrix, stack), 1, 3)
end

-- Samples x outputs.
local function outputsOf(output, g, tile)
   local sampleSize = g.outputPlanes * g.outputArea
   return view(output, layouts.new({tile.positions, tile.samples, g.outputPlanes},
                                   {1, sampleSize, g.outputArea}),
               tile.sample * sampleSize + tile.position)
end

local function packed(buffer, t)
   return copy.into(buffer(t._kind, t._layout), t)
end

local function unfolded(input, tile)
   return packed(inputBuffer, inputsOf(columns.unfold(tile, input, 0), tile))
end

local function forward(g, output, input, weight)
   for _, tile in ipairs(tilesOf(g)) do
      local part = outputsOf(output, g, tile)
      local product = outputBuffer(part._kind, part._layout)
      blas.batchGemm(product, 0, 1, unfolded(input, tile),
                     transposed(weightsOf(weight, g, tile), 2, 3))
      copy.into(part, product)
   end
end

---@type fun(g: Geometry, output: Tensor, input: Tensor, weight: Tensor)
untied.forward = define('nn.untied.forward', 'g, output:write, input, weight', forward)

local function backwardData(g, gradInput, gradOutput, weight)
   copy.zero(gradInput)
   for _, tile in ipairs(tilesOf(g)) do
      local matrix = columns.blank(tile, weight._kind)
      local part = inputsOf(matrix, tile)
      local product = inputBuffer(part._kind, part._layout)
      blas.batchGemm(product, 0, 1, packed(outputBuffer, outputsOf(gradOutput, g, tile)),
                     weightsOf(weight, g, tile))
      copy.into(part, product)
      columns.addBack(tile, gradInput, matrix)
   end
end

---@type fun(g: Geometry, gradInput: Tensor, gradOutput: Tensor, weight: Tensor)
untied.backwardData =
   define('nn.untied.backwardData', 'g, gradInput:write, gradOutput, weight', backwardData)

local function backwardWeights(g, gradWeight, input, gradOutput, scale)
   for _, tile in ipairs(tilesOf(g)) do
      local gradients = packed(outputBuffer, outputsOf(gradOutput, g, tile))
      blas.batchGemm(weightsOf(gradWeight, g, tile), 1, scale, transposed(gradients, 2, 3),
                     unfolded(input, tile))
   end
end

---@type fun(g: Geometry, gradWeight: Tensor, input: Tensor, gradOutput: Tensor, scale: number)
untied.backwardWeights =
   define('nn.untied.backwardWeights', 'g, gradWeight:update, input, gradOutput, scale',
          backwardWeights)

return untied
