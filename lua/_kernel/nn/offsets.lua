-- Torch7's temporal and volumetric pooling record where a maximum lies within its window, rather
-- than its position in the plane (see `_kernel/nn/positions.lua`). These convert between the two.
-- A code holds the tap's coordinates as digits, the first dimension lowest; -1 is no element.
local Double = require('_kernel.kinds').Double
local geometry = require '_kernel.nn.geometry'
local placesOf = require('_kernel.nn.pooling').placesOf
local tabulate = require '_kernel.nn.tabulate'
local tensor = require '_kernel.tensor'
local fail = require('_host.errors').fail
local max, band, tonumber, unpack, pointer = math.max, bit.band, tonumber, unpack, tensor.pointer

local offsets = {}

local tablesOf = geometry.memoised(function(g)
   local radix, codeOf, distanceOf = max(255, unpack(g.kernel)) + 1, {}, {}
   local codes = tabulate(Double, g.kernel, 0, function(code, d, i)
      return code + i * radix ^ (d - 1)
   end)
   for tap = 0, g.taps - 1 do
      local code, distance = pointer(codes)[tap], pointer(placesOf(g).offsets)[tap] + 1
      codeOf[distance], distanceOf[code] = code, distance
   end
   return {codeOf = codeOf, distanceOf = distanceOf}
end)

---Replaces each position with its code.
---@param g Geometry
---@param indices Tensor
function offsets.encode(g, indices)
   local at, origins, codeOf = pointer(indices), pointer(placesOf(g).origins), tablesOf(g).codeOf
   for _ = 1, g.batch * g.inputPlanes do
      for i = 0, g.outputArea - 1 do
         local position = tonumber(at[i])
         at[i] = position == 0 and -1 or codeOf[position - origins[i]]
      end
      at = at + g.outputArea
   end
   tensor.keep(g, indices)
end

---@param g Geometry
---@param codes Tensor
---@return Tensor positions
function offsets.decode(g, codes)
   local positions, distanceOf = tensor.blank(codes._kind, codes._layout), tablesOf(g).distanceOf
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
   tensor.keep(g, codes)
   return positions
end

return offsets
