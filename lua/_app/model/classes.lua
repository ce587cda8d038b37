-- What becomes of an object whose class is not defined: a well-known equal if its fields fit one,
-- and otherwise a placeholder, so that reading goes on and all that is missing can be listed.
local class = require 'torch.class'
local equals = require '_app.model.equals'
local format = require 'torch.t7.format'
local kinds = require '_tensor.kinds'
local live = require 'torch.t7.live'
local packages = require 'torch.t7.packages'
local tables = require '_host.tables'
local upgrades = require 'torch.t7.upgrades'
local fail = require('_host.errors').fail
local type = require('_host.userdata').type
local concat, ipairs, next, setmetatable = table.concat, ipairs, next, setmetatable

local classes = {}

-- The name of the class that each placeholder wants.
local wanted = setmetatable({}, {__mode = 'k'})

local function isDefined(name)
   local package = not class.find(name) and packages.providing(name)
   if package then require(package) end
   return class.find(name) and not equals.standsIn(name) or upgrades[name]
end

local function listing(names, folders)
   local sorted, words = tables.sortedKeys(names), {}
   for i, name in ipairs(sorted) do
      local origins = equals.origins(name)
      words[i] = ('<%s>%s'):format(format.printable(name),
         origins and (' (its fields are not those that it has in %s)'):format(origins) or '')
   end
   local modules = folders[1] and require('_app.model.sources').defining(names, folders) or {}
   for i, module in ipairs(modules) do modules[i] = ("require '%s'"):format(module) end
   return ('unknown Torch class%s %s: require the package that defines %s first, with `setup`%s')
      :format(sorted[2] and 'es' or '', concat(words, ', '), sorted[2] and 'each' or 'it',
         modules[1] and (', as in setup="%s"'):format(concat(modules, '; '))
         or folders[1] and '' or ", and give its repository's folder as `path`")
end

local function holdsFields(channel)
   local start = channel.device.at
   local tag = channel:readOne(kinds.Int)
   channel.device:seek(start)
   return tag == format.TABLE or not tag
end

local function readUndefined(reader, name, index, depth)
   reader.undefined = reader.undefined or {}
   if not holdsFields(reader.channel) then
      reader.undefined[name] = true
      reader:refuse(reader.channel.device.at, ('the class <%s> has its own binary layout, which '
         .. 'only its code can read'):format(format.printable(name)))
   end
   local object = reader:remember(index, {})
   for key, value in next, reader:fields(name, depth) do object[key] = value end
   local owner = equals.adopt(name, object)
   if owner then return live.settle(reader, name, object, owner) end
   wanted[object], reader.undefined[name] = name, true
   return object
end

---@param base Policy that of `torch.load`, or one like it
---@return Policy
function classes.policy(base)
   local policy = setmetatable({}, {__index = base})
   function policy.object(reader, name, version, index, depth)
      if isDefined(name) then return base.object(reader, name, version, index, depth) end
      return readUndefined(reader, name, index, depth)
   end
   -- A class that writes more after its fields makes what follows look damaged.
   function policy.explain(reader)
      local names = reader.undefined
      return names and next(names) and '; it has the ' .. listing(names, {}) or ''
   end
   return policy
end

---@param value any
---@return boolean whether it stands for an object whose class is not defined
function classes.isMissing(value) return wanted[value] ~= nil end

---Raises an error that lists the classes that a loaded value lacks, if any.
---@param root any
---@param source string
---@param folders string[] where to look for their files, to suggest a `setup`
function classes.checkWithin(root, source, folders)
   if not next(wanted) then return end
   local names = {}
   tables.traverse(root, function(value)
      if wanted[value] then names[wanted[value]] = true end
      return type(value) == 'table'
   end)
   if next(names) then fail('cannot load %s: %s', source, listing(names, folders)) end
end

return classes
