-- Names for what every state has a copy of: the bundled packages and their functions.
local builtIn = require('_host.library').builtIn
local isLibrary = require('_host.errors').isLibrary
local lazy = require '_host.lazy'
local library = require '_host.library'
local rawtype = require('_host.userdata').rawtype
local loaded = package.loaded

local exports = {}

local STANDARD = {_G = true, bit = true, coroutine = true, debug = true, ffi = true, io = true,
                  jit = true, math = true, os = true, string = true, table = true}
local isBundled = lazy(function(name)
   return STANDARD[name] or rawtype(name) == 'string' and library.find(name) ~= nil
end)
local places, indexedCount = {}, 0

-- Scripts add functions of their own to packages, and those have to be copied.
local function isExport(key, value)
   if rawtype(value) == 'function' then
      local info = debug.getinfo(value, 'S')
      return info.what == 'C' or isLibrary(info.source)
   end
   -- A class. What `torch.Tensor` and `torch.Storage` stand for differs between states.
   return rawtype(value) == 'table' and getmetatable(value) ~= nil and key:find('^%u') ~= nil
      and key ~= 'Tensor' and key ~= 'Storage'
end

local function indexFields(name)
   for key, value in next, loaded[name] do
      if rawtype(key) == 'string' and (name ~= '_G' or builtIn[key]) and isExport(key, value) then
         places[value] = places[value] or {name, key}
      end
   end
end

-- The shortest name is the public one, whose loading completes a package.
local function byLength(a, b)
   if #a ~= #b then return #a < #b end
   return a < b
end

---Takes note of the packages that were loaded since the last call.
function exports.refresh()
   local names = {}
   for name, module in next, loaded do
      local sort = rawtype(module)
      if (sort == 'table' or sort == 'function') and isBundled[name] then
         names[#names + 1] = name
      end
   end
   if #names == indexedCount then return end
   places, indexedCount = {}, #names
   table.sort(names, byLength)
   for _, name in ipairs(names) do places[loaded[name]] = places[loaded[name]] or {name} end
   for _, name in ipairs(names) do
      if rawtype(loaded[name]) == 'table' then indexFields(name) end
   end
end

---@param value any
---@return string[]? place a module's name, and a key unless the value is the module
function exports.placeOf(value)
   return places[value]
end

return exports
