-- The tensor classes: queries, copies and casts.
local addMethods = require 'torch.methods'
local arguments = require 'torch.arguments'
local class = require 'torch.class'
local construct = require 'torch.construct'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local tensor = require '_tensor'
local torch = require 'torch.namespace'
local userdata = require '_host.userdata'
local allowCut = require('_host.traces.cuts').allow
local fail = require('_host.errors').fail
local ipairs, tostring = ipairs, tostring
local checkTensor, dimension = arguments.tensor, arguments.dimension

local methods = {}

local function longStorage(numbers)
   local count = #numbers
   local storage = memory.storage(kinds.Long, count)
   local data = storage._data
   -- Unrolled for the usual ranks, because a short loop splits the caller's trace.
   if count > 0 then data[0] = numbers[1] end
   if count > 1 then data[1] = numbers[2] end
   if count > 2 then data[2] = numbers[3] end
   if count > 3 then data[3] = numbers[4] end
   if count > 4 then
      for i = 5, count do data[i - 1] = numbers[i] end
   end
   return storage
end

function methods:size(dim)
   if dim == nil then return longStorage(self._layout.size) end
   return self._layout.size[dim] or self._layout.size[dimension(self, dim, 'size')]
end

function methods:stride(dim)
   if dim == nil then return longStorage(self._layout.stride) end
   return self._layout.stride[dim] or self._layout.stride[dimension(self, dim, 'stride')]
end

function methods:__len__() return longStorage(self._layout.size) end
function methods:dim() return self._layout.dim end
function methods:nElement() return self._layout.count end
function methods:isContiguous() return self._layout.contiguous end
function methods:storageOffset() return self._offset + 1 end
methods.nDimension, methods.numel = methods.dim, methods.nElement

function methods:storage()
   return self._storage ~= self._kind.nothing and self._storage or nil
end

function methods:isSameSizeAs(other)
   return self._layout.shape == checkTensor(other, 'isSameSizeAs', self._kind)._layout.shape
end

local function sameList(a, b)
   for i = 1, #a do
      if a[i] ~= b[i] then return false end
   end
   return #a == #b
end

function methods:isSize(sizes)
   if not arguments.isLongStorage(sizes) then
      fail('isSize: expected a torch.LongStorage, got %s', arguments.describe(sizes))
   end
   return sameList(self._layout.size, arguments.list(sizes))
end

function methods:isSetTo(other)
   return self:isSameSizeAs(other) and self:storage() == other._storage
      and self._offset == other._offset and sameList(self._layout.stride, other._layout.stride)
end

function methods:copy(source)
   copy.into(self, checkTensor(source, 'copy'))
   allowCut()
   return self
end

function methods:clone()
   local result = copy.clone(self)
   allowCut()
   return result
end

function methods:contiguous()
   return self._layout.contiguous and tensor.view(self, self._layout) or copy.clone(self)
end

local function cast(source, kind)
   if source._kind == kind then return source end
   return copy.clone(source, kind)
end

function methods:type(name)
   if name == nil then return self._kind.tensorName end
   return cast(self,
               kinds.byTensorName[name] or fail('type: %s is not a tensor type', tostring(name)))
end

function methods:typeAs(template) return cast(self, checkTensor(template, 'typeAs')._kind) end
function methods:real() return cast(self, kinds.default) end

for _, kind in ipairs(kinds.list) do
   methods[kind.name:lower()] = function(self) return cast(self, kind) end
end

local function nested(load, data, layout)
   local list = {}
   for i = 0, layout.length - 1 do
      list[i + 1] = layout.dim == 1 and load(data, i * layout.pitch)
         or nested(load, data + i * layout.pitch, layout.tail)
   end
   return list
end

function methods:totable()
   local list = nested(self._kind.load, tensor.pointer(self), self._layout)
   tensor.keep(self)
   return list
end

function methods:data() return require('torch.pointers').data(self) end

local pointers
function methods:cdata()
   pointers = pointers or require 'torch.pointers'
   return (pointers.tensorStruct(self))
end

function methods:__tostring__()
   tensor.check(self)
   return require('torch.printing').tensor(self)
end

function methods:retain() require('torch.pointers').retain(checkTensor(self, 'retain')) end
function methods:free() require('torch.pointers').free(checkTensor(self, 'free')) end

function torch.numel(t) return checkTensor(t, 'numel')._layout.count end

addMethods(methods)
require 'torch.indexing'
require '_tensor.ctypes'

for _, kind in ipairs(kinds.list) do
   function kind.Tensor.elementSize() return kind.bytes end -- also called on the class
   userdata.mark(class.define{
      name = kind.tensorName, table = kind.Tensor,
      new = function(...) return construct.tensor(kind, ...) end,
      factory = function() return tensor.empty(kind) end,
   })
end

return methods
