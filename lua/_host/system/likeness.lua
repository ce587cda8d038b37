-- Makes `io` and `os` on Windows behave as they do on Unix, for which Torch7 programs were written.
local ffi = require 'ffi'
local python = require('_host.python').module 'host.system'
local C, byte, sub, select, type, unpack = ffi.C, string.byte, string.sub, select, type, unpack
local methods = getmetatable(io.stdout).__index

ffi.cdef 'int mt_system_rmdir(const char *) asm("_rmdir");'

local RETURN = 13

-- Files are never translated, but Git and editors end the lines of text files with CR LF.
local function trimmed(line, ...)
   if type(line) == 'string' and byte(line, -1) == RETURN then return sub(line, 1, -2), ... end
   return line, ...
end

local function isLine(format)
   return format == nil or type(format) == 'string' and format:find('^%*?l') ~= nil
end

local function trimLines(values, ...)
   for i = 1, select('#', ...) do
      if isLine((select(i, ...))) then values[i] = trimmed(values[i]) end
   end
   return unpack(values, 1, values.n)
end

local function packed(...) return {n = select('#', ...), ...} end

local function results(formats, ...)
   if formats.n == 0 then return trimmed(...) end
   return trimLines(packed(...), unpack(formats, 1, formats.n))
end

local function reader(read, firstFormat)
   return function(...) return results(packed(select(firstFormat, ...)), read(...)) end
end

local function iterator(lines)
   return function(...)
      local nextLine, formats = lines(...), packed(select(2, ...))
      return function() return results(formats, nextLine()) end
   end
end

local function adaptLines()
   local popen = io.popen
   function _G.io.popen(command, mode)
      return popen(command, (mode or 'r') == 'r' and 'rt' or mode)
   end
   methods.read, _G.io.read = reader(methods.read, 2), reader(io.read, 1)
   methods.lines, _G.io.lines = iterator(methods.lines), iterator(io.lines)
end

local function isText(value) return type(value) == 'string' end

return function(windows)
   adaptLines()
   local getenv, open, remove, rename = os.getenv, io.open, os.remove, os.rename

   local function insisting(change, ...)
      local done, problem, code = change(...)
      if done then return done end
      if not windows.dueToGarbage[code] then return nil, problem, code end
      collectgarbage()
      collectgarbage()
      return change(...)
   end

   local function openFile(path, mode)
      local file, problem, code = open(path, mode)
      if file then return file end
      local cause = windows.openError(path, code)
      return nil, cause == code and problem or path .. ': Is a directory', cause
   end

   function _G.io.open(path, mode)
      if path == '/dev/null' then path = 'NUL' end
      if not isText(path) then return open(path, mode) end
      if mode == nil or mode == 'r' or mode == 'rb' then return openFile(path, mode) end
      return insisting(openFile, path, mode)
   end

   -- The C library's copy of the environment is not in UTF-8.
   function _G.os.getenv(name)
      if isText(name) then return python.variable(name) end
      return getenv(name)
   end

   function _G.os.remove(path)
      if not isText(path) then return remove(path) end
      return C.mt_system_rmdir(path) == 0 or insisting(remove, path)
   end

   function _G.os.rename(from, to)
      if isText(from) and isText(to) then return insisting(python.rename, from, to) end
      return rename(from, to)
   end

   function _G.os.tmpname() return python.temporary_file() end

   function _G.os.clock()
      local user, system = windows.processorTimes()
      return user + system
   end
end
