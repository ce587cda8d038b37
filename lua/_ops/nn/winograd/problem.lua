-- A pass of a convolution in Winograd's terms, and what it stands to gain.
local cuts = require '_ops.nn.cuts'
local vectorBytes = require('_backend.simd.target').vectorBytes
local ceil, ipairs = math.ceil, ipairs

local problem = {}

-- Measured against the direct method, in multiplications for each point of a tile: what it costs to
-- transform a plane's tile, and a filter. Moving a filter costs some more for each of its taps.
local TILE_COST, FILTER_COST = 14, 3
local TAP_COST = {forward = 10, backwardData = 14, backwardWeights = 45}
-- The sides of a tile of the source, by the side of a filter. Floats are too coarse for 3 in 8.
local SIDES = {
   Float = {[2] = {5, 6}, [3] = {4, 6}, [4] = {6}, [5] = {6, 8}, [7] = {8}},
   Double = {[2] = {5, 6}, [3] = {4, 6, 8}, [4] = {6, 8}, [5] = {6, 8}, [7] = {8}},
}

---@class Planes
---@field count integer
---@field cells integer how many vectors hold an element of each
---@field size integer[] height and width

---@class WinogradProblem filters slide over `source`, and tiles cover `target`
---@field pass Pass
---@field kind Kind
---@field batch integer
---@field source Planes
---@field target Planes
---@field pad integer[] how far the first tile starts before the source; may be negative
---@field taps integer the side of a filter
---@field side integer that of a tile of the source
---@field step integer that of a tile of the target
---@field rows integer of tiles in an image
---@field columns integer
---@field multiplications number by the direct method
---@field gain number the expected speed, as a multiple of the direct method's
---@field schedules table<boolean, Schedule> by whether the filters are kept

local function isPossible(g)
   return g.rank == 2 and g.groups == 1 and g.kernel[1] == g.kernel[2]
      and g.stride[1] == 1 and g.stride[2] == 1 and g.dilation[1] == 1 and g.dilation[2] == 1
end

---@param pass Pass
---@param g Geometry
---@param kind Kind
---@return WinogradProblem? nil if the method does not apply
function problem.new(pass, g, kind)
   local taps, pad, lanes = g.kernel[1], g.pad, vectorBytes / kind.bytes
   local sides = isPossible(g) and SIDES[kind.name][taps]
   if not sides then return nil end
   local source = {count = g.inputPlanes, cells = ceil(g.inputPlanes / lanes), size = g.input}
   local target = {count = g.outputPlanes, cells = ceil(g.outputPlanes / lanes), size = g.output}
   if pass == 'backwardData' then
      source, target, pad = target, source, {taps - 1 - pad[1], taps - 1 - pad[2]}
   end
   local p = {
      pass = pass, kind = kind, batch = g.batch, source = source, target = target, pad = pad,
      taps = taps, multiplications = cuts.multiplications(g), gain = 0, schedules = {},
   }
   local filters = source.cells * target.cells * lanes * lanes
   local perTile = filters + TILE_COST * (source.cells + target.cells) * lanes
   for _, side in ipairs(sides) do
      local step = side + 1 - taps
      local rows, columns = ceil(target.size[1] / step), ceil(target.size[2] / step)
      local cost = side * side * (g.batch * rows * columns * perTile + FILTER_COST * filters)
         + taps * taps * TAP_COST[pass] * filters
      if p.multiplications / cost > p.gain then
         p.gain, p.side, p.step, p.rows, p.columns =
            p.multiplications / cost, side, step, rows, columns
      end
   end
   return p
end

return problem
