-- The one door to Python.
local find = require('_host.settings').find
local fail = require('_host.errors').fail
local pcall, tostring, setmetatable = pcall, tostring, setmetatable

local python = {}

local function results(ok, ...)
   if ok then return ... end
   fail(tostring((...)))
end

---The functions of a module of `mkltorch_lua`, which is imported on the first call.
---Strings cross as bytes, a returned tuple becomes several results, and an exception
---becomes a Lua error with the exception's text.
---@param name string such as 'bridges.files'
---@return table<string, function>
function python.module(name)
   return setmetatable({}, {__index = function(functions, key)
      local target
      functions[key] = function(...)
         target = target or results(pcall(find, name, key))
         return results(pcall(target, ...))
      end
      return functions[key]
   end})
end

return python
