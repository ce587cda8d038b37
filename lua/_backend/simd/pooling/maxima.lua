-- Generates max pooling of floats, which takes a block of windows at a time: rows are often
-- too short for a wider vector.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local at = target.at

local FLOAT, LONG = 4, 8
local LANES = target.blockBytes / FLOAT

-- Some whole planes. Steps in the source are in bytes; those of positions are in elements.
local Piece = ffi.typeof([[struct {
   int64_t source, output, indices, planes, rows, width, lastColumn, kernelRows;
   int64_t planeStep, rowStep, tapRowStep, stride;
   int32_t origins[$], originStep, tapStep, tapWrap;
   float lowest;
}]], LANES)

local BEST, WINNER, POSITION, VALUE, MASK, ORIGIN = 0, 1, 2, 3, 4, 5
local CONSTANTS = {'lowest', 'originStep', 'tapStep', 'tapWrap'}
local LOWEST, ORIGIN_STEP, TAP_STEP, TAP_WRAP = 6, 7, 8, 9
local PIECE, ROWS_LEFT, TAP, COLUMN = unpack(target.arguments)
local TAP_ROWS_LEFT, PLANE, ROW, OUTPUT, INDICES = unpack(target.scratch)

local function field(name) return at(PIECE, ffi.offsetof(Piece, name)) end

local function vectors(code)
   return target.vectors(code, 'Float', LANES), target.vectors(code, 'Int', LANES)
end

local function emitWindows(code, width, stride, dilation)
   local floats, ints = vectors(code)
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
   local longs = target.vectors(code, 'Long', LANES / 2)
   for half = 0, 1 do
      if half == 1 then ints:upperHalf(WINNER, WINNER) end
      target.vectors(code, 'Int', longs.lanes):convert(VALUE, WINNER, 'Long')
      longs:store(at(INDICES, half * longs.bytes, COLUMN, LONG), VALUE)
   end
end

-- The last block of a row may overlap the one before.
local function emitRow(code, ...)
   code:clear(COLUMN)
   local nextColumn = code:here()
   code:compare(COLUMN, field('lastColumn'))
   code:moveIfGreater(COLUMN, field('lastColumn'))
   emitWindows(code, ...)
   code:lea(COLUMN, at(COLUMN, LANES))
   code:compare(COLUMN, field('width'))
   code:jumpIf('less', nextColumn)
   code:lea(OUTPUT, at(OUTPUT, 0, COLUMN, FLOAT))
   code:lea(INDICES, at(INDICES, 0, COLUMN, LONG))
end

local function compile(...)
   local code = target.assembler()
   local floats, ints = vectors(code)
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
   emitRow(code, ...)
   ints:add(ORIGIN, ORIGIN, ORIGIN_STEP)
   code:add(ROW, field('rowStep'))
   code:decrement(ROWS_LEFT)
   code:jumpIf('notZero', nextRow)
   code:add(PLANE, field('planeStep'))
   code:decrement(field('planes'))
   code:jumpIf('notZero', nextPlane)
   code:leave()
   return code:finish(('pooling-maxima-width%d-stride%d-dilation%d'):format(...))
end

return {compile = compile, Piece = Piece, LANES = LANES}
