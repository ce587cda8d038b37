-- Finds and loads the Lua that ships with this package. It is the first file to run.
local root = require('_host.settings').root
local ipairs, loadfile, rawset, error = ipairs, loadfile, rawset, error
local searchpath, gsub, globals = package.searchpath, string.gsub, _G

---`builtIn` holds the names of the globals that exist before the program starts.
local library = {builtIn = {}}

-- Scripts overwrite globals such as `next`, often before one of our modules is first needed, so
-- our code sees the builtins through a table of its own. It also keeps the two that are wrapped
-- only for the sake of scripts.
library.environment = setmetatable({getmetatable = getmetatable, newproxy = newproxy},
   {__index = globals, __newindex = globals})

local BUILTINS = [[_G assert bit collectgarbage coroutine debug dofile error getfenv io ipairs jit
   load loadfile loadstring math next os package pairs pcall rawequal rawget rawlen rawset require
   select setfenv setmetatable string table tonumber tostring type unpack xpcall]]

---Fixes the builtins that our modules see at their present values.
function library.keepBuiltins()
   for name in BUILTINS:gmatch('%S+') do rawset(library.environment, name, globals[name]) end
end

-- `require` asks twice, and opening a file is slow on Windows and over a network.
local found = {}

---The file of one of our modules.
---@param name string
---@return string?
function library.find(name)
   if found[name] then return found[name] end
   -- The root goes in the name, because `;` and `?` have a meaning in a search path.
   local stem = root .. '/' .. gsub(name, '%.', '/')
   for _, template in ipairs{'?.lua', '?/init.lua'} do
      found[name] = searchpath(stem, template, '')
      if found[name] then return found[name] end
   end
end

---An entry for `package.loaders`.
---@param name string
---@return function?
function library.search(name)
   local file = library.find(name)
   if not file then return end
   local chunk, problem = loadfile(file, 't', library.environment)
   return chunk or error(problem, 0)
end

table.insert(package.loaders, 2, library.search)

return library
