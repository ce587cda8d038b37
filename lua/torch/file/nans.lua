-- LuaJIT keeps its own objects in negative NaNs that have a payload. It would take such a number
-- from a file for one of them and crash, so the payload is dropped.
local ffi = require 'ffi'
local fold = require '_kernel.fold'
local kinds = require '_kernel.kinds'
local layouts = require '_kernel.layout'
local memory = require '_kernel.memory'
local tensor = require '_kernel.tensor'
local cast, bxor, tobit, tonumber = ffi.cast, bit.bxor, bit.tobit, tonumber

local SIGN, HIGH_WORD, FOLD_FROM = tobit(0x80000000), ffi.abi('le') and 1 or 0, 2 ^ 15
local FLOAT_INFINITY, FLOAT_NAN = 0x7f800000, tobit(0xffc00000)
local DOUBLE_INFINITY, DOUBLE_NAN = 0x7ff00000, tobit(0xfff80000)

local largest = fold('x', 'x', 'max')

local function hasNaN(kind, data, count)
   local storage = memory.borrow(kind, tonumber(cast('uintptr_t', data)), count, {})
   local result = largest(false, tensor.wrap(kind, storage, 0, layouts.of(count)))
   return result ~= result
end

---@param kind Kind Float or Double
---@param data ffi.cdata*
---@param count integer
return function(kind, data, count)
   if count >= FOLD_FROM and not hasNaN(kind, data, count) then return end
   local words = cast(kinds.Int.pointer, data)
   if kind.bytes == 4 then
      for i = 0, count - 1 do
         if bxor(words[i], SIGN) > FLOAT_INFINITY then words[i] = FLOAT_NAN end
      end
   else
      for i = HIGH_WORD, 2 * count - 1, 2 do
         if bxor(words[i], SIGN) > DOUBLE_INFINITY then words[i] = DOUBLE_NAN end
      end
   end
end
