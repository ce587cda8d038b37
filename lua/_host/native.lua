-- Readies the process for a shared library: a Lua module written in C, or one for the FFI.
local ffi = require 'ffi'
local finalisers = require '_host.finalisers'
local modules = require '_host.require'
local system = require '_host.system'
local fail = require('_host.errors').fail
local interpreter = require('_host.settings').interpreter
local pairs, loadLibrary = pairs, ffi.load

local native = {}

-- `native/include/mkltorch_extension.h` puts this name in every extension.
local MARK, VERSION = 'mkltorch_library_', '1'
-- Names, each as its plain start and a pattern for the rest.
local OF_TORCH7 = {libluaT = '^%.', libTH = '^%.', luaT_ = '^%l+%z', TH = '^%u%l+Tensor_%w+%z'}

-- A search by pattern alone would take a quarter of a second on a large library.
local function hasName(head, start, rest)
   local first, last = head:find(start, 2, true)
   while first do
      if head:byte(first - 1) == 0 and head:find(rest, last + 1) then return true end
      first, last = head:find(start, last, true)
   end
   return false
end

local function refuse(path, problem)
   local name = path:match('([^/]*)$'):gsub('^lib', ''):gsub('%..*', '')
   fail("%s is built on %s. Rebuild it with `th-rocks make` in its source's folder, or with "
      .. '`th-rocks install --force %s`. If it has no rockspec, put `th-rocks run` before the '
      .. 'commands of its own build', path, problem, name)
end

local HEAD_BYTES = 2 ^ 22

-- The names that a library needs come early in it.
local function headOf(path)
   local file = io.open(path, 'rb')
   if not file then return '' end
   local head = file:read(HEAD_BYTES) or ''
   file:close()
   return head
end

local function isExtension(path, head)
   local _, marked = head:find(MARK, 1, true)
   if marked then
      if head:match('^%d+', marked + 1) == VERSION then return true end
      refuse(path, 'the C interface of another version of mkltorch-lua')
   end
   for start, rest in pairs(OF_TORCH7) do
      if hasName(head, start, rest) then refuse(path, "Torch7's C libraries") end
   end
   return false
end

---Whether a file is an extension, which uses TH or luaT. One that cannot work here is an error.
---@param path string
---@return boolean
function native.isExtension(path) return isExtension(path, headOf(path)) end

---Reads the loader's complaint, as glibc or musl words it.
---@param problem string
---@return string? file the library that needs a symbol, if that is the complaint
---@return string? symbol
function native.missingSymbol(problem)
   local file, symbol = problem:match('^(.*): undefined symbol: ([%w_]+)')
   if file then return file, symbol end
   return problem:match('^Error relocating (.*): ([%w_]+): symbol not found')
end

---Python loads LuaJIT with its symbols hidden. They are exposed only now, because from then on
---importing another of lupa's Lua versions would crash.
---@param path string a Lua module's shared library
---@param find fun(...: any): any gives one of its functions, as a loader or `loadlib` does
---@param ... any for `find`
---@return any
function native.open(path, find, ...)
   if system.noModulesInC then fail('cannot load %s: %s', path, system.noModulesInC) end
   local head = headOf(path)
   local isWhole = head ~= '' and #head < HEAD_BYTES
   if isWhole then finalisers.scanLibrary(head) else finalisers.expect() end
   local guard = isExtension(path, head) and modules.openExtension(path)
   native.interpreter = native.interpreter or loadLibrary(interpreter, true)
   local function guarded(entry, ...)
      if not guard or type(entry) ~= 'function' then return entry, ... end
      return function(...) return guard(entry, ...) end
   end
   return guarded(find(...))
end

return native
