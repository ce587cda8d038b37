-- Storages and the memory behind them.
--
-- A small storage lives in the Lua heap, which is several times cheaper than malloc and a
-- finaliser. It moves to a native block before its address is shown to anyone. Both kinds are
-- aligned to 64 bytes. Once Python or another runtime needs a block, a Python object takes over
-- freeing it, so Python's reference count is the one that all holders share.
-- New memory reads as zero, so that a saved file never holds stale bytes.
local ffi = require 'ffi'
local apart = require '_host.apart'
local backlog = require '_tensor.backlog'
local blocks = require '_tensor.blocks'
local raw = require '_tensor.bytes'
local kinds = require '_tensor.kinds'
local payloads = require '_tensor.payloads'
local fail = require('_host.errors').fail
local python = require('_host.python').module('host.blocks')
local rawtype = require('_host.userdata').rawtype
local cast = ffi.cast
local setmetatable, getmetatable, rawget, rawset = setmetatable, getmetatable, rawget, rawset
local tonumber = tonumber
local min, max, floor = math.min, math.max, math.floor

---@class Storage
---@field _data ffi.cdata* a typed pointer; it does not keep the memory alive
---@field _address number the same, as a number
---@field _size integer
---@field _owner Block|ffi.cdata*|false keeps the memory alive
---@field _fixed? string why the size cannot change
---@field _link? Link set once other threads hold it
---@field _struct? ffi.cdata* set once C code has met it; see `_tensor/mirrors.lua`

---@class Block
---@field base? ffi.cdata* from `blocks.allocate`
---@field capacity? integer in elements, while no one else holds the block
---@field isDirty? boolean the room beyond its storage may hold anything
---@field isPinned? boolean its address may be known
---@field python? userdata a Python object that keeps the memory alive
---@field share? fun(block: Block): userdata makes that object, if C code holds the block
---@field anchor? any a Lua value that does
---@field maker? Step the operator in a script's expression that made it
---@field onOutgrown? fun(size: integer, count: integer) called before a storage grows out of it

local memory = {}

local SMALL_BYTES, ALIGNMENT, MOST_SPARE = 4096, 64, 2 ^ 29
local uintptr = ffi.typeof('uintptr_t')
local kindOfClass = kinds.ofStorageClass

local function allocateBlock(kind, count, dirty)
   local base, address = blocks.allocate(count * kind.bytes, dirty)
   if not base then
      fail('not enough memory: %.14g elements of type %s need %.3g GB', count, kind.name,
           count * kind.bytes / 1e9)
   end
   return address, {base = base, capacity = count}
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
   return (setmetatable({_data = data, _address = address, _size = count, _owner = owner},
                        kind.Storage))
end

---@param kind Kind
---@param count integer
---@param dirty? boolean skip the zeroing, when the caller writes every element
---@return Storage
function memory.storage(kind, count, dirty)
   return (assemble(kind, count, allocate(kind, count, dirty)))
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

memory.pressure = blocks.pressure

---A pointer to the elements; see `tensor.pointer`.
---@param storage Storage
---@param kind Kind
---@return ffi.cdata*
function memory.data(storage, kind)
   backlog.settleFor(kind)
   return storage._data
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
   if not rawget(storage, '_struct') then rawset(storage, '_data', concealed[storage]._data) end
   concealed[storage] = nil
end

---@param storage Storage
---@return boolean
function memory.isConcealed(storage) return concealed[storage] ~= nil end

---@return Storage[]
function memory.allConcealed()
   local list = {}
   for storage in next, concealed do list[#list + 1] = storage end
   return list
end

---@param storage Storage a concealed one
---@return ffi.cdata*
function memory.concealedData(storage)
   local holder = concealed[storage]
   holder.onAccess(storage)
   return holder._data
end

---Points a storage at other memory.
---@param storage Storage
---@param kind Kind
---@param address number
---@param count integer
---@param owner Block|ffi.cdata*
function memory.assign(storage, kind, address, count, owner)
   if rawget(storage, '_struct') then
      return memory.assignToStruct(storage, kind, address, count, owner)
   end
   local holder = concealed[storage] or storage
   holder._data = cast(kind.pointer, address)
   storage._address, storage._size, storage._owner = address, count, owner
end

local function move(storage, kind, count, address, owner)
   backlog.settleFor(kind)
   -- Growing keeps every element, so it is no access.
   if count <= storage._size and concealed[storage] then memory.concealedData(storage) end
   raw.copy(cast(kind.pointer, address), cast(kind.pointer, storage._address),
            min(count, storage._size) * kind.bytes)
   memory.assign(storage, kind, address, count, owner)
end

-- Growing copies everything, while spare room costs little until it is touched. It does count
-- towards the next collection, so one large piece, which is often the only one, earns little.
local function ample(size, count)
   return count + floor(max(count / 2, min(15 * size, MOST_SPARE)))
end

local function resize(storage, count, written)
   local size, owner, kind = storage._size, storage._owner, kindOfClass[getmetatable(storage)]
   if count == size then return end
   if rawget(storage, '_fixed') then
      fail('cannot resize %s from %.14g to %.14g elements', storage._fixed, size, count)
   end
   local outgrown = count > size and rawtype(owner) == 'table' and owner
   if outgrown and owner.onOutgrown then owner.onOutgrown(size, count) end
   if rawget(storage, '_link') then storage._link:change(storage) end
   local capacity = outgrown and owner.capacity
   if capacity and count <= capacity then
      storage._size = count
   elseif written then
      move(storage, kind, count, allocateBlock(kind, ample(size, count), true))
      storage._owner.isDirty = true
   else
      -- Spare room keeps a storage that grows by small steps from being copied each time.
      move(storage, kind, count, allocate(kind, max(count, capacity and floor(size * 1.25) or 0)))
   end
   local first = max(size, written or 0)
   if first < count and rawtype(storage._owner) == 'table' and storage._owner.isDirty then
      raw.zero(cast(kind.pointer, storage._address) + first, (count - first) * kind.bytes)
   end
end

---Changes the number of elements. Whoever shares the old block keeps it, unchanged. A storage that
---is being appended to gives `written`, the end of what is about to be written, which is not
---zeroed. It gets ample spare room, zeroed only as it is reached.
---@type fun(storage: Storage, count: integer, written?: integer)
memory.resize = apart(resize)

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
   backlog.settle()
   if concealed[storage] then memory.concealedData(storage) end
   if rawtype(storage._owner) == 'cdata' then memory.separate(storage) end
   local block = storage._owner
   if block and not block.isPinned then
      block.isPinned = true
      if block.base then blocks.exempt(block.base) end
   end
   return block
end

---Whether a storage has a block of its own, which can be reached only through its fields.
---@param storage Storage
---@return boolean
function memory.isPrivate(storage)
   local block = rawget(storage, '_data') and storage._owner
   return rawtype(block) == 'table' and block.capacity ~= nil and not block.isPinned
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
      block.python = python.Block(blocks.disown(block.base))
   elseif block.share and not block.python then
      block.python = block:share()
   end
   return block.python
end

return memory
