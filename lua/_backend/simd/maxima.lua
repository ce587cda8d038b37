-- Max pooling of images in one pass: generated code that takes several windows at a time
-- and writes Torch7's indices as it goes.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local generator = require '_backend.simd.pooling.maxima'
local geometry = require '_tensor.geometry'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local address, compile, Piece = tensor.address, generator.compile, generator.Piece
local floor, min, max = math.floor, math.min, math.max

local maxima = {}

local WIDEST, GRAIN, LONG = 16, 2 ^ 14, 8

local pieces = ffi.new(ffi.typeof('$[?]', Piece), simd.MAX_PIECES)

local kernels = {}

local plansOf = geometry.memoised(function() return {} end)

local function newPlan(g, kind)
   local width, stride, dilation = g.kernel[2], g.stride[2], g.dilation[2]
   local lanes =
      max(width, stride, dilation) <= WIDEST and generator.lanesFor(kind, g.output[2], stride)
   if not lanes then return false end
   local key = table.concat({kind.name, lanes, width, stride, dilation}, ' ')
   kernels[key] = kernels[key] or compile(kind, lanes, width, stride, dilation)
   return {
      kernel = kernels[key], words = ffi.cast('int64_t *', pieces), pieceBytes = ffi.sizeof(Piece),
      lanes = lanes,
   }
end

---@param g Geometry
---@param output Tensor
---@return Plan|false
function maxima.suits(g, output)
   if not (g.rank == 2 and g.inputArea < 2 ^ 30 and simd.available()) then return false end
   local plans, kind = plansOf(g), output._kind
   if plans[kind] == nil then plans[kind] = newPlan(g, kind) end
   return plans[kind]
end

local function describe(piece, g, tile, kind, lowest, lanes)
   local width, steps = g.input[2], tile.oneTap.stride
   piece.rows, piece.width, piece.lastColumn = g.output[1], g.output[2], g.output[2] - lanes
   piece.kernelRows, piece.stride, piece.lowest[kind.name] = g.kernel[1], g.stride[2], lowest
   piece.planeStep, piece.rowStep = steps[2] * kind.bytes, steps[3] * kind.bytes
   piece.tapRowStep = tile.taps.pitch * kind.bytes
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
   local kind = output._kind
   local wanted = min(floor(tile.count / GRAIN), 4 * backend.threads(), simd.MAX_PIECES)
   plan.pieces = max(1, min(wanted, tile.samples))
   for p = 0, plan.pieces - 1 do
      local piece, first = pieces[p], floor(tile.samples * p / plan.pieces)
      local done = (tile.sample + first) * g.outputArea
      describe(piece, g, tile, kind, lowest, plan.lanes)
      piece.planes = floor(tile.samples * (p + 1) / plan.pieces) - first
      piece.source = address(source) + first * tile.oneTap.stride[2] * kind.bytes
      piece.output = address(output) + done * kind.bytes
      piece.indices = address(indices) + done * LONG
   end
   simd.launch(plan, nil)
   tensor.keep(source, output, indices)
end

return maxima
