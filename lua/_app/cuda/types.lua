-- The Cuda tensor and storage types: their constructors, casts and names.
local arguments = require 'torch.arguments'
local device = require '_app.cuda.device'
local kinds = require '_tensor.kinds'
local tensor = require '_tensor'
local torch = require 'torch'
local fail = require('_host.errors').fail
local ipairs, pairs, setmetatable, tostring = ipairs, pairs, setmetatable, tostring
local adopt, cast, nameOf = device.adopt, device.cast, device.nameOf

require('torch.t7.arrays').gpu = device

-- Constructors -------------------------------------------------------------------------------

local classes = {}

-- Methods that a program adds to the stand-in go to the CPU class, where instances find them.
local function defineClass(shortName, base, place)
   local name = 'torch.' .. shortName
   local create = kinds.ofTensorClass[base] and device.constructor(base.new) or base.new
   local function new(...) return adopt(create(...), place) end
   local class = setmetatable({new = new, __typename = name}, {__index = base, __newindex = base})
   classes[name] = class
   torch[shortName] = setmetatable({}, {
      __index = class, __newindex = class, __metatable = class,
      __call = function(_, ...) return new(...) end,
   })
end

local function placeOfStem(stem) return stem == 'CudaHalf' and 'half' or true end

for stem, kind in pairs(device.stems) do
   defineClass(stem .. 'Tensor', kind.Tensor, placeOfStem(stem))
   defineClass(stem .. 'Storage', kind.Storage, placeOfStem(stem))
   kinds.byTensorName['torch.' .. stem .. 'Tensor'] = kind
end

-- Methods ------------------------------------------------------------------------------------

local methods = {}

function methods:type(name)
   if name == nil then return nameOf(self) or self._kind.tensorName end
   local kind, onGpu = device.parse(name)
   return cast(self, kind or fail('type: %s is not a tensor type', tostring(name)), onGpu)
end

function methods:typeAs(template)
   local kind = arguments.tensor(template, 'typeAs')._kind
   return cast(self, device.parse(nameOf(template) or kind.tensorName))
end

local function deviceOf(storage)
   return storage._size > 0 and (rawget(storage, '_device') or 1) or 0
end

function methods:getDevice() return deviceOf(self._storage) end

for _, kind in ipairs(kinds.list) do
   methods[kind.name:lower()] = function(self) return cast(self, kind, false) end
end

for stem, kind in pairs(device.stems) do
   methods['c' .. stem:sub(2)] = function(self) return cast(self, kind, placeOfStem(stem)) end
end

local function answerAsCuda(class)
   local index, show = class.__index, class.__tostring__
   function class:__index(key)
      local name = key == 'new' and nameOf(self)
      if name then return classes[name].new end
      return index(self, key)
   end
   function class:__tostring__()
      local text, name = show(self), nameOf(self)
      return name and text:gsub('%[torch%.%a+', '[' .. name) or text
   end
end

for _, kind in ipairs(kinds.list) do
   local Tensor, set = kind.Tensor, kind.Tensor.set
   for name, method in pairs(methods) do Tensor[name] = method end
   Tensor.copyAsync = Tensor.copy
   function Tensor:set(...)
      local before = device.placeOf(self)
      local place = before and adopt or device.isSettled(self) and device.settle
      set(self, ...)
      return place and self._storage == kind.nothing and place(self, before) or self
   end
   kind.Storage.getDevice = deviceOf
   answerAsCuda(Tensor)
   answerAsCuda(kind.Storage)
end

-- Queries ------------------------------------------------------------------------------------

local function extend(name, answer)
   local ordinary = torch[name]
   torch[name] = function(...)
      local result = answer(...)
      if result then return result end
      return ordinary(...)
   end
end

local isTypeOf, setDefault = torch.isTypeOf, torch.setdefaulttensortype

extend('type', nameOf)
extend('typename', nameOf)
extend('getmetatable', function(name) return classes[name] end)
extend('factory', function(name) return classes[name] and classes[name].new end)
extend('getconstructortable', function(name) return classes[name] and torch[name:match('%a+$')] end)
extend('getdefaulttensortype', function() return device.default end)

function torch.isTypeOf(object, wanted)
   local name = nameOf(object)
   return isTypeOf(name and setmetatable({}, {__typename = name}) or object, wanted)
end

function torch.setdefaulttensortype(name)
   setDefault(name)
   local kind, onGpu = device.parse(name)
   device.default = onGpu and nameOf(adopt(tensor.empty(kind), onGpu)) or nil
   if not onGpu then return end
   local stem = name:match('(%a+)Tensor$')
   torch.Tensor, torch.Storage = torch[stem .. 'Tensor'], torch[stem .. 'Storage']
end
