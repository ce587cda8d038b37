-- IEEE 754 half precision, one value at a time.
local ffi = require 'ffi'
local band, bor, rshift, lshift = bit.band, bit.bor, bit.rshift, bit.lshift
local ldexp, huge = math.ldexp, math.huge

local half = {}

local single = ffi.new('union { float value; int32_t bits; }')
local INFINITY, NAN = 0x7c00, 0x7fff

---@param bits integer
---@return number
function half.toNumber(bits)
   local exponent, fraction = band(rshift(bits, 10), 31), band(bits, 1023)
   local magnitude
   if exponent == 31 then
      magnitude = fraction == 0 and huge or 0 / 0
   elseif exponent == 0 then
      magnitude = ldexp(fraction, -24)
   else
      magnitude = ldexp(fraction + 1024, exponent - 25)
   end
   return bits >= 0x8000 and -magnitude or magnitude
end

local function shiftRoundingToEven(value, places)
   return rshift(value + lshift(1, places - 1) - 1 + band(rshift(value, places), 1), places)
end

---Rounds to float first, as Torch7 does.
---@param value number
---@return integer
function half.fromNumber(value)
   if value ~= value then return NAN end
   single.value = value
   local sign, magnitude = band(rshift(single.bits, 16), 0x8000), band(single.bits, 0x7fffffff)
   local exponent = rshift(magnitude, 23) - 127
   if exponent > 15 then return bor(sign, INFINITY) end
   if exponent < -25 then return sign end
   if exponent < -14 then
      return bor(sign, shiftRoundingToEven(bor(band(magnitude, 0x7fffff), 0x800000), -1 - exponent))
   end
   return bor(sign, shiftRoundingToEven(magnitude - lshift(127 - 15, 23), 13))
end

return half
