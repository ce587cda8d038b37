-- Max pooling of float or double planes over any intervals of rows and columns, a window at a time.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local at, address, floor, min, max = target.at, tensor.address, math.floor, math.min, math.max

local GRAIN, LONG, INTERVAL = 2 ^ 14, 8, 16

-- Some whole planes. The last three fields are the kernel's own.
local Piece = ffi.typeof[[struct {
   int64_t source, output, indices, intervals, planes, planeBytes, intervalBytes;
   int64_t rows, columns, width;
   union { float Float; double Double; } lowest;
   int64_t row, rowsLeft, columnsLeft;
}]]

local BEST, WINNER, POSITION, VALUE, MASK, LOWEST, ONE = 0, 1, 2, 3, 4, 5, 6
local PIECE, PLANE, COLUMN, START = unpack(target.arguments)
local TAP, TAPS_LEFT, ROWS_LEFT, OUTPUT, INDICES = unpack(target.scratch)

local function field(name) return at(PIECE, ffi.offsetof(Piece, name)) end

local function emitWindow(code, reals, ints)
   reals:load(BEST, LOWEST)
   ints:zero(WINNER)
   code:load(TAP, field('row'))
   code:load(START, at(TAP))
   code:multiply(START, field('width'))
   code:add(START, at(COLUMN))
   code:load(ROWS_LEFT, at(TAP, LONG))
   code:repeating(ROWS_LEFT, function()
      ints:broadcastGeneral(POSITION, START)
      code:lea(TAP, at(PLANE, 0, START, reals.bytes))
      code:load(TAPS_LEFT, at(COLUMN, LONG))
      code:repeating(TAPS_LEFT, function()
         ints:add(POSITION, POSITION, ONE)
         reals:load(VALUE, at(TAP))
         reals:compare(MASK, BEST, VALUE, 'lt')
         reals:max(BEST, VALUE, BEST)
         ints:select(WINNER, MASK, POSITION, WINNER)
         code:lea(TAP, at(TAP, reals.bytes))
      end)
      code:add(START, field('width'))
   end)
   reals:store(at(OUTPUT), BEST)
   ints:of('Int', 2):convert(WINNER, WINNER, 'Long')
   ints:of('Long', 1):store(at(INDICES), WINNER)
   code:lea(OUTPUT, at(OUTPUT, reals.bytes))
   code:lea(INDICES, at(INDICES, LONG))
   code:lea(COLUMN, at(COLUMN, INTERVAL))
end

local function compile(kind)
   local code = target.assembler()
   local reals, ints = target.vectors(code, kind.name, 1), target.vectors(code, 'Int', 4)
   local function assign(name, from)
      code:load(TAP, field(from))
      code:store(field(name), TAP)
   end
   code:enter{}
   reals:load(LOWEST, field('lowest'))
   code:set(TAP, 1)
   ints:broadcastGeneral(ONE, TAP)
   code:load(PLANE, field('source'))
   code:load(OUTPUT, field('output'))
   code:load(INDICES, field('indices'))
   code:repeating(field('planes'), function()
      assign('row', 'intervals')
      assign('rowsLeft', 'rows')
      code:repeating(field('rowsLeft'), function()
         code:set(COLUMN, INTERVAL)
         code:multiply(COLUMN, field('rows'))
         code:add(COLUMN, field('intervals'))
         assign('columnsLeft', 'columns')
         code:repeating(field('columnsLeft'), function() emitWindow(code, reals, ints) end)
         code:set(TAP, INTERVAL)
         code:addTo(field('row'), TAP)
      end)
      code:add(PLANE, field('planeBytes'))
      code:load(TAP, field('intervalBytes'))
      code:addTo(field('intervals'), TAP)
   end)
   code:leave()
   return code:finish('pooling-boxes-' .. kind.name)
end

local kernels, pieces = lazy(compile), ffi.new(ffi.typeof('$[?]', Piece), simd.MAX_PIECES)
local plan = {words = ffi.cast('int64_t *', pieces), pieceBytes = ffi.sizeof(Piece)}

---Tensors are contiguous, and a plane has fewer than 2^31 elements.
---@param output Tensor
---@param positions Tensor
---@param input Tensor
---@param boxes Boxes of two dimensions
---@param lowest number the maximum of a window in which nothing is greater
return function(output, positions, input, boxes, lowest)
   local kind, intervals, counts = input._kind, boxes.intervals, boxes.counts
   local area, windows = boxes.sizes[1] * boxes.sizes[2], counts[1] * counts[2]
   local planes = input._layout.count / area
   plan.kernel = kernels[kind]
   plan.pieces = max(1, min(floor(planes * area / GRAIN), 4 * backend.threads(), simd.MAX_PIECES,
                            planes))
   for p = 0, plan.pieces - 1 do
      local piece, first = pieces[p], floor(planes * p / plan.pieces)
      piece.planes = floor(planes * (p + 1) / plan.pieces) - first
      piece.rows, piece.columns, piece.width = counts[1], counts[2], boxes.sizes[2]
      piece.planeBytes, piece.intervalBytes = area * kind.bytes, boxes.planeStep * LONG
      piece.source = address(input) + first * area * kind.bytes
      piece.output = address(output) + first * windows * kind.bytes
      piece.indices = address(positions) + first * windows * LONG
      piece.intervals = address(intervals) + first * boxes.planeStep * LONG
      piece.lowest[kind.name] = lowest
   end
   simd.launch(plan, nil)
   tensor.keep(output, positions, input, intervals)
end
