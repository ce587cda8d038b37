-- Our own float and double matrix product: cuts it into pieces and runs them on the threads.
-- The terms of each sum are added in one order, however it is cut.
local ffi = require 'ffi'
local backend = require '_kernel.backend'
local compile = require '_kernel.gemm.compile'
local parallel = require '_kernel.native.parallel'
local variants = require '_kernel.variants'
local cast, ceil, floor, min = ffi.cast, math.ceil, math.floor, math.min
local LINE, TILE_ROWS, MOST_DEPTH = compile.LINE, compile.TILE_ROWS, compile.MOST_DEPTH

-- The part of a that every panel of a piece reads should stay in the second cache.
local BLOCK_BYTES = 192 * 1024
-- A thread is worth waking for this many multiplications, times the size of an element.
local GRAIN = 2 ^ 19
local MOST_PIECES = 256

local intptr, words = ffi.typeof('intptr_t'), ffi.typeof('int64_t *')
local product, pieces = compile.Product(), ffi.typeof('$[?]', compile.Piece)(MOST_PIECES)
local arguments = cast(words, product)
local plan = {
   kernel = compile.dispatcher(), words = cast(words, pieces), pieces = 0,
   pieceBytes = ffi.sizeof(compile.Piece),
}

local kernels = variants.lazy(function() return {} end)

local function kernelFor(kind, isTransposed, width, spareRows)
   local known, key = kernels[kind], (width * TILE_ROWS + spareRows) * 2 + (isTransposed and 1 or 0)
   known[key] = known[key] or compile.kernel(kind, isTransposed, width, spareRows)
   return known[key]
end

local scalar = ffi.new('union { int64_t bits; float Float; double Double; }')

local function bitsOf(kind, value)
   scalar.bits = 0
   if value ~= 0 then scalar[kind.name] = value end
   return scalar.bits
end

local function flush()
   parallel(plan, arguments)
   plan.pieces = 0
end

local function addPiece(kind, rows, panels, width, inner, beta, c, a, b)
   if plan.pieces == MOST_PIECES then flush() end
   local piece = pieces[plan.pieces]
   piece.kernel = kernelFor(kind, product.bAcross ~= kind.bytes, width, rows % TILE_ROWS)
   piece.a, piece.b, piece.c = cast(intptr, a), cast(intptr, b), cast(intptr, c)
   piece.tiles, piece.panels = floor(rows / TILE_ROWS), panels
   piece.inner, piece.beta = inner, bitsOf(kind, beta)
   plan.pieces = plan.pieces + 1
end

-- Into how many parts the tiles and the panels are cut.
local function cut(tiles, panels, tileBytes, threads)
   local down = ceil(tiles * tileBytes / BLOCK_BYTES)
   if tiles > panels then
      return min(ceil(down / threads) * threads, tiles), 1
   end
   return down, min(threads, panels)
end

---c = beta * c + alpha * a * b, over pointers and strides. The rows of c are contiguous, and
---either the rows or the columns of b. With beta = 0, c is not read.
---@param kind Kind
---@param rows integer
---@param columns integer
---@param inner integer
local function gemm(kind, rows, columns, inner, beta, alpha,
                    c, cDown, a, aDown, aAcross, b, bDown, bAcross)
   local bytes, depth = kind.bytes, ceil(inner / ceil(inner / MOST_DEPTH))
   product.depth, product.alpha, product.one = depth, bitsOf(kind, alpha), bitsOf(kind, 1)
   product.aDown, product.aAcross, product.cDown = aDown * bytes, aAcross * bytes, cDown * bytes
   product.bDown, product.bAcross = bDown * bytes, bAcross * bytes

   local width, shares = LINE / bytes, floor(rows * columns * inner * bytes / GRAIN)
   local tiles, panels, spare = ceil(rows / TILE_ROWS), floor(columns / width), columns % width
   plan.pieces, plan.threads = 0, shares < 2 and 1 or min(shares, backend.threads())
   local down, across = cut(tiles, panels, TILE_ROWS * depth * bytes, plan.threads)
   for i = 0, down - 1 do
      local top = floor(tiles * i / down) * TILE_ROWS
      local height = min(floor(tiles * (i + 1) / down) * TILE_ROWS, rows) - top
      local blockC, blockA = c + top * cDown, a + top * aDown
      for j = 0, min(across, panels) - 1 do
         local first = floor(panels * j / across)
         addPiece(kind, height, floor(panels * (j + 1) / across) - first, width, inner, beta,
                  blockC + first * width, blockA, b + first * width * bAcross)
      end
      if spare > 0 then
         addPiece(kind, height, 1, spare, inner, beta,
                  blockC + panels * width, blockA, b + panels * width * bAcross)
      end
   end
   flush()
end

return gemm
