-- Generates max pooling of floats and doubles, which takes a vector of windows at a time.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'
local at = target.at

local INT, LONG = 4, 8

-- Some whole planes. Steps in the source are in bytes. The others are those of an index, which
-- grows by `columnStep` from one window to the next, and is `none` where no element wins.
local Piece = ffi.typeof([[struct {
   int64_t source, output, indices, planes, rows, width, lastColumn, kernelRows;
   int64_t planeStep, rowStep, tapRowStep, stride, columnStep;
   int32_t origins[$], originStep, tapStep, tapWrap, none;
   union { float Float; double Double; } lowest;
}]], target.vectorBytes / INT)

local BEST, WINNER, POSITION, VALUE, MASK, ORIGIN = 0, 1, 2, 3, 4, 5
local STEPS = {'originStep', 'tapStep', 'tapWrap', 'none'}
local LOWEST, ORIGIN_STEP, TAP_STEP, TAP_WRAP, NONE = 6, 7, 8, 9, 10
local UPPER, SPARE, SHORT = 11, 13, 12
local PIECE, ROWS_LEFT, TAP, COLUMN = unpack(target.arguments)
local TAP_ROWS_LEFT, PLANE, ROW, OUTPUT, INDICES = unpack(target.scratch)

local field = words.places(Piece, PIECE)

-- Positions share masks with the elements, so those of doubles are counted in doubles.
local function countsFor(reals)
   return reals.type == 'Float' and reals:of('Int', reals.lanes) or reals
end

local function intsFor(reals) return reals:of('Int', math.max(reals.lanes, 4)) end

local function widen(reals, register)
   if reals.type == 'Double' then
      reals:of('Int', reals.lanes):convert(register, register, 'Double')
   end
end

local function loadTaps(reals, place, stride)
   if stride == 1 then return reals:load(VALUE, place) end
   if reals.type == 'Float' then return reals:loadStrided(VALUE, place, stride) end
   reals:load(VALUE, place)
   reals:loadPartial(UPPER, at(place.base, place.displacement + reals.bytes), SHORT)
   if reals.lanes == reals.side then return reals:interleave(VALUE, VALUE, UPPER, 0, LONG) end
   reals:alternateBlocks(SPARE, VALUE, UPPER, 0)
   reals:alternateBlocks(UPPER, VALUE, UPPER, 1)
   reals:interleave(VALUE, SPARE, UPPER, 0, LONG)
end

local function storeWinners(reals)
   local lanes, halves = reals.lanes / 2, 2
   if reals.type == 'Double' then
      reals:convert(WINNER, WINNER, 'Int')
      lanes, halves = reals.lanes, 1
   end
   for half = 0, halves - 1 do
      if half == 1 then intsFor(reals):upperHalf(WINNER, WINNER) end
      reals:of('Int', lanes):convert(VALUE, WINNER, 'Long')
      reals:of('Long', lanes):store(at(INDICES, half * lanes * LONG, COLUMN, LONG), VALUE)
   end
end

local function emitWindows(code, reals, width, stride, dilation)
   local counts, bytes = countsFor(reals), reals.bytes / reals.lanes
   code:load(TAP, COLUMN)
   code:multiply(TAP, field('columnStep'))
   intsFor(reals):broadcastGeneral(POSITION, TAP)
   widen(reals, POSITION)
   counts:add(POSITION, POSITION, ORIGIN)
   code:load(TAP, COLUMN)
   code:multiply(TAP, field('stride'))
   code:lea(TAP, at(ROW, 0, TAP, bytes))
   reals:load(BEST, LOWEST)
   counts:load(WINNER, NONE)
   code:load(TAP_ROWS_LEFT, field('kernelRows'))
   code:repeating(TAP_ROWS_LEFT, function()
      for tap = 0, width - 1 do
         loadTaps(reals, at(TAP, tap * dilation * bytes), stride)
         reals:compare(MASK, BEST, VALUE, 'lt')
         reals:max(BEST, VALUE, BEST)
         counts:select(WINNER, MASK, POSITION, WINNER)
         counts:add(POSITION, POSITION, tap < width - 1 and TAP_STEP or TAP_WRAP)
      end
      code:add(TAP, field('tapRowStep'))
   end)
   reals:store(at(OUTPUT, 0, COLUMN, bytes), BEST)
   storeWinners(reals)
end

-- The last vector of a row may overlap the one before.
local function emitRow(code, reals, ...)
   code:clear(COLUMN)
   local nextColumn = code:here()
   code:compare(COLUMN, field('lastColumn'))
   code:moveIfGreater(COLUMN, field('lastColumn'))
   emitWindows(code, reals, ...)
   code:lea(COLUMN, at(COLUMN, reals.lanes))
   code:compare(COLUMN, field('width'))
   code:jumpIf('less', nextColumn)
   code:lea(OUTPUT, at(OUTPUT, 0, COLUMN, reals.bytes / reals.lanes))
   code:lea(INDICES, at(INDICES, 0, COLUMN, LONG))
end

local function compile(kind, lanes, ...)
   local code = target.assembler()
   local reals = target.vectors(code, kind.name, lanes)
   code:enter{}
   reals:broadcast(LOWEST, field('lowest'))
   reals:firstLanes(SHORT, lanes - 1, ROW)
   for i, name in ipairs(STEPS) do
      intsFor(reals):broadcast(LOWEST + i, field(name))
      widen(reals, LOWEST + i)
   end
   code:load(PLANE, field('source'))
   code:load(OUTPUT, field('output'))
   code:load(INDICES, field('indices'))
   local nextPlane = code:here()
   code:load(ROW, PLANE)
   code:load(ROWS_LEFT, field('rows'))
   intsFor(reals):load(ORIGIN, field('origins'))
   widen(reals, ORIGIN)
   local nextRow = code:here()
   emitRow(code, reals, ...)
   countsFor(reals):add(ORIGIN, ORIGIN, ORIGIN_STEP)
   code:add(ROW, field('rowStep'))
   code:decrement(ROWS_LEFT)
   code:jumpIf('notZero', nextRow)
   code:add(PLANE, field('planeStep'))
   code:decrement(field('planes'))
   code:jumpIf('notZero', nextPlane)
   code:leave()
   return code:finish(('pooling-maxima-%s-lanes%d-width%d-stride%d-dilation%d')
                         :format(kind.name, lanes, ...))
end

-- The widest vector that a row of so many windows fills, if there is one.
local function lanesFor(kind, columns, stride)
   local least = target.blockBytes / kind.bytes
   if columns < least or stride > 2 and kind.name == 'Double' then return nil end
   local lanes = stride <= 2 and target.hasMultiplyAdd and target.vectorBytes / kind.bytes or least
   while lanes > columns do lanes = lanes / 2 end
   return lanes
end

return {compile = compile, lanesFor = lanesFor, Piece = Piece}
