-- `ffi.copy`, `ffi.fill` and `ffi.string` silently cut their lengths to 32 bits. These do not.
local ffi = require 'ffi'
local fail = require('_host.errors').fail
local C, cast, tonumber, abs = ffi.C, ffi.cast, tonumber, math.abs

ffi.cdef[[
void mt_bytes_memmove(void *, const void *, size_t) asm("memmove");
void mt_bytes_memset(void *, int, size_t) asm("memset");
]]

local bytes = {}

local LONGEST_STRING = 2 ^ 31 - 512
local SHARED_FROM, Address, Pointer = 2 ^ 18, ffi.typeof('intptr_t'), ffi.typeof('const void *')

---Gives what shares long stretches among threads, if there is any. `_ops/copy.lua` sets it.
---@type fun(): {copy: function, zero: function}|false
function bytes.team() return false end

local function addressOf(pointer) return (tonumber(cast(Address, cast(Pointer, pointer)))) end

---@type fun(object: ffi.cdata*|string): number
bytes.addressOf = addressOf

local function keep() end

local function copyLong(to, from, length)
   local team, start, source = bytes.team(), addressOf(to), addressOf(from)
   if team and abs(start - source) >= length then return team.copy(start, source, length) end
   C.mt_bytes_memmove(to, from, length)
end

---@param to ffi.cdata*
---@param from ffi.cdata*|string
---@param length integer
function bytes.copy(to, from, length)
   if length < SHARED_FROM then
      C.mt_bytes_memmove(to, from, length)
   else
      copyLong(to, from, length)
      keep(to, from)
   end
end

---@param to ffi.cdata*
---@param length integer
function bytes.zero(to, length)
   local team = length >= SHARED_FROM and bytes.team()
   if team then team.zero(addressOf(to), length) else C.mt_bytes_memset(to, 0, length) end
end

---@param from ffi.cdata*
---@param length integer
---@return string
function bytes.text(from, length)
   if length > LONGEST_STRING then fail('%.14g bytes are too many for a Lua string', length) end
   return ffi.string(from, length)
end

return bytes
