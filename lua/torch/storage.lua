-- The storage classes.
local bytes = require '_tensor.bytes'
local arguments = require 'torch.arguments'
local class = require 'torch.class'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local payloads = require '_tensor.payloads'
local snapshots = require '_tensor.snapshots'
local tensor = require '_tensor'
local userdata = require '_host.userdata'
local fail = require('_host.errors').fail
local getmetatable, tonumber, tostring = getmetatable, tonumber, tostring
local ipairs, pairs = ipairs, pairs
local rawtype, type, floor = userdata.rawtype, userdata.type, math.floor
local describe, integer, number = arguments.describe, arguments.integer, arguments.number

local kindOfClass = kinds.ofStorageClass
local methods, byteMethods = {}, {}

local function kindOf(value, caller)
   return kindOfClass[getmetatable(value)]
      or fail('%s: expected a storage, got %s', caller, describe(value))
end

local function asTensor(storage, caller)
   return tensor.wrap(kindOf(storage, caller), storage, 0, layouts.new{storage._size})
end

local function sizeFrom(value)
   local size = integer(value, 'the size of a storage')
   if size < 0 then fail('the size of a storage cannot be negative, got %.14g', size) end
   return size
end

local function fromTable(kind, list)
   local storage = memory.storage(kind, #list)
   for i = 1, #list do
      kind.store(storage._data, i - 1, tonumber(list[i])
         or fail('%s: element at index %d is not a number', kind.storageName, i))
   end
   return storage
end

local function window(kind, source, offset, size)
   offset = integer(offset or 1, 'the offset')
   size = integer(size or source._size - offset + 1, 'the size')
   if offset < 1 or size < 1 or offset + size - 1 > source._size then
      fail('%s: offset %.14g and size %.14g are out of bounds of a storage of %.14g elements',
           kind.storageName, offset, size, source._size)
   end
   local block = memory.lend(source)
   local address = source._address + (offset - 1) * kind.bytes
   return memory.borrow(kind, address, size, block, 'a view of another storage')
end

local function construct(kind, first, ...)
   local given = type(first)
   if given == 'nil' then return memory.storage(kind, 0) end
   if given == 'table' then return fromTable(kind, first) end
   if given == 'string' then return require('torch.file.mapped').storage(kind, first, ...) end
   if getmetatable(first) == kind.Storage then return window(kind, first, ...) end
   if given ~= 'number' then
      fail('%s: expected a size, a table, a file name or a storage of the same type, got %s',
           kind.storageName, describe(first))
   end
   if ... == nil then return memory.storage(kind, sizeFrom(first)) end
   payloads.expect(kind)
   return memory.borrow(kind, number(..., 'the address'), sizeFrom(first), {}, 'borrowed memory')
end

local function position(storage, index)
   if not (index >= 1 and index < storage._size + 1) then
      fail('index %.14g out of bounds of a storage of %.14g elements', index, storage._size)
   end
   return floor(index) - 1
end

function methods:__index(key)
   local owner = getmetatable(self)
   if rawtype(key) == 'number' then
      local kind = kindOfClass[owner]
      return (kind.load(memory.data(self, kind), position(self, key)))
   end
   local value = owner[key]
   if value ~= nil then return value end
   return snapshots.field(self, key) or key == '_data' and memory.concealedData(self) or nil
end

function methods:__newindex(key, value)
   local kind = kindOfClass[getmetatable(self)]
   if rawtype(key) ~= 'number' then
      fail("a %s has no field '%s' to set", kind.storageName, tostring(key))
   end
   kind.store(memory.data(self, kind), position(self, key), number(value, 'an element'))
end

function methods:size() return self._size end
methods.__len__ = methods.size

function methods:resize(size)
   kindOf(self, 'resize')
   memory.resize(self, sizeFrom(size))
   return self
end

function methods:fill(value)
   copy.fill(asTensor(self, 'fill'), number(value, 'fill: the value'))
   return self
end

function methods:copy(source)
   local to, from = asTensor(self, 'copy'), asTensor(source, 'copy')
   if self._size ~= source._size then
      fail('copy: size mismatch, storages of %.14g and %.14g elements', self._size, source._size)
   end
   copy.into(to, from)
   return self
end

function methods:totable()
   local kind, list = kindOf(self, 'totable'), {}
   for i = 1, self._size do list[i] = kind.load(memory.data(self, kind), i - 1) end
   return list
end

function methods:data()
   return require('torch.pointers').data(asTensor(self, 'data'))
end

function methods:cdata()
   return require('torch.pointers').storageStruct(self)
end

function methods:__tostring__()
   return require('torch.printing').storage(self)
end

function methods:retain()
   kindOf(self, 'retain')
   require('torch.pointers').retain(self)
end

function methods:free()
   kindOf(self, 'free')
   require('torch.pointers').free(self)
end

function byteMethods:string(text)
   kindOf(self, 'string')
   if text == nil then return bytes.text(self._data, self._size) end
   if rawtype(text) ~= 'number' and rawtype(text) ~= 'string' then
      fail('string: expected a string, got %s', describe(text))
   end
   text = tostring(text)
   memory.resize(self, #text)
   bytes.copy(self._data, text, #text)
   return self
end

for _, kind in ipairs(kinds.list) do
   for name, method in pairs(methods) do kind.Storage[name] = method end
   if kind.bytes == 1 then kind.Storage.string = byteMethods.string end
   function kind.Storage.elementSize() return kind.bytes end -- also called on the class
   local function new(...) return construct(kind, ...) end
   local function factory() return memory.storage(kind, 0) end
   userdata.mark(class.define{name = kind.storageName, table = kind.Storage, new = new,
                              factory = factory})
end

return methods
