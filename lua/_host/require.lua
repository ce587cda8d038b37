-- Where `require` looks: `package.preload`, our packages, `package.path` and `package.cpath`.
local arguments = require '_host.arguments'
local chunks = require '_host.chunks'
local library = require '_host.library'
local fail = require('_host.errors').fail
local match = string.match
local package, require, searchpath = package, require, package.searchpath
local loaders, loadlib, next, rawequal = package.loaders, package.loadlib, next, rawequal

---`providers` pairs a pattern of class names with the package that defines them; `_app` sets it.
local modules = {providers = {}, loadlib = loadlib}

---What opens in place of a C module that could not be built; `_app` sets it.
---@type fun(file: string, name?: string): function?
modules.substitute = function() end

---Loads an extension of Torch7, and gives what calls its `luaopen` function; `_app` sets it.
---@type fun(file: string): function?
modules.openExtension = function() end

-- Our packages come before any old Torch7 on the path, but for these, which are not Torch7's.
-- Where the module named here is found, the whole package is taken from there.
local REPLACEABLE = {pl = 'pl.utils', cjson = 'cjson', ['lua-utf8'] = 'lua-utf8'}

local function onPath(name)
   return searchpath(name, package.path) or searchpath(name, package.cpath) or nil
end

---Whether one of our packages has an original on the path, which is then used in its place.
---@param name string the package, or a module in it
---@return boolean
function modules.isReplaced(name)
   local core = REPLACEABLE[match(name, '^[^.]*')]
   return core ~= nil and (onPath(core) or onPath(name)) ~= nil
end

local function searchLibrary(name)
   if not modules.isReplaced(name) then return library.search(name) end
end

local function searchLua(name)
   local file, tried = searchpath(name, package.path)
   if not file then return tried end
   local chunk, problem = chunks.loadfile(file)
   return chunk or fail("error loading module '%s' from file '%s':\n\t%s", name, file, problem)
end

local function native(search, stemPattern)
   return function(name)
      local file = searchpath(match(name, stemPattern) or name, package.cpath)
      local skipped = file and modules.substitute(file, name)
      if skipped then return skipped end
      if file then return require('_host.native').open(file, search, name) end
      return search(name)
   end
end

loaders[2], loaders[3] = searchLibrary, searchLua
loaders[4], loaders[5] = native(loaders[4], '.*'), native(loaders[5], '^[^.]*')

---The file that `require` would load for a module.
---@param name string
---@return string?
function modules.locate(name)
   return not modules.isReplaced(name) and library.find(name) or onPath(name)
      or library.find('_standins.' .. name)
end

---Whether `require` would find a module.
---@param name string
---@return boolean
function modules.exists(name)
   return (package.loaded[name] or package.preload[name] or modules.locate(name)) ~= nil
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
   file = arguments.string('loadlib', 1, file)
   local skipped = modules.substitute(file)
   if skipped then return entry == '*' or skipped end
   return require('_host.native').open(file, loadlib, file, entry)
end

return modules
