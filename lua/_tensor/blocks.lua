-- Native blocks: malloc behind a pool, and the collections that free them.
--
-- malloc gives large blocks back to the system, and each page then costs a fault and a zeroing,
-- several times the work of an operation on it. So freed blocks wait here for the next request.
local ffi = require 'ffi'
local collector = require '_host.collector'
local raw = require '_tensor.bytes'
local system = require '_host.system'
local C, cast, gc, now = ffi.C, ffi.cast, ffi.gc, system.monotonic
local tonumber, collectgarbage = tonumber, collectgarbage
local min, max, ceil, floor, log = math.min, math.max, math.ceil, math.floor, math.log

ffi.cdef[[
int64_t *mt_malloc(size_t) asm("malloc");
int64_t *mt_calloc(size_t, size_t) asm("calloc");
void mt_free(void *) asm("free");
]]

local blocks = {}

local MB, ALIGNMENT = 2 ^ 20, 64
local HUGE_PAGE_BYTES = 4 * MB
local LEAST_ROOM, LEAST_SLACK, AMPLE = 24 * MB, 64 * MB, 256 * MB
-- The room for garbage is what holds visits of the live heap to this share of the time. It changes
-- by at most this factor at a time, so that a short burst stays small.
local SHARE, MOST_CHANGE = 0.1, 1.5
-- Larger blocks wait only once their size has come again, and only until the next collection.
local MAX_BYTES, LARGEST_COMMON, LARGEST_POOLED = 2 ^ 47, 64 * MB, 1024 * MB
local uintptr, words = ffi.typeof('uintptr_t'), ffi.typeof('int64_t *')

-- Sizes are rounded up to classes, in this many equal steps to a doubling, so most layers' buffers
-- waste nothing. A request may take a larger class.
local CLASSES, REACH, LEAST_BYTES = 16, 8, 64

local function classOf(bytes)
   local units = max(bytes / LEAST_BYTES, 1)
   local doublings = floor(log(units, 2))
   return 1 + CLASSES * doublings + ceil(CLASSES * (units / 2 ^ doublings - 1))
end
local LAST_COMMON, LAST_CLASS = classOf(LARGEST_COMMON), classOf(LARGEST_POOLED)

-- A block's first word is its size, and its second the address of the next one waiting.
local sizes, waiting = ffi.new('double[?]', LAST_CLASS + 1), ffi.new('double[?]', LAST_CLASS + 1)
for class = 0, LAST_CLASS - 1 do
   sizes[class + 1] = LEAST_BYTES * 2 ^ floor(class / CLASSES) * (1 + class % CLASSES / CLASSES)
end

-- The collector cannot see native memory, so it is counted here. The slack is the most room.
local liveBytes, pooledBytes, slack, room = 0, 0, LEAST_SLACK, LEAST_ROOM
local collectAbove, collectedAt = room, now()

-- By class, above the common ones: false once a block was freed, and true once it was missed.
local recurs = {}

local function addressOf(base) return (tonumber(cast(uintptr, base))) end

local function take(class)
   local base = cast(words, waiting[class])
   waiting[class], pooledBytes = tonumber(base[1]), pooledBytes - tonumber(base[0])
   return base
end

local function drainTo(bytes)
   for class = LAST_CLASS, 1, -1 do
      if pooledBytes <= bytes then return end
      while waiting[class] ~= 0 and pooledBytes > bytes do C.mt_free(take(class)) end
   end
end

local function mayWait(class)
   if class <= LAST_COMMON then return pooledBytes <= 2 * slack end
   recurs[class] = recurs[class] or false
   return recurs[class] and class <= LAST_CLASS and pooledBytes <= LARGEST_POOLED and slack > 0
end

local function release(base)
   local bytes = tonumber(base[0])
   local class = classOf(bytes)
   if class <= LAST_CLASS and sizes[class] > bytes then class = class - 1 end
   liveBytes = liveBytes - bytes
   if mayWait(class) then
      base[1], waiting[class], pooledBytes = waiting[class], addressOf(base), pooledBytes + bytes
   else
      C.mt_free(base)
   end
end

-- Finalisers run in any order when the state closes.
blocks.closer = gc(ffi.new('char[1]'), function()
   slack = -1
   drainTo(0)
end)

local function setRoom(wanted)
   room = min(max(wanted, LEAST_ROOM, liveBytes / 12, 1024 * collectgarbage('count')), slack)
   collectAbove = liveBytes + room
end

local function collect()
   for class = LAST_COMMON + 1, LAST_CLASS do
      while waiting[class] ~= 0 do C.mt_free(take(class)) end
   end
   collector.collect()
   -- A collection costs as much as the Lua heap is large, so a larger heap earns more slack, and
   -- the cost for each byte freed has a bound. Up to what Torch7 allowed, the bound is lower.
   local heap = 1024 * collectgarbage('count')
   slack = max(LEAST_SLACK, liveBytes / 4, min(24 * heap, AMPLE - liveBytes - heap),
               min(3 * heap, 2 * heap + AMPLE / 2))
   collectedAt = now()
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

---Runs a full collection.
blocks.collect = collect

---@return number bytes in blocks that are not yet freed
function blocks.liveBytes() return liveBytes end

---Has the next collection run before more than this is allocated.
---@param bytes number
function blocks.collectWithin(bytes) collectAbove = min(collectAbove, liveBytes + bytes) end

local function pooled(class)
   for larger = class, min(class + REACH, LAST_CLASS) do
      if waiting[larger] ~= 0 then return take(larger) end
   end
end

local function fresh(bytes, dirty)
   -- What waits in vain makes way, so the pool never raises the peak.
   drainTo(max(pooledBytes - bytes, 0))
   local base = dirty and C.mt_malloc(bytes + ALIGNMENT) or C.mt_calloc(bytes + ALIGNMENT, 1)
   if base == nil then return nil end
   base[0] = bytes
   if bytes >= HUGE_PAGE_BYTES then system.adviseHugePages(addressOf(base), bytes) end
   return base
end

local function aligned(base) return (floor(addressOf(base) / ALIGNMENT) + 1) * ALIGNMENT end

-- Zeroing a large block would touch pages that the script may never use.
local function reused(bytes, dirty)
   if bytes > (dirty and LARGEST_POOLED or LARGEST_COMMON) then return nil end
   local class = classOf(bytes)
   local base = waiting[class] ~= 0 and take(class) or pooled(class)
   if base and not dirty then raw.zero(cast(words, aligned(base)), bytes) end
   return base
end

local function obtain(bytes, dirty)
   local base = reused(bytes, dirty)
   if base or bytes > LARGEST_POOLED then return base or fresh(bytes, dirty) end
   local class = classOf(bytes)
   if dirty and recurs[class] == false then recurs[class] = true end
   return fresh(max(sizes[class], bytes), dirty)
end

---@param bytes integer
---@param dirty? boolean its contents may be anything, rather than zeros
---@return ffi.cdata*? base frees the block when it is collected; nil if there is no memory
---@return number? address aligned
function blocks.allocate(bytes, dirty)
   if bytes >= MAX_BYTES then return nil end
   local base = reused(bytes, dirty)
   if not base then
      if liveBytes + bytes > collectAbove then collectForRoom() end
      base = obtain(bytes, dirty)
   end
   if not base then
      collect()
      drainTo(0)
      base = obtain(bytes, dirty)
      if not base then return nil end
   end
   liveBytes = liveBytes + tonumber(base[0])
   return gc(base, release), aligned(base)
end

---Leaves it to the caller to pass the result to `free`.
---@param base ffi.cdata*
---@return number
function blocks.disown(base)
   local bytes = tonumber(base[0])
   gc(base, function() liveBytes = liveBytes - bytes end)
   return addressOf(base)
end

---Counts foreign memory that garbage may be holding towards the next collection.
---@param bytes number
function blocks.pressure(bytes)
   collectAbove = collectAbove - bytes
   if liveBytes > collectAbove then collectForRoom() end
end

return blocks
