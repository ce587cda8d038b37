-- The device behind memory files: the first `size` bytes of a storage. Scripts hold that storage
-- too and may resize it, so its address and length are looked up on every call.
local ffi = require 'ffi'
local raw = require '_tensor.bytes'
local memory = require '_tensor.memory'
local snapshots = require '_tensor.snapshots'
local peek = snapshots.peek
local copy, min, max, cast, setmetatable = raw.copy, math.min, math.max, ffi.cast, setmetatable
local UNSIGNED = ffi.typeof('uint8_t *')

local Buffer = {}
Buffer.__index = Buffer

local LEAST_CAPACITY, LARGE = 256, 2 ^ 16

local function grow(self, stop)
   local storage, needed = self.storage, max(stop, self.size)
   storage._size = min(storage._size, self.size + 1)
   if needed < LARGE then return memory.resize(storage, 2 * needed + LEAST_CAPACITY) end
   -- A script may have shrunk the storage, and so left a gap before the place of writing.
   memory.resize(storage, needed + LARGE, self.at <= storage._size and stop or 0)
end

function Buffer:available(bytes)
   return (max(0, min(bytes, min(self.size, self.storage._size) - self.at)))
end

function Buffer:read(pointer, bytes)
   local done = self:available(bytes)
   copy(pointer, peek(self.storage) + self.at, done)
   self.at = self.at + done
   return done
end

---The contents, if they can be kept from changing.
---@return Snapshot?
function Buffer:snapshot() return snapshots.take(self.storage) end

function Buffer:write(pointer, bytes)
   local storage, stop = self.storage, self.at + bytes
   if stop >= storage._size then grow(self, stop) end
   copy(storage._data + self.at, pointer, bytes)
   self.at = stop
   if stop > self.size then self.size, storage._data[stop] = stop, 0 end
   return true
end

function Buffer:get()
   local at = self.at
   if at >= self.size or at >= self.storage._size then return -1 end
   self.at = at + 1
   return (cast(UNSIGNED, peek(self.storage))[at])
end

function Buffer:unget(byte)
   if byte >= 0 then self.at = self.at - 1 end
end

function Buffer:seek(position)
   if position and position > self.size then
      self.problem = 'it is past the end'
      return false
   end
   self.at = position or self.size
   return true
end

function Buffer.flush() return true end

function Buffer:close()
   self.storage = nil
   return true
end

---The storage, cut to the contents and `extra` more bytes.
---@param extra 0|1
---@return Storage
function Buffer:trimmed(extra)
   local storage, size = self.storage, self.size + extra
   -- A resize would copy everything, to give back pages that were never touched.
   if size <= storage._size then storage._size = size else memory.resize(storage, size) end
   return storage
end

---@param storage Storage of bytes
---@param size integer
---@return Device
return function(storage, size)
   return setmetatable({storage = storage, size = size, at = 0}, Buffer)
end
