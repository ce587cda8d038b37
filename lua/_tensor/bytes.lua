-- `ffi.copy`, `ffi.fill` and `ffi.string` silently cut their lengths to 32 bits. These do not.
local ffi = require 'ffi'
local fail = require('_host.errors').fail
local C = ffi.C

ffi.cdef[[
void mt_bytes_memmove(void *, const void *, size_t) asm("memmove");
void mt_bytes_memset(void *, int, size_t) asm("memset");
]]

local bytes = {}

local LONGEST_STRING = 2 ^ 31 - 512

---@param to ffi.cdata*
---@param from ffi.cdata*|string
---@param length integer
function bytes.copy(to, from, length)
   C.mt_bytes_memmove(to, from, length)
end

---@param to ffi.cdata*
---@param length integer
function bytes.zero(to, length)
   C.mt_bytes_memset(to, 0, length)
end

---@param from ffi.cdata*
---@param length integer
---@return string
function bytes.text(from, length)
   if length > LONGEST_STRING then fail('%.14g bytes are too many for a Lua string', length) end
   return ffi.string(from, length)
end

return bytes
