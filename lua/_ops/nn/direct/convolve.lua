-- Schedules the forward and the backward-data pass. A job is a box of positions and some planes of
-- the target. It stages the source a few planes at a time, sums into PRODUCTS, and delivers that.
local ffi = require 'ffi'
local Staging = require '_ops.nn.direct.staging'
local axes = require '_ops.nn.direct.axes'
local cuts = require '_ops.nn.cuts'
local rows = require '_backend.simd.direct.rows'
local stages = require '_backend.simd.stages'
local sums = require '_backend.simd.direct.sums'
local ceil, floor, min, max = math.ceil, math.floor, math.min, math.max
local ipairs, setmetatable, areas = ipairs, setmetatable, stages.areas

local PRODUCT_BYTES, STAGING_BYTES, RUN_BYTES = 2 ^ 18, 2 ^ 18, 2 ^ 14
-- The terms of one call, whose vectors should stay in the first cache; the vectors that repay
-- reading the weights; and the widest box.
local TERMS, LEAST_VECTORS, WIDEST = 128, 18, 256
local List = ffi.typeof('int64_t[?]')

local Plan = {}
Plan.__index = Plan

local function newPlan(g, kind, isBackward)
   local from, to = g.inputPlanes / g.groups, g.outputPlanes / g.groups
   local plan = {
      g = g, schedule = stages.schedule(kind), shapes = {},
      down = axes.new(g, 1, isBackward), across = axes.new(g, 2, isBackward),
      -- In a group: the planes, and the weight's strides between them.
      sources = from, targets = to, bySource = g.taps, byTarget = from * g.taps,
   }
   if isBackward then
      plan.sources, plan.targets, plan.bySource, plan.byTarget = to, from, plan.byTarget, g.taps
   end
   plan.phases = #plan.down.phases * #plan.across.phases
   return setmetatable(plan, Plan)
end

-- What all boxes of one size share.
function Plan:shapeOf(box)
   local key =
      (box.images * (self.down.count + 1) + box.rows) * (self.across.count + 1) + box.columns
   if not self.shapes[key] then
      local g, schedule = self.g, self.schedule
      local staging = Staging.new(schedule, self.down, self.across, box, self.sources * g.groups,
                                  self.planesInJob * g.taps)
      local vectors = ceil(staging.length / schedule.lanes)
      self.shapes[key] = {
         staging = staging, vectors = vectors, run = (vectors + 1 - vectors % 2) * schedule.lanes,
         depth = cuts.even(self.sources, min(TERMS * self.phases / g.taps,
                                             STAGING_BYTES / schedule.kind.bytes / staging.plane)),
         weighings = {}, deliveries = {},
      }
   end
   return self.shapes[key]
end

function Plan:terms(shape, ys, xs, depth)
   local taps, bytes = #ys * #xs, self.schedule.kind.bytes
   local list = List(depth * taps * sums.TERM_WORDS)
   for term = 0, depth * taps - 1 do
      local plane, tap, at = floor(term / taps), term % taps, term * sums.TERM_WORDS
      local y, x = ys[floor(tap / #xs) + 1], xs[tap % #xs + 1]
      local weight = plane * self.bySource + y.index * self.g.kernel[2] + x.index
      list[at] = bytes * weight
      list[at + 1] = bytes * (plane * shape.staging.plane + shape.staging:place(y, x))
      list[at + 2] = bytes * (weight + (sums.ROWS + term % sums.ROWS) * self.byTarget)
   end
   return list, depth * taps
end

-- One description serves every step, since pictures of changing sizes need many.
local WEIGHING = {
   counts = {0}, loops = {0, 0},
   {0, area = areas.WEIGHT}, {0, 0, area = areas.STAGING}, {0, 0, area = areas.PRODUCTS},
}

function Plan:weighing(shape, band, tile, list, count, start)
   local step, schedule = WEIGHING, self.schedule
   local weights, staged, products = step[1], step[2], step[3]
   step.kernel, step.list = sums.weigh(schedule.kind, band.size, tile.size, start), list
   step.counts[1], step.loops[1], step.loops[2] = count, band.count, tile.count
   weights[1], weights.down = band.size * self.byTarget, self.byTarget
   staged[2] = tile.size * schedule.lanes
   products[1], products[2], products.down = band.size * shape.run, staged[2], shape.run
   return schedule:step(step)
end

-- The calls that add `depth` staged planes to `planes` of the target, in every phase.
function Plan:weighings(shape, depth, planes, start)
   local schedule, lanes, calls, phase = self.schedule, self.schedule.lanes, {}, 0
   for _, ys in ipairs(self.down.phases) do
      for _, xs in ipairs(self.across.phases) do
         local at = phase * planes * shape.run
         if #ys * #xs > 0 then
            local list, count = self:terms(shape, ys, xs, depth)
            for _, band in ipairs(cuts.parts(planes, sums.ROWS)) do
               for _, tile in ipairs(cuts.parts(shape.vectors, sums.vectorsFor(band.size))) do
                  calls[#calls + 1] = {
                     self:weighing(shape, band, tile, list, count, start),
                     band.first * self.byTarget, tile.first * lanes,
                     at + band.first * shape.run + tile.first * lanes,
                  }
               end
            end
         elseif start == 'zero' then
            calls[#calls + 1] =
               {schedule:clearing(areas.PRODUCTS, planes * shape.run), at, isClear = true}
         end
         phase = phase + 1
      end
   end
   return calls
end

function Plan:weigh(shape, depth, planes, start, weight)
   local key = (depth * (self.targets + 1) + planes) * (start == 'zero' and 1 or -1)
   shape.weighings[key] = shape.weighings[key] or self:weighings(shape, depth, planes, start)
   for _, call in ipairs(shape.weighings[key]) do
      self.schedule:call(call[1], call[2] + (call.isClear and 0 or weight), call[3], call[4])
   end
end

-- The calls that copy the sums of `height` x `width` positions of the target there.
function Plan:deliveries(shape, images, height, width, planes)
   local schedule, staging, calls = self.schedule, shape.staging, {}
   local downs, acrosses, line = #self.down.phases, #self.across.phases, self.across.target
   local area, isPaired = self.down.target * line, acrosses == 2
   for y = 0, min(downs, height) - 1 do
      for x = 0, isPaired and 0 or min(acrosses, width) - 1 do
         local counts =
            {isPaired and width or ceil((width - x) / acrosses), ceil((height - y) / downs)}
         if self.phases == 1 and width == line and width == staging.row then
            counts = {width * height, 1}
         end
         calls[#calls + 1] = {
            schedule:step{
               kernel = rows.deliver(schedule.kind, isPaired and 2 or 1,
                                     isPaired and 1 or acrosses, counts[1]),
               counts = counts, loops = {planes, images},
               {shape.run, staging.pitch, area = areas.PRODUCTS, down = staging.row,
                across = planes * shape.run},
               {area, self.targets * self.g.groups * area, area = areas.TARGET, down = downs * line,
                across = area},
               {1, area = areas.BIAS},
            },
            (y * acrosses + x) * planes * shape.run, y * line + x,
         }
      end
   end
   return calls
end

function Plan:deliver(shape, box, first, planes)
   local down, across = self.down, self.across
   local top, left = box.top * #down.phases, box.left * #across.phases
   local height = min(box.rows * #down.phases, down.target - top)
   local width = min(box.columns * #across.phases, across.target - left)
   local key = (height * (across.target + 1) + width) * (self.targets + 1) + planes
   shape.deliveries[key] =
      shape.deliveries[key] or self:deliveries(shape, box.images, height, width, planes)
   local plane = box.image * self.targets * self.g.groups + first
   local start = (plane * down.target + top) * across.target + left
   for _, call in ipairs(shape.deliveries[key]) do
      self.schedule:call(call[1], call[2], start + call[3], first)
   end
end

function Plan:sum(shape, box, group, first, planes, isClean)
   local schedule = self.schedule
   local weight = group * self.sources * self.targets * self.g.taps + first * self.byTarget
   schedule:reserve(areas.PRODUCTS, self.phases * planes * shape.run + schedule.lanes)
   for plane = 0, self.sources - 1, shape.depth do
      local depth = min(shape.depth, self.sources - plane)
      shape.staging:fill(box, group * self.sources + plane, depth, isClean or plane > 0)
      self:weigh(shape, depth, planes, plane == 0 and 'zero' or 'old',
                 weight + plane * self.bySource)
   end
   self:deliver(shape, box, group * self.targets + first, planes)
end

-- Boxes shrink until every thread has a few jobs, and then the planes are shared out too.
function Plan:cut(threads)
   local g, bytes, least = self.g, self.schedule.kind.bytes, LEAST_VECTORS * self.schedule.lanes
   local room, jobs = PRODUCT_BYTES / bytes / self.phases, threads == 1 and 1 or 4 * threads
   local positions = g.batch * self.down.count * self.across.count
   local capacity =
      max(least, min(room / self.targets, RUN_BYTES / bytes, positions * g.groups / jobs))
   local boxes = cuts.boxes(g.batch, self.down.count, self.across.count, capacity, WIDEST)
   local count = ceil(self.targets / max(1.5 * room / boxes[1].count, sums.ROWS))
   while #boxes * g.groups * count < jobs and #boxes * g.groups * count % threads > 0 do
      count = count + 1
   end
   self.planesInJob = min(self.targets, ceil(self.targets / count / sums.ROWS) * sums.ROWS)
   return boxes
end

---@param g Geometry
---@param kind Kind
---@param isBackward boolean
---@param threads integer changes no result
---@return Schedule
return function(g, kind, isBackward, threads)
   local plan = newPlan(g, kind, isBackward)
   local boxes = plan:cut(threads)
   -- Neighbouring groups go to one job, which clears once and prefetches for itself.
   local together = cuts.even(g.groups, #boxes * g.groups / (8 * threads))
   for _, box in ipairs(boxes) do
      local shape = plan:shapeOf(box)
      for first = 0, plan.targets - 1, plan.planesInJob do
         for group = 0, g.groups - 1 do
            plan:sum(shape, box, group, first, min(plan.planesInJob, plan.targets - first),
                     group % together > 0)
            if (group + 1) % together == 0 or group + 1 == g.groups then plan.schedule:endJob() end
         end
      end
   end
   plan.schedule:endStage()
   return plan.schedule
end
