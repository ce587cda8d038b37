-- Frees the blocks of temporaries between collections, at a cost that old objects do not add to.
-- A program that makes many then reuses a few blocks, which stay in the processor's cache.
local collector = require '_host.collector'
local survey = require '_host.survey'
local now = require('_host.system').monotonic
local collectgarbage, gc, min, max = collectgarbage, require('ffi').gc, math.min, math.max

local young = {}

local MB, CAPACITY, verdicts = 2 ^ 20, survey.CAPACITY, survey.verdicts
local LEAST_INTERVAL, MUCH_GARBAGE = 2 * MB, 6 * MB
-- The bytes between surveys are what holds them to this share of the time.
local SHARE, MOST_CHANGE = 0.05, 1.5
-- These are in full collections. A survey also visits what was made or written since the last
-- cycle, so a new cycle makes that old once surveys have cost `RENEWAL`. Closing an open cycle
-- costs about one. Surveys rest once they have lost `MOST_LOSS`, and old gains do not count.
local RENEWAL, CLOSING, MOST_LOSS, MOST_GAIN = 4, 1, 0.5, 4

-- Blocks go on one list while the other is judged, since a finaliser may allocate meanwhile.
local list, spare, count = survey.newList(), survey.newList(), 0
local isExempt = setmetatable({}, {__mode = 'k'})

local isActive, interval, added, surveyedAt = false, LEAST_INTERVAL, 0, 0
-- Surveys start after `needed` collections in a row have found much garbage.
local spent, gain, streak, needed = 0, 0, 0, 1
local collectionSeconds, collectionBytes

---@param base ffi.cdata* a new block
---@param bytes number
function young.add(base, bytes)
   if isActive and count < CAPACITY then
      count, added = count + 1, added + bytes
      list[count] = base
   end
end

---Leaves a block to its finaliser.
---@param base ffi.cdata*
function young.exempt(base) isExempt[base] = true end

---@return boolean
function young.isActive() return isActive end

---@return boolean
function young.isDue() return added >= interval or count == CAPACITY end

-- What stayed on a list that is no longer judged would count as reachable.
local function forget()
   for i = 1, count do list[i] = nil end
   count, added = 0, 0
end

local function account(change)
   gain = min(gain + change, MOST_GAIN)
   if gain == MOST_GAIN then needed = 1 end
   if gain < -MOST_LOSS then
      forget()
      isActive, gain, streak, needed = false, 0, 0, 2 * needed
   end
end

local function freeGarbage(judged, listed, release)
   local freed = 0
   for i = 1, listed do
      local base = judged[i]
      judged[i] = nil
      if base and verdicts[i] == survey.GARBAGE and not isExempt[base] then
         freed = freed + release(gc(base, nil))
      elseif base and verdicts[i] == survey.REACHABLE and count < CAPACITY / 2 then
         young.add(base, 0)
      end
   end
   return freed
end

local function pace(seconds, elapsed)
   local wanted = added * min(seconds / (SHARE * elapsed), MOST_CHANGE)
   interval = max(wanted, interval / MOST_CHANGE, LEAST_INTERVAL)
end

---Frees the new blocks that nothing refers to.
---@param release fun(base: ffi.cdata*): number their finaliser, which gives a block's bytes
function young.reap(release)
   if added == 0 or not collectgarbage('isrunning') then return end
   if spent > RENEWAL and collector.isOpen() then collector.finish() end
   local judged, listed, wasOpen, started = list, count, collector.isOpen(), now()
   list, spare, count = spare, list, 0
   local hasOtherFinalisers = survey.judge(judged, listed, release)
   local seconds = now() - started
   -- Opening a cycle only brings forward the marking that it would need anyway.
   local cost = wasOpen and seconds / collectionSeconds or 0
   if wasOpen then pace(seconds, max(now() - surveyedAt, 1e-6)) end
   spent = wasOpen and spent + cost or 0
   if hasOtherFinalisers == nil then cost, spent = cost + CLOSING, math.huge end
   local saved = freeGarbage(judged, listed, release) / collectionBytes
   -- Those may hold memory that nobody counts, and only the end of a cycle frees it.
   if hasOtherFinalisers then spent = spent + saved end
   added, surveyedAt = 0, now()
   account(saved - cost)
end

---Runs a full collection.
---@param liveBytes fun(): number
---@param room number the bytes of garbage that call for one
function young.collect(liveBytes, room)
   local wasOpen, before, started = collector.isOpen(), liveBytes(), now()
   collector.collect()
   local found = before - liveBytes()
   collectionSeconds = max(now() - started, 1e-6) / (wasOpen and 1 + CLOSING or 1)
   collectionBytes, streak = room, found >= MUCH_GARBAGE and streak + 1 or 0
   forget()
   if isActive and wasOpen then
      account(-CLOSING)
   elseif not isActive and streak >= needed and survey.isAvailable then
      isActive = true
   end
   -- A script collects when it holds least. What it holds at the first survey becomes old, so that
   -- one should wait for its next call.
   interval = max(interval, MOST_CHANGE * found)
end

return young
