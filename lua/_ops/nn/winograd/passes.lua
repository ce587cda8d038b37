-- Gives a Winograd schedule its tensors and runs it. Each pass returns false if it met a value that
-- is not finite, which it would have spread over a whole tile.
local frozen = require '_tensor.frozen'
local layouts = require '_tensor.layout'
local plan = require '_ops.nn.winograd.plan'
local teams = require '_ops.nn.team'
local tensor = require '_tensor'
local FILTERS = require('_backend.simd.stages').areas.FILTERS

local passes = {}

local function teamFor(p, schedule, source, target, weight, bias)
   return teams.new(schedule, teams.sizeFor(p.multiplications / p.gain, p.kind),
                    source, target, weight, bias)
end

---The forward or the backward-data pass.
---@param p WinogradProblem
---@param target Tensor
---@param source Tensor
---@param weight Tensor
---@param bias? Tensor
---@return boolean finite if not, the target holds nothing of use
function passes.convolve(p, target, source, weight, bias)
   local shelf = frozen.shelf(weight)
   local kept = shelf ~= nil
   p.schedules[kept] = p.schedules[kept] or plan.convolve(p, kept)
   local schedule = p.schedules[kept]
   local cells = teams.padded(p.kind, p.target.cells * schedule.lanes, bias)
   local team = teamFor(p, schedule, source, target, weight, cells)
   if shelf then
      local key = ('winograd %s %s %d %d %d %d %d')
         :format(p.pass, p.kind.name, p.source.count, p.target.count, p.kernel, p.taps, p.side)
      local filters = shelf[key] or tensor.blank(p.kind, layouts.of(schedule.keptSize))
      team:share(FILTERS, filters)
      if not shelf[key] then team:run(1, 1) end
      shelf[key] = filters
   end
   team:run(kept and 2 or 1)
   return team:sawOnlyFinite()
end

---The backward-weights pass.
---@param p WinogradProblem
---@param gradWeight Tensor
---@param input Tensor
---@param gradOutput Tensor
---@param scale number
---@return boolean finite if not, `gradWeight` is unchanged
function passes.correlate(p, gradWeight, input, gradOutput, scale)
   p.schedules[false] = p.schedules[false] or plan.correlate(p)
   local schedule = p.schedules[false]
   local numbers = teams.padded(p.kind, schedule.lanes + 1)
   tensor.pointer(numbers)[schedule.lanes] = scale
   local team = teamFor(p, schedule, input, gradOutput, gradWeight, numbers)
   team:run(1, #schedule - 1)
   if not team:sawOnlyFinite() then return false end
   team:run(#schedule)
   return true
end

return passes
