-- The pretend device. A Cuda tensor is a CPU tensor whose storage carries a mark, so that its views
-- are Cuda tensors too, and every kernel takes it as it is.
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local getmetatable, rawget, rawset, ipairs = getmetatable, rawget, rawset, ipairs

local device = {count = require('_host.settings').cudaOnCpu or 1, current = 1}

---Numbers beyond the count wrap round, so that a program can keep its favourite.
---@param id integer
function device.select(id) device.current = (id - 1) % device.count + 1 end

local function restore(previous, ...)
   device.current = previous
   if not ... then error(select(2, ...), 0) end
   return select(2, ...)
end

---Calls a function with another device as the current one.
---@param id integer
---@param action function
---@return any ...
function device.using(id, action, ...)
   local previous = device.current
   device.select(id)
   if device.current == previous then return action(...) end
   return restore(previous, pcall(action, ...))
end

local ofTensorClass, ofStorageClass = kinds.ofTensorClass, kinds.ofStorageClass

---The element type behind each stem of a class name, such as 'CudaLong'. Half is held in float.
---@type table<string, Kind>
device.stems = {Cuda = kinds.Float, CudaHalf = kinds.Float}

---@alias Place boolean|'half' whether an array is on the device; 'half' if it is there as halves

local NAMES = {}
local HALF_NAMES = {
   [kinds.Float.Tensor] = 'torch.CudaHalfTensor', [kinds.Float.Storage] = 'torch.CudaHalfStorage',
}
for _, kind in ipairs(kinds.named('all')) do
   local stem = kind == kinds.Float and 'Cuda' or 'Cuda' .. kind.name
   device.stems[stem] = kind
   NAMES[kind.Tensor] = 'torch.' .. stem .. 'Tensor'
   NAMES[kind.Storage] = 'torch.' .. stem .. 'Storage'
end

---@param value any
---@return Place
function device.placeOf(value)
   local class = getmetatable(value)
   return NAMES[class] and rawget(ofTensorClass[class] and value._storage or value, '_onGpu')
      or false
end

---@param value any
---@return string? name its Cuda class; nil unless it is a tensor or storage on the device
function device.nameOf(value)
   local place, class = device.placeOf(value), getmetatable(value)
   return place == 'half' and HALF_NAMES[class] or place and NAMES[class] or nil
end

---Puts a tensor or storage, and all that shares its memory, on the device without copying.
---@param array Tensor|Storage
---@param place? Place by default, halves stay halves
---@return Tensor|Storage array
function device.adopt(array, place)
   local class = getmetatable(array)
   local kind = ofTensorClass[class]
   if kind and array._storage == kind.nothing then array._storage = memory.storage(kind, 0) end
   if kind or ofStorageClass[class] then
      local storage, before = kind and array._storage or array, device.placeOf(array)
      if not before and device.current > 1 then rawset(storage, '_device', device.current) end
      rawset(storage, '_onGpu', place or before or true)
   end
   return array
end

---Says that a tensor was brought to the host on purpose, so that no guess puts it back.
---@param t Tensor
---@return Tensor t
function device.settle(t)
   if t._storage == t._kind.nothing then t._storage = memory.storage(t._kind, 0) end
   rawset(t._storage, '_onGpu', false)
   return t
end

---@param t Tensor
---@return boolean
function device.isSettled(t) return rawget(t._storage, '_onGpu') == false end

---To cutorch a LongStorage on the host always holds sizes, even for a tensor of longs.
---@param new fun(...): Tensor a CPU constructor
---@return fun(...): Tensor
function device.constructor(new)
   return function(...)
      local first = ...
      if select('#', ...) == 1 and ofStorageClass[getmetatable(first)] == kinds.Long
         and not device.nameOf(first) then
         return new():resize(first)
      end
      return new(...)
   end
end

---@param name any such as 'torch.CudaTensor' or 'torch.FloatTensor'
---@return Kind? kind nil unless it names a tensor type
---@return Place onGpu
function device.parse(name)
   local kind = kinds.byTensorName[name]
   if name == 'torch.CudaHalfTensor' then return kind, 'half' end
   return kind, kind ~= nil and kind.tensorName ~= name
end

---@param t Tensor
---@param kind Kind
---@param onGpu Place
---@return boolean
function device.matches(t, kind, onGpu)
   local place = device.placeOf(t)
   return t._kind == kind and (kind == kinds.Float and place or place ~= false) == onGpu
end

---A copy with the values that this type and place can hold.
---@param t Tensor
---@param kind Kind
---@param onGpu Place
---@return Tensor
function device.converted(t, kind, onGpu)
   return copy.clone(onGpu == 'half' and copy.clone(t, kinds.Half) or t, kind)
end

---`t` itself if it has this type and place already, or else a copy that has.
---@param t Tensor
---@param kind Kind
---@param onGpu Place
---@return Tensor
function device.cast(t, kind, onGpu)
   if device.matches(t, kind, onGpu) then return t end
   local result = device.converted(t, kind, onGpu)
   if onGpu then return device.adopt(result, onGpu) end
   return device.nameOf(t) and device.settle(result) or result
end

return device
