-- The back end of generated vector code: whether it can run, and how a plan is run.
local settings = require '_backend.settings'
local target = require '_backend.simd.target'
local require = require

local simd = {}

---@class Plan a kernel, and the pieces of work that it is called on
---@field kernel ffi.cdata*
---@field words ffi.cdata* the pieces
---@field pieces integer
---@field pieceBytes integer
---@field threads? integer all, unless given

simd.MAX_PIECES = 64
simd.BITS = 8 * target.vectorBytes

local usable = settings.accelerated and target.runsHere

---@return boolean
function simd.available()
   return usable
end

local parallel

---@param plan Plan
---@param arguments? ffi.cdata*
function simd.launch(plan, arguments)
   if plan.pieces == 1 then
      plan.kernel(plan.words, arguments)
   else
      parallel = parallel or require '_backend.simd.parallel'
      parallel(plan, arguments)
   end
end

return simd
