-- Tensors and storages in a file.
local arguments = require 'torch.arguments'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local records = require 'torch.t7.records'
local reread = require 'torch.file.reread'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local bytes = require '_tensor.bytes'
local getmetatable, tonumber = getmetatable, tonumber

local arrays = {}

local Int, Long, MAX_DIM, MAX_ELEMENTS = kinds.Int, kinds.Long, layouts.MAX_DIM, 2 ^ 46
local longs = Long.array(MAX_DIM)

---@class ArrayClass
---@field name string
---@field kind Kind
---@field isTensor boolean
---@field onGpu boolean

---The tensor and storage classes that a file may name.
---@type table<string, ArrayClass>
arrays.classes = {}

---The pretend device, once `cutorch` has loaded under `--cuda-on-cpu`.
---@type {adopt: function, nameOf: function}?
arrays.gpu = nil

local function register(stem, kind, onGpu)
   for _, sort in ipairs{'Tensor', 'Storage'} do
      local name = 'torch.' .. stem .. sort
      arrays.classes[name] = {name = name, kind = kind, isTensor = sort == 'Tensor', onGpu = onGpu}
   end
end

for _, kind in ipairs(kinds.list) do
   register(kind.name, kind, false)
   register('Cuda' .. kind.name, kind, true)
end
register('Cuda', kinds.Float, true)
register('Cl', kinds.Float, true)

-- Reading ------------------------------------------------------------------------------------

local function readStorage(reader, class)
   local kind, channel = class.kind, reader.channel
   local count = reader:count(Long, channel:width(kind), 'elements')
   local position, storage, done = channel.device.at
   if channel.handed and channel.handed[position] then return channel.handed[position] end
   if reader.policy.skipStorages then
      storage = records.new('storage',
                            {class = class.name, kind = kind, size = count, position = position})
      done = channel:skip(kind, count, reader.onProgress)
   else
      storage = reread(channel, kind, count) or channel:readStorage(kind, count, reader.onProgress)
      done = storage._size
   end
   reader:checkRead(done, count)
   return storage
end

local function readList(reader, count)
   reader:checkRead(reader.channel:read(Long, longs, count), count)
   local list = {}
   for d = 1, count do list[d] = tonumber(longs[d - 1]) end
   return list
end

local function readLayout(reader)
   local start = reader.channel.device.at
   local dim = reader:number(Int)
   if dim < 0 or dim > MAX_DIM then reader:damaged(start, 'a tensor has %d dimensions', dim) end
   local sizes, strides, count, reach = readList(reader, dim), readList(reader, dim), 1, 1
   for d = 1, dim do
      local size, stride = sizes[d], strides[d]
      count, reach = count * size, reach + (size - 1) * stride
      if size < 0 or stride < 0 and size > 1 or stride > MAX_ELEMENTS
         or count > MAX_ELEMENTS or reach > MAX_ELEMENTS then
         reader:damaged(start, 'dimension %d of a tensor has size %.14g and stride %.14g',
                        d, size, stride)
      end
   end
   return count == 0 and layouts.EMPTY or layouts.new(sizes, strides)
end

local function measure(storage)
   if records.sortOf(storage) == 'storage' then return storage.kind, storage.size end
   local kind = kinds.ofStorageClass[getmetatable(storage)]
   return kind, kind and storage._size
end

local function readTensor(reader, class, depth)
   local start, kind = reader.channel.device.at, class.kind
   local layout = readLayout(reader)
   local offset = reader:number(Long) - 1
   local storage = reader:value(depth + 1)
   local storedKind, size = kind, 0
   if storage ~= nil then storedKind, size = measure(storage) end
   if storedKind ~= kind then
      reader:damaged(start, 'the storage of a %s is a %s', class.name, arguments.typeOf(storage))
   end
   if offset < 0 or offset > MAX_ELEMENTS or layout.count > 0 and offset + layout.reach > size then
      reader:damaged(start, 'a %s tensor at offset %.14g does not fit its storage of %.14g',
                     layout.shape, offset + 1, size)
   end
   if layout.count > 0 then reader.sawTensor = true end
   if not reader.policy.skipStorages then
      return tensor.wrap(kind, storage or kind.nothing, offset, layout)
   end
   return records.new('tensor', {
      class = class.name, kind = kind, layout = layout, offset = offset, storage = storage,
   })
end

-- The pretend device holds half precision in floats.
local function readOntoDevice(reader, class, depth)
   local isHalf, adopt = class.kind == kinds.Half, arrays.gpu.adopt
   if class.isTensor then
      class = isHalf and arrays.classes['torch.CudaTensor'] or class
      return adopt(readTensor(reader, class, depth), isHalf and 'half')
   end
   local storage = readStorage(reader, class)
   return adopt(isHalf and memory.storage(kinds.Float, storage._size):copy(storage) or storage,
                isHalf and 'half')
end

---Reads what follows the name of a tensor or storage class.
---@param reader Reader
---@param class ArrayClass
---@param depth integer
---@return Tensor|Storage|TensorRecord|StorageRecord
function arrays.readBody(reader, class, depth)
   if class.onGpu then
      if arrays.gpu and not reader.policy.inert then return readOntoDevice(reader, class, depth) end
      reader:note('GPU tensors were loaded as CPU tensors')
      reader.sawGpu = reader.sawGpu or {}
      reader.sawGpu[class.kind] = true
   end
   if class.isTensor then return readTensor(reader, class, depth) end
   return readStorage(reader, class)
end

-- Writing ------------------------------------------------------------------------------------

local function writeList(channel, list, count)
   for d = 1, count do longs[d - 1] = list[d] end
   channel:write(Long, longs, count)
end

local LEAST_HANDED = 1024

---Writes what follows the name of a tensor or storage class.
---@param writer Writer
---@param array Tensor|Storage
---@param depth integer
function arrays.writeBody(writer, array, depth)
   local channel, kind = writer.channel, kinds.ofStorageClass[getmetatable(array)]
   if kind then
      if arrays.gpu and arrays.gpu.nameOf(array) == 'torch.CudaHalfStorage' then
         kind, array = kinds.Half, memory.storage(kinds.Half, array._size):copy(array)
      end
      if channel.handed and array._size * kind.bytes >= LEAST_HANDED then
         channel:writeOne(Long, 0)
         channel.handed[channel.device.at] = memory.storage(kind, array._size, true):copy(array)
         return
      end
      channel:writeOne(Long, array._size)
      channel:write(kind, memory.data(array, kind), array._size)
      tensor.keep(array)
      return
   end
   local layout, storage = array._layout, tensor.check(array)
   channel:writeOne(Int, layout.dim)
   writeList(channel, layout.size, layout.dim)
   writeList(channel, layout.stride, layout.dim)
   channel:writeOne(Long, array._offset + 1)
   writer:value(storage ~= array._kind.nothing and storage or nil, depth + 1, false)
end

-- The methods --------------------------------------------------------------------------------

local function classOf(array, caller)
   local owner = getmetatable(array)
   if kinds.ofTensorClass[owner] or kinds.ofStorageClass[owner] then
      return arrays.classes[owner.__typename]
   end
   fail('%s: expected a tensor or a storage, got %s', caller, arguments.describe(array))
end

---@param array Tensor|Storage
---@param file File
function arrays.read(array, file)
   local class = classOf(array, 'read')
   local loaded = require('torch.t7.reader').of(file):run(function(reader, depth)
      return arrays.readBody(reader, class, depth)
   end)
   if not loaded then return end
   if class.isTensor then
      tensor.set(array, loaded)
   else
      memory.resize(array, loaded._size)
      local kind = class.kind
      bytes.copy(memory.data(array, kind), memory.data(loaded, kind), loaded._size * kind.bytes)
      tensor.keep(loaded)
   end
end

---@param array Tensor|Storage
---@param file File
function arrays.write(array, file)
   classOf(array, 'write')
   require('torch.t7.writer').of(file):run(arrays.writeBody, array, false)
end

return arrays
