-- Torch7's serialization, but with references in place of what must not be copied. Each reference
-- is a number in the bytes, and a Python object in a list attached to them.
local torch = require 'torch'
local exports = require 'threads.exports'
local handles = require 'threads.handles'
local kinds = require '_tensor.kinds'
local links = require 'threads.links'
local tensor = require '_tensor'
local writers = require 'torch.t7.writer'
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local waiting = require('_host.python').module 'bridges.waiting'

local RESOLVERS = {array = links.receive, emptied = links.build}

function RESOLVERS.export(name, key)
   local module = require(name)
   if not key then return module end
   return module[key] or fail('threads: %s.%s does not exist in this thread', name, key)
end

function RESOLVERS.handle(sort, id)
   require 'threads'
   return handles.find(sort, id)
end

-- A class shares its objects by having `__share`, which gives a ticket, and `__receive`.
function RESOLVERS.object(name, ticket)
   local package = require('torch.t7.packages').providing(name)
   if package then require(package) end
   return torch.getmetatable(name).__receive(ticket)
end

local function resolve(sort, ...) return RESOLVERS[sort](...) end

local Reference = {__typename = 'threads.Reference', __version = 1, __read = function() end}

function Reference:__write(file)
   local attached = file._attached
   attached.list = waiting.extend(attached.list, self.bundle)
   file:writeInt(attached.count)
   attached.count = attached.count + 1
end

function Reference.__factory(file)
   local list = file._attached or fail('threads: these bytes are a copy of what `save` returned')
   return resolve(list[file:readInt()]())
end

torch.metatype(Reference.__typename, Reference)

local function refer(...)
   return setmetatable({bundle = waiting.bundle(...)}, Reference)
end

-- A script may take the storage out of a tensor's struct, to send it by its address. No file could
-- hold what is left.
local function referToEmptied(value)
   if not (rawget(value, '_struct') and tensor.kindOf(value)) then return nil end
   if value._storage ~= value._kind.nothing or value._layout.count == 0 then return nil end
   return refer('emptied', links.tensorFields(value))
end

local function substituteCopying(value)
   local given = rawtype(value)
   if given ~= 'table' and given ~= 'function' then return value end
   local place, sort = exports.placeOf(value), handles.sortOf(value)
   if place then return refer('export', place[1], place[2]) end
   if sort then return refer('handle', sort, value:id(), handles.open(value, sort)) end
   return given == 'table' and referToEmptied(value) or value
end

local function substituteSharing(value)
   if rawtype(value) == 'table' then
      local class, name = getmetatable(value), torch.typename(value)
      if (kinds.ofTensorClass[class] or kinds.ofStorageClass[class]) and links.canShare(value) then
         return referToEmptied(value) or refer('array', links.send(value))
      elseif name and rawtype(class) == 'table' and rawget(class, '__share') then
         return refer('object', name, class.__share(value))
      end
   end
   return substituteCopying(value)
end

local function load(bytes)
   local file = require('torch.file.open').over(
      'torch.MemoryFile', require('torch.file.buffer')(bytes, bytes._size), 'r')
   rawset(file, '_attached', rawget(bytes, '_attachments'))
   return file:binary():readObject()
end

---@param sharing boolean whether tensors, storages and tds objects are shared rather than copied
---@return {save: fun(value: any): Storage, load: fun(bytes: Storage): any}
return function(sharing)
   local function save(value)
      local file, attached = torch.MemoryFile('w'):binary(), {count = 0}
      exports.refresh()
      links.publish()
      rawset(file, '_attached', attached)
      writers.of(file).substitute = sharing and substituteSharing or substituteCopying
      file:writeObject(value)
      return rawset(file._channel.device:trimmed(0), '_attachments', attached.list)
   end
   return {save = save, load = load}
end
