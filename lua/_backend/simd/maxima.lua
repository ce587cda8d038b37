-- Max pooling of float images in one pass: generated code that takes several windows at a time
-- and writes Torch7's indices as it goes.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local generator = require '_backend.simd.pooling.maxima'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local address, Float = tensor.address, kinds.Float
local compile, Piece, LEAST_LANES = generator.compile, generator.Piece, generator.LEAST_LANES
local floor, min, max = math.floor, math.min, math.max

local maxima = {}

local WIDEST, GRAIN, FLOAT, LONG = 16, 2 ^ 14, 4, 8

local pieces = ffi.new(ffi.typeof('$[?]', Piece), simd.MAX_PIECES)

local kernels = {}

local planOf = geometry.memoised(function(g)
   local width, stride, dilation = g.kernel[2], g.stride[2], g.dilation[2]
   if max(width, stride, dilation) > WIDEST then return {} end
   local lanes = generator.lanesFor(g.output[2], stride)
   local key = lanes .. ' ' .. width .. ' ' .. stride .. ' ' .. dilation
   kernels[key] = kernels[key] or compile(lanes, width, stride, dilation)
   return {
      kernel = kernels[key], words = ffi.cast('int64_t *', pieces), pieceBytes = ffi.sizeof(Piece),
      lanes = lanes,
   }
end)

---@param g Geometry
---@param output Tensor
---@return Plan|false
function maxima.suits(g, output)
   return output._kind == Float and g.rank == 2 and g.output[2] >= LEAST_LANES
      and g.inputArea < 2 ^ 30 and simd.available() and planOf(g).kernel ~= nil and planOf(g)
end

local function describe(piece, g, tile, lowest, lanes)
   local width, steps = g.input[2], tile.oneTap.stride
   piece.rows, piece.width, piece.lastColumn = g.output[1], g.output[2], g.output[2] - lanes
   piece.kernelRows, piece.stride, piece.lowest = g.kernel[1], g.stride[2], lowest
   piece.planeStep, piece.rowStep = steps[2] * FLOAT, steps[3] * FLOAT
   piece.tapRowStep = tile.taps.pitch * FLOAT
   local origins, origin, stride = piece.origins, 1 - g.pad[1] * width - g.pad[2], g.stride[2]
   for lane = 0, lanes - 1 do origins[lane] = origin + lane * stride end
   piece.originStep, piece.tapStep = g.stride[1] * width, g.dilation[2]
   piece.tapWrap = g.dilation[1] * width - (g.kernel[2] - 1) * g.dilation[2]
end

---Pools one tile of whole planes.
---@param plan Plan from `suits`
---@param g Geometry
---@param tile table see `_ops/nn/columns.lua`
---@param output Tensor
---@param indices Tensor
---@param source Tensor the tile's planes, padded with `lowest`
---@param lowest number
function maxima.pool(plan, g, tile, output, indices, source, lowest)
   local wanted = min(floor(tile.count / GRAIN), 4 * backend.threads(), simd.MAX_PIECES)
   plan.pieces = max(1, min(wanted, tile.samples))
   for p = 0, plan.pieces - 1 do
      local piece, first = pieces[p], floor(tile.samples * p / plan.pieces)
      local done = (tile.sample + first) * g.outputArea
      describe(piece, g, tile, lowest, plan.lanes)
      piece.planes = floor(tile.samples * (p + 1) / plan.pieces) - first
      piece.source = address(source) + first * tile.oneTap.stride[2] * FLOAT
      piece.output = address(output) + done * FLOAT
      piece.indices = address(indices) + done * LONG
   end
   simd.launch(plan, nil)
   tensor.keep(source, output, indices)
end

return maxima
