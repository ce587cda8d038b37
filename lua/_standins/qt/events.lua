-- Signals, timers and the event loop. Nobody clicks or types, so only a program causes events.
local exit = require '_host.exit'
local sys = require 'sys'
local fail = require('_host.errors').fail

local events = {}
local running, hasQuit = {}, false

local function nameOf(signal) return signal:match('[%w_]+') end

---@param source table
---@param signal string such as 'timeout()'
---@param slot function
---@return boolean
function events.connect(source, signal, slot)
   if type(source) ~= 'table' or type(signal) ~= 'string' or type(slot) ~= 'function' then
      fail('qt.connect takes an object, a signal and a function')
   end
   local slots = rawget(source, '_slots') or {}
   rawset(source, '_slots', slots)
   slots[#slots + 1] = {signal = nameOf(signal), call = slot}
   return true
end

---@param source table
---@param signal? string every signal by default
---@param slot? function every function by default
---@return boolean found
function events.disconnect(source, signal, slot)
   local slots, kept = rawget(source, '_slots') or {}, {}
   for _, entry in ipairs(slots) do
      if signal and entry.signal ~= nameOf(signal) or slot and entry.call ~= slot then
         kept[#kept + 1] = entry
      end
   end
   rawset(source, '_slots', kept)
   return #kept < #slots
end

---@param source table
---@param signal string without its arguments
---@param ... any
function events.emit(source, signal, ...)
   for _, entry in ipairs(rawget(source, '_slots') or {}) do
      if entry.signal == signal then entry.call(...) end
   end
end

local Timer = {interval = 0, singleShot = false, active = false}
Timer.__index = Timer

function Timer:stop()
   self.active = false
   for i, timer in ipairs(running) do
      if timer == self then table.remove(running, i) end
   end
end
Timer.deleteLater = Timer.stop

function Timer:start(interval)
   self:stop()
   self.interval = interval or self.interval
   self.active, self._due = true, sys.clock() + self.interval / 1000
   running[#running + 1] = self
end

---@return table
function events.timer() return setmetatable({}, Timer) end

local function soonest()
   local due = math.huge
   for _, timer in ipairs(running) do due = math.min(due, timer._due) end
   return due
end

local function sleepUntil(time)
   local pause = time - sys.clock()
   if pause > 0 then sys.sleep(pause) end
end

---Fires the timers that are due.
---@param wait? boolean wait for the next one first
function events.process(wait)
   if wait and running[1] then sleepUntil(soonest()) end
   for _, timer in ipairs{unpack(running)} do
      if timer.active and timer._due <= sys.clock() then
         if timer.singleShot then timer:stop() else timer:start() end
         events.emit(timer, 'timeout')
      end
   end
end

---Lets time pass, and timers fire.
---@param seconds number
function events.pause(seconds)
   local deadline = sys.clock() + seconds
   repeat
      sleepUntil(math.min(soonest(), deadline))
      events.process()
   until sys.clock() >= deadline
end

---Ends the event loop.
function events.quit() hasQuit = true end

---Runs until no timer is left, or the program quits.
function events.loop()
   while running[1] and not hasQuit do events.process(true) end
end

exit.eventLoop = events.loop

return events
