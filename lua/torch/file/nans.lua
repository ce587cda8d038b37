-- Drops the payloads of NaNs read from a file, so that a checkpoint does not bring on the checked
-- loads of `_tensor/payloads.lua`.
local ffi = require 'ffi'
local fold = require '_ops.fold'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local tensor = require '_tensor'
local addressOf = require('_tensor.bytes').addressOf
local cast, band, bor = ffi.cast, bit.band, bit.bor

local nans = {}

local SIGN, MAGNITUDE = bit.tobit(0x80000000), 0x7fffffff
local HIGH_WORD = ffi.abi('le') and 1 or 0
local FLOAT_INFINITY, FLOAT_NAN = 0x7f800000, 0x7fc00000
local DOUBLE_INFINITY, DOUBLE_NAN = 0x7ff00000, 0x7ff80000

-- A count, unlike a maximum, cannot itself be such a NaN.
local countNaNs = fold('x', 'ne(x, x)', 'sum')
-- That formula is compiled only once enough elements have come in runs that suit it.
local SHORTEST_RUN, FOLD_FROM = 512, 2 ^ 14
local elementsInRuns = 0

---@param kind Kind Float or Double
---@param address number
---@param count integer
---@return boolean
function nans.areAmong(kind, address, count)
   local storage = memory.borrow(kind, address, count, {})
   return countNaNs(false, tensor.wrap(kind, storage, 0, layouts.of(count))) > 0
end

---@param kind Kind Float or Double
---@param data ffi.cdata*
---@param count integer
function nans.makePlain(kind, data, count)
   if count >= SHORTEST_RUN then
      elementsInRuns = elementsInRuns + count
      local isWorthIt = elementsInRuns >= FOLD_FROM
      if isWorthIt and not nans.areAmong(kind, addressOf(data), count) then return end
   end
   local words = cast(kinds.Int.pointer, data)
   if kind.bytes == 4 then
      for i = 0, count - 1 do
         if band(words[i], MAGNITUDE) > FLOAT_INFINITY then
            words[i] = bor(band(words[i], SIGN), FLOAT_NAN)
         end
      end
   else
      for i = HIGH_WORD, 2 * count - 1, 2 do
         if band(words[i], MAGNITUDE) > DOUBLE_INFINITY then
            words[i] = bor(band(words[i], SIGN), DOUBLE_NAN)
         end
      end
   end
end

return nans
