-- Generates the backward pass of max pooling.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local at = target.at

local LONG = 8

-- Some whole planes. `strays` counts down for each position outside its plane.
local Piece = ffi.typeof[[struct {
   int64_t large, small, positions, planes, largeArea, smallArea, lastVector, strays;
}]]

local ZEROS, SUM = 0, 1
local PIECE, INDEX = target.arguments[1], target.arguments[4]
local POSITION, LARGE, SMALL, POSITIONS, ZERO = unpack(target.scratch)

local function field(name) return at(PIECE, ffi.offsetof(Piece, name)) end

local function emitClearing(code, v, bytes)
   code:clear(INDEX)
   local top = code:here()
   code:compare(INDEX, field('lastVector'))
   code:moveIfGreater(INDEX, field('lastVector'))
   v:store(at(LARGE, 0, INDEX, bytes), ZEROS)
   code:lea(INDEX, at(INDEX, v.lanes))
   code:compare(INDEX, field('largeArea'))
   code:jumpIf('less', top)
end

local function emitAdding(code, v, bytes)
   code:clear(INDEX)
   local top = code:here()
   code:load(POSITION, at(POSITIONS, 0, INDEX, LONG))
   code:decrement(POSITION)
   code:compare(POSITION, ZERO)
   local below = code:jumpIf('less')
   code:compare(POSITION, field('largeArea'))
   local above = code:jumpIf('notLess')
   local one, total = v:of(v.type, 1), at(LARGE, 0, POSITION, bytes)
   one:load(SUM, total)
   one:add(SUM, SUM, at(SMALL, 0, INDEX, bytes))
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

local function compile(kind, lanes)
   local code, bytes = target.assembler(), kind.bytes
   local v = target.vectors(code, kind.name, lanes)
   code:enter{}
   code:load(LARGE, field('large'))
   code:load(SMALL, field('small'))
   code:load(POSITIONS, field('positions'))
   code:clear(ZERO)
   v:zero(ZEROS)
   local nextPlane = code:here()
   emitClearing(code, v, bytes)
   emitAdding(code, v, bytes)
   code:lea(SMALL, at(SMALL, 0, INDEX, bytes))
   code:lea(POSITIONS, at(POSITIONS, 0, INDEX, LONG))
   code:load(INDEX, field('largeArea'))
   code:lea(LARGE, at(LARGE, 0, INDEX, bytes))
   code:decrement(field('planes'))
   code:jumpIf('notZero', nextPlane)
   code:leave()
   return code:finish(('pooling-scatter-%s-lanes%d'):format(kind.name, lanes))
end

return {compile = compile, Piece = Piece}
