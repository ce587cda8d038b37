-- `threads.Thread`: one thread that runs a piece of source code.
local crews = require 'threads.crews'
local describe = require('torch.arguments').describe
local links = require 'threads.links'
local fail = require('_host.errors').fail
local waiting = require('_host.python').module 'bridges.waiting'

local Thread = {}
Thread.__index = Thread

---Waits for the thread to end, and raises its error if it had one.
function Thread:free()
   crews.join(self._crew)
   links.update()
   local _, _, outcome, detail = waiting.take(self._crew.results, 0, 0)
   if outcome == 'exit' then os.exit(detail) end
   if outcome then fail('[thread] %s', detail) end
end

---@param code string
---@return table thread
return function(code)
   if type(code) ~= 'string' then
      fail('threads.Thread: expected Lua code as a string, got %s', describe(code))
   end
   local crew = crews.start(1, code)
   crews.setBusy(crew, true)
   return setmetatable({_crew = crew}, Thread)
end
