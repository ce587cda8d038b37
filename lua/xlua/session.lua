-- Listing and clearing global variables, and keeping a log of the output.
local paths = require 'paths'
local show = require('xlua.text').print
local builtIn = require('_host.library').builtIn

local session = {}

---Removes one global.
---@param name string
function session.clear(name)
   rawset(_G, name, nil)
   collectgarbage()
end

---Removes the globals that the program has made, and forgets the packages among them.
function session.clearall()
   for name in pairs(_G) do
      if not builtIn[name] then _G[name], package.loaded[name] = nil, nil end
   end
   collectgarbage()
end

---Prints the loaded packages and the program's globals.
function session.who()
   local packages, variables = {}, {}
   for name, value in pairs(_G) do
      if package.loaded[name] and name ~= '_G' then
         packages[#packages + 1] = name
      elseif not builtIn[name] then
         variables[name] = value
      end
   end
   table.sort(packages)
   for _, part in ipairs{'\nGlobal Libs:', packages, '\nGlobal Vars:', variables, ''} do
      show(part)
   end
end

---Copies all that is printed from now on to a file, making its folder if need be.
---@param path string
---@param append? boolean
function session.log(path, append)
   paths.mkdir(paths.dirname(path))
   local file, problem = io.open(path, append and 'a' or 'w')
   if not file then require('_host.errors').fail('xlua.log: cannot open %s', problem) end
   local write = io.write
   _G._print, _G.print, _G.io._write = print, show, write
   function _G.io.write(...)
      file:write(...)
      file:flush()
      return write(...)
   end
end

return session
