-- The Lua half of the `t7` command. It reads with the inert policy, so nothing in a file runs.
require 'torch'
local arrays = require '_ops.ndarrays'
local bytecode = require '_host.bytecode'
local inert = require 'torch.t7.inert'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local load = require 'torch.t7.load'
local order = require 'torch.t7.order'
local records = require 'torch.t7.records'
local save = require 'torch.t7.save'
local tensor = require '_tensor'
local traverse = require('_host.tables').traverse
local getmetatable, ipairs, type = getmetatable, ipairs, type
local sortOf = records.sortOf

local tool = {}

local function entriesOf(value)
   if sortOf(value) == 'object' then return value.fields end
   if sortOf(value) == 'function' then
      local upvalues = {}
      for i, upvalue in ipairs(value.upvalues) do
         upvalues[upvalue.name ~= '' and upvalue.name or i] = upvalue.value
      end
      return upvalues
   end
   return type(value) == 'table' and not sortOf(value) and value or nil
end

local function keysOf(entries)
   local keys, objects = order.list(entries)
   for _, key in ipairs(objects or {}) do keys[#keys + 1] = key end
   return keys
end

local function reportArray(visitor, parent, key, value)
   local sort, storageKind = sortOf(value), kinds.ofStorageClass[getmetatable(value)]
   if sort == 'storage' then
      visitor.outline(parent, key, value.class, layouts.new{value.size}.shape, value.position, 0)
   elseif sort == 'tensor' then
      local position = value.storage and value.storage.position
      visitor.outline(parent, key, value.class, value.layout.shape, position, value.offset)
   else
      local t = storageKind and tensor.wrap(storageKind, value, 0, layouts.new{value._size})
         or value
      if t._layout.count > 0 then visitor.array(parent, key, arrays.export(t)) end
   end
end

-- Breadth first, so that a shared table is described at its shortest path. Containers are
-- numbered from 1 as they are reported.
local function walk(values, visitor, mostScalars)
   local queue, numberOf = {}, {}
   local root = values
   if #values < 2 then root = values[1] end
   local function visit(parent, key, value, position)
      local given = type(value)
      if given ~= 'table' and given ~= 'userdata' then
         if position <= mostScalars then visitor.scalar(parent, key, value) end
      elseif numberOf[value] then
         visitor.reference(parent, key, numberOf[value])
      elseif entriesOf(value) then
         queue[#queue + 1], numberOf[value] = value, #queue + 1
         local sort = sortOf(value) or value == values and 'values' or 'table'
         visitor.container(parent, key, sort, sort == 'object' and value.class or nil)
      else
         reportArray(visitor, parent, key, value)
      end
   end
   visit(0, '', root, 0)
   for number, container in ipairs(queue) do
      local entries = entriesOf(container)
      local keys = keysOf(entries)
      for position, key in ipairs(keys) do
         local isPlain = type(key) ~= 'table' and type(key) ~= 'userdata'
         if isPlain then
            visit(number, key, entries[key], position)
         else
            visit(number, ('(key %d)'):format(position), key, position)
            visit(number, ('(value %d)'):format(position), entries[key], position)
         end
      end
      visitor.counted(number, #keys)
   end
end

---Reports what a file holds to the methods of `t7tool.tree.Builder`.
---@param path string
---@param progress fun(position: integer)
---@param visitor table<string, function>
---@param withArrays boolean read the elements too
---@param mostScalars number how many entries of each table to report, unless they hold more
function tool.survey(path, progress, visitor, withArrays, mostScalars)
   local policy = inert{skipStorages = not withArrays, progress = progress}
   walk(load.fromPath(path, {policy = policy, all = true}), visitor, mostScalars)
end

-- Bytecode from an older LuaJIT is rewritten, which loads it but never calls it.
local function moderniseFunctions(root)
   traverse(root, function(value)
      if type(value) ~= 'table' then return false end
      local translated = sortOf(value) == 'function' and bytecode.import(value.dump)
      if translated then value.dump = bytecode.export(translated) end
      return true
   end)
end

---Loads a file with every repair, and returns a function that saves it for Torch7 on a CPU.
---@param path string
---@param progress fun(position: integer)
---@return fun(destination: string)
function tool.rescue(path, progress)
   local policy = inert{upgrade = true, progress = progress}
   local values = load.fromPath(path, {policy = policy, all = true})
   moderniseFunctions(values)
   return function(destination) save.saveAll(destination, values) end
end

return tool
