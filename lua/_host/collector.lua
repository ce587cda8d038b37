-- Makes each cycle of the collector run in one go, from the end of its marking at the latest.
--
-- lupa 2.8 finds the userdata of a Python object through a weak table, and forgets the object in
-- its finaliser. Between the clearing of the table and the finaliser, it can hand out the
-- userdata of another object, or one whose object is about to be freed. So nothing may run then.
local number = require('_host.arguments').number
local collectgarbage, error, pcall, max, min = collectgarbage, error, pcall, math.max, math.min

local UNLIMITED, ONE_OBJECT, AFTER_A_PAUSE, SMALL_HEAP_KILOBYTES = 0, 1, -1, 10 * 1024
-- What scripts see and set, in percent.
local settings = {setpause = 200, setstepmul = collectgarbage('setstepmul', UNLIMITED)}
local owedKilobytes, isOpen = 0, false

local function speed() return min(max(settings.setstepmul, 100), 1000) / 100 end

-- The heap would have gone on growing during a gradual cycle, so the pause includes that growth.
-- Each cycle also visits all of our code, which a small heap's garbage would not repay.
local function pace()
   local growth = max(settings.setpause, 100) - 100 + 100 / speed()
   local heap = max(collectgarbage('count'), 1)
   collectgarbage('setpause', 100 + growth * max(1, SMALL_HEAP_KILOBYTES / heap))
end

-- Finalisers run when a cycle has swept the heap, just before it plans the next. Nothing holds
-- the pacer, and each leaves a successor.
local pacer = newproxy(true)
getmetatable(pacer).__gc = function()
   isOpen = false
   pace()
   newproxy(pacer)
end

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

local collector = {}

---Runs the collector to the end of a cycle.
function collector.finish()
   repeat until collectgarbage('step')
end

---A full collection. LuaJIT's own always begins with a sweep of the whole heap, in case a cycle is
---open, and that sweep takes as long as the rest, since each step of it waits for main memory.
function collector.collect()
   if isOpen then collector.finish() end
   collector.finish()
end

---Has the next cycle run before the heap has grown by more than this. The collector must be on.
---@param bytes number
function collector.collectWithin(bytes)
   local pause = 100 + 100 * bytes / (1024 * collectgarbage('count'))
   local usual = collectgarbage('setpause', pause)
   if pause < usual then collectgarbage('restart', AFTER_A_PAUSE) end
   pace()
end

-- A step of n kilobytes marks n + 1 objects at this speed, so it cannot run on past the last.
local function markAll(countGray)
   local count = 1
   while count > 0 do
      collectgarbage('step', count - 1)
      collectgarbage('stop')
      count = countGray()
   end
   return count == 0
end

---Marks the heap, and leaves the rest of the cycle until it is due. The collector must be on.
---@param countGray fun(): integer no more than the objects that wait; negative past the marking
---@param dueAt number the heap's bytes
function collector.open(countGray, dueAt)
   collectgarbage('setstepmul', ONE_OBJECT)
   local ok, result = pcall(markAll, countGray)
   collectgarbage('setstepmul', UNLIMITED)
   collectgarbage('restart', AFTER_A_PAUSE)
   if ok and result then
      isOpen = true
      collector.collectWithin(max(dueAt - 1024 * collectgarbage('count'), 0))
   else
      collector.finish()
      if not ok then error(result, 0) end
   end
end

---@return boolean
function collector.isOpen() return isOpen end

return collector
