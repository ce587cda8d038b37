-- How argcheck names and tests types. Programs may replace either function before declaring rules.
local metamethod = require('_host.tables').metamethod
local torch = require 'torch'
local type = type

local env = {}

---@param value any
---@return string
function env.type(value)
   return torch.typename(value) or metamethod(value, '__typename') or type(value)
end

---@param value any
---@param name string a Lua type, or a class name or pattern such as 'torch.*Tensor'
---@return boolean
function env.standardIstype(value, name)
   local kind = type(value)
   if kind ~= 'table' and kind ~= 'userdata' and kind ~= 'cdata' then return kind == name end
   if torch.typename(value) then return torch.isTypeOf(value, name) end
   return kind == name or metamethod(value, '__typename') == name
end
env.istype = env.standardIstype

return env
