-- LuaJIT does not watch the C stack. Its limit on the Lua stack stops most recursion in time, but
-- each `gsub` that waits for a replacement holds 9 kB.
local fail = require('_host.errors').fail
local rawtype = require('_host.userdata').rawtype
local gsub, getinfo = string.gsub, debug.getinfo

local MOST_NESTED, CALLS_PER_CHECK = 400, 64
-- Recursion with fewer than two calls of `gsub` in this many frames fills the Lua stack first.
local LONGEST_CYCLE = 100
local unchecked = 0

local function countWaiting(levels)
   local count = 0
   for level = 3, levels do
      local frame = getinfo(level, 'f')
      if not frame then break end
      if frame.func == gsub then count = count + 1 end
   end
   return count
end

-- Walking a whole stack takes quadratic time, so two quick tests come first.
local function checkNesting()
   unchecked = 0
   if getinfo(2 * MOST_NESTED, '') and countWaiting(LONGEST_CYCLE) > 1
      and countWaiting(math.huge) > MOST_NESTED then
      fail('C stack overflow: gsub is nested too deeply')
   end
end

-- The tail call leaves the names and lines in its errors as they were.
function _G.string.gsub(...)
   local _, _, replacement = ...
   if rawtype(replacement) ~= 'string' then
      unchecked = unchecked + 1
      if unchecked >= CALLS_PER_CHECK then checkNesting() end
   end
   return gsub(...)
end

return {uncheckedGsub = gsub}
