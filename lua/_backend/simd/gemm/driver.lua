-- The loops of a matrix product. They are the same code for every type and size: a Product gives
-- them its numbers, and the routines that pack operands and compute tiles.
--
-- A piece is a rectangle of c, in some of the batch. It takes a block of columns and `depth` terms
-- at a time, so that this part of b stays in the second cache while each tile of rows passes along.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'
local min, ifLess, whileLess = words.min, words.ifLess, words.whileLess

local driver = {}

---Strides are in bytes. Those that start with `tile` are of the operands as the tiles find them,
---packed or not. A routine that is not needed is 0.
driver.Product = ffi.typeof[[struct {
   int64_t a, b, c;
   union { float Float; double Double; } alpha, beta, one;
   int64_t batches, rows, columns, inner, aBatch, bBatch, cBatch;
   int64_t aDown, aAcross, bDown, bAcross, cDown, cAcross;
   int64_t pieceBatches, pieceRows, pieceColumns, piecesDown, piecesAcross, depth, blockColumns;
   int64_t turns, turnColumns, ahead, aheadStep, mostAhead, cAhead;
   int64_t tileRows, panelColumns, tileBDown, tileBPanel, tileCDown;
   int64_t scratch, scratchBytes, packedBBytes;
   void *packB, *unpackC, *firstTile, *tiles, *lastTile;
   void *firstShortTile, *shortTiles, *lastShortTile;
}]]

---A thread's state. A packer copies `terms` by `width` elements, `from` one place `to` another.
---Tiles read `terms`, `tileA` and its stride, `scale` (what c is multiplied by) and `ahead` (how
---far from where they read b they prefetch).
driver.Frame = ffi.typeof[[struct __attribute__((aligned(16))) {
   int64_t terms, width, from, to, scale, ahead, tileA, tileAAcross, tileB, tileC;
   int64_t index, turn, batch, lastBatch, firstRow, lastRow, firstColumn, lastColumn;
   int64_t column, columns, term, row;
   int64_t a, b, c, sums, packed;
}]]

---Routines find the structs through these. A tile's routine also has its place in b and in c, and
---the columns that are left, and moves them on. It may change any other register.
driver.PRODUCT, driver.FRAME, driver.B, driver.C, driver.COLUMNS = unpack(target.saved)

local function emitTiles(code, p, w, first, whole, last)
   code:load(driver.B, w.tileB)
   code:load(driver.C, w.tileC)
   code:load(driver.COLUMNS, w.columns)
   local function ifWhole(routine)
      code:compare(driver.COLUMNS, p.panelColumns)
      local narrow = code:jumpIf('less')
      code:call(routine)
      narrow()
   end
   ifLess(code, 0, first, function() ifWhole(first) end)
   ifWhole(whole)
   code:subtractConstant(driver.COLUMNS, 0)
   local done = code:jumpIf('zero')
   code:call(last)
   done()
end

local function emitRows(code, p, w)
   w.tileA, w.tileAAcross = w.a + w.row * p.aDown + w.term * p.aAcross, p.aAcross
   w.tileC = w.sums + (w.row - w.firstRow) * p.tileCDown
   w.row = w.row + p.tileRows
   local done
   ifLess(code, w.lastRow, w.row, function()
      emitTiles(code, p, w, p.firstShortTile, p.shortTiles, p.lastShortTile)
      done = code:jumpIf('always')
   end)
   emitTiles(code, p, w, p.firstTile, p.tiles, p.lastTile)
   done()
   w.ahead = min(w.ahead + p.aheadStep, p.mostAhead)
end

local function emitBlock(code, p, w)
   w.columns = min(w.lastColumn - w.column, p.blockColumns)
   w.a = p.a + w.batch * p.aBatch
   w.b = p.b + w.batch * p.bBatch + w.column * p.bAcross
   w.c = p.c + w.batch * p.cBatch + w.firstRow * p.cDown + w.column * p.cAcross
   w.term, w.sums, w.scale = 0, w.c, p.beta
   ifLess(code, 0, p.unpackC, function() w.sums, w.scale = w.packed, 0 end)
   whileLess(code, w.term, p.inner, function()
      w.terms, w.tileB = min(p.inner - w.term, p.depth), w.b + w.term * p.bDown
      ifLess(code, 0, p.packB, function()
         w.from, w.to, w.width = w.tileB, w.packed, w.columns
         code:call(p.packB)
         w.tileB = w.packed
      end)
      w.row, w.ahead = w.firstRow, p.ahead
      whileLess(code, w.row, w.lastRow, function() emitRows(code, p, w) end)
      w.term, w.scale = w.term + p.depth, p.one
   end)
   ifLess(code, 0, p.unpackC, function() code:call(p.unpackC) end)
end

-- Pieces are numbered by their turn, then across, then down, and last through the batch.
local function emitPlace(code, p, w)
   w.index, w.batch, w.firstRow = 0, 0, 0
   whileLess(code, p.turns, w.turn + 1, function()
      w.turn, w.index = w.turn - p.turns, w.index + 1
   end)
   whileLess(code, p.piecesDown * p.piecesAcross, w.index + 1, function()
      w.index, w.batch = w.index - p.piecesDown * p.piecesAcross, w.batch + p.pieceBatches
   end)
   whileLess(code, p.piecesAcross, w.index + 1, function()
      w.index, w.firstRow = w.index - p.piecesAcross, w.firstRow + p.pieceRows
   end)
   w.firstColumn = w.index * p.pieceColumns + w.turn * p.turnColumns
   w.lastColumn = min(min(w.firstColumn + p.turnColumns, (w.index + 1) * p.pieceColumns), p.columns)
   w.lastRow = min(w.firstRow + p.pieceRows, p.rows)
   w.lastBatch = min(w.batch + p.pieceBatches, p.batches)
end

---An assembler, with the fields of the Product and of the Frame.
---@return Assembler code
---@return table<string, Word> product
---@return table<string, Word> frame
function driver.assembler()
   local code = target.assembler()
   return code, words.fields(code, driver.Product, driver.PRODUCT),
      words.fields(code, driver.Frame, driver.FRAME)
end

---Compiles `kernel(piece, product, thread)`, where the piece and the thread are numbers from 0.
---@return ffi.cdata*
function driver.compile()
   local code, p, w = driver.assembler()
   local piece, product, thread = unpack(target.arguments)
   code:enter(target.saved)
   code:reserve()(ffi.sizeof(driver.Frame))
   code:load(driver.FRAME, target.stack)
   code:load(driver.PRODUCT, product)
   code:store(w.turn, piece)
   code:store(w.packed, thread)
   w.packed = p.scratch + w.packed * p.scratchBytes
   emitPlace(code, p, w)
   whileLess(code, w.batch, w.lastBatch, function()
      w.column = w.firstColumn
      whileLess(code, w.column, w.lastColumn, function()
         emitBlock(code, p, w)
         w.column = w.column + p.blockColumns
      end)
      w.batch = w.batch + 1
   end)
   code:leave()
   return assert(code:finish('gemm-driver', 'void (*)(const int64_t *, const int64_t *, int64_t)'),
                 'no memory for a kernel')
end

---Ends a routine that the driver calls.
---@param code Assembler
---@param name string
---@return ffi.cdata*
function driver.routine(code, name)
   code:ret()
   return assert(code:finish('gemm-' .. name, 'void *'), 'no memory for a kernel')
end

return driver
