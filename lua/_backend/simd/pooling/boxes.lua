-- Max pooling of float or double planes or volumes over any intervals, a window at a time.
-- Planes with the same intervals go several at once, which hides the latency of each maximum.
local ffi = require 'ffi'
local lazy = require '_host.lazy'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local words = require '_backend.simd.words'
local product = require('_tensor.geometry').product
local at, address, floor = target.at, tensor.address, math.floor

local TOGETHER, LONG, INTERVAL = 4, 8, 16

-- Some groups of whole planes. The fields after `lowest` are the kernel's own.
local Piece = ffi.typeof[[struct {
   int64_t source, output, indices, intervals, groups, planeBytes, intervalBytes;
   int64_t frames, rows, columns, height, width, windows;
   union { float Float; double Double; } lowest;
   int64_t frame, row, framesLeft, rowsLeft, columnsLeft, depthLeft, nextFrame;
}]]

-- The first two start runs of registers, with one for each plane.
local BEST, WINNER, POSITION, VALUE, MASK, LOWEST, ONE = 0, TOGETHER, 8, 9, 10, 11, 12
local PIECE, PLANE, COLUMN, START = unpack(target.arguments)
local TAP, TAPS_LEFT, ROWS_LEFT, OUTPUT, INDICES = unpack(target.scratch)
local APART, FAR = unpack(target.saved)

local TAPS = {at(TAP), at(TAP, 0, APART), at(TAP, 0, APART, 2), at(TAP, 0, FAR)}

local field = words.places(Piece, PIECE)

local function assign(code, name, from)
   code:load(TAP, from)
   code:store(field(name), TAP)
end

local function advance(code, name, by)
   code:set(TAP, by)
   code:addTo(field(name), TAP)
end

-- START is where the window starts in a frame.
local function emitRows(code, reals, ints, together)
   code:load(TAP, field('row'))
   code:load(ROWS_LEFT, at(TAP, LONG))
   code:repeating(ROWS_LEFT, function()
      ints:broadcastGeneral(POSITION, START)
      code:lea(TAP, at(PLANE, 0, START, reals.bytes))
      code:load(TAPS_LEFT, at(COLUMN, LONG))
      code:repeating(TAPS_LEFT, function()
         ints:add(POSITION, POSITION, ONE)
         for n = 0, together - 1 do
            reals:load(VALUE, TAPS[n + 1])
            reals:compare(MASK, BEST + n, VALUE, 'lt')
            reals:max(BEST + n, VALUE, BEST + n)
            ints:select(WINNER + n, MASK, POSITION, WINNER + n)
         end
         code:lea(TAP, at(TAP, reals.bytes))
      end)
      code:add(START, field('width'))
   end)
end

local function emitWindow(code, reals, ints, together, rank)
   for n = 0, together - 1 do
      reals:load(BEST + n, LOWEST)
      ints:zero(WINNER + n)
   end
   local function emitFrame()
      code:load(TAP, field('row'))
      code:add(START, at(TAP))
      code:multiply(START, field('width'))
      code:add(START, at(COLUMN))
      emitRows(code, reals, ints, together)
   end
   if rank == 2 then
      code:clear(START)
      emitFrame()
   else
      code:load(START, field('frame'))
      assign(code, 'nextFrame', at(START))
      assign(code, 'depthLeft', at(START, LONG))
      code:repeating(field('depthLeft'), function()
         code:load(START, field('nextFrame'))
         advance(code, 'nextFrame', 1)
         code:multiply(START, field('height'))
         emitFrame()
      end)
   end
   code:clear(TAP)
   for n = 0, together - 1 do
      reals:store(at(OUTPUT, 0, TAP, reals.bytes), BEST + n)
      ints:of('Int', 2):convert(VALUE, WINNER + n, 'Long')
      ints:of('Long', 1):store(at(INDICES, 0, TAP, LONG), VALUE)
      if n < together - 1 then code:add(TAP, field('windows')) end
   end
   code:lea(OUTPUT, at(OUTPUT, reals.bytes))
   code:lea(INDICES, at(INDICES, LONG))
   code:lea(COLUMN, at(COLUMN, INTERVAL))
end

-- The intervals of frames, if any, come before those of rows, and those before the columns'.
local function emitPlanes(code, reals, ints, together, rank)
   local function emitFrame()
      code:set(TAP, INTERVAL)
      code:multiply(TAP, field('frames'))
      code:add(TAP, field('intervals'))
      code:store(field('row'), TAP)
      assign(code, 'rowsLeft', field('rows'))
      code:repeating(field('rowsLeft'), function()
         code:load(TAP, field('frames'))
         code:add(TAP, field('rows'))
         code:set(COLUMN, INTERVAL)
         code:multiply(COLUMN, TAP)
         code:add(COLUMN, field('intervals'))
         assign(code, 'columnsLeft', field('columns'))
         code:repeating(field('columnsLeft'),
                        function() emitWindow(code, reals, ints, together, rank) end)
         advance(code, 'row', INTERVAL)
      end)
   end
   if rank == 2 then return emitFrame() end
   assign(code, 'frame', field('intervals'))
   assign(code, 'framesLeft', field('frames'))
   code:repeating(field('framesLeft'), function()
      emitFrame()
      advance(code, 'frame', INTERVAL)
   end)
end

local function compile(kind, together, rank)
   local code = target.assembler()
   local reals, ints = target.vectors(code, kind.name, 1), target.vectors(code, 'Int', 4)
   code:enter{APART, FAR}
   code:load(APART, field('planeBytes'))
   code:lea(FAR, at(APART, 0, APART, 2))
   reals:load(LOWEST, field('lowest'))
   code:set(TAP, 1)
   ints:broadcastGeneral(ONE, TAP)
   code:load(PLANE, field('source'))
   code:load(OUTPUT, field('output'))
   code:load(INDICES, field('indices'))
   code:repeating(field('groups'), function()
      emitPlanes(code, reals, ints, together, rank)
      code:load(TAP, field('windows'))
      for _ = 2, together do
         code:lea(OUTPUT, at(OUTPUT, 0, TAP, reals.bytes))
         code:lea(INDICES, at(INDICES, 0, TAP, LONG))
      end
      for _ = 1, together do code:add(PLANE, APART) end
      code:load(TAP, field('intervalBytes'))
      code:addTo(field('intervals'), TAP)
   end)
   code:leave()
   return code:finish(('pooling-boxes-%s-together%d-rank%d'):format(kind.name, together, rank))
end

local kernels = lazy(function(kind)
   return lazy(function(key) return compile(kind, floor(key / 4), key % 4) end)
end)
local pieces = require('_backend.simd.pieces')(Piece)

local function pool(output, positions, input, boxes, lowest, start, groups, together)
   local kind, sizes, counts, rank = input._kind, boxes.sizes, boxes.counts, #boxes.sizes
   local area, windows = product(sizes), product(counts)
   for p = 0, pieces:divide(groups, groups * together * area) do
      local piece, first, count = pieces:at(p)
      first, piece.groups, piece.windows = start + first * together, count, windows
      piece.frames, piece.rows = counts[rank - 2] or 0, counts[rank - 1]
      piece.columns, piece.height, piece.width = counts[rank], sizes[rank - 1], sizes[rank]
      piece.planeBytes, piece.intervalBytes = area * kind.bytes, boxes.planeStep * LONG
      piece.source = address(input) + first * area * kind.bytes
      piece.output = address(output) + first * windows * kind.bytes
      piece.indices = address(positions) + first * windows * LONG
      piece.intervals = address(boxes.intervals) + first * boxes.planeStep * LONG
      piece.lowest[kind.name] = lowest
   end
   pieces:run(kernels[kind][4 * together + rank])
end

---Tensors are contiguous, and a plane has fewer than 2^31 elements.
---@param output Tensor
---@param positions Tensor
---@param input Tensor
---@param boxes Boxes
---@param lowest number the maximum of a window in which nothing is greater
return function(output, positions, input, boxes, lowest)
   local planes = input._layout.count / product(boxes.sizes)
   local together = boxes.planeStep == 0 and TOGETHER or 1
   local groups, rest = floor(planes / together), planes % together
   if groups > 0 then pool(output, positions, input, boxes, lowest, 0, groups, together) end
   if rest > 0 then pool(output, positions, input, boxes, lowest, planes - rest, 1, rest) end
   tensor.keep(output, positions, input, boxes)
end
