-- What the containers of `tds` share: the values they may hold, their text, and their classes.
local torch = require 'torch'
local tables = require '_host.tables'
local userdata = require '_host.userdata'
local fail = require('_host.errors').fail
local type, tostring, next, setmetatable = userdata.type, tostring, next, setmetatable

local elements = {}

---The key under which a container keeps its contents, out of a script's way.
elements.STATE = {}

---The classes, by name, whose objects a container may hold. `tds.elem` adds to them.
elements.classes = {['tds.Hash'] = true, ['tds.Vec'] = true}

local PLAIN = {['nil'] = true, number = true, string = true, boolean = true}
local SHOWN = 20

---@param value any
---@return any value
function elements.checked(value)
   if PLAIN[type(value)] or torch.isTensor(value) or torch.isStorage(value) then return value end
   local name = torch.type(value)
   if not elements.classes[name] then
      fail('tds: unsupported key/value type <%s>; a container holds numbers, strings, booleans, '
         .. 'tensors, storages, tds.Hash and tds.Vec', name)
   end
   return value
end

---@param source table
---@return boolean
function elements.hasOnlyNumberKeys(source)
   for key in next, source do
      if type(key) ~= 'number' then return false end
   end
   return true
end

local function converted(value)
   if type(value) ~= 'table' or elements.classes[torch.type(value)] then return value end
   return require(elements.hasOnlyNumberKeys(value) and 'tds.vec' or 'tds.hash')(value)
end

---Copies a table into a container. Tables inside it become containers too.
---@param container any
---@param source table
---@return any container
function elements.fill(container, source)
   for key, value in tables.entries(source) do container[converted(key)] = converted(value) end
   return container
end

---@param file File
---@return integer count how many entries follow
function elements.readCount(file)
   local count = file:readLong()
   if count < 0 then fail('a count of %.0f entries', count) end
   return count
end

---The first entries of a container, one under the other.
---@param container any
---@param labelsFor fun(keys: any[]): string[]
---@return string
function elements.show(container, labelsFor)
   local keys, values = {}, {}
   for key, value in pairs(container) do
      keys[#keys + 1] = key
      values[#keys] = tostring(value)
      if #keys == SHOWN then break end
   end
   local lines = {('%s[%d]{'):format(torch.type(container), tables.length(container))}
   for i, label in ipairs(labelsFor(keys)) do
      local indent = (' '):rep(#label + 3)
      lines[i + 1] = label .. ' : ' .. values[i]:gsub('\n([^\n])', '\n' .. indent .. '%1')
   end
   if #keys == SHOWN then lines[#lines + 1] = '...' end
   return table.concat(lines, '\n') .. '\n}'
end

---Registers a class so that it can be saved.
---@param name string
---@param class table the metatable of its instances
---@param construct function
---@return table constructor
function elements.define(name, class, construct)
   class.__typename, class.__version = name, 0
   function class.__factory() return construct() end
   class.__share = class.__share or function(self) return require('tds.shared').send(self) end
   class.__receive = class.__receive or function(box) return require('tds.shared').receive(box) end
   torch.metatype(name, class)
   userdata.markAsCdata(class)
   return setmetatable({}, {
      __index = class, __newindex = class, __call = function(_, ...) return construct(...) end,
   })
end

return elements
