-- The back end of generated vector code: whether it can run, and how a plan is run.
local lazy = require '_host.lazy'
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
---@field work? number as long as so many multiplications of one byte, if it may be brief

simd.MAX_PIECES = 64
---Formulas on fewer integers are Lua loops, since such tensors are mostly sizes and indices.
simd.INTEGERS_FROM = 128
---Fewer elements would not repay setting up one of the kernels of `serial.lua`.
simd.SERIAL_FROM = 512
---Those kernels, loaded on first use.
simd.serial = lazy(function(task) return require('_backend.simd.serial')[task] end)
simd.NAME, simd.BITS = target.name, 8 * target.vectorBytes

local usable = settings.accelerated and target.runsHere
local isUntried = usable and target.needsTrial

local function try()
   simd.fault = require('_backend.simd.trial')()
   usable, isUntried = not simd.fault, false
   if simd.fault then
      settings.warnOnce(('%s kernels are not in use (%s); running on numpy, which is slower')
                           :format(target.name, simd.fault))
   end
end

---@return boolean
function simd.available()
   if isUntried then try() end
   return usable
end

---Whether formulas on integers are generated code too.
---@return boolean
function simd.hasIntegers() return target.integers ~= nil and simd.available() end

---The most lanes, a power of two, that a vector holds and `count` elements fill.
---@param kind Kind
---@param count integer
---@return integer
function simd.lanesWithin(kind, count)
   local lanes = target.vectorBytes / kind.bytes
   while lanes > count do lanes = lanes / 2 end
   return lanes
end

---The same, but one lane in place of a part of a block, which no operand in memory can be.
---@param kind Kind
---@param count integer
---@return integer
function simd.wholeLanesWithin(kind, count)
   return count * kind.bytes < target.blockBytes and 1 or simd.lanesWithin(kind, count)
end

local parallel

---@param plan Plan
---@param arguments? ffi.cdata*
function simd.launch(plan, arguments)
   if plan.pieces == 1 then
      plan.kernel(plan.words, arguments)
   else
      parallel = parallel or require('_backend.simd.parallel').run
      parallel(plan, arguments)
   end
end

return simd
