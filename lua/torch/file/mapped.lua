-- Storages whose memory is a file.
local arguments = require 'torch.arguments'
local exit = require '_host.exit'
local finalisers = require '_host.finalisers'
local memory = require '_tensor.memory'
local fail = require('_host.errors').fail
local mapping = require('_host.python').module 'bridges.mapping'

local mapped = {}

local function flag(value, kind, name)
   if value ~= nil and type(value) ~= 'boolean' then
      fail('%s: %s must be a boolean, got %s', kind.storageName, name, arguments.describe(value))
   end
   return value or false
end

local unlinksAtExit = false

---@param kind Kind
---@param path string
---@param shared? boolean whether changes reach the file, which is created or extended if need be
---@param size? integer in elements; the whole file by default
---@param sharedMemory? boolean with `shared`: `path` names a POSIX shared memory object
---@return Storage
function mapped.storage(kind, path, shared, size, sharedMemory)
   shared = flag(shared, kind, 'shared')
   sharedMemory = flag(sharedMemory, kind, 'sharedMem') and shared
   size = arguments.integer(size or 0, kind.storageName .. ': the size')
   if size > 2 ^ 46 then fail('%s: cannot map %.14g elements', kind.storageName, size) end
   local keeper, address, bytes =
      mapping.map_file(path, shared, math.max(size, 0) * kind.bytes, sharedMemory)
   if sharedMemory and not unlinksAtExit then
      unlinksAtExit = true
      exit.register(mapping.unlink_all)
      finalisers.expect()
   end
   memory.pressure(bytes)
   local count = math.floor(bytes / kind.bytes)
   return memory.borrow(kind, address, count, {python = keeper}, 'a storage mapped from a file')
end

return mapped
