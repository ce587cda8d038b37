-- Starts groups of workers, and sees that none outlives the program.
local exit = require '_host.exit'
local memory = require '_tensor.memory'
local settings = require 'threads.settings'
local workers = require('_host.python').module 'bridges.workers'

---@class Crew
---@field handle userdata
---@field jobs userdata
---@field results userdata
---@field drain? function what the end of the program should do about unfinished work

local crews = {}

local STATE_BYTES = 4 * 2 ^ 20
local running = setmetatable({}, {__mode = 'k'})
-- Crews with work under way, which must not be collected.
local busy = {}

---@param size integer
---@param code? string what to run in place of jobs
---@return Crew
function crews.start(size, code)
   -- Forgotten pools hold their states until they are collected.
   memory.pressure(size * STATE_BYTES)
   local crew = {}
   crew.handle, crew.jobs, crew.results = workers.start(size, settings.capture(size), code)
   running[crew] = true
   return crew
end

---@param crew Crew
---@param isBusy boolean
function crews.setBusy(crew, isBusy)
   busy[crew] = isBusy or nil
end

---Waits for the workers to finish.
---@param crew Crew
function crews.join(crew)
   workers.join(crew.handle)
   running[crew], busy[crew] = nil, nil
end

---Ends the workers, whatever they are doing.
---@param crew Crew
function crews.stop(crew)
   workers.stop(crew.handle, busy[crew] or false)
   running[crew], busy[crew] = nil, nil
end

-- The finalizers of proxies run when a program ends, but not on `os.exit`.
crews.ending = _G.newproxy(true)
getmetatable(crews.ending).__gc = function()
   local unfinished = {}
   for crew in pairs(busy) do
      if not workers.is_inherited(crew.handle) then unfinished[#unfinished + 1] = crew.drain end
   end
   for _, drain in ipairs(unfinished) do
      local ok, problem = pcall(drain)
      if not ok then io.stderr:write('threads: ', tostring(problem), '\n') end
   end
end

exit.register(function()
   for crew in pairs(running) do crews.stop(crew) end
end)

return crews
