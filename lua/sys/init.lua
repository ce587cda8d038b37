-- Clocks, shell commands and other small conveniences.
local backlog = require '_tensor.backlog'
local paths = require 'paths'
local arguments = require '_host.arguments'
local host = require '_host.system'
local fail = require('_host.errors').fail
local listing = require('_host.python').module 'bridges.listing'
local system = require('_host.python').module 'bridges.system'

local sys = {
   OS = host.name,
   COLORS = require 'sys.colors',
   prefix = system.prefix(),
   fpath = require 'sys.fpath',
   dirname = paths.dirname,
   concat = paths.concat,
   -- It had these until October 2013.
   basename = paths.basename,
   dir = paths.dir,
   dirp = paths.dirp,
   filep = paths.filep,
   files = paths.files,
   pwd = paths.cwd,
}

local started

---Seconds since 1970, with their fraction.
---@return number
function sys.clock()
   backlog.settle()
   return host.calendar()
end

function sys.tic()
   started = sys.clock()
end

---Seconds since `sys.tic()`.
---@param verbose? boolean print them too
---@return number
function sys.toc(verbose)
   if not started then fail('sys.toc: call sys.tic() first') end
   local elapsed = sys.clock() - started
   if verbose then print(elapsed) end
   return elapsed
end

---@param seconds number
function sys.sleep(seconds)
   system.sleep(arguments.number('sleep', 1, seconds))
end

---@param microseconds? number
function sys.usleep(microseconds)
   system.sleep(arguments.number('usleep', 1, microseconds or 1) / 1e6)
end

---What a shell command writes to either stream, without the white space around it.
---@param command string
---@param what? string a format of `file:read`; everything by default
---@return string
function sys.fexecute(command, what)
   local pipe = assert(io.popen(arguments.string('execute', 1, command) .. ' 2>&1'))
   local text = tostring(pipe:read(what or '*a') or '')
   pipe:read('*a')
   pipe:close()
   return text:match('^.*%S', text:find('%S') or #text + 1) or ''
end

---@param command string
---@return string
function sys.execute(command)
   return sys.fexecute(command)
end

for name, options in pairs{ls = '', ll = '-l', la = '-a', lla = '-la'} do
   sys[name] = function(names)
      return listing.ls(options, arguments.string(name, 1, names or ''))
   end
end

---@return string
function sys.uname()
   return sys.OS
end

---The pieces between the matches of a pattern, but for an empty first or last one.
---@param text string
---@param separator string
---@return string[]
function sys.split(text, separator)
   text, separator = arguments.string('split', 1, text), arguments.string('split', 2, separator)
   -- A leading caret is an ordinary character here.
   local pattern, pieces, from = separator:gsub('^%^', '%%^'), {}, 1
   while true do
      local first, last = text:find(pattern, from)
      if not first then break end
      if last < from then fail("split: the separator '%s' matches the empty string", separator) end
      if first > 1 then pieces[#pieces + 1] = text:sub(from, first - 1) end
      from = last + 1
   end
   if from <= #text then pieces[#pieces + 1] = text:sub(from) end
   return pieces
end

---@param number any
---@return boolean
function sys.isNaN(number)
   return number ~= number
end

_G.sys = sys
return sys
