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

---@class Planes At a stride of 2, each of the input's planes counts as four: its phases.
---@field count integer
---@field size integer[] height and width
---@field stride 1|2
---@field margin integer[] how far the first phase starts before the plane
---@field cells integer how many vectors hold an element of each; a cell's phases are adjacent

---@class WinogradProblem filters slide over `source`, and tiles cover `target`
---@field pass Pass
---@field kind Kind
---@field batch integer
---@field source Planes
---@field target Planes
---@field pad integer[] how far the first tile starts before the source; may be negative
---@field kernel integer the side of a filter
---@field taps integer that of a phase of it
---@field side integer that of a tile of the source
---@field step integer that of a tile of the target
---@field rows integer of tiles in an image
---@field columns integer
---@field multiplications number by the direct method
---@field gain number the expected speed, as a multiple of the direct method's
---@field schedules table<boolean, Schedule> by whether the filters are kept

local function isPossible(g)
   local stride = g.stride[1]
   return g.rank == 2 and g.groups == 1 and g.kernel[1] == g.kernel[2] and g.stride[2] == stride
      and g.dilation[1] == 1 and g.dilation[2] == 1
      and (stride == 1 or stride == 2 and g.pad[1] >= 0 and g.pad[2] >= 0)
end

local NONE = {0, 0}

local function planesOf(count, size, stride, margin, lanes)
   return {count = count, size = size, stride = stride, margin = margin,
           cells = ceil(count / lanes) * stride * stride}
end

---@param pass Pass
---@param g Geometry
---@param kind Kind
---@return WinogradProblem? nil if the method does not apply
function problem.new(pass, g, kind)
   local stride, lanes = g.stride[1], vectorBytes / kind.bytes
   local taps, pad, margin = g.kernel[1] / stride, g.pad, NONE
   if stride > 1 then pad, margin = margin, pad end
   local sides = isPossible(g) and SIDES[kind.name][taps]
   if not sides then return nil end
   local source = planesOf(g.inputPlanes, g.input, stride, margin, lanes)
   local target = planesOf(g.outputPlanes, g.output, 1, NONE, lanes)
   if pass == 'backwardData' then
      source, target, pad = target, source, {taps - 1 - pad[1], taps - 1 - pad[2]}
   end
   local p = {
      pass = pass, kind = kind, batch = g.batch, source = source, target = target, pad = pad,
      kernel = g.kernel[1], taps = taps,
      multiplications = cuts.multiplications(g), gain = 0, schedules = {},
   }
   local filters = source.cells * target.cells * lanes * lanes
   local perTile = filters + TILE_COST * (source.cells + target.cells) * lanes
   for _, side in ipairs(sides) do
      local step = side + 1 - taps
      local rows = ceil((target.size[1] + target.margin[1]) / target.stride / step)
      local columns = ceil((target.size[2] + target.margin[2]) / target.stride / step)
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
