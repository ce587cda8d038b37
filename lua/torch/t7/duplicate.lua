-- A deep copy, made as saving and loading would make it, so that `read` and `write` apply. Large
-- storages are copied once and handed to the reader, so the file never holds them.
local torch = require 'torch'

---@generic T
---@param object T
---@return T
return function(object)
   local file = torch.MemoryFile('rw'):binary()
   file._channel.handed = {}
   file:writeObject(object)
   file:seek(1)
   local duplicate = file:readObject()
   file:close()
   return duplicate
end
