-- A pass of a convolution in Winograd's terms, and what it stands to gain.
local SIDE = require('_ops.nn.winograd.matrices').SIDE
local ceil = math.ceil

local problem = {}

---Planes are taken this many at a time: the floats in two vectors.
problem.CELL = 2 * math.min(require('_backend.simd.target').vectorBytes, 32) / 4

-- Measured against oneDNN, in multiplications for each point of a tile: what it costs to transform
-- a plane's tile, and a filter.
local TILE_COST, FILTER_COST = 12, {forward = 4, backwardData = 5, backwardWeights = 12}

---@class Planes
---@field count integer
---@field size integer[] height and width

---@class WinogradProblem filters slide over `source`, and tiles cover `target`
---@field pass Pass
---@field batch integer
---@field source Planes
---@field target Planes
---@field pad integer[] how far the first tile starts before the source; may be negative
---@field taps integer the side of a filter
---@field step integer the side of a tile of the target
---@field rows integer of tiles in an image
---@field columns integer
---@field multiplications number by the direct method
---@field gain number the expected speed, as a multiple of the direct method's
---@field plans table<boolean, WinogradPlan> by whether the filters are kept

local function isPossible(g)
   local taps = g.kernel[1]
   return g.rank == 2 and g.groups == 1 and (taps == 3 or taps == 5) and g.kernel[2] == taps
      and g.stride[1] == 1 and g.stride[2] == 1 and g.dilation[1] == 1 and g.dilation[2] == 1
      and g.inputPlanes % problem.CELL == 0 and g.outputPlanes % problem.CELL == 0
end

---@param pass Pass
---@param g Geometry
---@return WinogradProblem? nil if the method does not apply
function problem.new(pass, g)
   if not isPossible(g) then return nil end
   local taps, pad = g.kernel[1], g.pad
   local source = {count = g.inputPlanes, size = g.input}
   local target = {count = g.outputPlanes, size = g.output}
   if pass == 'backwardData' then
      source, target, pad = target, source, {taps - 1 - pad[1], taps - 1 - pad[2]}
   end
   local step, filters = SIDE + 1 - taps, source.count * target.count
   local rows, columns = ceil(target.size[1] / step), ceil(target.size[2] / step)
   local perTile = filters + TILE_COST * (source.count + target.count)
   local cost = SIDE * SIDE * (g.batch * rows * columns * perTile + FILTER_COST[pass] * filters)
   local multiplications = g.batch * g.outputArea * g.taps * filters
   return {
      pass = pass, batch = g.batch, source = source, target = target, pad = pad, taps = taps,
      step = step, rows = rows, columns = columns,
      multiplications = multiplications, gain = multiplications / cost, plans = {},
   }
end

return problem
