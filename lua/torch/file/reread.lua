-- Programs clone a network by reading it many times from one memory file, and then drop each
-- clone's weights for shared ones. So a large storage that is read again is copied only if used.
local nans = require 'torch.file.nans'
local snapshots = require '_tensor.snapshots'

local LEAST_BYTES = 2 ^ 14

-- By snapshot and place: what is known of the elements there.
local ONCE, PLAIN, HAS_NAN = 1, 2, 3
local readings = setmetatable({}, {__mode = 'k'})

---Passes over the next elements, if a storage can stand for them.
---@param channel Channel
---@param kind Kind
---@param count integer
---@return Storage?
return function(channel, kind, count)
   local device, bytes = channel.device, count * kind.bytes
   if bytes < LEAST_BYTES or not (device.snapshot and channel:isVerbatim(kind)) then return nil end
   local snapshot, at = device:available(bytes) == bytes and device:snapshot(), device.at
   if not snapshot then return nil end
   local places, place = readings[snapshot] or {}, ('%s %.0f %.0f'):format(kind.name, at, count)
   readings[snapshot] = places
   if places[place] == ONCE then
      -- Reading changes a NaN.
      local hasNaN = kind.floating and nans.areAmong(kind, snapshot.address + at, count)
      places[place] = hasNaN and HAS_NAN or PLAIN
   end
   places[place] = places[place] or ONCE
   if places[place] ~= PLAIN then return nil end
   device:seek(at + bytes)
   return snapshots.part(snapshot, at, kind, count)
end
