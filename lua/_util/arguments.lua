-- Reads arguments as a C function would, for the packages that are C modules in Torch7.
local checked = require '_host.arguments'
local fail = require('_host.errors').fail
local ceil, floor = math.ceil, math.floor

local arguments = {text = checked.string, number = checked.number}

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
   local number = value == nil and default or checked.number(name, position, value)
   if number ~= number then arguments.reject(name, position, 'integer expected, got nan') end
   return number < 0 and ceil(number) or floor(number)
end

return arguments
