-- Torch7's temporal and volumetric pooling record where a maximum lies within its window, rather
-- than its position in the plane (see `_ops/nn/positions.lua`).
-- A code holds the tap's coordinates as digits, the first dimension lowest; -1 is no element.
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local pooling = require '_ops.nn.pooling'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tabulate = require '_ops.tabulate'
local tensor = require '_tensor'
local define = require('_ops').define
local fail = require('_host.errors').fail
local max, frexp, select, tonumber = math.max, math.frexp, select, tonumber
local band, rshift, tobit, pointer = bit.band, bit.rshift, bit.tobit, tensor.pointer
local placesOf = pooling.placesOf

local offsets = {}

local FORMULA_FROM = 2 ^ 13

local positionBuffer = scratch()

local function bitsOf(size) return max(8, (select(2, frexp(size - 1)))) end

-- A digit is a byte, as in Torch7, unless the window needs more.
local labelsOf = geometry.memoised(function(g)
   local radices = {1, 2 ^ bitsOf(g.kernel[1]), 2 ^ (bitsOf(g.kernel[1]) + bitsOf(g.kernel[2]))}
   local codes = tabulate(kinds.Double, g.kernel, 0, function(code, d, i)
      return code + i * radices[d]
   end)
   local labels = tensor.blank(kinds.Long, layouts.of(g.taps + 1))
   for tap = 0, g.taps - 1 do pointer(labels)[tap] = pointer(codes)[tap] end
   pointer(labels)[g.taps] = -1
   tensor.keep(codes)
   return labels
end)

---`pooling.maxForward` with codes for indices.
---@param g Geometry
---@param output Tensor overwritten
---@param codes Tensor overwritten
---@param input Tensor
function offsets.maxForward(g, output, codes, input)
   pooling.maxLabelled(g, output, codes, input, labelsOf(g))
end

local function decodeEach(g, positions, codes)
   local first, second, third = g.kernel[1], g.kernel[2], g.kernel[3] or 1
   local low, middle = bitsOf(first), bitsOf(second)
   local lowMask, middleMask = 2 ^ low - 1, 2 ^ middle - 1
   -- Torch7 leaves the upper half of a code unwritten.
   local highMask = 2 ^ max(32 - low - middle, bitsOf(third)) - 1
   local across = g.dilation[3] or 0
   local down = (g.input[3] or 1) * g.dilation[2]
   local deep = g.inputArea / g.input[1] * g.dilation[1]
   local to, from, origins = pointer(positions), pointer(codes), pointer(placesOf(g).origins)
   for _ = 1, g.batch * g.inputPlanes do
      for i = 0, g.outputArea - 1 do
         local code = from[i]
         local a, b = tobit(band(code, lowMask)), tobit(band(rshift(code, low), middleMask))
         local c = tobit(band(rshift(code, low + middle), highMask))
         if a < first and b < second and c < third then
            to[i] = origins[i] + (a * deep + b * down + c * across + 1)
         elseif code == -1 then
            to[i] = 0
         else
            fail('pooling index %.14g is outside its window', tonumber(code))
         end
      end
      to, from = to + g.outputArea, from + g.outputArea
   end
   tensor.keep(g, positions, codes)
end

local originsOf = geometry.memoised(function(g)
   local origins = copy.clone(placesOf(g).origins, kinds.Long)
   return tensor.view(origins, layouts.prepend(g.batch * g.inputPlanes, 0, origins._layout))
end)

local inColumn = map('code, origin; taps, step',
                     'where(band(ge(code, 0), lt(code, taps)), origin + code * step + 1, -1)')
local least = fold('x', 'x', 'min')

-- For windows of a single column. It leaves a code that names no tap to the loop.
local byFormula = {name = 'formula', mayDecline = true}

function byFormula.suits(g, positions)
   return g.taps == g.kernel[1] and positions._layout.count >= FORMULA_FROM and simd.hasIntegers()
end

function byFormula.run(g, positions, codes)
   inColumn(positions, codes, originsOf(g), g.taps, g.inputArea / g.input[1] * g.dilation[1])
   if least(false, positions) < 0 then return false end
end

local decode = define('nn.offsets.decode', 'g, positions:write, codes',
                      {byFormula, {name = 'loop', run = decodeEach}})

---@param g Geometry
---@param codes Tensor
---@return Tensor positions valid until the next call
function offsets.decode(g, codes)
   local positions = positionBuffer(codes._kind, codes._layout)
   decode(g, positions, codes)
   return positions
end

return offsets
