-- The part of `threads.links` that shares storages, under a name that programs may require.
local links = require 'threads.links'

local storages = {receive = links.receive}

---@param storage Storage
---@return userdata? ticket nil if it is empty, or only this state can keep the memory alive
function storages.send(storage)
   return storage._size > 0 and links.canShare(storage) and links.send(storage) or nil
end

return storages
