-- Loading and saving for Python.
local copy = require '_ops.copy'
local exchange = require '_app.embed.exchange'
local inert = require 'torch.t7.inert'
local kinds = require '_tensor.kinds'
local load = require 'torch.t7.load'
local memory = require '_tensor.memory'
local records = require 'torch.t7.records'
local save = require 'torch.t7.save'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local traverse = require('_host.tables').traverse
local getmetatable, ipairs, type = getmetatable, ipairs, type

local files = {}

---@param path string
---@param mode? string
---@param all? boolean give a list of all its values
---@return any
function files.load(path, mode, all)
   return load.fromPath(path, {mode = mode, all = all, policy = inert{upgrade = 'data'}})
end

local function arraysIn(root)
   local found = {}
   traverse(root, function(value)
      if type(value) == 'function' and exchange.isFromPython(value) then
         fail('cannot save a Python function')
      elseif tensor.kindOf(value) or kinds.ofStorageClass[getmetatable(value)] then
         found[#found + 1] = value
      end
      return type(value) == 'table' and (not getmetatable(value) or records.sortOf(value))
   end)
   return found
end

local function span(array)
   local kind = tensor.kindOf(array)
   local storage = kind and array._storage or array
   kind = kind or kinds.ofStorageClass[getmetatable(array)]
   return {
      kind = kind, storage = storage, tensor = array ~= storage and array,
      first = storage._address, beyond = storage._address + storage._size * kind.bytes,
   }
end

local function overlappingGroups(spans)
   table.sort(spans, function(a, b)
      if a.kind ~= b.kind then return a.kind.name < b.kind.name end
      return a.first < b.first
   end)
   local groups, group = {}, nil
   for _, each in ipairs(spans) do
      if not group or group.kind ~= each.kind or each.first >= group.beyond then
         group = {kind = each.kind, first = each.first, beyond = each.beyond}
         groups[#groups + 1] = group
      end
      group[#group + 1], group.beyond = each, math.max(group.beyond, each.beyond)
   end
   return groups
end

local function unite(group)
   local kind, first = group.kind, group.first
   local count = (group.beyond - first) / kind.bytes
   local whole = memory.borrow(kind, first, count, group[1].storage._owner)
   for _, each in ipairs(group) do
      if not each.tensor and each.storage._size == count then whole = each.storage end
   end
   for _, each in ipairs(group) do
      local t = each.tensor
      if t then t._storage, t._offset = whole, (each.first - first) / kind.bytes end
   end
end

-- Each array arrives with a storage of its own that just covers it. Arrays that overlap, such as
-- tied weights, must share one in the file; a lone slice need not bring its gaps.
local function arrangeStorages(value)
   local spans = {}
   for _, array in ipairs(arraysIn(value)) do
      local each = span(array)
      if each.beyond > each.first then spans[#spans + 1] = each end
   end
   for _, group in ipairs(overlappingGroups(spans)) do
      local lone = not group[2] and group[1].tensor
      if not lone then
         unite(group)
      elseif lone._layout.reach > lone._layout.count then
         tensor.set(lone, copy.clone(lone))
      end
   end
end

---Saves a value that was converted from Python for this call, and may alter it.
---@param path string
---@param value any
---@param mode string
function files.save(path, value, mode)
   arrangeStorages(value)
   save.save(path, value, mode)
end

return files
