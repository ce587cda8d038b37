-- As in Lua 5.2, a search that starts beyond the end of its text finds nothing. lupa's LuaJIT
-- starts it at the end, so a loop over fields that may be empty would never stop.
local rawtype = require('_host.userdata').rawtype
local find, match = string.find, string.match

local function isBeyond(text, pattern, start)
   return rawtype(start) == 'number' and rawtype(text) == 'string' and start >= #text + 2
      and rawtype(pattern) == 'string'
end

-- The tail calls leave the names and lines in their errors as they were.
function _G.string.find(...)
   local text, pattern, start = ...
   if start and isBeyond(text, pattern, start) then return nil end
   return find(...)
end

function _G.string.match(...)
   local text, pattern, start = ...
   if start and isBeyond(text, pattern, start) then return nil end
   return match(...)
end
