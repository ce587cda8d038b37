-- Makes each cycle of the collector run in one go.
--
-- lupa finds the userdata of a Python object through a weak table, and forgets the object in that
-- userdata's finaliser. Between the clearing of the table and the finaliser, it can hand out the
-- userdata of another object, or one whose object is about to be freed. So nothing may run then.
local number = require('_host.arguments').number
local collectgarbage, max, min = collectgarbage, math.max, math.min

local UNLIMITED = 0
-- What scripts see and set, in percent.
local settings = {setpause = 200, setstepmul = collectgarbage('setstepmul', UNLIMITED)}
local owedKilobytes = 0

local function speed() return min(max(settings.setstepmul, 100), 1000) / 100 end

-- The heap would have gone on growing during a gradual cycle, so the pause includes that growth.
local function pace() collectgarbage('setpause', max(settings.setpause, 100) + 100 / speed()) end

-- Small steps are saved up until they would have made a cycle.
local function step(kilobytes)
   owedKilobytes = owedKilobytes + max(kilobytes, 1) * speed()
   if owedKilobytes < collectgarbage('count') then return false end
   owedKilobytes = 0
   return collectgarbage('step')
end

function _G.collectgarbage(option, amount)
   if option == 'step' then return step(number('collectgarbage', 2, amount or 0)) end
   local previous = settings[option]
   if not previous then return collectgarbage(option, amount) end
   settings[option] = number('collectgarbage', 2, amount or 0)
   pace()
   return previous
end

pace()
