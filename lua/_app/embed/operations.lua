-- What Python can ask of a runtime.
local chunks = require '_host.chunks'
local exchange = require '_app.embed.exchange'
local exit = require '_host.exit'
local order = require 'torch.t7.order'
local stdio = require 'torch.file.stdio'
local isLibrary = require('_host.errors').isLibrary
local rawtype = require('_host.userdata').rawtype
local metatableOf, getinfo, getlocal = debug.getmetatable, debug.getinfo, debug.getlocal
local error, next, rawequal, rawget, type, globals = error, next, rawequal, rawget, type, _G

local operations = {}

-- Code ----------------------------------------------------------------------------------------

local MOST_CHUNKS = 256
local compiled, compiledCount = {}, 0

---Runs source text. Chunks are kept, so that what the JIT made of one serves the next call.
---@param source string
---@param ... any
---@return any ...
function operations.run(source, ...)
   local chunk = compiled[source]
   if not chunk then
      local problem
      chunk, problem = chunks.load(source, '=(python)', 't')
      if not chunk then error(problem, 0) end
      if compiledCount == MOST_CHUNKS then compiled, compiledCount = {}, 0 end
      compiled[source], compiledCount = chunk, compiledCount + 1
   end
   return setfenv(chunk, globals)(...)
end

local function flushed(...)
   stdio.flushAll()
   return ...
end

---Runs a script as `th` does. `arg` stays, for the functions that the script leaves behind.
---@param path string
---@param ... string
---@return any ...
function operations.runFile(path, ...)
   globals.arg = {[-1] = 'th', [0] = path, ...}
   return flushed(chunks.dofile(path))
end

function operations.require(name) return exchange.byReference(globals.require(name)) end
function operations.globals() return exchange.byReference(globals) end
operations.table = exchange.byReference

---Calls a function of one of our modules.
---@param module string
---@param name string
---@param ... any
---@return any ...
function operations.library(module, name, ...)
   return require(module)[name](...)
end

function operations.finish()
   exit.finalize()
   exit.cleanUp()
end

-- Objects -------------------------------------------------------------------------------------

function operations.invoke(callable, ...) return callable(...) end
function operations.assign(object, key, value) object[key] = value end
function operations.text(object) return tostring(object) end

local function isIndexable(object)
   local owner = metatableOf(object)
   return rawtype(object) == 'table' or owner and rawget(owner, '__index') ~= nil
end

local function holdsFunctions(value)
   for key, item in next, value do
      if rawtype(key) == 'string' and rawtype(item) == 'function' then return true end
   end
   return false
end

function operations.index(object, key) return object[key] end
function operations.has(object, key) return object[key] ~= nil end

local function isConstructor(object)
   local owner = rawtype(object) == 'table' and metatableOf(object)
   local class = owner and rawget(owner, '__index')
   return rawtype(class) == 'table' and rawequal(rawget(class, '__constructor'), object)
end

-- Python has no colon, so this guesses whether a script would have written one.
local function isMethod(object, name, fn)
   if rawequal(object, globals) or isConstructor(object) then return false end
   local isOwn = rawtype(object) == 'table' and rawget(object, name) ~= nil
   if not isOwn then return true end
   local isOurPackage = not metatableOf(object) and isLibrary(getinfo(fn, 'S').source)
   return not isOurPackage and getlocal(fn, 1) == 'self'
end

-- The function behind each bound method.
local methods = setmetatable({}, {__mode = 'k'})

---A field, with a method bound to its object, and a table of functions left in place.
---@param object any
---@param name string
---@return any
function operations.attribute(object, name)
   if not isIndexable(object) then return nil end
   local value = object[name]
   if type(value) == 'table' and holdsFunctions(value) then return exchange.byReference(value) end
   if type(value) ~= 'function' or not isMethod(object, name, value) then return value end
   local function bound(...) return value(object, ...) end
   methods[bound] = value
   return bound
end

---@param object any
---@return string help as at the prompt
function operations.help(object)
   return require('_app.repl.help').forValue(methods[object] or object)
end

---@param object any
---@return number? length nil if `#` does not apply
function operations.length(object)
   local owner = metatableOf(object)
   local length = owner and rawget(owner, '__len')
   if not length then return type(object) == 'table' and #object or nil end
   -- Every Torch class has `__len`, which fails unless the class defines `__len__`.
   local ok, result = pcall(length, object)
   return ok and result or nil
end

---@param object any
---@return any[] keys in the order in which they would be saved
function operations.keys(object)
   local present, keys = {}, exchange.sparseList(0)
   for key in pairs(object) do present[key] = true end
   local length, plain, objects = order.keys(present)
   for i = 1, length do keys[i] = i end
   for _, list in ipairs{plain, objects or {}} do
      for i = 1, #list do keys[#keys + 1] = list[i] end
   end
   return keys
end

---@param object any
---@return string[] names of its fields and methods, inherited ones too
function operations.names(object)
   local names, seen = exchange.sparseList(0), {}
   while object and not seen[object] do
      seen[object] = true
      for key in next, type(object) == 'table' and object or {} do
         if rawtype(key) == 'string' and key:find('^%a[%w_]*$') and not seen[key] then
            seen[key], names[#names + 1] = true, key
         end
      end
      local owner = metatableOf(object)
      local parent = owner and rawget(owner, '__index')
      object = rawtype(parent) == 'table' and parent or owner
   end
   return names
end

return operations
