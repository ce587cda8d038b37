-- Makes standard input ask the notebook's user, a line at a time.
local fail = require('_host.errors').fail
local stdin, current = io.stdin, io.input

local input = {}
local pending, ask = '', nil

-- False at the end of input.
local function fetch()
   local line = ask()
   if line then pending = pending .. line .. '\n' end
   return line ~= nil
end

local function take(count)
   local text = pending:sub(1, count)
   pending = pending:sub(count + 1)
   return text
end

local readers = {}

function readers.L()
   if pending ~= '' or fetch() then return take((pending:find('\n'))) end
end

function readers.l()
   local line = readers.L()
   return line and line:sub(1, -2)
end

function readers.n()
   repeat until pending:find('%S') or not fetch()
   local word = pending:match('^%s*[-+]?[%d.][%w.]*[-+]?%d*') or ''
   return tonumber(word) and tonumber(take(#word))
end

-- A notebook has no key for the end of input, so one answer is all of it.
function readers.a() return readers.L() or '' end

local function readOne(format)
   if type(format) == 'number' then
      repeat until #pending >= math.max(format, 1) or not fetch()
      return pending ~= '' and take(format) or nil
   end
   local reader = readers[tostring(format):match('^%*?(.)')]
   if not reader then fail("bad argument to 'read' (invalid format)") end
   return (reader())
end

local function read(...)
   local formats, values = {...}, {}
   formats[1] = formats[1] or '*l'
   for i, format in ipairs(formats) do
      values[i] = readOne(format)
      if values[i] == nil then return unpack(values, 1, i) end
   end
   return unpack(values)
end

local function lines(...)
   local formats = {...}
   return function() return read(unpack(formats)) end
end

---@param askForLine fun(): string? nil at the end of input
function input.install(askForLine)
   ask = askForLine
   local methods = getmetatable(stdin).__index
   local readFile, linesOfFile, linesOfPath = methods.read, methods.lines, io.lines

   function methods.read(file, ...)
      if file == stdin then return read(...) end
      return readFile(file, ...)
   end

   function methods.lines(file, ...)
      if file == stdin then return lines(...) end
      return linesOfFile(file, ...)
   end

   function _G.io.read(...) return current():read(...) end

   function _G.io.lines(path, ...)
      if path == nil then return current():lines(...) end
      return linesOfPath(path, ...)
   end
end

---Drops the rest of a line that a cell has left unread.
function input.forget() pending = '' end

return input
