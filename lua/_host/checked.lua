-- Whether this is a build of LuaJIT against whose source the layouts of its objects were checked.
local abi = require('ffi').abi
local bundledWith = require('_host.settings').bundledWith

local BY_LUPA = {['2.8'] = 'LuaJIT 2.1.1774896198', ['2.9'] = 'LuaJIT 2.1.1795877850'}

-- Compiled from lupa's source, as on a Python that it has no wheel for, it does not know its date.
local version = jit.version == 'LuaJIT 2.1.ROLLING' and BY_LUPA[bundledWith] or jit.version
local isKnown = false
for _, known in pairs(BY_LUPA) do isKnown = isKnown or version == known end

return isKnown and abi('gc64') and abi('le')
