-- Generates the backward pass of float max pooling.
local ffi = require 'ffi'
local x86 = require '_backend.simd.x86'
local at, r = x86.at, x86.registers

local LANES, FLOAT, LONG = 8, 4, 8

-- Some whole planes. `strays` counts down for each position outside its plane.
local Piece = ffi.typeof[[struct {
   int64_t large, small, positions, planes, largeArea, smallArea, lastVector, strays;
}]]

local STORE, XOR = {0, 1, 0x11}, {0, 1, 0x57}
local LOAD_ONE, STORE_ONE, ADD_ONE = {2, 1, 0x10}, {2, 1, 0x11}, {2, 1, 0x58}
local ZEROS, SUM = 0, 1
local LARGE, SMALL, POSITIONS, INDEX, POSITION, ZERO = r.r8, r.r9, r.r10, r.rcx, r.rax, r.r11

local function field(name) return at(r.rdi, ffi.offsetof(Piece, name)) end

local function emitClearing(code)
   code:clear(INDEX)
   local top = code:here()
   code:compare(INDEX, field('lastVector'))
   code:moveIfGreater(INDEX, field('lastVector'))
   code:vector(STORE, true, ZEROS, nil, at(LARGE, 0, INDEX, FLOAT))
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
   local target = at(LARGE, 0, POSITION, FLOAT)
   code:vector(LOAD_ONE, false, SUM, nil, target)
   code:vector(ADD_ONE, false, SUM, SUM, at(SMALL, 0, INDEX, FLOAT))
   code:vector(STORE_ONE, false, SUM, nil, target)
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
   local code = x86.assembler()
   code:load(LARGE, field('large'))
   code:load(SMALL, field('small'))
   code:load(POSITIONS, field('positions'))
   code:clear(ZERO)
   code:vector(XOR, true, ZEROS, ZEROS, ZEROS)
   local nextPlane = code:here()
   emitClearing(code)
   emitAdding(code)
   code:lea(SMALL, at(SMALL, 0, INDEX, FLOAT))
   code:lea(POSITIONS, at(POSITIONS, 0, INDEX, LONG))
   code:load(INDEX, field('largeArea'))
   code:lea(LARGE, at(LARGE, 0, INDEX, FLOAT))
   code:decrement(field('planes'))
   code:jumpIf('notZero', nextPlane)
   code:zeroUpper()
   code:ret()
   return code:finish(ffi.typeof('void (*)(const int64_t *, const int64_t *)'))
end

return {compile = compile, Piece = Piece, LANES = LANES}
