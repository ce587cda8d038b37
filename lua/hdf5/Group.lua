-- A folder of datasets and other groups in an HDF5 file.
local torch = require 'torch'
local arrays = require '_ops.ndarrays'
local DataSet = require 'hdf5.DataSet'
local tables = require '_host.tables'
local bridge = require('_host.python').module 'bridges.hdf5'
local fail = require('_host.errors').fail
local concat = table.concat

local Group = torch.class('hdf5.HDF5Group', require 'hdf5.namespace')

-- The children of each group, until the next write.
local listings = setmetatable({}, {__mode = 'k'})

function Group:__init(fileID, path)
   self._fileID, self._path = fileID, path
end

local function join(parent, path)
   if type(path) == 'table' then path = concat(path, '/') end
   if type(path) ~= 'string' and type(path) ~= 'number' then
      fail('hdf5: expected a path such as "/group/name", got %s', torch.type(path))
   end
   if tostring(path):find('%z') then fail('hdf5: a path cannot hold a zero byte') end
   return ((parent .. '/' .. path):gsub('/+', '/'):gsub('(.)/$', '%1'))
end

-- Reading -------------------------------------------------------------------------------------

---@param path? string|string[]
---@return table object a group or a dataset
function Group:read(path)
   path = join(self._path, path or '')
   return (bridge.is_group(self._fileID, path) and Group or DataSet).new(self._fileID, path)
end

local function children(self)
   local found = {}
   for name in bridge.children(self._fileID, self._path):gmatch('[^/]+') do
      found[name] = self:read(name)
   end
   return found
end

-- Scripts list a group through the field `_children`. Filling it late keeps opening fast.
function Group:__index__(key)
   if key ~= '_children' then return false end
   listings[self] = listings[self] or children(self)
   return listings[self], true
end

local function contents(self, ancestors)
   local identity, values = bridge.identity(self._fileID, self._path), {}
   if ancestors[identity] then fail("hdf5: the group '%s' contains itself", self._path) end
   ancestors[identity] = true
   for name, child in tables.entries(children(self)) do
      values[name] = getmetatable(child) == Group and contents(child, ancestors) or child:all()
   end
   ancestors[identity] = nil
   return values
end

---@return table values everything in the group, by name
function Group:all()
   return contents(self, {})
end

-- Writing -------------------------------------------------------------------------------------

local function flatten(path, data, items, ancestors)
   if torch.isTensor(data) then
      if path == '/' then fail('hdf5: only a table can be written to the root') end
      items[#items + 1] = {path = path, tensor = data}
   elseif type(data) ~= 'table' then
      fail("hdf5: '%s' must be a tensor or a table of them, got %s", path, torch.type(data))
   elseif ancestors[data] then
      fail("hdf5: the table for '%s' contains itself", path)
   else
      items[#items + 1], ancestors[data] = {path = path}, true
      for key, value in tables.entries(data) do
         flatten(join(path, key), value, items, ancestors)
      end
      ancestors[data] = nil
   end
   return items
end

-- Everything is checked before anything is written, and the file is whole after each call.
local function store(self, path, data, check, put)
   local items = flatten(join(self._path, path), data, {}, {})
   for _, item in ipairs(items) do
      if item.tensor then check(self._fileID, item.path, item.tensor) end
   end
   listings = setmetatable({}, getmetatable(listings))
   for _, item in ipairs(items) do
      if item.tensor then
         put(self._fileID, item.path, item.tensor)
      else
         bridge.make_group(self._fileID, item.path)
      end
   end
   bridge.flush(self._fileID)
end

---@param path string|string[]
---@param data Tensor|table a table becomes a group
---@param options? table an `hdf5.DataSetOptions`
function Group:write(path, data, options)
   if options and not torch.isTypeOf(options, 'hdf5.DataSetOptions') then
      fail('hdf5: the options must be an hdf5.DataSetOptions, got %s', torch.type(options))
   end
   local chunks, deflate = options and options._chunking, options and options._deflate
   store(self, path, data, function(fileID, name, tensor)
      if chunks and #chunks ~= tensor:dim() then
         fail("hdf5: the chunks have %d dimensions, but '%s' has %d", #chunks, name, tensor:dim())
      end
      bridge.check_free(fileID, name)
   end, function(fileID, name, tensor)
      bridge.write(fileID, name, concat(chunks or {}, ' '), deflate, arrays.export(tensor))
   end)
end

local function exporting(operation)
   return function(fileID, name, tensor) operation(fileID, name, arrays.export(tensor)) end
end

---Adds rows to chunked datasets.
---@param path string|string[]
---@param data Tensor|table
function Group:append(path, data)
   store(self, path, data, exporting(bridge.check_append), exporting(bridge.append))
end

---@param name string
---@return table group
function Group:getOrCreateChild(name)
   local child = self._children[name]
   if not child then self:write(name, {}) end
   return child or self:read(name)
end
Group.createChild = Group.getOrCreateChild

---A group closes with its file.
function Group.close() end

function Group:__tostring__()
   return ('[HDF5Group %s]'):format(self._path)
end

return Group
