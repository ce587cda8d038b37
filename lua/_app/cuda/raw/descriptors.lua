-- cuDNN's descriptors. Programs keep them in arrays of pointers, so each is known by a number that
-- passes for an address.
local ffi = require 'ffi'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local tensor = require '_tensor'
local unsupported = require '_app.cuda.unsupported'
local addressOf = require('_tensor.bytes').addressOf
local fail = require('_host.errors').fail

---The calls that make, fill and destroy them, by name.
local calls = {}
local descriptors = {calls = calls}

ffi.cdef 'struct cudnnTensorStruct; struct cudnnFilterStruct; struct cudnnConvolutionStruct;'

local described, made = {}, 0

for _, sort in ipairs{'Tensor', 'Filter', 'Convolution'} do
   calls['cudnnCreate' .. sort .. 'Descriptor'] = function(place)
      made = made + 1
      place[0], described[made] = ffi.cast('void *', made), {}
   end
   calls['cudnnDestroy' .. sort .. 'Descriptor'] = function(handle)
      described[addressOf(handle)] = nil
   end
end

local function find(handle)
   return type(handle) == 'cdata' and described[addressOf(handle)]
      or fail('cudnn: a descriptor is missing, or has been destroyed')
end

---@param handle ffi.cdata*
---@param field 'layout'|'pad' what a descriptor of the wanted sort has
---@return table
function descriptors.get(handle, field)
   local found = find(handle)
   return found[field] and found or fail('cudnn: a descriptor was never set, or is of another sort')
end

---The elements at `pointer`, as a tensor.
---@param handle ffi.cdata*
---@param pointer ffi.cdata*
---@return Tensor
function descriptors.tensorAt(handle, pointer)
   local found = descriptors.get(handle, 'layout')
   if pointer == nil then fail('cudnn: a tensor of size %s has no memory', found.layout.shape) end
   local storage = memory.borrow(found.kind, addressOf(pointer), found.layout.reach, {})
   return tensor.wrap(found.kind, storage, 0, found.layout)
end

local function listOf(what, values, count, least)
   local list = {}
   for i = 1, count do
      list[i] = values[i - 1]
      if list[i] < least then
         fail('cudnn: %s must be at least %d, got %d', what, least, list[i])
      end
   end
   return list
end

local function describe(handle, dataType, layout)
   local found = find(handle)
   found.kind = dataType == 'CUDNN_DATA_DOUBLE' and kinds.Double or kinds.Float
   found.layout = layout
end

function calls.cudnnSetTensorNdDescriptor(handle, dataType, rank, sizes, strides)
   describe(handle, dataType,
            layouts.new(listOf('a size', sizes, rank, 1), listOf('a stride', strides, rank, 0)))
end

local function requireOnly(supported, given)
   if given ~= supported then unsupported(tostring(given))() end
end

-- The format came with version 5.
function calls.cudnnSetFilterNdDescriptor(handle, dataType, ...)
   if select('#', ...) > 2 then requireOnly('CUDNN_TENSOR_NCHW', (...)) end
   local rank, sizes = select(-2, ...)
   describe(handle, dataType, layouts.new(listOf('a size', sizes, rank, 1)))
end

function calls.cudnnSetConvolutionNdDescriptor(handle, rank, pad, stride, dilation, mode)
   requireOnly('CUDNN_CROSS_CORRELATION', mode)
   local found = find(handle)
   found.pad, found.stride = listOf('a padding', pad, rank, 0), listOf('a stride', stride, rank, 1)
   found.dilation = listOf('a dilation', dilation, rank, 1)
end

function calls.cudnnSetConvolutionGroupCount(handle, groups) find(handle).groups = groups end

return descriptors
