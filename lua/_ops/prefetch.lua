-- Brings Lua tables into the cache all at once, where reading them would wait for each in turn.
-- It touches no tensor's elements, so it is no operation.
local footprint = require '_host.footprint'
local simd = require '_backend.simd'

local prefetch = {}
local kernel

---@class Prefetch it keeps no table alive, and does no harm once they have moved or gone
---@field spans ffi.cdata*
---@field count integer

---@param tables table[] a list that was filled in order, and is not empty
---@return Prefetch|false plan false where that cannot be done
function prefetch.plan(tables)
   if not (footprint.isAvailable and simd.available()) then return false end
   kernel = kernel or require '_backend.simd.prefetch'
   local spans, count = footprint.of(tables)
   return {spans = spans, count = count}
end

---@param plan Prefetch
function prefetch.run(plan) kernel(plan.spans, plan.count) end

return prefetch
