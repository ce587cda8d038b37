-- Generates the backward pass of max pooling.
local ffi = require 'ffi'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'
local at = target.at

local LONG, TOGETHER = 8, 4

-- Some whole planes, of at least `BLOCK` bytes in all. `lastBlock` is that far from their end.
-- `strays` counts down for each position outside its plane.
local Piece = ffi.typeof[[struct {
   int64_t large, small, positions, planes, largeArea, smallArea, lastBlock, strays;
}]]
local BLOCK = TOGETHER * target.vectorBytes

local ZEROS, SUM = 0, 1
local PIECE, AREA, CLEARED, INDEX = unpack(target.arguments)
local POSITION, LARGE, SMALL, POSITIONS, ZERO = unpack(target.scratch)

local field = words.places(Piece, PIECE)

local function emitBlock(v)
   for n = 0, TOGETHER - 1 do v:store(at(CLEARED, n * v.bytes), ZEROS) end
end

-- Clears whole blocks until they cover the plane, or meet the last one.
local function emitClearing(code, v, bytes)
   code:lea(INDEX, at(LARGE, 0, AREA, bytes))
   code:compare(INDEX, field('lastBlock'))
   code:moveIfGreater(INDEX, field('lastBlock'))
   local test = code:jumpIf('always')
   local top = code:here()
   emitBlock(v)
   code:lea(CLEARED, at(CLEARED, BLOCK))
   test()
   code:compare(CLEARED, INDEX)
   code:jumpIf('less', top)
end

-- The index counts up to zero. Returns the jumps for a stray position, and where they should end.
local function emitAdding(code, v, bytes)
   code:load(POSITION, field('smallArea'))
   code:lea(SMALL, at(SMALL, 0, POSITION, bytes))
   code:lea(POSITIONS, at(POSITIONS, 0, POSITION, LONG))
   code:clear(INDEX)
   code:subtract(INDEX, POSITION)
   local top = code:here()
   code:load(POSITION, at(POSITIONS, 0, INDEX, LONG))
   code:compare(ZERO, POSITION)
   local below = code:jumpIf('notLess')
   code:compare(AREA, POSITION)
   local above = code:jumpIf('less')
   local total = at(LARGE, -bytes, POSITION, bytes)
   v:load(SUM, total)
   v:add(SUM, SUM, at(SMALL, 0, INDEX, bytes))
   v:store(total, SUM)
   local added = code:here()
   code:subtractConstant(INDEX, -1)
   code:jumpIf('notZero', top)
   return below, above, added
end

local function compile(kind)
   local code, bytes = target.assembler(), kind.bytes
   local v, below, above, added = target.vectors(code, kind.name), nil, nil, nil
   code:enter{}
   code:load(LARGE, field('large'))
   code:load(SMALL, field('small'))
   code:load(POSITIONS, field('positions'))
   code:load(AREA, field('largeArea'))
   code:clear(ZERO)
   v:zero(ZEROS)
   code:load(CLEARED, field('lastBlock'))
   emitBlock(v)
   code:load(CLEARED, LARGE)
   code:repeating(field('planes'), function()
      emitClearing(code, v, bytes)
      below, above, added = emitAdding(code, v:of(kind.name, 1), bytes)
      code:lea(LARGE, at(LARGE, 0, AREA, bytes))
   end)
   local done = code:jumpIf('always')
   below()
   above()
   code:decrement(field('strays'))
   code:jumpIf('always', added)
   done()
   code:leave()
   return code:finish('pooling-scatter-' .. kind.name)
end

return {compile = compile, Piece = Piece, BLOCK = BLOCK}
