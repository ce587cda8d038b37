-- Tensors and storages that have met C code. Each has a `_struct`, which from then on is the truth
-- about it. It loses its own fields, and its metamethods read and write the struct in their place.
-- So whatever C does to a struct, and whenever, Lua sees it, and C never has to call back.
local ffi = require 'ffi'
local backlog = require '_tensor.backlog'
local blocks = require '_tensor.blocks'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local payloads = require '_tensor.payloads'
local structs = require '_tensor.structs'
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local rawget, rawset, getmetatable, setmetatable = rawget, rawset, getmetatable, setmetatable
local cast, gc, band, tonumber, next = ffi.cast, ffi.gc, bit.band, tonumber, next
local address, Tensors, Storages = structs.address, structs.Tensors, structs.Storages
local kindOfStorage = kinds.ofStorageClass

local mirrors = {}

local storageAt = setmetatable({}, {__mode = 'v'})
local prepare

-- Threads pass on the changes to what they share, so they must hear of C's as well.
local shared = setmetatable({}, {__mode = 'k'})

local function noticed(object, field, value)
   rawset(object, field, value)
   if rawget(object, '_link') then object._link:change(object) end
   return value
end

-- Storages -----------------------------------------------------------------------------------

local function shareBlock(block) return structs.share(block.keeper) end

local function keptBy(keeper, block)
   block.keeper, block.share = gc(keeper, structs.finishStorage), shareBlock
   return block
end

local function keeperOfBlock(block, at)
   if block.keeper then return block.keeper end
   if block.python then return keptBy(structs.newKeeper(at, block.python), block).keeper end
   if not block.base then return nil end
   -- The base stays, as its finaliser still counts the memory.
   block.counted, block.base = block.base, nil
   return keptBy(structs.newKeeper(blocks.disown(block.counted)), block).keeper
end

local function giveMemory(storage, struct, kind, at, count, owner)
   if rawtype(owner) == 'cdata' then
      local data = structs.allocate(count * kind.bytes)
      ffi.copy(data, cast(kind.pointer, at), count * kind.bytes)
      structs.setMemory(struct, data, count, true)
      at, owner = address(data), false
   else
      local keeper = keeperOfBlock(owner, at)
      owner.capacity = nil
      structs.setMemory(struct, at, count, keeper ~= nil, structs.retainStorage(keeper))
   end
   rawset(rawset(rawset(storage, '_block', owner), '_knownAddress', at), '_knownSize', count)
end

function memory.assignToStruct(storage, kind, at, count, owner)
   local struct = storage._struct
   if count ~= struct.size and band(struct.flag, structs.RESIZABLE) == 0 then
      fail('Trying to resize storage that is not resizable')
   end
   giveMemory(storage, struct, kind, at, count, owner)
end

local STORAGE_GETTERS, STORAGE_SETTERS = {}, {}

function STORAGE_GETTERS._address(storage)
   local at = address(storage._struct.data)
   if at == storage._knownAddress then return at end
   local left, size, count = storage._block, storage._knownSize, tonumber(storage._struct.size)
   storage._block = false
   noticed(storage, '_knownAddress', at)
   if left and left.onOutgrown and count > size then left.onOutgrown(size, count) end
   return at
end

function STORAGE_GETTERS._size(storage)
   local size = tonumber(storage._struct.size)
   if size == storage._knownSize then return size end
   STORAGE_GETTERS._address(storage) -- while the former size is still known
   return (noticed(storage, '_knownSize', size))
end

function STORAGE_GETTERS._data(storage)
   if memory.isConcealed(storage) then
      local data = memory.concealedData(storage)
      if not rawget(storage, '_struct') then return data end
   end
   return (cast(kindOfStorage[getmetatable(storage)].pointer, storage._struct.data))
end

function STORAGE_GETTERS._owner(storage)
   STORAGE_GETTERS._address(storage)
   if not storage._block then
      local keeper = structs.keeperOf(storage._struct)
      storage._block = keeper and keptBy(keeper, {}) or {}
   end
   return storage._block
end

---Hears when C code could reach the elements of a storage that is being recorded.
---@type fun()
mirrors.onConceal = function() end

-- Only `memory.conceal` sets it.
function STORAGE_SETTERS._data() mirrors.onConceal() end

local function bind(storage, struct)
   storageAt[address(struct)] = rawset(storage, '_struct', gc(struct, structs.finishStorage))
   return storage
end

---@param storage Storage
---@return ffi.cdata* struct which lasts at least as long as the storage or this pointer
function mirrors.ofStorage(storage)
   local struct = rawget(storage, '_struct')
   if struct then return struct end
   local kind = prepare(kindOfStorage[getmetatable(storage)])
   struct = structs.newStorage(kind)
   backlog.settle()
   giveMemory(storage, struct, kind, storage._address, storage._size, storage._owner)
   if rawget(storage, '_fixed') then struct.flag = struct.flag - structs.RESIZABLE end
   rawset(bind(storage, struct), '_data', nil)
   storage._address, storage._size, storage._owner = nil, nil, nil
   if memory.isConcealed(storage) then mirrors.onConceal() end
   if rawget(storage, '_link') then shared[storage] = true end
   return struct
end

---@param kind Kind
---@param struct ffi.cdata* the storage takes over one hold on it
---@return Storage
function mirrors.storageOver(kind, struct)
   local known = storageAt[address(struct)]
   if known then
      structs.freeStorage(struct)
      return known
   end
   -- Memory with a keeper comes from another thread. What C allocates is counted after each call.
   struct = cast(Storages[kind], struct)
   if struct.view ~= nil then blocks.pressure(tonumber(struct.size) * kind.bytes) end
   local storage = {_knownAddress = address(struct.data), _knownSize = tonumber(struct.size),
                    _block = false, _struct = false}
   return (bind(setmetatable(storage, prepare(kind).Storage), struct))
end

-- Tensors ------------------------------------------------------------------------------------

local TENSOR_GETTERS, TENSOR_SETTERS = {}, {}

function TENSOR_GETTERS._layout(t)
   local struct, known = t._struct, t._knownLayout
   if structs.hasLayout(struct, known) then return known end
   return (noticed(t, '_knownLayout', structs.layoutOf(struct)))
end

function TENSOR_GETTERS._offset(t)
   local offset = tonumber(t._struct.storageOffset)
   if offset == t._knownOffset then return offset end
   if offset < 0 then fail('C code left a tensor with a storage offset of %.14g', offset) end
   return (noticed(t, '_knownOffset', offset))
end

function TENSOR_GETTERS._storage(t)
   local struct, known = t._struct.storage, t._knownStorage
   if struct == rawget(known, '_struct') then return known end
   local storage = struct == nil and t._kind.nothing
      or mirrors.storageOver(t._kind, structs.retainStorage(struct))
   return (noticed(t, '_knownStorage', storage))
end

function TENSOR_SETTERS._layout(t, layout)
   structs.setLayout(t._struct, layout)
   t._knownLayout = layout
end

function TENSOR_SETTERS._offset(t, offset)
   t._struct.storageOffset, t._knownOffset = offset, offset
end

function TENSOR_SETTERS._storage(t, storage)
   local struct = storage ~= t._kind.nothing and mirrors.ofStorage(storage) or nil
   structs.setStorage(t._struct, structs.retainStorage(struct))
   t._knownStorage = storage
end

---@param t Tensor
---@return ffi.cdata* struct which lasts at least as long as the tensor or this pointer
function mirrors.ofTensor(t)
   local struct = rawget(t, '_struct')
   if struct then return struct end
   local kind, storage, offset, layout = prepare(t._kind), t._storage, t._offset, t._layout
   struct = gc(structs.newTensor(kind), structs.finishTensor)
   if storage ~= kind.nothing then
      struct.storage = structs.retainStorage(mirrors.ofStorage(storage))
   end
   structs.setLayout(struct, layout)
   struct.storageOffset = offset
   -- In this order the table is rebuilt only once.
   rawset(rawset(t, '_struct', struct), '_knownStorage', storage)
   rawset(rawset(t, '_knownOffset', offset), '_knownLayout', layout)
   t._storage, t._offset, t._layout = nil, nil, nil
   if rawget(t, '_link') then shared[t] = true end
   return struct
end

---@param kind Kind
---@param struct ffi.cdata* the tensor takes over one hold on it
---@return Tensor
function mirrors.tensorOver(kind, struct)
   return (setmetatable({
      _kind = kind, _struct = gc(cast(Tensors[kind], struct), structs.finishTensor),
      _knownStorage = kind.nothing, _knownOffset = 0, _knownLayout = layouts.EMPTY,
   }, prepare(kind).Tensor))
end

-- Classes ------------------------------------------------------------------------------------

local function serve(class, getters, setters)
   local index, assign = class.__index, class.__newindex
   function class.__index(self, key)
      local get = getters[key]
      if get then return (get(self)) end
      return index(self, key)
   end
   function class.__newindex(self, key, value)
      local set = setters[key]
      if set then set(self, value) else assign(self, key, value) end
   end
end

local prepared = {}

-- Until a kind's first meeting with C, its classes do not pay for the test.
function prepare(kind)
   if not prepared[kind] then
      prepared[kind] = true
      payloads.expect(kind)
      serve(kind.Storage, STORAGE_GETTERS, STORAGE_SETTERS)
      serve(kind.Tensor, TENSOR_GETTERS, TENSOR_SETTERS)
   end
   return kind
end

---Includes an object that threads have come to share in `mirrors.noticeChanges`.
---@param object Tensor|Storage
function mirrors.follow(object) shared[object] = true end

---Tells the links of shared objects what C has done to them.
function mirrors.noticeChanges()
   for object in next, shared do
      if kindOfStorage[getmetatable(object)] then
         STORAGE_GETTERS._address(object)
         STORAGE_GETTERS._size(object)
      else
         for _, get in next, TENSOR_GETTERS do get(object) end
      end
   end
end

return mirrors
