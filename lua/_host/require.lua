-- Where `require` looks: `package.preload`, our packages, `package.path` and `package.cpath`.
local arguments = require '_host.arguments'
local chunks = require '_host.chunks'
local library = require '_host.library'
local fail = require('_host.errors').fail
local find, match = string.find, string.match
local package, require, searchpath = package, require, package.searchpath
local loaders, loadlib, next, rawequal = package.loaders, package.loadlib, next, rawequal

---`providers` pairs a pattern of class names with the package that defines them; `_app` sets it.
local modules = {providers = {}}

local function searchLua(name)
   local file, tried = searchpath(name, package.path)
   if not file then return tried end
   local chunk, problem = chunks.loadfile(file)
   return chunk or fail("error loading module '%s' from file '%s':\n\t%s", name, file, problem)
end

-- Ours come before any old Torch7 on the path, but a real Penlight is more complete than ours.
local function searchLibrary(name)
   if find(name .. '.', '^pl%.') and searchpath(name, package.path) then return end
   return library.search(name)
end

local function native(search, stemPattern)
   return function(name)
      local file = searchpath(match(name, stemPattern) or name, package.cpath)
      if file then require('_host.native').prepare(file) end
      return search(name)
   end
end

loaders[2], loaders[3] = searchLibrary, searchLua
loaders[4], loaders[5] = native(loaders[4], '.*'), native(loaders[5], '^[^.]*')

---Whether `require` would find a Lua module, here or on the user's path.
---@param name string
---@return boolean
function modules.exists(name)
   return (package.loaded[name] or package.preload[name] or library.find(name)
      or searchpath(name, package.path)) ~= nil
end

---Lets `require` try again the modules whose loading failed or was interrupted. Nothing may be
---loading at the time.
function modules.forgetFailures()
   local name, mark = '_host.require.probe', nil
   package.preload[name] = function() mark = package.loaded[name] end
   require(name)
   package.preload[name], package.loaded[name] = nil, nil
   for module, value in next, package.loaded do
      if rawequal(value, mark) then package.loaded[module] = nil end
   end
end

function _G.package.loadlib(file, entry)
   require('_host.native').prepare(arguments.string('loadlib', 1, file))
   return loadlib(file, entry)
end

return modules
