-- Raw pointers and TH's structs, for scripts that use the FFI and for C code.
local ffi = require 'ffi'
local addressOf = require('_host.internals').address
local kinds = require '_tensor.kinds'
local memory = require '_tensor.memory'
local payloads = require '_tensor.payloads'
local tensor = require '_tensor'
local watch = require '_ops.watch'
local describe = require('torch.arguments').describe
local class = require 'torch.class'
local fail = require('_host.errors').fail
local holders = require('_host.python').module 'native.holders'
local rawtype = require('_host.userdata').rawtype
local getmetatable, setmetatable, rawget, rawset = getmetatable, setmetatable, rawget, rawset
local pairs = pairs
local kindOfTensor, kindOfStorage = kinds.ofTensorClass, kinds.ofStorageClass

local pointers = {}

-- `data()` alone needs neither.
local mirrors, structs
local function load() mirrors, structs = require '_tensor.mirrors', require '_tensor.structs' end

local tensorAt = setmetatable({}, {__mode = 'v'})

---@param t Tensor
---@return ffi.cdata*? pointer to the first element, valid until the storage is resized or collected
function pointers.data(t)
   local storage = t._storage
   if storage == t._kind.nothing then return nil end
   if not rawget(storage, '_struct') then memory.pin(storage) end
   payloads.expect(t._kind)
   return tensor.pointer(t)
end

-- Whoever gets a struct may read its elements, which the recorder must know.
local function access(storage)
   if memory.isConcealed(storage) then memory.concealedData(storage) end
   if not mirrors then load() end
end

-- A script that has the struct of `x:storage()` may let go of the hold that x has on it, and only
-- x's own struct has one.
local asked = setmetatable({}, {__mode = 'v'})

---From now on, a storage that gets a struct gives one to the tensor that it was just asked of.
function pointers.followStorages()
   load()
   structs.expectThreads()
   for _, kind in ipairs(kinds.list) do
      local storageOf = kind.Tensor.storage
      function kind.Tensor:storage()
         asked.tensor = self
         return (storageOf(self))
      end
   end
end

---@param storage Storage
---@return ffi.cdata*
function pointers.storageStruct(storage)
   access(storage)
   local holder = asked.tensor
   if holder and rawequal(rawget(holder, '_storage'), storage) then mirrors.ofTensor(holder) end
   return (mirrors.ofStorage(storage))
end

---@param t Tensor
---@return ffi.cdata*
function pointers.tensorStruct(t)
   if not rawget(t, '_isListed') then
      access(t._storage)
      tensorAt[structs.address(mirrors.ofTensor(t))] = rawset(t, '_isListed', true)
   elseif watch.active then
      access(t._storage)
   end
   return t._struct
end

---The struct of a tensor or a storage, for C code that `tensorOf` will not hear from.
---@param object any
---@return ffi.cdata*? struct nil for any other value
function pointers.structOf(object)
   local owner = getmetatable(object)
   if kindOfStorage[owner] then return (pointers.storageStruct(object)) end
   if not kindOfTensor[owner] then return nil end
   access(tensor.check(object))
   return (mirrors.ofTensor(object))
end

---@param value any
---@return Tensor? the one whose `cdata()` it is
function pointers.tensorOf(value)
   if rawtype(value) ~= 'cdata' then return nil end
   if not mirrors then load() end
   local known = tensorAt[structs.address(value)]
   if known then return known end
   for kind, Struct in pairs(structs.Tensors) do
      if ffi.istype(Struct, value) and value ~= nil then
         return mirrors.tensorOver(kind, structs.retainTensor(value))
      end
   end
end

---Makes a struct into an object, which takes over one hold on it.
---@param owner table its class
---@param struct ffi.cdata*
---@return Tensor|Storage|nil object nil for any other class
function pointers.adopt(owner, struct)
   if not mirrors then load() end
   local kind = kindOfTensor[owner]
   if kind then return (mirrors.tensorOver(kind, struct)) end
   kind = kindOfStorage[owner]
   return kind and mirrors.storageOver(kind, ffi.cast(structs.Storages[kind], struct))
end

---Adds a holder, so that the struct outlasts the object.
---@param object Tensor|Storage
function pointers.retain(object)
   local struct = pointers.structOf(object)
   structs.expectThreads()
   structs[kindOfTensor[getmetatable(object)] and 'retainTensor' or 'retainStorage'](struct)
   holders.alias(addressOf(object), structs.address(struct))
end

---Undoes `retain`. The object's own hold stays.
---@param object Tensor|Storage
function pointers.free(object)
   local struct = rawget(object, '_struct')
   if not struct or struct.refcount < 2 then return end
   load()
   structs[kindOfTensor[getmetatable(object)] and 'freeTensor' or 'freeStorage'](struct)
end

---How to make the userdata of a class that C defines. The compiled library sets it.
---@type fun(address: ffi.cdata*, name: string): userdata?
pointers.box = function() end

---`torch.pushudata`.
---@param pointer number|ffi.cdata*
---@param name string
---@return any
function pointers.push(pointer, name)
   if rawtype(pointer) ~= 'number' and rawtype(pointer) ~= 'cdata' then
      fail('torch.pushudata: expected an address or an FFI pointer, got %s', describe(pointer))
   end
   local owner = class.find(name) or fail('torch.pushudata: there is no class named %s', name)
   load()
   structs.expectThreads()
   local struct = ffi.cast('void *', holders.resolve(structs.address(pointer)))
   if struct == nil then return nil end
   return pointers.adopt(owner, struct) or pointers.box(struct, name)
      or fail('torch.pushudata: a %s is not a C struct', name)
end

return pointers
