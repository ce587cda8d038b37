-- malloc behind a pool.
--
-- malloc gives large blocks back to the system, and each page then costs a fault and a zeroing,
-- several times the work of an operation on it. So freed blocks wait here for the next request.
local ffi = require 'ffi'
local raw = require '_tensor.bytes'
local system = require '_host.system'
local C, cast, tonumber = ffi.C, ffi.cast, tonumber
local min, max, ceil, floor, log = math.min, math.max, math.ceil, math.floor, math.log

ffi.cdef[[
int64_t *mt_malloc(size_t) asm("malloc");
int64_t *mt_calloc(size_t, size_t) asm("calloc");
void mt_free(void *) asm("free");
]]

local pool = {}

local MB, ALIGNMENT = 2 ^ 20, 64
local HUGE_PAGE_BYTES = 4 * MB
-- Larger blocks wait only once their size has come again, and only until the next collection.
local LARGEST_COMMON, LARGEST_POOLED = 64 * MB, 1024 * MB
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

local pooledBytes, isOpen = 0, true

-- By class, above the common ones: false once a block was freed, and true once it was missed.
local recurs = {}

local function addressOf(base) return (tonumber(cast(uintptr, base))) end
pool.addressOf = addressOf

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

local function mayWait(class, most)
   if class <= LAST_COMMON then return pooledBytes <= most end
   recurs[class] = recurs[class] or false
   return recurs[class] and class <= LAST_CLASS and pooledBytes <= LARGEST_POOLED
end

---@param base ffi.cdata* a block that is no longer used
---@param most number it is freed at once if more bytes than these are waiting
function pool.put(base, most)
   local bytes = tonumber(base[0])
   local class = classOf(bytes)
   if class <= LAST_CLASS and sizes[class] > bytes then class = class - 1 end
   if isOpen and mayWait(class, most) then
      base[1], waiting[class], pooledBytes = waiting[class], addressOf(base), pooledBytes + bytes
   else
      C.mt_free(base)
   end
end

---Frees every block that waits.
function pool.drain() drainTo(0) end

---Frees those above the common sizes.
function pool.drainLarge()
   for class = LAST_COMMON + 1, LAST_CLASS do
      while waiting[class] ~= 0 do C.mt_free(take(class)) end
   end
end

-- Finalisers run in any order when the state closes.
pool.closer = ffi.gc(ffi.new('char[1]'), function()
   isOpen = false
   drainTo(0)
end)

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

---@param base ffi.cdata*
---@return number address where the block's contents start
local function aligned(base) return (floor(addressOf(base) / ALIGNMENT) + 1) * ALIGNMENT end
pool.aligned = aligned

---A block that was waiting.
---@param bytes integer
---@param dirty? boolean its contents may be anything, rather than zeros
---@return ffi.cdata*? base
function pool.reuse(bytes, dirty)
   -- Zeroing a large block would touch pages that the script may never use.
   if bytes > (dirty and LARGEST_POOLED or LARGEST_COMMON) then return nil end
   local class = classOf(bytes)
   local base = waiting[class] ~= 0 and take(class) or pooled(class)
   if base and not dirty then raw.zero(cast(words, aligned(base)), bytes) end
   return base
end

---The same, or else a new one.
---@param bytes integer
---@param dirty? boolean
---@return ffi.cdata*? base nil if there is no memory
function pool.obtain(bytes, dirty)
   local base = pool.reuse(bytes, dirty)
   if base or bytes > LARGEST_POOLED then return base or fresh(bytes, dirty) end
   local class = classOf(bytes)
   if dirty and recurs[class] == false then recurs[class] = true end
   return fresh(max(sizes[class], bytes), dirty)
end

return pool
