-- Chooses how a product is packed, tiled and cut into pieces. That is only arithmetic: no code
-- depends on a size. The terms of each sum are added in one order, however it is cut.
local backend = require '_backend.settings'
local dots = require '_backend.simd.gemm.dots'
local lazy = require '_host.lazy'
local packing = require '_backend.simd.gemm.packing'
local sweeps = require '_backend.simd.gemm.sweeps'
local target = require '_backend.simd.target'
local tiles = require '_backend.simd.gemm.tiles'
local updates = require '_backend.simd.gemm.updates'
local ceil, floor, min, max, huge = math.ceil, math.floor, math.min, math.max, math.huge
local tonumber = tonumber

local plans = {}

local VECTOR, LINE = target.vectorBytes, 64
local PANEL = tiles.VECTORS * VECTOR
-- The block of b that all of a piece's rows read should stay in the second cache.
local LEAST_BLOCK = 2 ^ 17
local BLOCK = max(LEAST_BLOCK, min(target.cacheBytes / 2, 2 ^ 19))
-- Terms taken at a time: of a packed b, of a large one that is read in place, and of dots in bytes.
local DEPTH, DEPTH_IN_PLACE, DOT_BYTES = 256, 128, 8192
-- Each pass over the terms reads and writes c, so they go deeper if a block still has eight panels.
local DEEPEST = max(DEPTH, min(2 * DEPTH, BLOCK / (8 * PANEL)))
-- The second cache holds this many terms of a transposed a, even if they are whole pages apart.
local DEPTH_ACROSS = max(DEPTH / 2, BLOCK / 2048)
-- So few rows do not repay packing b, or transposing it; nor does an operand of so few bytes.
local FEW_ROWS, SMALL = 64, 2 ^ 15
-- A tile in few registers is small, and would wait for the second cache. So a part of b stays in
-- the first, and the rows of a or c pass by it.
local KEEPS_B = target.vectorRegisters <= 16
local FEW_FOR_DOTS, ROWS_PER_VECTOR = KEEPS_B and 48 or 32, KEEPS_B and 2 or 4
-- The bytes of a row that repay loading a sweep's terms, and the most that it takes at a time.
local SHORTEST_SWEEP, LONGEST_SWEEP, FEW_FOR_SWEEPS = 512, 8192, 32
-- In a real program a b this large has left the caches, so each block fetches the next as it goes.
local UNCACHED = 2 ^ 19
-- A tile of so few terms ends before its part of c arrives, so it asks for that of the next rows.
local FEW_TERMS = 40
-- An operand this large comes from main memory.
local HUGE = 2 ^ 22
-- The processor's own prefetching follows this many rows at once, if they are longer than this.
local STREAMS, SHORT_ROW = 8, 3072
-- A thread is worth waking for this many multiplications, times the size of an element. A pair
-- meets sooner than a large team.
local GRAIN, PAIR_GRAIN = 2 ^ 21, 2 ^ 19
-- Two threads that write parts of one row fight over lines, at the cost of this many products.
-- Among many rows they do so in every pass over the terms, above all if they share no cache.
local SHARED_ROW, SHARED_PASS = 2048, 6144

-- Panels are a line further apart than they are long, which keeps them out of each other's sets.
local PACKED_B = BLOCK * 1.25
---What each thread needs for packing.
plans.SCRATCH_BYTES = PACKED_B + DEPTH * LINE

local function roundedUp(count, unit) return ceil(count / unit) * unit end

-- The size of the fewest equal parts of at most `limit`, which is a multiple of `unit`.
local function evenPart(total, limit, unit) return roundedUp(total / ceil(total / limit), unit) end

local packers = lazy(function(kind)
   return lazy(function(name) return packing[name](kind) end)
end)

-- `[kind][rows * 16 + width]`, where the width is 0 for whole panels.
local function routinesOf(method)
   return lazy(function(kind)
      return lazy(function(key)
         return method.compile(kind, floor(key / 16), key % 16 > 0 and key % 16 or nil)
      end)
   end)
end
local routines = lazy(routinesOf)

local packedTiles = lazy(function(kind)
   return lazy(function(aStep) return tiles.compilePacked(kind, aStep) end)
end)

local function chooseRoutines(p, method, kind, s, panelColumns, unit, aStep)
   local known, tall, short = routines[method][kind], method.ROWS, s.rows % method.ROWS
   local narrow = routines[method.forLastPanel or method][kind]
   local hasTall, hasWhole = s.rows >= tall, s.columns >= panelColumns
   local last = ceil(s.columns % panelColumns / unit)
   p.tileRows, p.panelColumns = tall, panelColumns
   p.tiles = hasTall and hasWhole
      and (aStep and packedTiles[kind][aStep] or known[tall * 16]) or nil
   p.lastTile = hasTall and last > 0 and narrow[tall * 16 + last] or nil
   p.shortTiles = short > 0 and hasWhole and known[short * 16] or nil
   p.lastShortTile = short > 0 and last > 0 and narrow[short * 16 + last] or nil
end

-- A step of a tile reads a few lines of b and asks for one, so successive tiles take them in turn.
local function fetchAhead(p, distance, step, lines)
   p.ahead, p.aheadStep, p.mostAhead = distance, step, distance + (lines - 1) * step
end

local function isUncached(s, bytes)
   return s.rows > tiles.ROWS and s.inner * s.columns * bytes >= UNCACHED
end

local function setBlock(p, bytes, depth, panelColumns, blockBytes)
   local columns = floor(blockBytes / (depth * bytes * panelColumns)) * panelColumns
   p.depth, p.blockColumns = depth, columns
   return columns
end

-- In c, rows may crowd the cache's sets, and threads that share a row fight over it in every pass.
-- So each thread keeps a block's sums where it would have packed b, if they fit.
local function sumApart(p, kind, s)
   local columns = min(tonumber(p.blockColumns), roundedUp(s.columns, tonumber(p.panelColumns)))
   local down = columns * kind.bytes + LINE
   if s.rows * down <= PACKED_B then p.unpackC, p.tileCDown = packers[kind].sums, down end
end

-- The sum across lanes costs as much as a few vectors of terms. Short rows of a stay in the first
-- cache, so there may be more of them.
local function suitsDots(s, bytes)
   local rowBytes = s.inner * bytes
   local most = min(ROWS_PER_VECTOR * rowBytes / VECTOR,
                    FEW_FOR_DOTS * (rowBytes <= DOT_BYTES / 4 and 2 or 1))
   return s.aAcross == 1 and s.bDown == 1 and min(s.rows, s.columns) <= most
end

local function asDots(p, kind, s)
   local bytes, step = kind.bytes, s.bAcross * kind.bytes
   local depth = evenPart(s.inner, DOT_BYTES / bytes, 16)
   local keepsPanel = KEEPS_B and s.rows > dots.ROWS and s.rows < s.columns
   local fetches = keepsPanel or isUncached(s, bytes)
   local block = keepsPanel and dots.COLUMNS * depth * bytes or fetches and LEAST_BLOCK or BLOCK
   chooseRoutines(p, dots, kind, s, dots.COLUMNS, 1)
   p.tileBPanel = dots.COLUMNS * step
   local columns = setBlock(p, bytes, depth, dots.COLUMNS, block)
   if fetches then fetchAhead(p, columns * step, step, dots.COLUMNS) end
   if s.rows == 1 then fetchAhead(p, dots.COLUMNS * step, 0, 1) end
   return dots.ROWS, dots.COLUMNS
end

-- A panel one line wide, whose rows are whole kilobytes apart, crowds into a few sets of the cache.
local function fewRowsFor(s, bytes)
   return PANEL <= LINE and s.bDown * bytes % 1024 == 0 and FEW_ROWS / 2 or FEW_ROWS
end

local function asTiles(p, kind, s)
   local bytes, block = kind.bytes, BLOCK
   local packsA = s.aAcross ~= 1 and s.rows > tiles.ROWS
      and min(DEPTH, s.inner) * s.aAcross * bytes > SMALL
   local depth = evenPart(s.inner, packsA and DEPTH_ACROSS
                                   or s.aAcross == 1 and s.rows > FEW_ROWS and DEEPEST or DEPTH, 16)
   local isLarge = s.inner * s.bDown * bytes > SMALL
   local aStep = s.aAcross == 1 and bytes
   p.tileBPanel = PANEL
   if s.bAcross ~= 1 or isLarge and s.rows > fewRowsFor(s, bytes) then
      p.packB = packers[kind][s.bAcross == 1 and 'rows' or 'columns']
      p.tileBDown, p.tileBPanel = PANEL, depth * PANEL + LINE
   elseif isUncached(s, bytes) then
      depth, block = evenPart(s.inner, DEPTH_IN_PLACE / 2, 1), LEAST_BLOCK
      fetchAhead(p, depth * s.bDown * bytes, LINE, ceil(PANEL / LINE))
   elseif isLarge then
      depth = evenPart(s.inner, DEPTH_IN_PLACE, 1)
   end
   if packsA and s.columns * bytes >= PANEL then
      local known, short = routines[tiles.packingA][kind], s.rows % tiles.ROWS
      p.firstTile, p.firstShortTile = known[tiles.ROWS * 16], short > 0 and known[short * 16] or nil
      aStep = tiles.ROWS * bytes
   end
   if s.inner <= FEW_TERMS then p.cAhead = tiles.ROWS * s.cDown * bytes end
   chooseRoutines(p, tiles, kind, s, PANEL / bytes, VECTOR / bytes, p.packB ~= nil and aStep)
   setBlock(p, bytes, depth, PANEL / bytes, block)
   if isLarge and p.packB == nil and s.inner > 2 * depth then sumApart(p, kind, s) end
   return tiles.ROWS, PANEL / bytes
end

-- One tile of rows reads b only once. It takes a few whole rows at a time, and a vector asks for
-- the next few, as does an update for those of c.
local function asStream(p, kind, s, method)
   local bytes, panel = kind.bytes, method.VECTORS * VECTOR
   local size = s.inner * s.columns * bytes
   local depth = size <= LEAST_BLOCK and DEPTH_IN_PLACE
      or (size > HUGE or s.rows == 1) and STREAMS or 2 * STREAMS
   chooseRoutines(p, method, kind, s, panel / bytes, VECTOR / bytes)
   p.tileBPanel, p.depth = panel, evenPart(s.inner, depth, 1)
   p.blockColumns = roundedUp(s.columns, panel / bytes)
   if size > LEAST_BLOCK and s.columns * bytes <= LONGEST_SWEEP then sumApart(p, kind, s) end
   if s.rows == 1 then
      fetchAhead(p, STREAMS * s.bDown * bytes, 0, 1)
   elseif s.inner == 1 and s.cDown * bytes <= SHORT_ROW then
      fetchAhead(p, method.ROWS * s.cDown * bytes, 0, 1)
   end
   return method.ROWS, panel / bytes
end

local function suitsSweeps(s, bytes)
   local rowBytes = s.columns * bytes
   return KEEPS_B and s.rows <= FEW_FOR_SWEEPS and s.inner * rowBytes > SMALL
      and rowBytes >= SHORTEST_SWEEP * (s.rows <= tiles.ROWS and 1 or 4)
end

local function asSweeps(p, kind, s)
   local bytes, panel = kind.bytes, PANEL / kind.bytes
   local longest = floor(min(LONGEST_SWEEP, LEAST_BLOCK / s.rows) / PANEL) * panel
   local columns = evenPart(s.columns, longest, panel)
   chooseRoutines(p, sweeps, kind, s, panel, VECTOR / bytes)
   p.tileBPanel, p.depth, p.blockColumns = PANEL, sweeps.TERMS, columns
   sumApart(p, kind, s)
   return sweeps.ROWS, panel
end

local function arrange(p, kind, s)
   if suitsDots(s, kind.bytes) then return asDots(p, kind, s) end
   if s.bAcross == 1 then
      if s.inner == 1 then return asStream(p, kind, s, updates) end
      if s.rows == 1 then return asStream(p, kind, s, tiles.strips) end
      if suitsSweeps(s, kind.bytes) then return asSweeps(p, kind, s) end
      if s.rows <= tiles.ROWS then return asStream(p, kind, s, tiles) end
   end
   return asTiles(p, kind, s)
end

-- The rows and columns of the pieces with which the threads finish soonest. Reading its part of b
-- costs a piece about as much as a few more rows, and likewise for a.
local function cut(s, tileRows, panelColumns, threads, sharedRow)
   local least, bestRows, bestColumns = huge, nil, nil
   for down = 1, threads do
      local rows = roundedUp(s.rows / down, tileRows)
      local columns = roundedUp(s.columns / floor(threads / down), panelColumns)
      local cost = (min(rows, s.rows) + 16) * (min(columns, s.columns) + 16)
      if columns < s.columns then cost = cost + min(rows, s.rows) * sharedRow end
      if cost < least then least, bestRows, bestColumns = cost, rows, columns end
   end
   return bestRows, bestColumns
end

---@class Shape c = a * b, with strides in elements. That of a side of 1 is 1. The rows of c are
---contiguous, and so are the rows or the columns of a and of b, unless they are vectors.
---@field batches integer
---@field rows integer
---@field columns integer
---@field inner integer
---@field aBatch integer and so `aDown` and `aAcross`, and the same for b and c

---Fills in a Product, but for its addresses and scalars.
---@param p ffi.cdata*
---@param kind Kind
---@param s Shape
---@return integer pieces
---@return integer threads
---@return number work
function plans.fill(p, kind, s)
   local bytes = kind.bytes
   p.batches, p.rows, p.columns, p.inner = s.batches, s.rows, s.columns, s.inner
   p.aBatch, p.aDown, p.aAcross = s.aBatch * bytes, s.aDown * bytes, s.aAcross * bytes
   p.bBatch, p.bDown, p.bAcross = s.bBatch * bytes, s.bDown * bytes, s.bAcross * bytes
   p.cBatch, p.cDown, p.cAcross = s.cBatch * bytes, s.cDown * bytes, bytes
   p.tileBDown, p.tileCDown, p.packedBBytes = p.bDown, p.cDown, PACKED_B
   p.firstTile, p.firstShortTile, p.packB, p.unpackC = nil, nil, nil, nil
   p.cAhead = 0
   fetchAhead(p, 0, 0, 1)
   local tileRows, panelColumns = arrange(p, kind, s)

   -- A short side leaves the product waiting for memory, which a second thread also shares.
   local work = s.batches * (s.rows + 4) * (s.columns + 4) * (s.inner + 4) * bytes
   local wanted = max(floor(work / GRAIN), work >= 2 * PAIR_GRAIN and 2 or 1)
   local threads = min(wanted, backend.threads())
   local sharesBatch = s.batches >= 2 * threads or s.batches == threads
   local batches = sharesBatch and ceil(s.batches / (threads == 1 and 1 or 4 * threads)) or 1
   local isBlocked = threads > 1 and p.packB ~= nil and s.rows > FEW_ROWS
   local sharedRow = isBlocked and SHARED_PASS / (min(tonumber(p.depth), s.inner) + 4)
      or SHARED_ROW / (s.inner + 4)
   local rows, columns = cut(s, tileRows, panelColumns, sharesBatch and 1 or threads, sharedRow)
   local down, across = ceil(s.rows / rows), ceil(s.columns / columns)
   -- A packed block shares nothing with the next, so a thread that is ahead may as well take it.
   local turnColumns = isBlocked and evenPart(columns, tonumber(p.blockColumns), panelColumns)
      or columns
   local turns = ceil(columns / turnColumns)
   p.pieceBatches, p.pieceRows, p.pieceColumns = batches, rows, columns
   p.piecesDown, p.piecesAcross, p.turns, p.turnColumns = down, across, turns, turnColumns
   return ceil(s.batches / batches) * down * across * turns, threads, work
end

return plans
