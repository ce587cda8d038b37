-- `os.execute`, and closing what `io.popen` opened, with the results of Lua 5.2.
local ffi = require 'ffi'
local addressOf = require('_host.internals').address
local arguments = require '_host.arguments'
local deferred = require '_host.deferred'
local finalisers = require '_host.finalisers'
local system = require '_host.system'
local next, ioType = next, io.type
local methods = getmetatable(io.stdout).__index
local execute, popen, closeFile, close = os.execute, io.popen, methods.close, io.close

system.declare [[
int mt_host_pclose(void *) asm("pclose");
const char *mt_host_strerror(int) asm("strerror");
]]

local process = {}
local pipes = setmetatable({}, {__mode = 'k'})

local function outcome(status)
   if status == -1 then
      local code = ffi.errno()
      return nil, ffi.string(ffi.C.mt_host_strerror(code)), code
   end
   local how, code = system.ending(status)
   return how == 'exit' and code == 0 or nil, how, code
end

-- LuaJIT's own `close` drops the exit status. Its handle begins with the C stream, and counts
-- as closed once that is NULL.
local function closePipe(pipe)
   local handle = ffi.cast('void **', addressOf(pipe))
   local stream = handle[0]
   handle[0], pipes[pipe] = nil, nil
   return outcome(ffi.C.mt_host_pclose(stream))
end

---Closes the pipes that are still open, which waits for their commands.
function process.closePipes()
   for pipe in next, pipes do
      if ioType(pipe) == 'file' then closePipe(pipe) end
   end
end

function _G.os.execute(command)
   if command == nil then return execute() ~= 0 end
   command = arguments.string('execute', 1, command)
   deferred.run()
   io.stdout:flush()
   return outcome(execute(command))
end

function _G.io.popen(command, mode)
   deferred.run()
   local pipe, problem, code = popen(arguments.string('popen', 1, command), mode)
   if not pipe then return nil, problem, code end
   pipes[pipe] = true
   finalisers.watchFile(pipe)
   return pipe
end

local function closer(closeOther)
   return function(...)
      local file = ...
      if pipes[file] and ioType(file) == 'file' then return closePipe(file) end
      return closeOther(...)
   end
end

methods.close, _G.io.close = closer(closeFile), closer(close)

return process
