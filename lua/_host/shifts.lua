-- LuaJIT miscompiles a shift by a 64-bit count, as in `bit.lshift(x, 2LL)`. Scripts get shifts
-- that make a Lua number of the count first.
local chunkName = require('_host.errors').chunkName
local library = require '_host.library'
local rawtype = require('_host.userdata').rawtype

local builtIn = {}
for name, operation in pairs(bit) do builtIn[name] = operation end
rawset(library.environment, 'bit', builtIn)

-- Each is compiled apart: LuaJIT treats the upvalues of a lone closure as constants, and an
-- argument error takes its name from the variable.
local WRAPPER = [[
local NAME, rawtype, tonumber, band = ...
return function(value, count)
   if rawtype(count) == 'cdata' then count = tonumber(band(count, 63)) end
   return (NAME(value, count))
end]]

for _, name in ipairs{'lshift', 'rshift', 'arshift', 'rol', 'ror'} do
   local make = assert(loadstring(WRAPPER:gsub('NAME', name), chunkName(name)))
   _G.bit[name] = make(builtIn[name], rawtype, tonumber, builtIn.band)
end
