-- The steps of a Winograd convolution. The tiles of a batch are taken in chunks that fit the cache,
-- each in two stages. The first transforms the source's tiles, a job for every CELL planes.
-- The second has a job for every CELL planes of the target, which transforms its own filters,
-- multiplies, and transforms back: the whole transformed weight, four times the size, never exists.
local kernels = require '_backend.simd.winograd.kernels'
local matrices = require '_ops.nn.winograd.matrices'
local stages = require '_backend.simd.winograd.stages'
local CELL = require('_ops.nn.winograd.problem').CELL
local floor, ceil, min, max = math.floor, math.ceil, math.min, math.max
local ipairs, setmetatable = ipairs, setmetatable

local plan = {}

local SIDE, POINTS, HALF = matrices.SIDE, matrices.SIDE ^ 2, CELL / 2
-- A chunk has enough tiles to repay the transform of the filters, and more while they are small.
local CHUNK_TILES, CHUNK_FLOATS = 256, 2 ^ 19

local SOURCE, TARGET, WEIGHT, BIAS, TILES, STAGING, FILTERS, PRODUCTS = 0, 1, 2, 3, 4, 5, 6, 7
---The areas of memory. Threads share TILES; each has its own STAGING, FILTERS and PRODUCTS.
plan.areas = {
   SOURCE = SOURCE, TARGET = TARGET, WEIGHT = WEIGHT, BIAS = BIAS,
   TILES = TILES, STAGING = STAGING, FILTERS = FILTERS, PRODUCTS = PRODUCTS,
}

local transformsByTaps = {}

local function transformsFor(taps)
   if not transformsByTaps[taps] then
      local m = matrices.forFilter(taps)
      transformsByTaps[taps] = {
         input = kernels.transform(m.input), filter = kernels.transform(m.filter),
         output = kernels.transform(m.output, true), gradOutput = kernels.transform(m.gradOutput),
         gradFilter = kernels.transform(m.gradFilter, true),
      }
   end
   return transformsByTaps[taps]
end

-- Collects the steps of one chunk: `images` x `rows` x `columns` tiles from (`top`, `left`).
local Chunk = {}
Chunk.__index = Chunk

function Chunk:add(step) self.steps[#self.steps + 1] = step end

function Chunk:reserve(area, floats) self.floats[area] = max(self.floats[area] or 0, floats) end

function Chunk:finishStage(planes)
   self.stages[#self.stages + 1], self.steps = stages.new(planes / CELL, self.steps), {}
end

-- Reserves a matrix of `cells` cells for each point of a tile, and returns their pitch. The gap
-- keeps them out of each other's cache sets, and lets a product take a few rows too many.
function Chunk:spectrum(area, cells)
   local pitch = (cells + 7 - cells % 2) * CELL
   self:reserve(area, POINTS * pitch)
   return pitch
end

-- Copies `loops[1]` adjacent positions, in further loops, between planes and STAGING.
function Chunk:move(direction, loops, planes, cells)
   local done = 0
   for _, width in ipairs{4, 1} do
      local count = floor((loops[1] - done) / width)
      self:add{
         kernel = kernels.move(direction, width), loops = {count, loops[2], loops[3]},
         {width, planes[1], planes[2], area = planes.area, offset = planes.offset + done,
          job = planes.job, across = planes.across},
         {width * CELL, cells[1], cells[2], area = STAGING, offset = cells.offset + done * CELL},
      }
      done = done + count * width
   end
end

-- Lays out in STAGING the rectangle under the chunk's tiles, which are `side` positions wide and
-- start `pad` early. `inside` is its part within the planes, and `tiles` a transform's operand.
function Chunk:window(area, planes, side, pad)
   local step, height, width = self.step, planes.size[1], planes.size[2]
   local rows, columns = (self.rows - 1) * step + side, (self.columns - 1) * step + side
   local top, left = self.top * step - pad[1], self.left * step - pad[2]
   local y, x = max(top, 0), max(left, 0)
   local rowsInside, columnsInside = min(top + rows, height) - y, min(left + columns, width) - x
   local down, image = columns * CELL, rows * columns * CELL
   self:reserve(STAGING, self.images * image)
   return {
      inside = {columnsInside, columnsInside > 0 and rowsInside or 0, self.images},
      overhangs = rowsInside < rows or columnsInside < columns,
      count = self.images * rows * columns,
      planes = {width, planes.count * height * width, area = area, offset = y * width + x,
                job = CELL * height * width, across = height * width},
      cells = {down, image, offset = (y - top) * down + (x - left) * CELL},
      tiles = {HALF, step * CELL, step * down, image, area = STAGING, across = CELL, down = down},
   }
end

-- The chunk's tiles in a spectrum, as the operand of a transform.
function Chunk:tilesIn(area, pitch, job)
   return {HALF, CELL, self.columns * CELL, self.rows * self.columns * CELL,
           area = area, job = job, across = pitch, down = SIDE * pitch}
end

function Chunk:transformPlanes(kernel, area, planes, side, pad, into)
   local window = self:window(area, planes, side, pad)
   if window.overhangs then
      self:add{kernel = kernels.clear(), loops = {window.count}, {CELL, area = STAGING}}
   end
   self:move('gather', window.inside, window.planes, window.cells)
   self:add{kernel = kernel, loops = self.tileLoops, window.tiles, into}
end

local NO_PAD = {0, 0}

-- The first stage. Returns the pitch of TILES, whose matrices are [planes / CELL][tiles] cells.
function Chunk:transformSource(p)
   local pitch = self:spectrum(TILES, p.source.count / CELL * self.tiles)
   self:transformPlanes(self.transforms.input, SOURCE, p.source, SIDE, p.pad,
                        self:tilesIn(TILES, pitch, self.tiles * CELL))
   self:finishStage(p.source.count)
   return pitch
end

-- Transforms a job's filters into FILTERS, which holds those of every job if they are `kept`.
function Chunk:transformFilters(p, pitch, kept)
   local taps, planes = p.taps * p.taps, p.source.count
   local filters = {HALF, taps * CELL, area = STAGING, across = CELL, down = p.taps * CELL}
   self:reserve(STAGING, planes * taps * CELL)
   if p.pass == 'forward' then
      self:move('gather', {planes * taps, 1, 1},
                {area = WEIGHT, offset = 0, job = CELL * planes * taps, across = planes * taps},
                {offset = 0})
   else
      -- The planes swap roles and each filter is turned round.
      self:move('gather', {taps, planes, 1},
                {p.target.count * taps, area = WEIGHT, offset = 0, job = CELL * taps,
                 across = taps},
                {taps * CELL, offset = 0})
      filters.offset, filters.across, filters.down = (taps - 1) * CELL, -CELL, -filters.down
   end
   self:add{
      kernel = self.transforms.filter, loops = {2, planes}, filters,
      {HALF, CELL, area = FILTERS, job = kept and POINTS * pitch,
       across = pitch, down = SIDE * pitch},
   }
end

-- How many rows a product takes at once: the most that the registers hold, unless fewer waste less.
local function rowsAtOnce(rows)
   local function cost(count) return ceil(rows / count) * (count + 0.25) end
   local best = 6
   for count = 5, 4, -1 do
      if cost(count) < cost(best) then best = count end
   end
   return best
end

function Chunk:convolve(p, kept)
   local tilePitch = self:transformSource(p)
   local filterPitch = self:spectrum(FILTERS, p.source.count)
   local pitch, rows = self:spectrum(PRODUCTS, self.tiles), rowsAtOnce(self.tiles)
   if not kept then self:transformFilters(p, filterPitch) end
   self:add{
      kernel = kernels.product(rows, 'lanes'), loops = {ceil(self.tiles / rows), POINTS},
      repeats = p.source.count / CELL,
      {rows * CELL, tilePitch, area = TILES, down = self.tiles * CELL},
      {0, filterPitch, area = FILTERS, job = kept and POINTS * filterPitch},
      {rows * CELL, pitch, area = PRODUCTS},
   }
   local window = self:window(TARGET, p.target, self.step, NO_PAD)
   self:add{
      kernel = self.transforms.output, loops = self.tileLoops,
      self:tilesIn(PRODUCTS, pitch), window.tiles, {HALF, area = BIAS, job = CELL},
   }
   self:move('scatter', window.inside, window.planes, window.cells)
   self:finishStage(p.target.count)
end

-- TARGET is the output's gradient. Adds to WEIGHT, as [target planes / CELL][planes][taps] cells.
function Chunk:correlate(p)
   local tilePitch, planes, taps = self:transformSource(p), p.source.count, p.taps * p.taps
   local pitch, filterPitch = self:spectrum(PRODUCTS, self.tiles), self:spectrum(FILTERS, planes)
   self:transformPlanes(self.transforms.gradOutput, TARGET, p.target, self.step, NO_PAD,
                        self:tilesIn(PRODUCTS, pitch))
   local rows = 4
   self:add{
      kernel = kernels.product(rows, 'cells'), loops = {CELL / rows, planes / CELL, POINTS},
      repeats = self.tiles,
      {rows, self.tiles * CELL, tilePitch, area = TILES, down = CELL},
      {0, 0, pitch, area = PRODUCTS},
      {rows * CELL, CELL * CELL, filterPitch, area = FILTERS},
   }
   local sums = {HALF, taps * CELL, area = WEIGHT, job = planes * taps * CELL,
                 across = CELL, down = p.taps * CELL}
   self:add{
      kernel = self.transforms.gradFilter, loops = {2, planes},
      {HALF, CELL, area = FILTERS, across = filterPitch, down = SIDE * filterPitch}, sums, sums,
   }
   self:finishStage(p.target.count)
end

-- The size of the fewest equal parts of at most `limit`.
local function evenPart(total, limit)
   return ceil(total / ceil(total / max(floor(limit), 1)))
end

---@class WinogradPlan
---@field floats table<integer, integer> the room that each working area needs
---@field images integer how many images are taken together
---@field stages table<integer, Stage[]> for that many images, and for the batch's remainder
---@field keeping? Stage transforms all the filters, if they are kept

---@param p WinogradProblem
---@param kept boolean the filters are transformed beforehand
---@return WinogradPlan
function plan.new(p, kept)
   local limit = max(CHUNK_TILES, CHUNK_FLOATS / POINTS / max(p.source.count, 64))
   local columns = evenPart(p.columns, limit)
   local rows = evenPart(p.rows, limit / columns)
   local images = evenPart(p.batch, limit / (p.rows * p.columns))
   local new = {floats = {}, images = images, stages = {}}
   local chunk = setmetatable({
      floats = new.floats, steps = {}, step = p.step, transforms = transformsFor(p.taps),
   }, Chunk)
   for _, count in ipairs{images, p.batch % images > 0 and p.batch % images or nil} do
      chunk.images, chunk.stages = count, {}
      for top = 0, p.rows - 1, rows do
         for left = 0, p.columns - 1, columns do
            chunk.top, chunk.rows = top, min(rows, p.rows - top)
            chunk.left, chunk.columns = left, min(columns, p.columns - left)
            chunk.tiles = count * chunk.rows * chunk.columns
            chunk.tileLoops = {2, chunk.columns, chunk.rows, count}
            if p.pass == 'backwardWeights' then chunk:correlate(p) else chunk:convolve(p, kept) end
         end
      end
      new.stages[count] = chunk.stages
   end
   if kept then
      chunk:transformFilters(p, chunk:spectrum(FILTERS, p.source.count), true)
      new.keeping = stages.new(p.target.count / CELL, chunk.steps)
   end
   return new
end

return plan
