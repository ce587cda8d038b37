-- Native blocks, and the collections that free them.
local backlog = require '_tensor.backlog'
local pool = require '_tensor.pool'
local young = require '_tensor.young'
local gc, now = require('ffi').gc, require('_host.system').monotonic
local tonumber, collectgarbage, min, max = tonumber, collectgarbage, math.min, math.max

local blocks = {}

local MB, MAX_BYTES = 2 ^ 20, 2 ^ 47
local LEAST_ROOM, LEAST_SLACK, AMPLE = 24 * MB, 64 * MB, 256 * MB
-- The room for garbage is what holds visits of the live heap to this share of the time. It changes
-- by at most this factor at a time, so that a short burst stays small.
local SHARE, MOST_CHANGE = 0.1, 1.5

-- The collector cannot see native memory, so it is counted here. The slack is the most room.
local liveBytes, slack, room = 0, LEAST_SLACK, LEAST_ROOM
-- The first collection is cheap, and finds out whether surveys should start.
local collectAbove, collectedAt, collectedTo = room / 2, now(), 0

local function release(base)
   if backlog.isOpen then backlog.wait() end
   local bytes = tonumber(base[0])
   liveBytes = liveBytes - bytes
   pool.put(base, 2 * slack)
   return bytes
end

local function setRoom(wanted)
   room = min(max(wanted, LEAST_ROOM, liveBytes / 12, 1024 * collectgarbage('count')), slack)
   collectAbove = liveBytes + room
end

local function collect()
   pool.drainLarge()
   young.collect(blocks.liveBytes, room)
   -- A collection costs as much as the Lua heap is large, so a larger heap earns more slack, and
   -- the cost for each byte freed has a bound. Up to what Torch7 allowed, the bound is lower.
   local heap = 1024 * collectgarbage('count')
   slack = max(LEAST_SLACK, liveBytes / 4, min(24 * heap, AMPLE - liveBytes - heap),
               min(3 * heap, 2 * heap + AMPLE / 2))
   collectedAt, collectedTo = now(), liveBytes
   setRoom(room)
end

local function collectForRoom()
   local previous, started, heap = collectedAt, now(), collectgarbage('count')
   collect()
   -- The dead part of the heap would have cost as much at any other time.
   local spent = (collectedAt - started) * collectgarbage('count') / heap
   local change = spent / (SHARE * max(collectedAt - previous, 1e-6))
   setRoom(max(room * min(change, MOST_CHANGE), room / MOST_CHANGE))
end

-- A survey is enough if it frees half of the room.
local function makeRoom(bytes)
   young.reap(release)
   if liveBytes + bytes > collectAbove or 2 * liveBytes > collectedTo + collectAbove then
      collectForRoom()
   end
end

---Frees what can be found without a collection.
function blocks.reap() young.reap(release) end

---Runs a full collection.
blocks.collect = collect

---@return number bytes in blocks that are not yet freed
function blocks.liveBytes() return liveBytes end

---Has the next collection run before more than this is allocated.
---@param bytes number
function blocks.collectWithin(bytes) collectAbove = min(collectAbove, liveBytes + bytes) end

---@param bytes integer
---@param dirty? boolean its contents may be anything, rather than zeros
---@return ffi.cdata*? base frees the block when it is collected; nil if there is no memory
---@return number? address aligned
function blocks.allocate(bytes, dirty)
   if bytes >= MAX_BYTES then return nil end
   if young.isDue() then young.reap(release) end
   local base = pool.reuse(bytes, dirty)
   if not base then
      if liveBytes + bytes > collectAbove then makeRoom(bytes) end
      base = pool.obtain(bytes, dirty)
   end
   if not base then
      collect()
      pool.drain()
      base = pool.obtain(bytes, dirty)
      if not base then return nil end
   end
   liveBytes = liveBytes + tonumber(base[0])
   young.add(base, bytes)
   return gc(base, release), pool.aligned(base)
end

---Has only a collection free a block. A script may go on using its address for a little while.
---@type fun(base: ffi.cdata*)
blocks.exempt = young.exempt

---Leaves it to the caller to pass the result to `free`.
---@param base ffi.cdata*
---@return number
function blocks.disown(base)
   local bytes = tonumber(base[0])
   young.exempt(base)
   gc(base, function() liveBytes = liveBytes - bytes end)
   return pool.addressOf(base)
end

---Counts foreign memory that garbage may be holding towards the next collection.
---@param bytes number
function blocks.pressure(bytes)
   collectAbove = collectAbove - bytes
   if liveBytes > collectAbove then collectForRoom() end
end

return blocks
