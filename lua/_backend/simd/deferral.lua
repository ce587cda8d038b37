-- Decides which products open the backlog. A recurrent network alternates between Lua and brief
-- kernels, each of which would otherwise leave a core idle, and push the other out of the cache.
local apart = require '_host.apart'
local backend = require '_backend.settings'
local backlog = require '_tensor.backlog'
local crowding = require '_backend.simd.crowding'
local parallel = require '_backend.simd.parallel'
local sharing = require '_backend.simd.sharing'
local system = require '_host.system'
local target = require '_backend.simd.target'
local admits, min, max, require = backlog.admits, math.min, math.max, require

local deferral = {}

-- The least is the work of about a microsecond.
local LEAST_WORK, BRIEF = 2 ^ 18, parallel.BRIEF
-- In ticks: handing over a product and the calls after it; moving their operands to another core.
local HANDING, MOVING = 300, 1500
-- What a trial may lose at first, as when its calls meet pages that are new.
local ADVANCE = 2 ^ 25
-- It starts once a program has made this many such products within this time.
local MANY, SECONDS = 64, 0.1

local isPossible = backlog.isAllowed and target.keepsOrderOfStores and system.hasPthreads
local conveyor, helpers, seen, since, saved = false, false, 0, 0, 0

local function add(plan, arguments, argumentBytes)
   local count = plan.pieces
   if count > 1 and plan.work >= BRIEF then return false end
   return (conveyor.add(plan, arguments, argumentBytes,
                        min(plan.threads or backend.threads(), count)))
end

---Has products use the backlog from now on. Call it once.
---@return boolean isStarted
function deferral.start()
   local ring = isPossible and require '_backend.simd.conveyor'
   isPossible = ring and ring.start()
   if not isPossible then return false end
   backlog.prepare()
   backlog.add, backlog.wait = add, ring.wait
   helpers, conveyor = parallel.useHelpers(), ring
   backend.followThreads(function()
      backlog.settle()
      helpers.dismiss()
   end)
   return true
end

local startIfMany = apart(function()
   if seen == 0 then since = system.monotonic() end
   seen = (seen + 1) % MANY
   if seen == 0 and system.monotonic() - since < SECONDS then deferral.start() end
end)

local account = crowding.new(ADVANCE)

local function open(plan)
   if account:isResting() then return backlog.settle() end
   helpers.recruit(max(plan.threads, 2))
   local total, cost = conveyor.saved(), backlog.isOpen and HANDING or HANDING + MOVING
   account:note(total - saved, cost + helpers.newLoss(), sharing.secondsPerTick)
   saved, backlog.isOpen = total, true
end

---Runs a product, now or behind the calls in the backlog.
---@param plan Plan
---@param argumentBytes integer
---@param c Tensor like `a` and `b`, an operand
---@param a Tensor
---@param b Tensor
function deferral.run(plan, argumentBytes, c, a, b)
   local work, arguments = plan.work, plan.arguments
   if isPossible and work >= LEAST_WORK and work < BRIEF and backend.threads() > 1 then
      if conveyor then open(plan) else startIfMany() end
   end
   if backlog.isOpen and admits(c) and admits(a) and admits(b)
      and add(plan, arguments, argumentBytes) then
      return
   end
   backlog.settle()
   if plan.pieces == 1 then plan.kernel(nil, arguments, 0) else parallel.run(plan, arguments) end
end

return deferral
