-- LuaJIT miscompiles a shift by a 64-bit count, as in `bit.lshift(x, 2LL)`. Scripts get shifts
-- that make a Lua number of the count first.
local library = require '_host.library'
local number = require('_host.arguments').number
local rawtype = require('_host.userdata').rawtype
local band, tonumber = bit.band, tonumber

local builtIn = {}
for name, operation in pairs(bit) do builtIn[name] = operation end
rawset(library.environment, 'bit', builtIn)

for _, name in ipairs{'lshift', 'rshift', 'arshift', 'rol', 'ror'} do
   local shift = builtIn[name]
   _G.bit[name] = function(value, count)
      if rawtype(value) ~= 'cdata' then value = number(name, 1, value) end
      if rawtype(count) == 'cdata' then count = tonumber(band(count, 63)) end
      return (shift(value, number(name, 2, count)))
   end
end
