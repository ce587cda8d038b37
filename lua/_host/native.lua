-- Readies the process for a Lua module written in C.
local ffi = require 'ffi'
local fail = require('_host.errors').fail
local interpreter = require('_host.settings').interpreter

local native = {}

local function needsTorch7(path)
   local file = io.open(path, 'rb')
   if not file then return false end
   -- The names of the libraries that a file needs come early in it.
   local head = file:read(2 ^ 22) or ''
   file:close()
   return head:find('\0libluaT.', 1, true) ~= nil
end

---Python loads LuaJIT with its symbols hidden. They are exposed only now, because from then on
---importing another of lupa's Lua versions would crash.
---@param path string the module's shared library
function native.prepare(path)
   if needsTorch7(path) then
      fail("%s is built on Torch7's C libraries, which mkltorch-lua does not use", path)
   end
   native.interpreter = native.interpreter or ffi.load(interpreter, true)
end

return native
