-- Torch7's temporal and volumetric pooling record where a maximum lies within its window, rather
-- than its position in the plane (see `_ops/nn/positions.lua`).
-- A code holds the tap's coordinates as digits, the first dimension lowest; -1 is no element.
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local pooling = require '_ops.nn.pooling'
local scratch = require '_tensor.scratch'
local tabulate = require '_ops.nn.tabulate'
local tensor = require '_tensor'
local define = require('_ops').define
local fail = require('_host.errors').fail
local max, band, tonumber, unpack, pointer = math.max, bit.band, tonumber, unpack, tensor.pointer
local placesOf = pooling.placesOf

local offsets = {}

local positionBuffer = scratch()

local tablesOf = geometry.memoised(function(g)
   local radix, distanceOf = max(255, unpack(g.kernel)) + 1, {}
   local codes = tabulate(kinds.Double, g.kernel, 0, function(code, d, i)
      return code + i * radix ^ (d - 1)
   end)
   local labels = tensor.blank(kinds.Long, layouts.of(g.taps + 1))
   for tap = 0, g.taps - 1 do
      local code = pointer(codes)[tap]
      pointer(labels)[tap], distanceOf[code] = code, pointer(placesOf(g).offsets)[tap] + 1
   end
   pointer(labels)[g.taps] = -1
   return {labels = labels, distanceOf = distanceOf}
end)

---`pooling.maxForward` with codes for indices.
---@param g Geometry
---@param output Tensor overwritten
---@param codes Tensor overwritten
---@param input Tensor
function offsets.maxForward(g, output, codes, input)
   pooling.maxLabelled(g, output, codes, input, tablesOf(g).labels)
end

local decode = define('nn.offsets.decode', 'g, positions:write, codes',
                      function(g, positions, codes)
   local distanceOf = tablesOf(g).distanceOf
   local to, from, origins = pointer(positions), pointer(codes), pointer(placesOf(g).origins)
   for _ = 1, g.batch * g.inputPlanes do
      for i = 0, g.outputArea - 1 do
         local code = tonumber(from[i])
         -- Torch7 leaves the upper half of a code unwritten.
         local distance = distanceOf[code] or distanceOf[tonumber(band(from[i], 0xffffffff))]
         if not distance and code ~= -1 then
            fail('pooling index %.14g is outside its window', code)
         end
         to[i] = distance and origins[i] + distance or 0
      end
      to, from = to + g.outputArea, from + g.outputArea
   end
   tensor.keep(g, positions, codes)
end)

---@param g Geometry
---@param codes Tensor
---@return Tensor positions valid until the next call
function offsets.decode(g, codes)
   local positions = positionBuffer(codes._kind, codes._layout)
   decode(g, positions, codes)
   return positions
end

return offsets
