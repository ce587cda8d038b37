-- Shares out a Winograd convolution in one of two ways.
-- By tiles: the filters are transformed first, and each job takes a box of tiles from source to
-- target within its own cache.
-- By planes, where the transformed filters would be too large for that: one stage transforms a
-- chunk of tiles, and the next has a job for each panel, which transforms its own filters.
local Steps = require '_ops.nn.winograd.steps'
local areas = require('_backend.simd.stages').areas
local cuts = require '_ops.nn.cuts'
local products = require '_backend.simd.winograd.products'
local vectorBytes = require('_backend.simd.target').vectorBytes
local ceil, floor, min, max, ipairs = math.ceil, math.floor, math.min, math.max, ipairs

local plan = {}

local FILTERS, PRODUCTS, COMMON, WIDTH = areas.FILTERS, areas.PRODUCTS, areas.COMMON, products.WIDTH
-- The spectra of a box, and the tiles in it.
local BOX_BYTES, LEAST_BOX, MOST_BOX, WIDEST_BOX = 2 ^ 19, 56, 84, 28
-- By tiles: the most bytes of transformed filters, and the fewest boxes.
local MOST_FILTERS, LEAST_BOXES = 2 ^ 22, 4
-- By planes: the tiles of a chunk; and with few tiles, the source planes that are taken at a time.
local CHUNK, FEW_TILES, DEPTH = 196, 140, 64
local CELLS_IN_JOB = 4 -- all the phases of one

-- Lists of boxes, each with its `count` of tiles. A box learns where it is `at` among them.
local function chunksOf(boxes, capacity)
   local chunks, largest, each = {}, 0, cuts.even(#boxes, capacity / boxes[1].count)
   for first = 1, #boxes, each do
      local chunk = {count = 0}
      for i = first, min(first + each - 1, #boxes) do
         local box = boxes[i]
         chunk[#chunk + 1], box.at, chunk.count = box, chunk.count, chunk.count + box.count
      end
      chunks[#chunks + 1], largest = chunk, max(largest, chunk.count)
   end
   return chunks, largest
end

local function begin(p)
   local points = p.side * p.side
   local capacity = BOX_BYTES / (points * vectorBytes * (p.source.cells + WIDTH))
   local boxes = cuts.boxes(p.batch, p.rows, p.columns, min(max(capacity, LEAST_BOX), MOST_BOX),
                            WIDEST_BOX)
   local filterBytes = points * p.source.cells * p.target.cells * vectorBytes ^ 2 / p.kind.bytes
   local isByTiles = filterBytes <= MOST_FILTERS and #boxes >= LEAST_BOXES
   local chunks, largest = chunksOf(boxes, isByTiles and 1 or CHUNK)
   local steps = Steps.new(p, largest)
   local sums = steps:spectrum(PRODUCTS, WIDTH * largest, 0)
   local tiles = steps:spectrum(isByTiles and PRODUCTS or COMMON, p.source.cells * largest,
                                isByTiles and sums.size or 0)
   return steps, chunks, tiles, sums, isByTiles
end

local function transformChunk(steps, chunk, tiles)
   local cells = steps.p.source.cells
   for _, box in ipairs(chunk) do
      for first = 0, cells - 1, CELLS_IN_JOB do
         steps:source(box, tiles, first, min(first + CELLS_IN_JOB, cells) - 1)
         steps.schedule:endJob()
      end
   end
   steps.schedule:endStage()
end

local function panelsOf(p) return ceil(p.target.cells / WIDTH) end

local function placeOf(filters, panel) return filters.offset + panel / WIDTH * filters.size end

-- A first stage that transforms all the filters.
local function transformFilters(steps, area)
   local p = steps.p
   local filters = steps:spectrum(area, WIDTH * p.source.cells * steps.lanes, 0, panelsOf(p))
   for panel = 0, p.target.cells - 1, WIDTH do
      steps:filters(filters, placeOf(filters, panel), panel, 0, p.source.cells)
      steps.schedule:endJob()
   end
   steps.schedule:endStage()
   return filters
end

---The forward or the backward-data pass.
---@param p WinogradProblem
---@param kept boolean the first stage then puts the filters in FILTERS, which the caller provides,
---of `keptSize` elements
---@return Schedule
function plan.convolve(p, kept)
   local steps, chunks, tiles, sums, isByTiles = begin(p)
   local schedule, cells, depth = steps.schedule, p.source.cells, p.source.cells
   local isWhole, filters = kept or isByTiles
   if isWhole then
      filters = transformFilters(steps, kept and FILTERS or COMMON)
      schedule.keptSize, schedule.room[FILTERS] = schedule.room[FILTERS], nil
   else
      local phases = p.source.stride ^ 2
      if steps.capacity <= FEW_TILES then
         depth = phases * cuts.even(cells / phases, DEPTH / steps.lanes / phases)
      end
      filters = steps:spectrum(FILTERS, WIDTH * depth * steps.lanes, 0)
   end
   for _, chunk in ipairs(chunks) do
      if isByTiles then
         steps:source(chunk[1], tiles, 0, cells - 1)
      else
         transformChunk(steps, chunk, tiles)
      end
      for panel = 0, p.target.cells - 1, WIDTH do
         for first = 0, cells - 1, depth do
            local count = min(depth, cells - first)
            if not isWhole then steps:filters(filters, 0, panel, first, count) end
            steps:multiply(sums, tiles, chunk.count, filters,
                           isWhole and placeOf(filters, panel) or 0,
                           panel, first, count)
         end
         for _, box in ipairs(chunk) do steps:target(box, sums, panel) end
         if not isByTiles then schedule:endJob() end
      end
      if isByTiles then schedule:endJob() else schedule:endStage() end
   end
   if isByTiles then schedule:endStage() end
   return schedule
end

-- A job for each share of the boxes, with a gradient of its own.
local function correlateByTiles(steps, chunks, tiles, sums, totals)
   local p = steps.p
   local filters = steps:spectrum(FILTERS, WIDTH * p.source.cells * steps.lanes, 0, panelsOf(p))
   for share, total in ipairs(totals) do
      local first = floor((share - 1) * #chunks / #totals) + 1
      for i = first, floor(share * #chunks / #totals) do
         local box = chunks[i][1]
         steps:source(box, tiles, 0, p.source.cells - 1)
         for panel = 0, p.target.cells - 1, WIDTH do
            steps:target(box, sums, panel)
            steps:correlate(filters, placeOf(filters, panel), tiles, box.count, sums, panel,
                            i == first and 'zero' or 'old')
         end
      end
      for panel = 0, p.target.cells - 1, WIDTH do
         steps:gradient(total, filters, placeOf(filters, panel), panel, true)
      end
      steps.schedule:endJob()
   end
   steps.schedule:endStage()
end

local function correlateByPlanes(steps, chunks, tiles, sums, total)
   local filters = steps:spectrum(FILTERS, WIDTH * steps.p.source.cells * steps.lanes, 0)
   for i, chunk in ipairs(chunks) do
      transformChunk(steps, chunk, tiles)
      for panel = 0, steps.p.target.cells - 1, WIDTH do
         for _, box in ipairs(chunk) do steps:target(box, sums, panel) end
         steps:correlate(filters, 0, tiles, chunk.count, sums, panel, 'zero')
         steps:gradient(total, filters, 0, panel, i == 1)
         steps.schedule:endJob()
      end
      steps.schedule:endStage()
   end
end

---The backward-weights pass, with the output's gradient as TARGET. Only the last stage changes
---WEIGHT.
---@param p WinogradProblem
---@return Schedule
function plan.correlate(p)
   local steps, chunks, tiles, sums, isByTiles = begin(p)
   local schedule, totals = steps.schedule, {}
   local size = p.target.cells * steps:gradientSize()
   for share = 1, isByTiles and cuts.shares(max(2, #chunks / 8)) or 1 do
      totals[share] = schedule.room[COMMON] or 0
      schedule:reserve(COMMON, totals[share] + size)
   end
   if isByTiles then
      correlateByTiles(steps, chunks, tiles, sums, totals)
   else
      correlateByPlanes(steps, chunks, tiles, sums, totals[1])
   end
   for cell = 0, p.target.cells - 1 do
      for _, total in ipairs(totals) do steps:deliver(total, cell) end
      schedule:endJob()
   end
   schedule:endStage()
   return schedule
end

return plan
