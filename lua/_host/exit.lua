-- The end of a program. The state is never closed, which would take time for each object, so the
-- parts of closing it that can be seen from outside are done here.
local ffi = require 'ffi'
local arguments = require '_host.arguments'
local process = require '_host.process'
local system = require('_host.python').module 'bridges.system'
local metatableOf, newproxy, next, pcall, rawget = debug.getmetatable, newproxy, next, pcall, rawget
local floor, remove, sort = math.floor, table.remove, table.sort

ffi.cdef 'int mt_host_fflush(void *) asm("fflush");'

local exit = {}
local handlers = {}
local proxies, proxyCount = setmetatable({}, {__mode = 'k'}), 0

---What `os.exit` comes down to. By default it raises Python's SystemExit; `th` ends the process.
---@type fun(status: integer)
exit.leave = system.leave

---What `th` runs after a script that succeeds, as `qlua` did. `qt` sets it.
---@type function?
exit.eventLoop = nil

---Has a function run when the program ends, unless a signal ends it. The latest runs first.
---@param handler function
function exit.register(handler)
   handlers[#handlers + 1] = handler
end

---Runs the registered handlers, once each, and writes out the buffers of all files.
function exit.cleanUp()
   while handlers[1] do pcall(remove(handlers)) end
   ffi.C.mt_host_fflush(nil)
end

---Runs the finalizers of the script's proxies, latest first, and waits for its pipes.
function exit.finalize()
   local alive = {}
   for proxy in next, proxies do alive[#alive + 1] = proxy end
   sort(alive, function(a, b) return proxies[a] > proxies[b] end)
   for i = 1, #alive do
      local finalizer = rawget(metatableOf(alive[i]), '__gc')
      if finalizer then pcall(finalizer, alive[i]) end
      proxies[alive[i]] = nil
      debug.setmetatable(alive[i], nil)
   end
   process.closePipes()
end

function _G.newproxy(model)
   local proxy = newproxy(model)
   if model then proxies[proxy], proxyCount = proxyCount, proxyCount + 1 end
   return proxy
end

function _G.os.exit(status, close)
   if status == nil or status == true then status = 0 elseif status == false then status = 1 end
   status = floor(arguments.number('exit', 1, status))
   if close then exit.finalize() end
   exit.leave(status)
end

return exit
