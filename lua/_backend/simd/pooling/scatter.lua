-- Generates the backward pass of float max pooling.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local at = target.at

local FLOAT, LONG = 4, 8
local LANES = target.vectorBytes / FLOAT

-- Some whole planes. `strays` counts down for each position outside its plane.
local Piece = ffi.typeof[[struct {
   int64_t large, small, positions, planes, largeArea, smallArea, lastVector, strays;
}]]

local ZEROS, SUM = 0, 1
local PIECE, INDEX = target.arguments[1], target.arguments[4]
local POSITION, LARGE, SMALL, POSITIONS, ZERO = unpack(target.scratch)

local function field(name) return at(PIECE, ffi.offsetof(Piece, name)) end

local function emitClearing(code)
   code:clear(INDEX)
   local top = code:here()
   code:compare(INDEX, field('lastVector'))
   code:moveIfGreater(INDEX, field('lastVector'))
   target.vectors(code, 'Float'):store(at(LARGE, 0, INDEX, FLOAT), ZEROS)
   code:lea(INDEX, at(INDEX, LANES))
   code:compare(INDEX, field('largeArea'))
   code:jumpIf('less', top)
end

local function emitAdding(code)
   code:clear(INDEX)
   local top = code:here()
   code:load(POSITION, at(POSITIONS, 0, INDEX, LONG))
   code:decrement(POSITION)
   code:compare(POSITION, ZERO)
   local below = code:jumpIf('less')
   code:compare(POSITION, field('largeArea'))
   local above = code:jumpIf('notLess')
   local one, total = target.vectors(code, 'Float', 1), at(LARGE, 0, POSITION, FLOAT)
   one:load(SUM, total)
   one:add(SUM, SUM, at(SMALL, 0, INDEX, FLOAT))
   one:store(total, SUM)
   local added = code:jumpIf('always')
   below()
   above()
   code:decrement(field('strays'))
   added()
   code:lea(INDEX, at(INDEX, 1))
   code:compare(INDEX, field('smallArea'))
   code:jumpIf('less', top)
end

local function compile()
   local code = target.assembler()
   code:enter{}
   code:load(LARGE, field('large'))
   code:load(SMALL, field('small'))
   code:load(POSITIONS, field('positions'))
   code:clear(ZERO)
   target.vectors(code, 'Float'):zero(ZEROS)
   local nextPlane = code:here()
   emitClearing(code)
   emitAdding(code)
   code:lea(SMALL, at(SMALL, 0, INDEX, FLOAT))
   code:lea(POSITIONS, at(POSITIONS, 0, INDEX, LONG))
   code:load(INDEX, field('largeArea'))
   code:lea(LARGE, at(LARGE, 0, INDEX, FLOAT))
   code:decrement(field('planes'))
   code:jumpIf('notZero', nextPlane)
   code:leave()
   return code:finish('pooling-scatter')
end

return {compile = compile, Piece = Piece, LANES = LANES}
