-- The globals that `th` gives every script, besides `print` and `require`.
local modules = require '_host.require'
local builtIn = require('_host.library').builtIn
local pairs, rawget, rawset, require, type, globals = pairs, rawget, rawset, require, type, _G

local host = {}

local PENLIGHT = {}
for name in ([[app array2d class comprehension config data Date dir file func input lapp lexer List
   Map MultiMap operator OrderedMap path pretty seq Set sip stringio stringx tablex test text types
   utils xml]]):gmatch('%S+') do
   PENLIGHT[name] = true
end

---Loads the Penlight module that a global stands for, if there is one.
---@param name any
---@return any
function host.penlight(name)
   if not PENLIGHT[name] then return nil end
   if not modules.exists('pl.' .. name) then
      PENLIGHT[name] = false
      return nil
   end
   local module = require('pl.' .. name)
   rawset(globals, name, module)
   return module
end

---@param report string an error that ended the program
---@return string report with a line of advice, if a global was nil only for want of all of Penlight
function host.advise(report)
   local name = report:match("attempt to %a+ global '(%w+)' %(a nil value%)")
   if PENLIGHT[name] ~= false then return report end
   return ("%s\nhint: in Torch7, '%s' is a module of Penlight until a program sets it. To have it "
      .. 'here, run `th-rocks install penlight`'):format(report, name)
end

---Loads the packages that scripts use without requiring them.
function host.preload()
   require 'paths'
   require 'torch'
   require 'sys'
   require 'xlua'
   require 'dok'
   for name in pairs(globals) do builtIn[name] = true end
end

setmetatable(globals, {__index = function(_, name) return host.penlight(name) end})

getmetatable('').__mod = function(text, values)
   return require('_host.interpolate')(text, values)
end

---Runs a file that lies beside the calling one.
function _G.include(file)
   require('paths').dofile(file, 3)
end

---Makes a package's fields global; existing globals stay unless `force` is set.
function _G.import(name, force)
   local result = require(name)
   local fields = rawget(globals, name) or result
   if type(fields) ~= 'table' then return end
   for key, value in pairs(fields) do
      if force or not globals[key] then globals[key] = value end
   end
end

---Reports the use of unknown globals from now on; see `monitor.lua`.
function _G.monitor_G(reaction)
   require('_app.monitor').start(reaction)
end

return host
