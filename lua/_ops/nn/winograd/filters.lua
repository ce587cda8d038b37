-- The methods of `steps.lua` that take the weight to a spectrum, and a spectrum to its gradient.
local areas = require('_backend.simd.stages').areas
local move = require '_backend.simd.winograd.cells'
local floor = math.floor

local WEIGHT, BIAS, STAGING = areas.WEIGHT, areas.BIAS, areas.STAGING

local Steps = {}

-- The weight's strides between planes of the target, and of the source. Backwards they swap roles.
local function weightStrides(p)
   local taps = p.kernel * p.kernel
   if p.pass == 'forward' then return p.source.count * taps, taps end
   return taps, p.target.count * taps
end

-- Where a phase starts within a filter of cells.
function Steps:firstTap(phase)
   return (floor(phase / 2) * self.p.kernel + phase % 2) * self.lanes
end

-- The step that stages the filters from `count` planes of the source to a cell of so many planes.
function Steps:gatherer(planes, count)
   local key, taps = count * self.lanes + planes, self.p.kernel * self.p.kernel
   if self.gatherers[key] then return self.gatherers[key] end
   local across, down = weightStrides(self.p)
   local isOneRun = down == taps
   local length = isOneRun and count * taps or taps
   self.gatherers[key] = self.schedule:step{
      kernel = move(self.p.kind, 'gather', planes), counts = {length, length},
      loops = {isOneRun and 1 or count},
      {down, area = WEIGHT, across = across, down = isOneRun and length or 4 * down},
      {taps * self.lanes, area = STAGING},
   }
   return self.gatherers[key]
end

-- The step that transforms a phase of them, whose taps are `across` apart.
function Steps:filterer(filters, width, across)
   local p, lanes = self.p, self.lanes
   self.filterers[width] = self.filterers[width] or self.schedule:step{
      kernel = self:kernel('filter'), loops = {lanes},
      {p.kernel * p.kernel * lanes, area = STAGING, across = across, down = p.kernel * across},
      {width * lanes, area = filters.area, across = filters.pitch, down = p.side * filters.pitch},
   }
   return self.filterers[width]
end

---Transforms a panel's filters for `cells` cells of the source, from `first`, to `offset`.
function Steps:filters(filters, offset, panel, first, cells)
   local p, lanes, width, schedule = self.p, self.lanes, self:width(panel), self.schedule
   local sourcePhases, targetPhases = p.source.stride ^ 2, p.target.stride ^ 2
   local across, down = weightStrides(p)
   local size, apart, turn = lanes * p.kernel * p.kernel * lanes, p.kernel / p.taps * lanes, 0
   -- Backwards, each filter is turned round.
   if p.pass ~= 'forward' then apart, turn = -apart, (p.taps - 1) * (p.kernel + 1) * apart end
   local transform = self:filterer(filters, width, apart)
   schedule:reserve(STAGING, size)
   for from = first, first + cells - 1, sourcePhases do
      local present = self:planesIn(p.source, from / sourcePhases)
      if present < lanes then schedule:call(schedule:clearing(STAGING, size)) end
      for to = panel, panel + width - 1 do
         local cell = floor(to / targetPhases)
         if to == panel or targetPhases == 1 then
            schedule:call(self:gatherer(self:planesIn(p.target, cell), present),
                          (cell * across + from / sourcePhases * down) * lanes)
         end
         for phase = 0, sourcePhases - 1 do
            schedule:call(transform, turn + self:firstTap(phase + to % targetPhases),
                          offset + ((from + phase - first) * lanes * width + to - panel) * lanes)
         end
      end
   end
end

---The elements of the weight's gradient for a cell of the target: [source planes][taps] cells.
function Steps:gradientSize()
   return self.p.source.cells * self.lanes * self.p.taps * self.p.taps * self.lanes
end

---Adds a panel's filters at `offset` to the gradient at `total` in COMMON.
function Steps:gradient(total, filters, offset, panel, isFirst)
   local p, lanes, width, stride = self.p, self.lanes, self:width(panel), self.p.source.stride
   local filter, phases = p.kernel * p.kernel * lanes, stride * stride
   local step = self:once('gradient ' .. width .. (isFirst and ' first' or ''), function()
      local sums = {self:gradientSize(), filter, lanes * filter, area = areas.COMMON,
                    across = stride * lanes, down = stride * p.kernel * lanes}
      return {
         kernel = self:kernel('gradFilter'), loops = {width, lanes, p.source.cells / phases},
         {lanes, width * lanes, phases * lanes * width * lanes, area = filters.area,
          across = filters.pitch, down = p.side * filters.pitch},
         sums, isFirst and {area = BIAS} or sums,
      }
   end)
   for phase = 0, phases - 1 do
      local place = total + panel * self:gradientSize() + self:firstTap(phase)
      self.schedule:call(step, offset + phase * lanes * width * lanes, place,
                         isFirst and 0 or place)
   end
end

---Adds a cell of that gradient to WEIGHT, times the element that follows a cell of zeros in BIAS.
function Steps:deliver(total, cell)
   local p, planes = self.p, self:planesIn(self.p.target, cell)
   local length = p.source.count * p.kernel * p.kernel
   self.schedule:call(self:once('deliver ' .. planes, function()
      return {
         kernel = move(p.kind, 'add', planes), counts = {length, length},
         {area = WEIGHT, across = length, down = 4 * self.lanes}, {area = areas.COMMON},
         {area = BIAS},
      }
   end), cell * self.lanes * length, total + cell * self:gradientSize(), self.lanes)
end

return Steps
