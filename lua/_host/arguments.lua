-- Argument checks that accept and say what those of Lua's own functions do.
local whole = require '_host.whole'
local fail = require('_host.errors').fail
local tonumber, tostring, type = tonumber, tostring, type

local arguments = {}

---@param name string the function
---@param position integer
---@param expected string
---@param value any
function arguments.refuse(name, position, expected, value)
   fail("bad argument #%d to '%s' (%s expected, got %s)", position, name, expected, type(value))
end

---@param name string
---@param position integer
---@param value any
---@return string
function arguments.string(name, position, value)
   if type(value) == 'number' then return tostring(value) end
   if type(value) ~= 'string' then arguments.refuse(name, position, 'string', value) end
   return value
end

---@param name string
---@param position integer
---@param value any
---@return number
function arguments.number(name, position, value)
   local number = tonumber(value)
   if not number then arguments.refuse(name, position, 'number', value) end
   return number
end

---@param name string the function's
---@param position integer
---@param problem string
function arguments.reject(name, position, problem)
   fail("bad argument #%d to '%s' (%s)", position, name, problem)
end

---@param name string
---@param position integer
---@param value any
---@param default? integer
---@return integer value rounded towards zero
function arguments.integer(name, position, value, default)
   return whole.read(value == nil and default or arguments.number(name, position, value))
      or arguments.reject(name, position, 'integer expected, got nan')
end

return arguments
