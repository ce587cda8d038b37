-- Gives a Winograd plan its memory and runs it. Each pass returns false if it met a value that is
-- not finite, which it would have spread over a whole tile.
local ffi = require 'ffi'
local bytes = require '_tensor.bytes'
local backend = require '_backend.settings'
local frozen = require '_tensor.frozen'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local plans = require '_ops.nn.winograd.plan'
local scratch = require '_tensor.scratch'
local stages = require '_backend.simd.winograd.stages'
local tensor = require '_tensor'
local Float = require('_tensor.kinds').Float
local pointer, keep, view, areas = tensor.pointer, tensor.keep, tensor.view, plans.areas
local ipairs, tonumber, setmetatable, min, max = ipairs, tonumber, setmetatable, math.min, math.max

local passes = {}

local CELL, FLOAT = require('_ops.nn.winograd.problem').CELL, Float.bytes
local PRIVATE = {areas.STAGING, areas.FILTERS, areas.PRODUCTS}
local workspace, zeroed = scratch(), scratch()
local addScaled = map('total, x; scale', 'total + scale * x')

-- The first cache line of a tensor that has a cell to spare.
local function aligned(t)
   local first = pointer(t)
   return first + tonumber(-ffi.cast('uintptr_t', first) % (CELL * FLOAT)) / FLOAT
end

local function zeros(count)
   local result = zeroed(Float, layouts.of(count))
   bytes.zero(pointer(result), count * FLOAT)
   return result
end

local function planFor(p, kept)
   p.plans[kept] = p.plans[kept] or plans.new(p, kept)
   return p.plans[kept]
end

local Team = {}
Team.__index = Team

-- A frame and working areas for each thread.
local function newTeam(p, plan)
   local threads = min(backend.threads(), max(p.source.count, p.target.count) / CELL)
   local each = stages.FRAME_FLOATS
   for _, area in ipairs(PRIVATE) do each = each + plan.floats[area] end
   local memory = workspace(Float, layouts.of(CELL + threads * each + plan.floats[areas.TILES]))
   local free = aligned(memory)
   local frames = ffi.cast(stages.framePointer, free)
   bytes.zero(frames, threads * stages.FRAME_FLOATS * FLOAT)
   free = free + threads * stages.FRAME_FLOATS
   for thread = 0, threads - 1 do
      for _, area in ipairs(PRIVATE) do
         frames[thread].areas[area], free = free, free + plan.floats[area]
      end
   end
   local team = setmetatable({frames = frames, threads = threads, memory = memory}, Team)
   team:share(areas.TILES, free)
   return team
end

function Team:share(area, address)
   for thread = 0, self.threads - 1 do self.frames[thread].areas[area] = address end
end

function Team:run(stage)
   stages.run(stage, self.frames, self.threads)
end

function Team:sawOnlyFinite()
   local total = 0
   for thread = 0, self.threads - 1 do
      for lane = 0, CELL / 2 - 1 do total = total + self.frames[thread].sum[lane] end
   end
   return total - total == 0
end

function Team:runBatch(p, plan, source, target)
   for first = 0, p.batch - 1, plan.images do
      self:share(areas.SOURCE, pointer(source) + first * source._layout.count / p.batch)
      self:share(areas.TARGET, pointer(target) + first * target._layout.count / p.batch)
      for _, stage in ipairs(plan.stages[min(plan.images, p.batch - first)]) do self:run(stage) end
      if not self:sawOnlyFinite() then return false end
   end
   return true
end

local function useKeptFilters(team, p, plan, shelf)
   local key = ('winograd %s %d %d %d'):format(p.pass, p.source.count, p.target.count, p.taps)
   local filters = shelf[key]
      or tensor.blank(Float, layouts.of(CELL + p.target.count / CELL * plan.floats[areas.FILTERS]))
   team:share(areas.FILTERS, aligned(filters))
   if not shelf[key] then team:run(plan.keeping) end
   shelf[key] = filters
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
   local plan = planFor(p, shelf ~= nil)
   local team = newTeam(p, plan)
   bias = bias or zeros(p.target.count)
   team:share(areas.WEIGHT, pointer(weight))
   team:share(areas.BIAS, pointer(bias))
   if shelf then useKeptFilters(team, p, plan, shelf) end
   local finite = team:runBatch(p, plan, source, target)
   keep(team.memory)
   keep(bias)
   return finite
end

---The backward-weights pass.
---@param p WinogradProblem
---@param gradWeight Tensor
---@param input Tensor
---@param gradOutput Tensor
---@param scale number
---@return boolean finite if not, `gradWeight` is unchanged
function passes.correlate(p, gradWeight, input, gradOutput, scale)
   local plan = planFor(p, false)
   local team, sums = newTeam(p, plan), zeros(gradWeight._layout.count)
   team:share(areas.WEIGHT, pointer(sums))
   local finite = team:runBatch(p, plan, input, gradOutput)
   keep(team.memory)
   if not finite then return false end
   local row = p.source.count * p.taps * p.taps
   local sizes = {p.target.count / CELL, CELL, row}
   local total = view(gradWeight, layouts.new(sizes))
   addScaled(total, total, view(sums, layouts.new(sizes, {CELL * row, 1, CELL})), scale)
   return true
end

return passes
