-- Storages and the memory behind them.
--
-- A small storage lives in the Lua heap, which is several times cheaper than malloc and a
-- finaliser. It moves to a native block before its address is shown to anyone. Both kinds are
-- aligned to 64 bytes. Once Python or another runtime needs a block, a Python object takes over
-- freeing it, so Python's reference count is the one that all holders share.
-- New memory reads as zero, so that a saved file never holds stale bytes.
local ffi = require 'ffi'
local raw = require '_tensor.bytes'
local kinds = require '_tensor.kinds'
local payloads = require '_tensor.payloads'
local fail = require('_host.errors').fail
local blocks = require('_host.python').module('host.blocks')
local rawtype = require('_host.userdata').rawtype
local C, cast, gc = ffi.C, ffi.cast, ffi.gc
local setmetatable, getmetatable, rawget, rawset = setmetatable, getmetatable, rawget, rawset
local tonumber, collectgarbage = tonumber, collectgarbage
local min, max, floor = math.min, math.max, math.floor

ffi.cdef[[
int64_t *mt_malloc(size_t) asm("malloc");
int64_t *mt_calloc(size_t, size_t) asm("calloc");
void mt_free(void *) asm("free");
int mt_madvise(uintptr_t, size_t, int) asm("madvise");
]]

---@class Storage
---@field _data ffi.cdata* a typed pointer; it does not keep the memory alive
---@field _address number the same, as a number
---@field _size integer
---@field _owner Block|ffi.cdata*|false keeps the memory alive
---@field _fixed? string why the size cannot change
---@field _link? Link set once other threads hold it

---@class Block
---@field base? ffi.cdata* what malloc returned; its first word is the size in bytes
---@field capacity? integer in elements, while no one else holds the block
---@field python? userdata a Python object that keeps the memory alive
---@field anchor? any a Lua value that does
---@field onOutgrown? fun(size: integer, count: integer) called before a storage grows out of it

local memory = {}

local SMALL_BYTES, ALIGNMENT, PAGE = 4096, 64, 4096
local HUGE_PAGE_BYTES, MADV_HUGEPAGE = ffi.os == 'Linux' and 4 * 2 ^ 20 or math.huge, 14
local LEAST_GARBAGE, MAX_BYTES = 64 * 2 ^ 20, 2 ^ 47
local uintptr = ffi.typeof('uintptr_t')
local kindOfClass = kinds.ofStorageClass

-- The collector cannot see native memory, so it is counted here.
local liveBytes, collectAbove = 0, LEAST_GARBAGE

local function collect()
   collectgarbage()
   -- A collection costs as much as the Lua heap is large, so a large heap earns more slack.
   collectAbove = liveBytes + max(LEAST_GARBAGE, liveBytes / 4, 2 * 1024 * collectgarbage('count'))
end

local function release(base)
   liveBytes = liveBytes - tonumber(base[0])
   C.mt_free(base)
end

local function reserve(bytes, dirty)
   if dirty then return C.mt_malloc(bytes + ALIGNMENT) end
   return C.mt_calloc(bytes + ALIGNMENT, 1)
end

local function allocateBlock(kind, count, dirty)
   local bytes, base = count * kind.bytes, nil
   if bytes < MAX_BYTES then
      if liveBytes + bytes > collectAbove then collect() end
      base = reserve(bytes, dirty)
      if base == nil then
         collect()
         base = reserve(bytes, dirty)
      end
   end
   if base == nil then
      fail('not enough memory: %.14g elements of type %s need %.3g GB', count, kind.name,
           bytes / 1e9)
   end
   base[0], liveBytes = bytes, liveBytes + bytes
   local address = (floor(tonumber(cast(uintptr, base)) / ALIGNMENT) + 1) * ALIGNMENT
   if bytes >= HUGE_PAGE_BYTES then C.mt_madvise(address - address % PAGE, bytes, MADV_HUGEPAGE) end
   return address, {base = gc(base, release), capacity = count}
end

local function allocate(kind, count, dirty)
   if count * kind.bytes <= SMALL_BYTES then
      -- MKL's rounding depends on alignment, which would otherwise change from run to run.
      local array = kind.array(count + ALIGNMENT / kind.bytes)
      return (floor(tonumber(cast(uintptr, array)) / ALIGNMENT) + 1) * ALIGNMENT, array
   end
   return allocateBlock(kind, count, dirty)
end

local function assemble(kind, count, address, owner)
   local data = cast(kind.pointer, address)
   return setmetatable({_data = data, _address = address, _size = count, _owner = owner},
                       kind.Storage)
end

---@param kind Kind
---@param count integer
---@param dirty? boolean skip the zeroing, when the caller writes every element
---@return Storage
function memory.storage(kind, count, dirty)
   return assemble(kind, count, allocate(kind, count, dirty))
end

---A storage over memory that belongs to someone else.
---@param kind Kind
---@param address number
---@param count integer
---@param owner Block
---@param fixed? string what it is, if resizing must fail rather than move it to new memory
---@return Storage
function memory.borrow(kind, address, count, owner, fixed)
   local storage = assemble(kind, count, address, owner)
   if owner.python then payloads.expect(kind) end
   if fixed then rawset(storage, '_fixed', fixed) end
   return storage
end

---Counts foreign memory that garbage may be holding towards the next collection.
---@param bytes number
function memory.pressure(bytes)
   collectAbove = collectAbove - bytes
   if liveBytes > collectAbove then collect() end
end

-- A concealed storage has no `_data` field, so asking for one reaches `memory.concealedData`.
-- That catches every way to its elements, and costs other storages nothing.
local concealed = {}

---@param storage Storage
---@param onAccess fun(storage: Storage) called before anyone gets its `_data`; it may raise
function memory.conceal(storage, onAccess)
   concealed[storage] = {_data = storage._data, onAccess = onAccess}
   storage._data = nil
end

---@param storage Storage a concealed one
function memory.reveal(storage)
   rawset(storage, '_data', concealed[storage]._data)
   concealed[storage] = nil
end

---@param storage Storage
---@return boolean
function memory.isConcealed(storage) return concealed[storage] ~= nil end

---@param storage Storage a concealed one
---@return ffi.cdata*
function memory.concealedData(storage)
   local holder = concealed[storage]
   holder.onAccess(storage)
   return holder._data
end

local function move(storage, kind, count, address, owner)
   -- Growing keeps every element, so it is no access.
   local from = (count > storage._size and concealed[storage] or storage)._data
   local data, holder = cast(kind.pointer, address), concealed[storage] or storage
   raw.copy(data, from, min(count, storage._size) * kind.bytes)
   holder._data, storage._address, storage._size, storage._owner = data, address, count, owner
end

---Changes the number of elements. Whoever shares the old block keeps it, unchanged.
---@param storage Storage
---@param count integer
function memory.resize(storage, count)
   local size, owner, kind = storage._size, storage._owner, kindOfClass[getmetatable(storage)]
   if count == size then return end
   if rawget(storage, '_fixed') then
      fail('cannot resize %s from %.14g to %.14g elements', storage._fixed, size, count)
   end
   local outgrown = count > size and rawtype(owner) == 'table' and owner
   if outgrown and owner.onOutgrown then owner.onOutgrown(size, count) end
   if rawget(storage, '_link') then storage._link:change(storage) end
   local capacity = outgrown and owner.capacity
   if not capacity then
      move(storage, kind, count, allocate(kind, count))
   elseif count <= capacity then
      storage._size = count
   else
      -- Spare room keeps a storage that grows by small steps from being copied each time.
      move(storage, kind, count, allocate(kind, max(count, floor(size * 1.25))))
   end
end

---Moves a storage to a copy of its memory. Whoever shares the old block keeps it.
---@param storage Storage
function memory.separate(storage)
   local kind = kindOfClass[getmetatable(storage)]
   move(storage, kind, storage._size, allocateBlock(kind, storage._size, true))
end

---Gives a storage an aligned address that lasts until it is resized.
---@param storage Storage
---@return Block
function memory.pin(storage)
   if concealed[storage] then memory.concealedData(storage) end
   if rawtype(storage._owner) == 'cdata' then memory.separate(storage) end
   return storage._owner
end

---Pins a storage and returns its block, for another storage of this runtime to hold.
---@param storage Storage
---@return Block
function memory.lend(storage)
   local block = memory.pin(storage)
   block.capacity = nil
   return block
end

---Pins a storage and returns a Python object that keeps its present memory alive, beyond the
---life of this runtime. Memory that a script wrapped by its raw address has none.
---@param storage Storage
---@return userdata?
function memory.share(storage)
   payloads.expect(kindOfClass[getmetatable(storage)])
   local block = memory.lend(storage)
   if block.base and not block.python then
      local bytes = tonumber(block.base[0])
      block.python = blocks.Block(tonumber(cast(uintptr, block.base)))
      gc(block.base, function() liveBytes = liveBytes - bytes end)
   end
   return block.python
end

return memory
