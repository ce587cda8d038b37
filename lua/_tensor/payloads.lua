-- Makes the FFI's loads of floats and doubles safe, whatever their bits.
--
-- LuaJIT keeps its objects in the payloads of negative NaNs, and the FFI loads a number unchecked.
-- A positive NaN is one negation away from that, and native kernels carry payloads from tensor to
-- tensor. Every `pointer[i]`, ours or a script's, goes through the one `__index` that all cdata
-- share, so that is where the bits are looked at. The compiler inlines it and folds the tests of
-- type away. Arithmetic makes no payloads, so nothing is paid until outside bits can reach us.
local ffi = require 'ffi'
local rawtype = require('_host.userdata').rawtype
local istype, cast, fill, band = ffi.istype, ffi.cast, ffi.fill, bit.band

local payloads = {}

---Whether a tensor may hold such a NaN. A float that a C function returns is then unsafe, since it
---reaches Lua without a load.
payloads.expected = false

local FLOATS, FLOAT_ARRAY = ffi.typeof('float *'), ffi.typeof('float[?]')
local DOUBLES, DOUBLE_ARRAY = ffi.typeof('double *'), ffi.typeof('double[?]')
local WORDS, NAN, MAGNITUDE = ffi.typeof('int32_t *'), 0 / 0, 0x7fffffff
-- A double is judged by its high word: a payload in the low one alone is harmless.
local FLOAT_INFINITY, DOUBLE_INFINITY, HIGH_WORD = 0x7f800000, 0x7ff00000, ffi.abi('le') and 1 or 0

local scratch = ffi.new('char[1]')
local shared = debug.getmetatable(scratch)
local unchecked = shared.__index

local function checked(object, key)
   local at, infinity
   if istype(FLOATS, object) or istype(FLOAT_ARRAY, object) then
      at, infinity = 0, FLOAT_INFINITY
   elseif istype(DOUBLES, object) or istype(DOUBLE_ARRAY, object) then
      at, infinity = HIGH_WORD, DOUBLE_INFINITY
   end
   if infinity and rawtype(key) ~= 'string' then
      local words = cast(WORDS, object + key)
      if band(unchecked(words, at), MAGNITUDE) > infinity then
         -- The compiler assumes that storing a float changes no integer, so the word may be stale.
         -- It reuses no load across a fill.
         fill(scratch, 1)
         if band(unchecked(words, at), MAGNITUDE) > infinity then return NAN end
      end
   end
   -- Not a tail call: a trace may hold only a few of those.
   return (unchecked(object, key))
end

---Call before memory of this kind can be written by anything but our kernels. From then on, every
---NaN that this runtime loads through a pointer is the plain one.
---@param kind Kind
function payloads.expect(kind)
   if not kind.floating or payloads.expected then return end
   shared.__index, payloads.expected = checked, true
   -- Traces take this metatable for a constant.
   jit.flush()
end

return payloads
