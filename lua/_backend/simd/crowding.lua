-- Notices when other processes have taken the cores. A team ends only when its last thread does,
-- so one that the system has put aside costs milliseconds in a call of microseconds.
local now = require('_host.system').monotonic
local min = math.min

local crowding = {}

-- What threads saved in about so many of the latest calls is set against a loss.
local REMEMBERED = 2048
-- In seconds. Waking a team that has gone to sleep costs less.
local LEAST_LOSS = 1e-3
-- A rest lasts this many times the loss, and longer each time that the next trial fails too.
-- Idle threads spin for a fifth of a second, so only a long rest frees their cores.
local LEAST_PENALTY, MOST_PENALTY, MOST_SECONDS = 8, 2048, 2

local credit, penalty, calls, restsUntil = 0, LEAST_PENALTY, 0, false

---Whether work should stay on the calling thread for now.
---@return boolean
function crowding.isResting()
   if restsUntil and now() > restsUntil then restsUntil = false end
   return restsUntil ~= false
end

---Takes account of a call that ran on several threads.
---@param busy number the ticks that they worked, together
---@param elapsed number the ticks that it took
---@param secondsPerTick fun(): number
function crowding.note(busy, elapsed, secondsPerTick)
   credit, calls = credit * (1 - 1 / REMEMBERED) + busy - elapsed, calls + 1
   if credit >= 0 then return end
   local loss = -credit * secondsPerTick()
   if loss < LEAST_LOSS then return end
   penalty = calls < REMEMBERED and min(4 * penalty, MOST_PENALTY) or LEAST_PENALTY
   restsUntil = now() + min(loss * penalty, MOST_SECONDS)
   credit, calls = 0, 0
end

return crowding
