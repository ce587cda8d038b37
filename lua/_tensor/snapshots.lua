-- Copies that are made only when someone uses them.
--
-- A storage that is set aside has no `_data`, `_address` or `_owner`, so nothing can change its
-- memory, and others may stand for parts of it. Asking any of them for such a field gives that one
-- memory of its own.
local ffi = require 'ffi'
local apart = require '_host.apart'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local raw = require '_tensor.bytes'
local cast, rawget, rawset = ffi.cast, rawget, rawset

---@class Snapshot memory that does not change
---@field address number
---@field owner Block
---@field isShared? boolean several storages stand for it

local snapshots = {}

---@type table<Storage, Snapshot>
local held = setmetatable({}, {__mode = 'k'})

local function hold(storage, snapshot)
   held[storage], storage._data, storage._address, storage._owner = snapshot, nil, nil, nil
   return snapshot
end

---Sets a storage aside, unless someone else may have its address. The snapshot is the same table
---for as long as the storage goes unused.
---@param storage Storage
---@return Snapshot?
function snapshots.take(storage)
   if held[storage] then return held[storage] end
   if memory.isPrivate(storage) then
      return hold(storage, {address = storage._address, owner = storage._owner})
   end
end

---@param snapshot Snapshot
---@param offset integer in bytes
---@param kind Kind
---@param count integer
---@return Storage copy of those elements
function snapshots.part(snapshot, offset, kind, count)
   local copy = memory.borrow(kind, 0, count, snapshot.owner)
   snapshot.isShared = true
   hold(copy, {address = snapshot.address + offset, owner = snapshot.owner, isShared = true})
   return copy
end

---The bytes of a storage, to read at once. It stays set aside.
---@param storage Storage of bytes
---@return ffi.cdata*
function snapshots.peek(storage)
   local snapshot = not rawget(storage, '_data') and held[storage]
   return snapshot and cast(kinds.Char.pointer, snapshot.address) or storage._data
end

local restore = apart(function(storage)
   local snapshot, kind = held[storage], kinds.ofStorageClass[getmetatable(storage)]
   local address, owner = snapshot.address, snapshot.owner
   local data = cast(kind.pointer, address)
   if snapshot.isShared then
      local copy = memory.storage(kind, storage._size, true)
      raw.copy(copy._data, data, storage._size * kind.bytes)
      data, address, owner = copy._data, copy._address, copy._owner
   end
   rawset(rawset(rawset(storage, '_data', data), '_address', address), '_owner', owner)
   held[storage] = nil
end)

local FIELDS = {_data = true, _address = true, _owner = true}

---@param storage Storage which lacks the field
---@param name any
---@return any value nil unless it lacks it for being set aside
function snapshots.field(storage, name)
   if not (FIELDS[name] and held[storage]) then return nil end
   restore(storage)
   return (rawget(storage, name))
end

return snapshots
