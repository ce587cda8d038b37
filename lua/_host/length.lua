-- The length operator of Lua 5.2. Scripts are loaded with `true^x` in place of `#x`, which has
-- the same precedence and needs no variable, and arrives here through the booleans' metatable.
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local getmetatable, metatableOf, rawget, require = getmetatable, debug.getmetatable, rawget, require

local function length(marker, value)
   if marker ~= true then fail('attempt to perform arithmetic on a boolean value') end
   local kind = rawtype(value)
   if kind == 'string' then return #value end
   -- `getmetatable` is the quicker of the two, but a metatable can hide from it.
   local custom = getmetatable(value) ~= nil and rawget(metatableOf(value), '__len')
   if custom then return (custom(value, value)) end
   if kind ~= 'table' then
      fail('attempt to get length of %s', require('_host.operand').describe(2, value))
   end
   return #value
end

debug.setmetatable(true, {__pow = length, __metatable = false})

function _G.getmetatable(value)
   if value == true or value == false then return nil end
   return (getmetatable(value))
end
