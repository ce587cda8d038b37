-- Lists of values as Python objects, which is how they travel between states.
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local fail = require('_host.errors').fail
local waiting = require('_host.python').module 'bridges.waiting'

local parcels = {}

---@param serialization string the name of a module with `save` and `load`
---@param ... any
---@return userdata parcel
function parcels.pack(serialization, ...)
   local bytes = require(serialization).save{n = select('#', ...), ...}
   if getmetatable(bytes) ~= kinds.Char.Storage then
      fail('threads: %s.save must return a torch.CharStorage', serialization)
   end
   local owner = memory.share(bytes)
   return waiting.bundle(owner, bytes._address, bytes._size, rawget(bytes, '_attachments'))
end

---@param serialization string
---@param parcel userdata
---@return any ...
function parcels.unpack(serialization, parcel)
   local owner, address, size, attachments = parcel()
   memory.pressure(size)
   local bytes = memory.borrow(kinds.Char, address, size, {python = owner})
   rawset(bytes, '_attachments', attachments)
   local values = require(serialization).load(bytes)
   return unpack(values, 1, values.n)
end

local function apply(job, ...) return job(...) end

---Calls the first value of a parcel with the others.
---@param serialization string
---@param parcel userdata
---@return any ...
function parcels.call(serialization, parcel)
   return apply(parcels.unpack(serialization, parcel))
end

return parcels
