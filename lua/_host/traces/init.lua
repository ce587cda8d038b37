-- Steers LuaJIT's compiler by its events, for which it keeps only one handler.
local cuts = require '_host.traces.cuts'
local retries = require '_host.traces.retries'
local attach = jit.attach

local traces = {}

---@alias TraceHandler fun(event: string, number: integer, action: function, position: integer,
---parent: integer?, exit: integer?) as for `jit.attach`

---Has the events go to one more handler, in place of the last one given.
---@param guest? TraceHandler
function traces.listen(guest)
   attach(function(...)
      cuts.onTrace(...)
      retries.onTrace(...)
      if guest then guest(...) end
   end, 'trace')
end

traces.listen()

return traces
