-- Storages whose memory several states hold.
local kinds = require '_kernel.kinds'
local memory = require '_kernel.memory'
local waiting = require('_host.python').module 'bridges.waiting'

local storages = {}

-- What has been sent or received, so that it is the same storage when it comes again.
local known = setmetatable({}, {__mode = 'v'})

local function keyOf(name, address, size)
   return ('%s %.0f %.0f'):format(name, address, size)
end

---@param storage Storage
---@return userdata? ticket nil if only this state can keep the memory alive
function storages.send(storage)
   if storage._size == 0 then return nil end
   local owner, name = memory.share(storage), kinds.ofStorageClass[getmetatable(storage)].name
   if not owner and storage._owner.anchor then return nil end
   known[keyOf(name, storage._address, storage._size)] = storage
   return waiting.bundle(name, storage._address, storage._size, owner, rawget(storage, '_fixed'),
                         rawget(storage, '_onGpu'))
end

---@param ticket userdata
---@return Storage
function storages.receive(ticket)
   local name, address, size, owner, fixed, onGpu = ticket()
   local key = keyOf(name, address, size)
   local storage = known[key]
   if storage and storage._address == address and storage._size == size then return storage end
   memory.pressure(size * kinds[name].bytes)
   storage = memory.borrow(kinds[name], address, size, {python = owner}, fixed)
   known[key] = rawset(storage, '_onGpu', onGpu)
   return storage
end

return storages
