-- Frees the blocks of temporaries between collections, at a cost that old objects do not add to.
-- A program that makes many then reuses a few blocks, which stay in the processor's cache.
local ffi = require 'ffi'
local collector = require '_host.collector'
local newTable = require 'table.new'
local survey = require '_host.survey'
local now = require('_host.system').monotonic
local collectgarbage, gc, min, max = collectgarbage, ffi.gc, math.min, math.max

local young = {}

local CAPACITY, LEAST_INTERVAL = 4096, 2 * 2 ^ 20
-- The bytes between surveys are what holds them to this share of the time.
local SHARE, MOST_CHANGE = 0.05, 1.5
-- These are in full collections. A survey also visits what was made or written since the last
-- cycle, so a new cycle makes that old once surveys have cost `RENEWAL`. Surveys rest if they have
-- lost `MOST_LOSS`, or have not gained what the next collection will cost for closing the cycle.
local RENEWAL, MOST_LOSS, CLOSING, MOST_GAIN = 4, 0.5, 1, 4

local function newList() return setmetatable(newTable(CAPACITY + 1, 0), {__mode = 'v'}) end

-- Blocks go on one list while the other is judged, since a finaliser may allocate meanwhile.
local list, spare, count, verdicts = newList(), newList(), 0, ffi.new('uint8_t[?]', CAPACITY + 1)
local isExempt = setmetatable({}, {__mode = 'k'})

local isActive, interval, added, surveyedAt = false, LEAST_INTERVAL, 0, 0
local spent, gain, rest, nextRest = 0, 0, 0, 1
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
function young.isDue() return added >= interval or count == CAPACITY end

-- What stayed on a list that is no longer judged would count as reachable.
local function forget()
   for i = 1, count do list[i] = nil end
   count, added = 0, 0
end

local function retire()
   forget()
   isActive, interval, rest, nextRest = false, LEAST_INTERVAL, nextRest, 2 * nextRest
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
---@param release fun(base: ffi.cdata*): number gives the block's bytes
function young.reap(release)
   if added == 0 or not collectgarbage('isrunning') then return end
   if spent > RENEWAL and collector.isOpen() then collector.finish() end
   local judged, listed, wasOpen, started = list, count, collector.isOpen(), now()
   list, spare, count = spare, list, 0
   local isJudged = survey.judge(judged, listed, verdicts)
   local seconds = now() - started
   -- Opening a cycle only brings forward the marking that it would need anyway.
   local cost = wasOpen and seconds / collectionSeconds or 0
   if wasOpen then pace(seconds, max(now() - surveyedAt, 1e-6)) end
   spent = wasOpen and spent + cost or 0
   if not isJudged then
      ffi.fill(verdicts, listed + 1, survey.OLD)
      cost, spent = cost + CLOSING, math.huge
   end
   gain = min(gain + freeGarbage(judged, listed, release) / collectionBytes - cost, MOST_GAIN)
   added, surveyedAt = 0, now()
   if gain < -MOST_LOSS then retire() elseif gain == MOST_GAIN then nextRest = 1 end
end

---Call it after a full collection. Surveys start once one of those has found much garbage.
---@param found number the bytes that it has freed
---@param room number those that are allowed between two
---@param seconds number
function young.noteCollection(found, room, seconds)
   if not isActive then
      rest = rest - 1
      isActive = survey.isAvailable and rest < 0 and found >= room / 2
   elseif gain < CLOSING then
      retire()
   end
   forget()
   gain, collectionSeconds, collectionBytes = 0, max(seconds, 1e-6), room
end

return young
