-- An array in an HDF5 file. Nothing is read until `all` or `partial`.
local torch = require 'torch'
local arrays = require '_ops.ndarrays'
local whole = require '_host.whole'
local bridge = require('_host.python').module 'bridges.hdf5'
local fail = require('_host.errors').fail

local DataSet = torch.class('hdf5.HDF5DataSet', require 'hdf5.namespace')

function DataSet:__init(fileID, path)
   self._fileID, self._path = fileID, path
end

local function listOf(count, ...) return {...}, count end

---@return integer[] sizes
function DataSet:dataspaceSize()
   return (listOf(bridge.shape(self._fileID, self._path)))
end

---@return function? factory of empty tensors of the dataset's type; nil for strings
function DataSet:getTensorFactory()
   return torch.factory(('torch.%sTensor'):format(bridge.element_type(self._fileID, self._path)))
end

local function readStrings(self, ...)
   local sizes, bounds = self:dataspaceSize(), {...}
   for d = 1, #bounds / 2 do sizes[d] = bounds[2 * d] - bounds[2 * d - 1] end
   local packed, position = bridge.read_strings(self._fileID, self._path, ...), 1
   local function take(dim)
      if dim > #sizes then
         local length, start = packed:match('^(%d+):()', position)
         position = start + length
         return packed:sub(start, position - 1)
      end
      local list = {}
      for i = 1, sizes[dim] do list[i] = take(dim + 1) end
      return list
   end
   return take(1)
end

local function read(self, ...)
   if bridge.element_type(self._fileID, self._path) == 'string' then
      return readStrings(self, ...)
   end
   return arrays.import(bridge.read(self._fileID, self._path, ...))
end

---@return Tensor|string|table strings come in lists, nested by dimension
function DataSet:all()
   return read(self)
end

---@param ... integer|integer[] for each dimension, an index or `{first, last}`
---@return Tensor|table
function DataSet:partial(...)
   local sizes, ranges, bounds = self:dataspaceSize(), {...}, {}
   if select('#', ...) ~= #sizes then
      fail("partial: dimension mismatch: '%s' has %d dimensions, got %d ranges", self._path,
           #sizes, select('#', ...))
   end
   for d, size in ipairs(sizes) do
      local first, last = ranges[d], ranges[d]
      if type(first) == 'table' then first, last = first[1], first[2] end
      if not (whole.is(first) and whole.is(last) and 1 <= first and first <= last + 1
              and last <= size) then
         fail("partial: dimension %d of '%s' takes a range within {1, %d}, got {%s, %s}", d,
              self._path, size, tostring(first), tostring(last))
      end
      bounds[2 * d - 1], bounds[2 * d] = first - 1, last
   end
   return read(self, unpack(bounds))
end

---A dataset closes with its file.
function DataSet.close() end

function DataSet:__tostring__()
   return ('[HDF5DataSet %s]'):format(self._path)
end

return DataSet
