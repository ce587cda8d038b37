-- Keeps a function with many branches out of its callers' compiled traces.
--
-- LuaJIT inlines every call, and for each new branch taken it compiles the rest of the caller
-- again. Planning for changing sizes then costs more to compile than to run. A trace stops at a C
-- function and resumes after it, so the call is made through `gsub`, the cheapest that takes one.
local gsub = require('_host.recursion').uncheckedGsub

local pending, first, second, third

local function runPending() first = pending(first, second, third) end

---@generic F: function
---@param f F of up to three arguments and one result
---@return F
local function apart(f)
   return function(a, b, c)
      -- A finaliser may get here between another call's setting these and its reading them.
      local outer, outerA, outerB, outerC = pending, first, second, third
      pending, first, second, third = f, a, b, c
      gsub('', '', runPending)
      local result = first
      pending, first, second, third = outer, outerA, outerB, outerC
      return result
   end
end

return apart
