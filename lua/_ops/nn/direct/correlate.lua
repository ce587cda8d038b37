-- Schedules the backward-weights pass, as dot products along boxes of positions. A job is a few
-- planes of the input. Where those are too few, the boxes are shared out too, and each share but
-- the first sums into a gradient of its own in COMMON.
local ffi = require 'ffi'
local Staging = require '_ops.nn.direct.staging'
local axes = require '_ops.nn.direct.axes'
local cuts = require '_ops.nn.cuts'
local rows = require '_backend.simd.direct.rows'
local stages = require '_backend.simd.stages'
local sums = require '_backend.simd.direct.sums'
local ceil, floor, min, max = math.ceil, math.floor, math.min, math.max
local ipairs, setmetatable, areas = ipairs, setmetatable, stages.areas

-- The rows of the output's gradient that a call reads should stay in the first cache.
local ROWS_BYTES, STAGING_BYTES, WIDEST = 20480, 2 ^ 19, 128
local JOBS, LEAST_SHARE = 16, 2 ^ 21
local List = ffi.typeof('int64_t[?]')

local Plan = {}
Plan.__index = Plan

function Plan:shapeOf(box)
   local key =
      (box.images * (self.down.count + 1) + box.rows) * (self.across.count + 1) + box.columns
   if not self.shapes[key] then
      local g, schedule, width = self.g, self.schedule, self.g.output[2]
      local staging = Staging.new(schedule, self.down, self.across, box, g.inputPlanes)
      local shape = {staging = staging, run = g.outputArea, area = areas.TARGET, dots = {}}
      -- The gradient is read as it lies if the box is one run of it.
      if box.images > 1 or box.columns < width then
         local vectors = ceil(box.count / schedule.lanes)
         shape.run, shape.area = (vectors + 1 - vectors % 2) * schedule.lanes, areas.PRODUCTS
         schedule:reserve(areas.PRODUCTS, self.targets * shape.run)
         shape.pack = schedule:step{
            kernel = rows.gather(schedule.kind, 1, box.columns), counts = {box.columns, box.rows},
            loops = {self.targets, box.images},
            {g.outputArea, g.outputPlanes * g.outputArea, area = areas.TARGET, down = width,
             across = 2 * g.outputArea},
            {shape.run, staging.pitch, area = areas.PRODUCTS, down = staging.row},
         }
      end
      self.shapes[key] = shape
   end
   return self.shapes[key]
end

-- Where `count` terms are in STAGING, from the one numbered `first`.
function Plan:terms(staging, first, count)
   local list, ys, xs = List(count), self.down.phases[1], self.across.phases[1]
   for i = 0, count - 1 do
      local plane, tap = floor((first + i) / self.g.taps), (first + i) % self.g.taps
      list[i] = self.schedule.kind.bytes
         * (plane * staging.plane + staging:place(ys[floor(tap / #xs) + 1], xs[tap % #xs + 1]))
   end
   return list
end

-- The calls for `depth` staged planes, which add to a gradient in `area`.
function Plan:dots(shape, depth, area)
   local schedule, calls, done, width = self.schedule, {}, 0, sums.DOT_TERMS
   while done < depth * self.g.taps do
      local groups = floor((depth * self.g.taps - done) / width)
      local list = groups > 0 and self:terms(shape.staging, done, groups * width)
      for _, band in ipairs(list and cuts.parts(self.targets, sums.DOT_ROWS) or {}) do
         calls[#calls + 1] = {
            schedule:step{
               kernel = sums.dots(schedule.kind, band.size, width), list = list,
               counts = {shape.staging.length, groups}, loops = {band.count},
               {band.size * shape.run, area = shape.area, down = shape.run}, {area = areas.STAGING},
               {band.size * self.row, area = area, down = self.row},
            },
            band.first * shape.run, band.first * self.row + done,
         }
      end
      done, width = done + groups * width, width / 2
   end
   return calls
end

function Plan:add(box, group, first, depth, area, total)
   local g, schedule, shape = self.g, self.schedule, box.shape
   local gradient = (box.image * g.outputPlanes + group * self.targets) * g.outputArea
      + box.top * g.output[2] + box.left
   shape.staging:fill(box, group * self.sources + first, depth, false)
   if shape.pack then schedule:call(shape.pack, gradient) end
   local key = depth * 8 + area
   shape.dots[key] = shape.dots[key] or self:dots(shape, depth, area)
   for _, call in ipairs(shape.dots[key]) do
      schedule:call(call[1], call[2] + (shape.pack and 0 or gradient), 0,
                    total + group * self.targets * self.row + first * g.taps + call[3])
   end
end

---The output's gradient is TARGET, and BIAS holds the scale.
---@param g Geometry
---@param kind Kind
---@return Schedule schedule whose `shares` but one add to a gradient in COMMON
return function(g, kind)
   local schedule, sources = stages.schedule(kind), g.inputPlanes / g.groups
   local plan = setmetatable({
      g = g, schedule = schedule, down = axes.new(g, 1, false), across = axes.new(g, 2, false),
      sources = sources, targets = g.outputPlanes / g.groups, row = sources * g.taps, shapes = {},
   }, Plan)
   local boxes = cuts.boxes(g.batch, g.output[1], g.output[2],
                            ROWS_BYTES / kind.bytes / min(plan.targets, sums.DOT_ROWS), WIDEST)
   for _, box in ipairs(boxes) do box.shape = plan:shapeOf(box) end
   local most = STAGING_BYTES / kind.bytes / boxes[1].shape.staging.plane
   local depth = cuts.even(sources, #boxes == 1 and min(most, ceil(sources / 2)) or most)
   local size = g.outputPlanes * plan.row
   schedule.shares = cuts.shares(min(#boxes, JOBS / (g.groups * ceil(sources / depth)),
                                     cuts.multiplications(g) / max(LEAST_SHARE, 1024 * size)))
   local each, together = #boxes / schedule.shares, cuts.even(g.groups, g.groups / (2 * JOBS))
   for share = 0, schedule.shares - 1 do
      for group = 0, g.groups - 1 do
         for first = 0, sources - 1, depth do
            for i = floor(share * each) + 1, floor((share + 1) * each) do
               plan:add(boxes[i], group, first, min(depth, sources - first),
                        share == 0 and areas.WEIGHT or areas.COMMON, max(share - 1, 0) * size)
            end
            if depth < sources then schedule:endJob() end
         end
         if depth == sources and ((group + 1) % together == 0 or group + 1 == g.groups) then
            schedule:endJob()
         end
      end
   end
   schedule:endStage()
   return schedule
end
