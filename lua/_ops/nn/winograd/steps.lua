-- The calls that a Winograd schedule is made of. A spectrum has a matrix for each point of a tile:
-- that of the source is [cells][tiles], and a panel, which is one or two cells of the target's
-- planes, has PRODUCTS as [tiles][width] and filters as [source planes][width].
local areas = require('_backend.simd.stages').areas
local matrices = require '_ops.nn.winograd.matrices'
local move = require '_backend.simd.winograd.cells'
local products = require '_backend.simd.winograd.products'
local stages = require '_backend.simd.stages'
local ceil, min, max, concat, setmetatable =
   math.ceil, math.min, math.max, table.concat, setmetatable

local SOURCE, TARGET, WEIGHT, BIAS = areas.SOURCE, areas.TARGET, areas.WEIGHT, areas.BIAS
local STAGING, PRODUCTS = areas.STAGING, areas.PRODUCTS
local WIDTH, NO_PAD = products.WIDTH, {0, 0}
-- Filters are gathered for so many planes at a time, which stay in the first cache.
local FILTER_PLANES = 16

local transform = require('_backend.simd.winograd.transforms')(function(name, taps, side)
   return matrices.forFilter(taps, side)[name], name == 'output' or name == 'gradFilter'
end)

---@class Spectrum
---@field area integer
---@field offset integer
---@field pitch integer from one point's matrix to the next
---@field size integer

---@class WinogradSteps
local Steps = {}
Steps.__index = Steps

---@param p WinogradProblem
---@param capacity integer the most tiles in a spectrum
---@return WinogradSteps
function Steps.new(p, capacity)
   local schedule = stages.schedule(p.kind)
   return setmetatable({
      p = p, schedule = schedule, lanes = schedule.lanes, capacity = capacity, known = {},
      points = p.side * p.side, gatherers = {}, filterers = {},
   }, Steps)
end

---Lays out matrices of `cells` cells. The gap keeps them out of each other's cache sets, and lets a
---product take a few rows too many.
---@return Spectrum
function Steps:spectrum(area, cells, offset, copies)
   local pitch = (cells + WIDTH * products.ROWS + 1 - cells % 2) * self.lanes
   local size = self.points * pitch
   self.schedule:reserve(area, offset + size * (copies or 1))
   return {area = area, offset = offset, pitch = pitch, size = size}
end

---The step that `describe` gives, which is asked once for each key.
function Steps:once(key, describe)
   self.known[key] = self.known[key] or self.schedule:step(describe())
   return self.known[key]
end

function Steps:kernel(name) return transform(self.p.kind, name, self.p.taps, self.p.side) end

---How many cells the panel has that starts at a cell of the target.
function Steps:width(cell) return min(WIDTH, self.p.target.cells - cell) end

function Steps:planesIn(planes, cell) return min(self.lanes, planes.count - cell * self.lanes) end

-- Lays out in STAGING the rectangle under a box of tiles, which are `side` positions wide and start
-- `pad` early. Boxes that meet the planes' edges alike share a window, and with it their steps.
function Steps:window(area, planes, box, side, pad)
   local step, lanes, height, width = self.p.step, self.lanes, planes.size[1], planes.size[2]
   local rows, columns = (box.rows - 1) * step + side, (box.columns - 1) * step + side
   local top, left = box.top * step - pad[1], box.left * step - pad[2]
   local y, x = max(top, 0), max(left, 0)
   local rowsInside, columnsInside = min(top + rows, height) - y, min(left + columns, width) - x
   local key =
      concat({area, box.images, rows, columns, y - top, x - left, rowsInside, columnsInside}, ' ')
   if not self.known[key] then
      local size = box.images * rows * columns * lanes
      self.schedule:reserve(STAGING, size)
      self.known[key] = {
         area = area, planes = planes, box = box, rows = rowsInside, columns = columnsInside,
         down = columns * lanes, image = rows * columns * lanes,
         margin = ((y - top) * columns + x - left) * lanes, moves = {}, transforms = {},
         clear = (rowsInside < rows or columnsInside < columns)
            and self.schedule:clearing(STAGING, size),
      }
   end
   return self.known[key], (box.image * planes.count * height + y) * width + x
end

-- Moves a cell's planes, of which the first starts at `start`, to or from a window.
function Steps:move(direction, w, start, cell)
   if w.rows < 1 or w.columns < 1 then return end
   local planes, width = self:planesIn(w.planes, cell), w.planes.size[2]
   local area, isWhole = w.planes.size[1] * width, w.columns == width
   w.moves[planes] = w.moves[planes] or self.schedule:step{
      kernel = move(self.p.kind, direction, planes),
      loops = {isWhole and 1 or w.rows, w.box.images},
      counts = {isWhole and w.rows * width or w.columns, w.columns},
      {width, w.planes.count * area, area = w.area, across = area,
       down = not isWhole and width or area <= 4 * self.lanes and self.lanes * area
          or 2 * self.lanes},
      {w.down, w.image, area = STAGING, down = w.down - w.columns * self.lanes},
   }
   self.schedule:call(w.moves[planes], start + cell * self.lanes * area, w.margin)
end

-- The step between a window's tiles and a spectrum, where they are `width` cells apart.
function Steps:transform(name, w, spectrum, width)
   if not w.transforms[width] then
      local box, step, tile = w.box, self.p.step, width * self.lanes
      local staged = {step * self.lanes, step * w.down, w.image, area = STAGING,
                      across = self.lanes, down = w.down}
      local spread = {tile, box.columns * tile, box.rows * box.columns * tile, area = spectrum.area,
                      across = spectrum.pitch, down = self.p.side * spectrum.pitch}
      if name == 'output' then staged, spread = spread, staged end
      w.transforms[width] = self.schedule:step{
         kernel = self:kernel(name), loops = {box.columns, box.rows, box.images},
         staged, spread, {area = BIAS},
      }
   end
   return w.transforms[width]
end

---Transforms some cells of a box of the source, whose first tile is `box.at` in the spectrum.
function Steps:source(box, tiles, first, last)
   local p, schedule = self.p, self.schedule
   local w, start = self:window(SOURCE, p.source, box, p.side, p.pad)
   if w.clear then schedule:call(w.clear) end
   for cell = first, last do
      self:move('gather', w, start, cell)
      schedule:call(self:transform('input', w, tiles, 1), 0,
                    tiles.offset + (cell * self.capacity + box.at) * self.lanes)
   end
end

---Turns a box of a panel's products into the target or, for the weight's gradient, the reverse.
function Steps:target(box, sums, panel)
   local p, schedule, width = self.p, self.schedule, self:width(panel)
   if not box.window then
      box.window, box.start = self:window(TARGET, p.target, box, p.step, NO_PAD)
   end
   local w, isRead = box.window, p.pass == 'backwardWeights'
   if isRead and w.clear then schedule:call(w.clear) end
   for cell = panel, panel + width - 1 do
      local place = sums.offset + (box.at * width + cell - panel) * self.lanes
      if isRead then
         self:move('gather', w, box.start, cell)
         schedule:call(self:transform('gradOutput', w, sums, width), 0, place)
      else
         schedule:call(self:transform('output', w, sums, width), place, 0, cell * self.lanes)
         self:move('scatter', w, box.start, cell)
      end
   end
end

-- The weight's strides between planes of the target, and of the source. Backwards they swap roles.
local function weightStrides(p)
   local taps = p.taps * p.taps
   if p.pass == 'forward' then return p.source.count * taps, taps end
   return taps, p.target.count * taps
end

-- The step that stages the filters from `count` planes of the source to a cell of so many planes.
function Steps:gatherer(planes, count)
   local key, taps = count * self.lanes + planes, self.p.taps * self.p.taps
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

-- The step that transforms them. Backwards, `way` is -1, which turns each filter round.
function Steps:filterer(filters, width, count, way)
   local key, lanes, taps = count * WIDTH + width, self.lanes, self.p.taps
   self.filterers[key] = self.filterers[key] or self.schedule:step{
      kernel = self:kernel('filter'), loops = {count},
      {taps * taps * lanes, area = STAGING, across = way * lanes, down = way * taps * lanes},
      {width * lanes, area = filters.area, across = filters.pitch,
       down = self.p.side * filters.pitch},
   }
   return self.filterers[key]
end

---Transforms a panel's filters for `cells` cells of the source, from `first`, to `offset`.
function Steps:filters(filters, offset, panel, first, cells)
   local p, lanes, width, schedule = self.p, self.lanes, self:width(panel), self.schedule
   local taps, beyond, way =
      p.taps * p.taps, (first + cells) * lanes, p.pass == 'forward' and 1 or -1
   local across, down = weightStrides(p)
   schedule:reserve(STAGING, FILTER_PLANES * taps * lanes)
   for plane = first * lanes, beyond - 1, FILTER_PLANES do
      local count = min(FILTER_PLANES, beyond - plane)
      local present = min(count, p.source.count - plane)
      if present < count then schedule:call(schedule:clearing(STAGING, count * taps * lanes)) end
      for cell = 0, width - 1 do
         schedule:call(self:gatherer(self:planesIn(p.target, panel + cell), present),
                       (panel + cell) * lanes * across + plane * down)
         schedule:call(self:filterer(filters, width, count, way),
                       way < 0 and (taps - 1) * lanes or 0,
                       offset + ((plane - first * lanes) * width + cell) * lanes)
      end
   end
end

---Multiplies `count` tiles by a panel's filters at `offset`, for `cells` cells from `first`.
function Steps:multiply(sums, tiles, count, filters, offset, panel, first, cells)
   local lanes, width, start = self.lanes, self:width(panel), first == 0 and 'zero' or 'old'
   self.schedule:call(self:once(concat({'multiply', count, width, cells, start}, ' '), function()
      local blocks = ceil(count / products.ROWS)
      local rows = ceil(count / blocks)
      return {
         kernel = products.kernel(self.p.kind, rows, width, 'lanes', start),
         loops = {blocks, self.points}, counts = {cells},
         {rows * lanes, tiles.pitch, area = tiles.area, down = self.capacity * lanes,
          across = tiles.pitch},
         {0, filters.pitch, area = filters.area, down = filters.pitch},
         {rows * width * lanes, sums.pitch, area = PRODUCTS},
      }
   end), tiles.offset + first * self.capacity * lanes, offset, sums.offset)
end

---Sums the products of `count` tiles and a panel's gradients into its filters at `offset`.
function Steps:correlate(filters, offset, tiles, count, sums, panel, start)
   local lanes, width = self.lanes, self:width(panel)
   self.schedule:call(self:once(concat({'correlate', count, width, start}, ' '), function()
      local rows = min(lanes, (products.ROWS + 2) / 2)
      return {
         kernel = products.kernel(self.p.kind, rows, width, 'cells', start),
         loops = {lanes / rows, self.p.source.cells, self.points}, counts = {count},
         {rows, self.capacity * lanes, tiles.pitch, area = tiles.area, down = lanes,
          across = self.capacity * lanes},
         {0, 0, sums.pitch, area = PRODUCTS, down = sums.pitch},
         {rows * width * lanes, lanes * width * lanes, filters.pitch, area = filters.area},
      }
   end), tiles.offset, sums.offset, offset)
end

---Adds a panel's filters at `offset` to the gradient at `total` in COMMON, which is
---[target cells][source planes][taps] cells.
function Steps:gradient(total, filters, offset, panel, isFirst)
   local p, lanes, width = self.p, self.lanes, self:width(panel)
   local filter = p.taps * p.taps * lanes
   local place = total + panel * p.source.count * filter
   self.schedule:call(self:once('gradient ' .. width .. (isFirst and ' first' or ''), function()
      local sums = {p.source.count * filter, filter, area = areas.COMMON, across = lanes,
                    down = p.taps * lanes}
      return {
         kernel = self:kernel('gradFilter'), loops = {width, p.source.count},
         {lanes, width * lanes, area = filters.area, across = filters.pitch,
          down = p.side * filters.pitch},
         sums, isFirst and {area = BIAS} or sums,
      }
   end), offset, place, isFirst and 0 or place)
end

---Adds a cell of that gradient to WEIGHT, times the element that follows a cell of zeros in BIAS.
function Steps:deliver(total, cell)
   local p, planes = self.p, self:planesIn(self.p.target, cell)
   local length = p.source.count * p.taps * p.taps
   self.schedule:call(self:once('deliver ' .. planes, function()
      return {
         kernel = move(p.kind, 'add', planes), counts = {length, length},
         {area = WEIGHT, across = length, down = 4 * self.lanes}, {area = areas.COMMON},
         {area = BIAS},
      }
   end), cell * self.lanes * length, total + cell * self.lanes * length, self.lanes)
end

return Steps
