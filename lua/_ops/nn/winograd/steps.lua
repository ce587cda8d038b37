-- The calls that a Winograd schedule is made of. A spectrum has a matrix for each point of a tile:
-- that of the source is [cells][tiles], and a panel, which is one or two cells of the target's
-- planes, has PRODUCTS as [tiles][width] and filters as [source planes][width].
local areas = require('_backend.simd.stages').areas
local matrices = require '_ops.nn.winograd.matrices'
local move = require '_backend.simd.winograd.cells'
local products = require '_backend.simd.winograd.products'
local stages = require '_backend.simd.stages'
local ceil, floor, min, max, concat = math.ceil, math.floor, math.min, math.max, table.concat
local setmetatable = setmetatable

local SOURCE, TARGET, BIAS = areas.SOURCE, areas.TARGET, areas.BIAS
local STAGING, PRODUCTS = areas.STAGING, areas.PRODUCTS
local WIDTH, NO_PAD = products.WIDTH, {0, 0}

local transform = require('_backend.simd.winograd.transforms')(function(name, taps, side)
   return matrices.forFilter(taps, side)[name], name == 'output' or name == 'gradFilter'
end)

---@class Spectrum
---@field area integer
---@field offset integer
---@field pitch integer from one point's matrix to the next
---@field size integer

---@class WinogradSteps
local Steps = setmetatable({}, {__index = require '_ops.nn.winograd.filters'})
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
-- `pad` early. With a stride it has the rows of one phase, and the columns of both.
-- Boxes that meet the planes' edges alike share a window, and with it their steps.
function Steps:window(area, planes, box, side, pad, phase)
   local step, lanes, height, width = self.p.step, self.lanes, planes.size[1], planes.size[2]
   local stride = planes.stride
   local rows, columns = (box.rows - 1) * step + side, ((box.columns - 1) * step + side) * stride
   local top = (box.top * step - pad[1]) * stride + phase - planes.margin[1]
   local left = (box.left * step - pad[2]) * stride - planes.margin[2]
   local above, x = max(ceil(-top / stride), 0), max(left, 0)
   local rowsInside = min(rows, ceil((height - top) / stride)) - above
   local columnsInside = min(left + columns, width) - x
   local key =
      concat({area, box.images, rows, columns, above, x - left, rowsInside, columnsInside}, ' ')
   if not self.known[key] then
      local size = box.images * rows * columns * lanes
      self.schedule:reserve(STAGING, size)
      self.known[key] = {
         area = area, planes = planes, box = box, rows = rowsInside, columns = columnsInside,
         down = columns * lanes, image = rows * columns * lanes,
         margin = (above * columns + x - left) * lanes, moves = {}, transforms = {},
         clear = (rowsInside < rows or columnsInside < columns)
            and self.schedule:clearing(STAGING, size),
      }
   end
   return self.known[key], (box.image * planes.count * height + top + above * stride) * width + x
end

-- Moves a cell's planes, of which the first starts at `start`, to or from a window.
function Steps:move(direction, w, start, cell)
   if w.rows < 1 or w.columns < 1 then return end
   local planes, row = self:planesIn(w.planes, cell), w.planes.size[2] * w.planes.stride
   local area, isWhole = w.planes.size[1] * w.planes.size[2], w.columns == row
   w.moves[planes] = w.moves[planes] or self.schedule:step{
      kernel = move(self.p.kind, direction, planes),
      loops = {isWhole and 1 or w.rows, w.box.images},
      counts = {isWhole and w.rows * row or w.columns, w.columns},
      {row, w.planes.count * area, area = w.area, across = area,
       down = area <= 4 * self.lanes and self.lanes * area or isWhole and 2 * self.lanes or row},
      {w.down, w.image, area = STAGING, down = w.down - w.columns * self.lanes},
   }
   self.schedule:call(w.moves[planes], start + cell * self.lanes * area, w.margin)
end

-- The step between a window's tiles and a spectrum, where they are `width` cells apart.
function Steps:transform(name, w, spectrum, width)
   if not w.transforms[width] then
      local box, step, tile = w.box, self.p.step, width * self.lanes
      local across = w.planes.stride * self.lanes
      local staged = {step * across, step * w.down, w.image, area = STAGING, across = across,
                      down = w.down}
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
   local p, schedule, stride = self.p, self.schedule, self.p.source.stride
   for y = 0, stride - 1 do
      local w, start = self:window(SOURCE, p.source, box, p.side, p.pad, y)
      if w.clear then schedule:call(w.clear) end
      for cell = first + y * stride, last, stride * stride do
         self:move('gather', w, start, floor(cell / stride / stride))
         for x = 0, stride - 1 do
            schedule:call(self:transform('input', w, tiles, 1), x * self.lanes,
                          tiles.offset + ((cell + x) * self.capacity + box.at) * self.lanes)
         end
      end
   end
end

---Turns a box of a panel's products into the target or, for the weight's gradient, the reverse.
---With a stride, a panel is the two phases that share their rows.
function Steps:target(box, sums, panel)
   local p, schedule, width, stride = self.p, self.schedule, self:width(panel), self.p.target.stride
   local y, isRead = panel / WIDTH % stride, p.pass == 'backwardWeights'
   box[y] = box[y] or {self:window(TARGET, p.target, box, p.step, NO_PAD, y)}
   local w, start = box[y][1], box[y][2]
   if isRead and w.clear then schedule:call(w.clear) end
   for cell = panel, panel + width - 1 do
      local place, x = sums.offset + (box.at * width + cell - panel) * self.lanes, cell % stride
      if isRead then
         self:move('gather', w, start, cell)
         schedule:call(self:transform('gradOutput', w, sums, width), 0, place)
      else
         schedule:call(self:transform('output', w, sums, width), place, x * self.lanes,
                       cell * self.lanes)
         if x == stride - 1 then self:move('scatter', w, start, floor(cell / stride / stride)) end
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

return Steps
