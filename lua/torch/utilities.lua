-- The default type, type queries, thread counts and the other odds and ends of `torch`.
local ffi = require 'ffi'
local addressOf = require('_host.internals').address
local system = require '_host.system'
local arguments = require 'torch.arguments'
local backend = require '_backend.settings'
local kinds = require '_tensor.kinds'
local torch = require 'torch.namespace'
local typename = require('torch.class').typename
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local getmetatable, setmetatable = getmetatable, setmetatable
local tonumber, tostring = tonumber, tostring
local rawequal = rawequal

---@param name string such as 'torch.FloatTensor'
function torch.setdefaulttensortype(name)
   local kind = kinds.byTensorName[name]
      or fail('setdefaulttensortype: <%s> is not the name of a tensor type', tostring(name))
   kinds.default, torch.Tensor, torch.Storage =
      kind, kind.Tensor.__constructor, kind.Storage.__constructor
end

---@return string
function torch.getdefaulttensortype()
   return kinds.default.tensorName
end

local function isNamedLike(value, pattern)
   local name = typename(value)
   return name ~= nil and name:find(pattern) ~= nil
end

---@param value any
---@return boolean
function torch.isTensor(value)
   return kinds.ofTensorClass[getmetatable(value)] ~= nil or isNamedLike(value, 'torch.*Tensor')
end

---@param value any
---@return boolean
function torch.isStorage(value)
   return isNamedLike(value, 'torch.*Storage')
end

---@param value Tensor|Storage
---@return table
function torch.totable(value)
   if not (torch.isTensor(value) or torch.isStorage(value)) then
      fail('totable: expected a tensor or a storage, got %s', arguments.describe(value))
   end
   return value:totable()
end

---@param value any
---@return number identity the same for as long as the value lives
function torch.pointer(value)
   -- Scripts hand a generator's to C as a `THGenerator *`.
   if typename(value) == 'torch.Generator' then value = ffi.cast('void *', value._state) end
   local given = rawtype(value)
   if given == 'cdata' then return tonumber(ffi.cast('uintptr_t', value)) end
   if given == 'nil' or given == 'boolean' or given == 'number' then
      fail('torch.pointer: expected a Torch object, table, thread, cdata or function, got %s',
           given)
   end
   return addressOf(value)
end

---@param a any
---@param b any
---@return boolean
function torch.isequal(a, b)
   return rawtype(a) == 'table' and rawequal(a, b)
end

local function rawAccessor(method)
   return function(object, asNumber)
      if not object then return nil end
      if not (typename(object) and object[method]) then
         fail('torch.%s: expected a tensor or a storage, got %s', method,
              arguments.describe(object))
      end
      local pointer = object[method](object)
      return asNumber and ffi.cast('intptr_t', pointer) or pointer
   end
end
torch.data, torch.cdata = rawAccessor('data'), rawAccessor('cdata')

---@param pointer number|ffi.cdata* to a struct, of which the result takes over one hold
---@param name string its class
---@return any
function torch.pushudata(pointer, name)
   return require('torch.pointers').push(pointer, name)
end

---@param file file*
---@return boolean
function torch.isatty(file)
   if io.type(file) ~= 'file' then
      fail('torch.isatty: expected an open Lua file, got %s',
           io.type(file) and 'a closed one' or arguments.describe(file))
   end
   return system.isTerminal(system.descriptor(file))
end

local environments = setmetatable({}, {__mode = 'k'})

---@param object function|userdata
---@param environment table
function torch.setenv(object, environment)
   if rawtype(object) == 'table' then environments[object] = environment
   else debug.setfenv(object, environment) end
end

---@param object function|userdata
---@return table
function torch.getenv(object)
   return environments[object] or debug.getfenv(object) or {}
end

torch.getnumthreads, torch.getnumcores = backend.threads, backend.cores

local MAX_THREADS = 1024

---@param count integer below 1 means 1, as in OpenMP
function torch.setnumthreads(count)
   count = arguments.integer(count, 'setnumthreads: the count')
   if count > MAX_THREADS then
      fail('setnumthreads: at most %d threads, got %.14g', MAX_THREADS, count)
   end
   backend.setThreads(math.max(1, count))
end

---Memory is always tracked here; the setting is kept for scripts that read it.
---@param enabled boolean
function torch.setheaptracking(enabled)
   torch._heaptracking = enabled
end
torch._heaptracking = true

---Gives this thread's native libraries the runtime's thread count.
function torch.updatethreadlocals()
   backend.setThreads(backend.threads())
end

---@param name? string a package; without one, the folder that holds the packages
---@return string? folder
function torch.packageLuaPath(name)
   if not name then return require('_host.settings').root end
   local file = require('_host.require').locate(name)
   return file and file:match('(.*)/')
end

---Runs a file from the folder of a package.
---@param name string
---@param file string
function torch.include(name, file)
   dofile((torch.packageLuaPath(name) or fail('torch.include: no package named %s', name)) .. '/'
      .. file)
end

torch.setdefaulttensortype('torch.DoubleTensor')
kinds.Double.Tensor.isTensor = torch.isTensor

return torch
