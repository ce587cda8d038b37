-- Whether this is a build of LuaJIT against whose source the layouts of its objects were checked.
local abi = require('ffi').abi
local bundledWith = require('_host.settings').bundledWith

-- Compiled from lupa's source, as on a Python that it has no wheel for, it does not know its date.
local isKnown = jit.version == 'LuaJIT 2.1.1774896198'
   or jit.version == 'LuaJIT 2.1.ROLLING' and bundledWith == '2.8'

return isKnown and abi('gc64') and abi('le')
