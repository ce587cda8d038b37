-- What `cudnn` offers to a program's own layers, which are changed copies of its convolutions.
local errcheck = require '_app.cuda.raw.errcheck'
local ffi = require 'ffi'
local torch = require 'torch'
local fail = require('_host.errors').fail

local raw = {errcheck = errcheck, find = require '_app.cuda.raw.find', handle = {}}

raw.typemap = {
   ['torch.CudaHalfTensor'] = 'CUDNN_DATA_HALF', ['torch.CudaTensor'] = 'CUDNN_DATA_FLOAT',
   ['torch.CudaDoubleTensor'] = 'CUDNN_DATA_DOUBLE',
}

local SCALARS = {[0] = ffi.new('double[1]', 0), ffi.new('double[1]', 1)}
local workspace

function raw.getHandle() return nil end

---@param typeName string
---@return string? the type of its arithmetic
function raw.configmap(typeName) return raw.typemap[typeName] end

---@param value 0|1
---@return ffi.cdata* pointer
function raw.scalar(_, value) return SCALARS[value] or fail('cudnn.scalar takes only 0 and 1') end

---Older layers expect a tensor, and newer ones only pass on these two.
---@return Tensor, integer
function raw.getSharedWorkspace()
   workspace = workspace or torch.CudaTensor(1)
   return workspace, 0
end

---@param count integer
---@param ctype string of an array of them
---@param create string the name of a call
---@param destroy string
---@return ffi.cdata*
function raw.createDescriptors(count, ctype, create, destroy)
   local handles = ffi.new(ctype, count)
   for i = 0, count - 1 do errcheck(create, handles + i) end
   return ffi.gc(handles, function(dropped)
      for i = 0, count - 1 do errcheck(destroy, dropped[i]) end
   end)
end

local function new(sort)
   return raw.createDescriptors(1, ('struct cudnn%sStruct *[?]'):format(sort),
                                'cudnnCreate' .. sort .. 'Descriptor',
                                'cudnnDestroy' .. sort .. 'Descriptor')
end

-- Reads like a pointer to ints.
local function ints(list, count, default)
   local values = {}
   for i = 1, count do values[i - 1] = math.modf(list and list[i] or default) end
   return values
end

---@param t Tensor a matrix or a volume gets further dimensions of 1
---@return ffi.cdata*
function raw.toDescriptor(t)
   local handles, layout = new('Tensor'), t._layout
   local rank = math.max(layout.dim, 4)
   local dataType = t:elementSize() == 8 and 'CUDNN_DATA_DOUBLE' or 'CUDNN_DATA_FLOAT'
   errcheck('cudnnSetTensorNdDescriptor', handles[0], dataType, rank, ints(layout.size, rank, 1),
            ints(layout.stride, rank, 1))
   return handles
end

---@param data {dataType: string, format?: string, filterDimA: integer[], nbDims?: integer}
---@param handles? ffi.cdata*
---@return ffi.cdata*
function raw.setFilterDescriptor(data, handles)
   local rank = data.nbDims or #data.filterDimA
   handles = handles or new('Filter')
   errcheck('cudnnSetFilterNdDescriptor', handles[0], data.dataType,
            data.format or 'CUDNN_TENSOR_NCHW', rank, ints(data.filterDimA, rank))
   return handles
end

---@param data table the arguments of cuDNN's call, by their names
---@param handles? ffi.cdata*
---@return ffi.cdata*
function raw.setConvolutionDescriptor(data, handles)
   local rank = data.arrayLength or #data.padA
   handles = handles or new('Convolution')
   errcheck('cudnnSetConvolutionNdDescriptor', handles[0], rank, ints(data.padA, rank),
            ints(data.filterStrideA, rank), ints(data.dilationA or data.upscaleA, rank, 1),
            data.mode or 'CUDNN_CROSS_CORRELATION')
   errcheck('cudnnSetConvolutionGroupCount', handles[0], data.groupCount)
   return handles
end

return raw
