-- The one place that standard output passes through: `print`, `io.write` and `io.stdout:write`.
-- As in Lua 5.2, a successful write returns its file.
local arguments = require '_host.arguments'
local finalisers = require '_host.finalisers'
local system = require '_host.system'
local fail = require('_host.errors').fail
local concat, gsub, pcall, select = table.concat, string.gsub, pcall, select
local stdout, current, getenv = io.stdout, io.output, os.getenv
local methods = getmetatable(stdout).__index
local writeFile, writeCurrent = methods.write, io.write

local output = {}
local colourTerminal = system.isTerminal(1)
   and (getenv('NO_COLOR') or '') == '' and (getenv('TERM') or 'dumb') ~= 'dumb'
local sink
-- Tracked here because a call of `io.output` would keep loops that write from being compiled.
local default = stdout

---Sends standard output to a function of one string from now on; nil undoes that.
---@param receiver? fun(text: string)
function output.redirect(receiver)
   stdout:flush()
   sink = receiver
end

---Whether standard output is a terminal on which the user wants colours.
---@return boolean
function output.hasColours()
   return colourTerminal and not sink and default == stdout
end

local function divert(...)
   local pieces = {...}
   for i = 1, select('#', ...) do pieces[i] = arguments.string('write', i, pieces[i]) end
   sink(concat(pieces))
   return stdout
end

-- `hidden` counts the leading arguments that the user does not think of as such.
local function refuse(message, hidden)
   fail((gsub(message, "#(%d+) to '%?'", function(position)
      return '#' .. position - hidden .. " to 'write'"
   end)))
end

local function outcome(file, hidden, called, written, reason, code)
   if not called then refuse(written, hidden) end
   if written then return file end
   return nil, reason, code
end

function methods.write(file, ...)
   if sink and file == stdout then return divert(...) end
   return outcome(file, 1, pcall(writeFile, file, ...))
end

function _G.io.output(...)
   local ok, file = pcall(current, ...)
   if not ok then fail((gsub(file, "'%?'", "'output'"))) end
   default = file
   if file ~= ... and ... ~= nil then finalisers.watchFile(file) end
   return file
end

function _G.io.write(...)
   if sink and default == stdout then return divert(...) end
   return outcome(default, 0, pcall(writeCurrent, ...))
end

return output
