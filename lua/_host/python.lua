-- The one door to Python.
local lazy = require '_host.lazy'
local settings = require '_host.settings'
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local error, pcall = error, pcall

local python = {}

---Stops the program for KeyboardInterrupt or SystemExit. `_host.interrupt` replaces it.
---@param reason userdata
function python.unwind(reason)
   error(reason, 0)
end

local function results(ok, ...)
   if ok then return ... end
   local problem = ...
   if rawtype(problem) == 'string' then fail(problem) end
   local text = settings.explain(problem)
   if text then fail(text) end
   python.unwind(problem)
end

---The functions of a module of `mkltorch_lua`, which is imported on the first call.
---Strings cross as bytes, a returned tuple becomes several results, and an exception becomes a
---Lua error with the exception's text. KeyboardInterrupt and SystemExit travel on as they are.
---@param name string such as 'bridges.files'
---@return table<string, function>
function python.module(name)
   return lazy(function(key)
      local target
      return function(...)
         target = target or results(pcall(settings.find, name, key))
         return results(pcall(target, ...))
      end
   end)
end

return python
