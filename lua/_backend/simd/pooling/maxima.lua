-- Generates max pooling of floats, which takes a vector of windows at a time.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local at = target.at

local FLOAT, LONG = 4, 8
local LEAST_LANES, MOST_LANES = target.blockBytes / FLOAT, target.vectorBytes / FLOAT

-- Some whole planes. Steps in the source are in bytes; those of positions are in elements.
local Piece = ffi.typeof([[struct {
   int64_t source, output, indices, planes, rows, width, lastColumn, kernelRows;
   int64_t planeStep, rowStep, tapRowStep, stride;
   int32_t origins[$], originStep, tapStep, tapWrap;
   float lowest;
}]], MOST_LANES)

local BEST, WINNER, POSITION, VALUE, MASK, ORIGIN = 0, 1, 2, 3, 4, 5
local CONSTANTS = {'lowest', 'originStep', 'tapStep', 'tapWrap'}
local LOWEST, ORIGIN_STEP, TAP_STEP, TAP_WRAP = 6, 7, 8, 9
local PIECE, ROWS_LEFT, TAP, COLUMN = unpack(target.arguments)
local TAP_ROWS_LEFT, PLANE, ROW, OUTPUT, INDICES = unpack(target.scratch)

local function field(name) return at(PIECE, ffi.offsetof(Piece, name)) end

local function vectors(code, lanes)
   return target.vectors(code, 'Float', lanes), target.vectors(code, 'Int', lanes)
end

local function emitWindows(code, lanes, width, stride, dilation)
   local floats, ints = vectors(code, lanes)
   code:load(TAP, COLUMN)
   code:multiply(TAP, field('stride'))
   ints:broadcastGeneral(POSITION, TAP)
   ints:add(POSITION, POSITION, ORIGIN)
   code:lea(TAP, at(ROW, 0, TAP, FLOAT))
   floats:load(BEST, LOWEST)
   ints:zero(WINNER)
   code:load(TAP_ROWS_LEFT, field('kernelRows'))
   code:repeating(TAP_ROWS_LEFT, function()
      for tap = 0, width - 1 do
         floats:loadStrided(VALUE, at(TAP, tap * dilation * FLOAT), stride)
         floats:compare(MASK, BEST, VALUE, 'lt')
         floats:max(BEST, VALUE, BEST)
         ints:select(WINNER, MASK, POSITION, WINNER)
         ints:add(POSITION, POSITION, tap < width - 1 and TAP_STEP or TAP_WRAP)
      end
      code:add(TAP, field('tapRowStep'))
   end)
   floats:store(at(OUTPUT, 0, COLUMN, FLOAT), BEST)
   local longs = target.vectors(code, 'Long', lanes / 2)
   for half = 0, 1 do
      if half == 1 then ints:upperHalf(WINNER, WINNER) end
      target.vectors(code, 'Int', longs.lanes):convert(VALUE, WINNER, 'Long')
      longs:store(at(INDICES, half * longs.bytes, COLUMN, LONG), VALUE)
   end
end

-- The last vector of a row may overlap the one before.
local function emitRow(code, lanes, ...)
   code:clear(COLUMN)
   local nextColumn = code:here()
   code:compare(COLUMN, field('lastColumn'))
   code:moveIfGreater(COLUMN, field('lastColumn'))
   emitWindows(code, lanes, ...)
   code:lea(COLUMN, at(COLUMN, lanes))
   code:compare(COLUMN, field('width'))
   code:jumpIf('less', nextColumn)
   code:lea(OUTPUT, at(OUTPUT, 0, COLUMN, FLOAT))
   code:lea(INDICES, at(INDICES, 0, COLUMN, LONG))
end

local function compile(lanes, ...)
   local code = target.assembler()
   local floats, ints = vectors(code, lanes)
   code:enter{}
   for i, name in ipairs(CONSTANTS) do floats:broadcast(LOWEST + i - 1, field(name)) end
   code:load(PLANE, field('source'))
   code:load(OUTPUT, field('output'))
   code:load(INDICES, field('indices'))
   local nextPlane = code:here()
   code:load(ROW, PLANE)
   code:load(ROWS_LEFT, field('rows'))
   ints:load(ORIGIN, field('origins'))
   local nextRow = code:here()
   emitRow(code, lanes, ...)
   ints:add(ORIGIN, ORIGIN, ORIGIN_STEP)
   code:add(ROW, field('rowStep'))
   code:decrement(ROWS_LEFT)
   code:jumpIf('notZero', nextRow)
   code:add(PLANE, field('planeStep'))
   code:decrement(field('planes'))
   code:jumpIf('notZero', nextPlane)
   code:leave()
   return code:finish(('pooling-maxima-lanes%d-width%d-stride%d-dilation%d'):format(lanes, ...))
end

-- The widest vector that a row of so many windows fills.
local function lanesFor(columns, stride)
   local lanes = stride <= 2 and target.hasMultiplyAdd and MOST_LANES or LEAST_LANES
   while lanes > columns and lanes > LEAST_LANES do lanes = lanes / 2 end
   return lanes
end

return {compile = compile, lanesFor = lanesFor, Piece = Piece, LEAST_LANES = LEAST_LANES}
