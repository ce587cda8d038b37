-- Compiles a function again if its first trace took a rare path.
--
-- LuaJIT inlines a compiled function only if its first trace ran to the `return`. If that call
-- happened to fill a cache, every later caller's trace would end at the function, with its views
-- allocated and nothing hoisted from its loop, and run five to ten times slower.
local util = require 'jit.util'
local flush, funcinfo, traceinfo = jit.flush, util.funcinfo, util.traceinfo

local retries = {}

-- Some functions never reach their `return` in one trace.
local MOST_RETRIES = 2

-- By a trace's number, the function that it starts; by a function, how often it was retried.
local functions, counts, isLoop = {}, {}, false

-- Drops the trace of the function at which this one ends, and those at which that one does.
local function dropSuccessor(number)
   local trace = traceinfo(number)
   local successor = trace.linktype == 'root' and functions[trace.link]
   local count = counts[successor] or 0
   if not successor or count == MOST_RETRIES then return false end
   functions[trace.link], counts[successor] = nil, count + 1
   dropSuccessor(trace.link)
   flush(trace.link)
   return true
end

---Only a loop gains enough to repay the compiling.
---@type TraceHandler
function retries.onTrace(event, number, action, position, parent)
   if event == 'start' then
      isLoop = not parent and position > 0
      functions[number] = not parent and position == 0 and funcinfo(action).proto
   elseif event == 'stop' and isLoop and dropSuccessor(number) then
      flush(number)
   elseif event == 'flush' then
      functions, counts = {}, {}
   end
end

return retries
