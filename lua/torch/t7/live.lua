-- The policy of `torch.load`: objects get their classes, and functions can be called.
local class = require 'torch.class'
local files = require 'torch.file'
local format = require 'torch.t7.format'
local records = require 'torch.t7.records'
local repairs = require 'torch.t7.old.fields'
local upgrades = require 'torch.t7.upgrades'
local type = require('_host.userdata').type
local rawget, next, ipairs = rawget, next, ipairs
local setmetatable, getmetatable = setmetatable, getmetatable
local getupvalue, setupvalue, upvaluejoin = debug.getupvalue, debug.setupvalue, debug.upvaluejoin

---@type Policy
local live = {}

local function loadable(name)
   local owner = class.find(name)
   return owner and rawget(owner, '__factory') and owner
end

local function requireClass(reader, name)
   local package = not loadable(name) and require('torch.t7.packages').providing(name)
   if package then require(package) end
   local position = reader.channel.device.at
   return loadable(name) or reader:refuse(position,
      ('unknown Torch class <%s> at byte %.0f: require the package that defines it first')
         :format(format.printable(name), position))
end

local function become(object, fields, owner)
   for key, value in next, fields do object[key] = value end
   return setmetatable(object, owner)
end

function live.make(reader, name, _, fields)
   return become({}, fields, requireClass(reader, name))
end

local function leaveGpu(reader, name, fields)
   if reader.sawGpu and type(fields) == 'table' then
      require('torch.t7.gpu.fields')(reader, name, fields)
   end
end

local function readUpgraded(reader, name, version, index, depth)
   -- What refers back to the object from inside it gets this table, filled in below.
   local object = reader:remember(index, {})
   local record = records.new('object', {class = name, version = version})
   require('torch.t7.bodies').of(name).read(reader, record, depth)
   leaveGpu(reader, name, record.fields)
   local result = upgrades[name](record, reader)
   if records.sortOf(result) == 'object' then
      return become(object, result.fields, requireClass(reader, result.class))
   end
   if type(result) == 'table' then become(object, result, getmetatable(result)) end
   return reader:remember(index, result)
end

-- A subclass has the fields of its ancestors, and needs their repairs.
local function repair(reader, object, owner)
   while type(owner) == 'table' do
      local name = rawget(owner, '__typename')
      local note = repairs[name] and not class.isNamesake(owner) and repairs[name](object)
      if note then reader:note(note) end
      if name == 'nn.Module' then
         reader.layers = reader.layers or {}
         reader.layers[#reader.layers + 1] = object
      end
      owner = getmetatable(owner)
   end
end

---Makes the repairs that an object needs once it has its fields and its class.
---@param reader Reader
---@param name string
---@param object any
---@param owner table its class
---@return any object
function live.settle(reader, name, object, owner)
   leaveGpu(reader, name, object)
   if type(object) == 'table' then repair(reader, object, owner) end
   return object
end

function live.object(reader, name, version, index, depth)
   local owner = loadable(name)
   if not owner and upgrades[name] then return readUpgraded(reader, name, version, index, depth) end
   owner = owner or requireClass(reader, name)
   local outerDepth, outerClass = reader.depth, reader.within
   reader.depth, reader.within = depth, name
   local object = reader:remember(index, owner.__factory(reader.file))
   local read = files.customMethod(owner, 'read')
   if read then
      read(object, reader.file, version)
   elseif type(object) == 'table' then
      for key, value in next, reader:fields(name, depth) do object[key] = value end
   else
      reader:damaged(reader.channel.device.at, 'the class <%s> has no read method', name)
   end
   reader.depth, reader.within = outerDepth, outerClass
   return live.settle(reader, name, object, owner)
end

function live.finish(reader)
   if reader.layers and require('torch.t7.old.buffers').mend(reader.layers) then
      reader:note("a network's buffers were given the type of its weights")
   end
end

function live.array(name)
   local owner = class.find(name)
   return not (owner and files.customMethod(owner, 'read'))
end

local function bindUpvalues(reader, fn, upvalues, start)
   for i, upvalue in ipairs(upvalues) do
      if not getupvalue(fn, i) then
         reader:damaged(start, 'a function has fewer upvalues than are saved with it')
      end
      setupvalue(fn, i, upvalue.value)
      local cell = upvalue.cell
      if cell and cell.fn then upvaluejoin(fn, i, cell.fn, cell.slot)
      elseif cell then cell.fn, cell.slot = fn, i end
   end
end

function live.closure(reader, record, start)
   local bytecode = require '_host.bytecode'
   local fn, reason, verdict = bytecode.import(record.dump)
   if fn then return fn, function() bindUpvalues(reader, fn, record.upvalues, start) end end
   if verdict == 'damaged' then reader:damaged(start, 'in a saved function, %s', reason) end
   return bytecode.placeholder(record.dump, reason, record.upvalues)
end

return live
