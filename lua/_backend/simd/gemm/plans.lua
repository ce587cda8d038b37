-- Cuts a float or double matrix product into pieces, and runs them on the threads.
-- The terms of each sum are added in one order, however it is cut.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local compile = require '_backend.simd.gemm.compile'
local lazy = require '_host.lazy'
local parallel = require '_backend.simd.parallel'
local tensor = require '_tensor'
local target = require '_backend.simd.target'
local ceil, floor, min, max = math.ceil, math.floor, math.min, math.max
local setmetatable, tonumber = setmetatable, tonumber
local address, keep, cast = tensor.address, tensor.keep, ffi.cast
local PANEL, TILE_ROWS, MOST_DEPTH = compile.PANEL, compile.TILE_ROWS, compile.MOST_DEPTH

-- The part of a that every panel of a piece reads should stay in the second cache, and the pages
-- of its rows of c in the processor's table of addresses.
local BLOCK_BYTES, MOST_TILES = 192 * 1024, 24
-- A thread is worth waking for this many multiplications, times the size of an element.
local GRAIN = 2 ^ 19
-- Threads that share out the panels pack each only once, but need several each to finish together.
local PANELS_FOR_A_THREAD = 4

local words, Pieces = ffi.typeof('int64_t *'), ffi.typeof('$[?]', compile.Piece)

-- A function that calls the kernel of the piece that it is given.
local function compileDispatcher()
   local code = target.assembler()
   code:enter{}
   code:call(target.at(target.arguments[1], ffi.offsetof(compile.Piece, 'kernel')))
   code:leave()
   return code:finish('gemm-dispatcher')
end

local dispatcher = compileDispatcher()
local kernels = lazy(function() return {} end)

local function kernelFor(kind, isTransposed, width, spareRows)
   local known, key = kernels[kind], (width * TILE_ROWS + spareRows) * 2 + (isTransposed and 1 or 0)
   known[key] = known[key] or compile.kernel(kind, isTransposed, width, spareRows)
   return known[key]
end

-- Into how many parts the tiles and the panels are cut.
local function cut(tiles, panels, tileBytes, threads)
   local down = ceil(max(tiles * tileBytes / BLOCK_BYTES, tiles / MOST_TILES))
   if panels >= min(tiles, PANELS_FOR_A_THREAD * threads) then return down, min(threads, panels) end
   return min(ceil(down / threads) * threads, tiles), min(1, panels)
end

local function piecesOf(product, kind, rows, columns, threads)
   local function bytes(name) return tonumber(product[name]) end
   local pieces, width, isTransposed = {}, PANEL / kind.bytes, bytes('bAcross') ~= kind.bytes
   local tiles, panels, spare = ceil(rows / TILE_ROWS), floor(columns / width), columns % width
   local down, across = cut(tiles, panels, TILE_ROWS * bytes('depth') * kind.bytes, threads)
   local function addColumn(first, count, eachWidth)
      for i = 0, down - 1 do
         local top = floor(tiles * i / down) * TILE_ROWS
         local height = min(floor(tiles * (i + 1) / down) * TILE_ROWS, rows) - top
         pieces[#pieces + 1] = {
            kernel = kernelFor(kind, isTransposed, eachWidth, height % TILE_ROWS),
            a = top * bytes('aDown'), b = first * width * bytes('bAcross'),
            c = top * bytes('cDown') + first * PANEL,
            tiles = floor(height / TILE_ROWS), panels = count,
         }
      end
   end
   for j = 0, across - 1 do
      local first = floor(panels * j / across)
      addColumn(first, floor(panels * (j + 1) / across) - first, width)
   end
   if spare > 0 then addColumn(panels, 1, spare) end
   return pieces
end

local function asItIs(layout)
   return {rows = layout.length, columns = layout.tail.length,
           down = layout.pitch, across = layout.tail.pitch}
end

local function transposed(layout)
   return {rows = layout.tail.length, columns = layout.length,
           down = layout.tail.pitch, across = layout.pitch}
end

-- The kernels write along rows, so a column-major c is found as c' = b' * a'.
local function makePlan(kind, lc, la, lb)
   local c, a, b, isSwapped = asItIs(lc), asItIs(la), asItIs(lb), lc.tail.pitch ~= 1
   if isSwapped then c, a, b = transposed(lc), transposed(lb), transposed(la) end
   local bytes, inner = kind.bytes, b.rows
   local product = compile.Product{
      inner = inner, depth = ceil(inner / ceil(inner / MOST_DEPTH)), one = {[kind.name] = 1},
      aDown = a.down * bytes, aAcross = a.across * bytes, bDown = b.down * bytes,
      bAcross = b.across * bytes, cDown = c.down * bytes,
   }
   local threads = max(1, min(floor(lc.count * inner * bytes / GRAIN), backend.threads()))
   local list = piecesOf(product, kind, c.rows, c.columns, threads)
   local pieces = Pieces(#list, list)
   return {
      kernel = dispatcher, words = cast(words, pieces), pieces = #list, threads = threads,
      pieceBytes = ffi.sizeof(compile.Piece), arguments = cast(words, product),
      product = product, memory = pieces, isSwapped = isSwapped,
   }
end

local function byLayout() return setmetatable({}, {__mode = 'k'}) end

local plans
backend.followThreads(function() plans = lazy(byLayout) end)

local function planFor(kind, lc, la, lb)
   local ofC = plans[kind]
   if not ofC[lc] then ofC[lc] = byLayout() end
   local ofA = ofC[lc]
   if not ofA[la] then ofA[la] = byLayout() end
   local ofB = ofA[la]
   if not ofB[lb] then ofB[lb] = makePlan(kind, lc, la, lb) end
   return ofB[lb]
end

---c = beta * c + alpha * a * b, for matrices that fit, each with a stride of 1 one way or the
---other. The result overlaps nothing, and with beta = 0 it is not read.
---@param c Tensor
---@param beta number
---@param alpha number
---@param a Tensor
---@param b Tensor
local function gemm(c, beta, alpha, a, b)
   local kind = c._kind
   local plan = planFor(kind, c._layout, a._layout, b._layout)
   local product = plan.product
   if plan.isSwapped then a, b = b, a end
   product.a, product.b, product.c = address(a), address(b), address(c)
   -- The kernels know a zero by its bits, so it must not be negative.
   product.alpha[kind.name], product.beta[kind.name] = alpha, beta == 0 and 0 or beta
   parallel(plan, plan.arguments)
   keep(plan)
   keep(c, a, b)
end

return gemm
