-- Max pooling of images in one pass: generated code that takes several windows at a time
-- and writes Torch7's indices as it goes.
local generator = require '_backend.simd.pooling.maxima'
local geometry = require '_tensor.geometry'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local address, compile, max = tensor.address, generator.compile, math.max

local maxima = {}

local WIDEST, LONG = 16, 8

local kernels, pieces = {}, require('_backend.simd.pieces')(generator.Piece)

local plansOf = geometry.memoised(function() return {} end)

local function newPlan(g, kind)
   local width, stride, dilation = g.kernel[2], g.stride[2], g.dilation[2]
   local lanes =
      max(width, stride, dilation) <= WIDEST and generator.lanesFor(kind, g.output[2], stride)
   if not lanes then return false end
   local key = table.concat({kind.name, lanes, width, stride, dilation}, ' ')
   kernels[key] = kernels[key] or compile(kind, lanes, width, stride, dilation)
   return {kernel = kernels[key], lanes = lanes}
end

---@param g Geometry
---@param output Tensor
---@return {kernel: ffi.cdata*, lanes: integer}|false
function maxima.suits(g, output)
   if not (g.rank == 2 and g.inputArea < 2 ^ 30 and simd.available()) then return false end
   local plans, kind = plansOf(g), output._kind
   if plans[kind] == nil then plans[kind] = newPlan(g, kind) end
   return plans[kind]
end

local function describe(piece, g, width, area, kind, lowest, lanes)
   piece.rows, piece.width, piece.lastColumn = g.output[1], g.output[2], g.output[2] - lanes
   piece.kernelRows, piece.stride, piece.lowest[kind.name] = g.kernel[1], g.stride[2], lowest
   piece.planeStep, piece.rowStep = area * kind.bytes, g.stride[1] * width * kind.bytes
   piece.tapRowStep = g.dilation[1] * width * kind.bytes
end

local function indexByPosition(piece, g, lanes)
   local width, stride = g.input[2], g.stride[2]
   local origins, origin = piece.origins, 1 - g.pad[1] * width - g.pad[2]
   for lane = 0, lanes - 1 do origins[lane] = origin + lane * stride end
   piece.columnStep, piece.originStep = stride, g.stride[1] * width
   piece.tapStep, piece.none = g.dilation[2], 0
   piece.tapWrap = g.dilation[1] * width - (g.kernel[2] - 1) * g.dilation[2]
end

local function indexByRow(piece, _, lanes)
   for lane = 0, lanes - 1 do piece.origins[lane] = 0 end
   piece.columnStep, piece.originStep, piece.tapStep, piece.tapWrap, piece.none = 0, 0, 0, 1, -1
end

---Pools some whole planes.
---@param plan table from `suits`
---@param g Geometry
---@param start integer the first of them in the output, from 0
---@param output Tensor
---@param indices Tensor
---@param source Tensor contiguous: those planes, padded with `lowest`
---@param planes integer
---@param width integer of a row of `source`
---@param lowest number
---@param isByRow? boolean an index is the row within the window, from 0, or -1 for none
function maxima.pool(plan, g, start, output, indices, source, planes, width, lowest, isByRow)
   local kind, index = output._kind, isByRow and indexByRow or indexByPosition
   local area = source._layout.count / planes
   for p = 0, pieces:divide(planes, planes * g.outputArea * max(1, g.taps / 8)) do
      local piece, first, count = pieces:at(p)
      local done = (start + first) * g.outputArea
      describe(piece, g, width, area, kind, lowest, plan.lanes)
      index(piece, g, plan.lanes)
      piece.planes = count
      piece.source = address(source) + first * area * kind.bytes
      piece.output = address(output) + done * kind.bytes
      piece.indices = address(indices) + done * LONG
   end
   pieces:run(plan.kernel)
   tensor.keep(source, output, indices)
end

return maxima
