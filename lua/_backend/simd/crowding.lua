-- Notices when other processes have taken the cores. A team ends only when its last thread does,
-- so one that the system has put aside costs milliseconds in a call of microseconds.
local now = require('_host.system').monotonic
local min = math.min

local crowding = {}

---@class Account of one way of using threads
local Account = {}
Account.__index = Account

-- What threads saved in about so many of the latest calls is set against a loss.
local REMEMBERED = 2048
-- In seconds. Waking a team that has gone to sleep costs less than the first. One stall that is
-- longer than the second is no more likely to come again.
local LEAST_LOSS, MOST_LOSS = 1e-3, 4e-3
-- A rest lasts this many times the loss, and longer each time that the next trial fails too.
-- Idle threads spin for a fifth of a second, so only a long rest frees their cores.
local LEAST_PENALTY, MOST_PENALTY, MOST_SECONDS = 8, 2048, 2

---@param advance number the ticks of credit with which it starts, and starts again after a rest
---@return Account
function crowding.new(advance)
   return setmetatable({
      advance = advance, credit = advance, penalty = LEAST_PENALTY, calls = 0, restsUntil = false,
   }, Account)
end

---Whether work should stay on the calling thread for now.
---@return boolean
function Account:isResting()
   if self.restsUntil and now() > self.restsUntil then self.restsUntil = false end
   return self.restsUntil ~= false
end

---Takes account of a call that ran on several threads.
---@param busy number the ticks that they worked, together
---@param elapsed number the ticks that it took
---@param secondsPerTick fun(): number
function Account:note(busy, elapsed, secondsPerTick)
   self.credit, self.calls = self.credit * (1 - 1 / REMEMBERED) + busy - elapsed, self.calls + 1
   if self.credit >= 0 then return end
   local loss = -self.credit * secondsPerTick()
   if loss < LEAST_LOSS then return end
   self.penalty = self.calls < REMEMBERED and min(4 * self.penalty, MOST_PENALTY) or LEAST_PENALTY
   self.restsUntil = now() + min(min(loss, MOST_LOSS) * self.penalty, MOST_SECONDS)
   self.credit, self.calls = self.advance, 0
end

---That of calls which the caller waits for.
crowding.ofTeam = crowding.new(0)

return crowding
