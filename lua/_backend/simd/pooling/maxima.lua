-- Generates max pooling of floats, which takes four windows at a time.
local ffi = require 'ffi'
local x86 = require '_backend.simd.x86'
local at, r = x86.at, x86.registers

local LANES, FLOAT, LONG = 4, 4, 8

-- Some whole planes. Steps in the source are in bytes; those of positions are in elements.
local Piece = ffi.typeof[[struct {
   int64_t source, output, indices, planes, rows, width, lastColumn, kernelRows;
   int64_t planeStep, rowStep, tapRowStep, stride;
   int32_t origins[4], originStep, tapStep, tapWrap;
   float lowest;
}]]

local LOAD, STORE, LOAD_ONE, INSERT = {0, 1, 0x10}, {0, 1, 0x11}, {2, 1, 0x10}, {1, 3, 0x21}
local SHUFFLE, PERMUTE, BROADCAST, FROM_INTEGER =
   {0, 1, 0xc6}, {1, 1, 0x70}, {1, 2, 0x18}, {1, 1, 0x6e}
local COMPARE, MAX, BLEND, XOR = {0, 1, 0xc2}, {0, 1, 0x5f}, {1, 3, 0x4a}, {0, 1, 0x57}
local ADD_INTEGERS, WIDEN = {1, 1, 0xfe}, {1, 2, 0x25}
local LESS, EVENS_THEN_ODDS, UPPER_PAIR = 1, 0xd8, 0xee

local BEST, WINNER, POSITION, VALUE, MASK, ORIGIN = 0, 1, 2, 3, 4, 5
local CONSTANTS = {'lowest', 'originStep', 'tapStep', 'tapWrap'}
local LOWEST, ORIGIN_STEP, TAP_STEP, TAP_WRAP = 6, 7, 8, 9
local PLANE, ROW, TAP, OUTPUT, INDICES, COLUMN = r.r8, r.r9, r.rdx, r.r10, r.r11, r.rcx
local ROWS_LEFT, TAP_ROWS_LEFT = r.rsi, r.rax

local function field(name) return at(r.rdi, ffi.offsetof(Piece, name)) end

local function emit(code, opcode, ...) code:vector(opcode, false, ...) end

-- Reads nothing but the span of the four elements.
local function loadTap(code, stride, first)
   local function element(i) return at(TAP, (first + i) * FLOAT) end
   emit(code, stride > 2 and LOAD_ONE or LOAD, VALUE, nil, element(0))
   if stride == 2 then emit(code, SHUFFLE, VALUE, VALUE, element(3), EVENS_THEN_ODDS) end
   for lane = 1, stride > 2 and LANES - 1 or 0 do
      emit(code, INSERT, VALUE, VALUE, element(lane * stride), lane * 16)
   end
end

local function emitWindows(code, width, stride, dilation)
   code:load(TAP, COLUMN)
   code:multiply(TAP, field('stride'))
   emit(code, FROM_INTEGER, POSITION, nil, TAP)
   emit(code, PERMUTE, POSITION, nil, POSITION, 0)
   emit(code, ADD_INTEGERS, POSITION, POSITION, ORIGIN)
   code:lea(TAP, at(ROW, 0, TAP, FLOAT))
   emit(code, LOAD, BEST, nil, LOWEST)
   emit(code, XOR, WINNER, WINNER, WINNER)
   code:load(TAP_ROWS_LEFT, field('kernelRows'))
   local nextTapRow = code:here()
   for tap = 0, width - 1 do
      loadTap(code, stride, tap * dilation)
      emit(code, COMPARE, MASK, BEST, VALUE, LESS)
      emit(code, MAX, BEST, VALUE, BEST)
      emit(code, BLEND, WINNER, WINNER, POSITION, MASK * 16)
      emit(code, ADD_INTEGERS, POSITION, POSITION, tap < width - 1 and TAP_STEP or TAP_WRAP)
   end
   code:add(TAP, field('tapRowStep'))
   code:decrement(TAP_ROWS_LEFT)
   code:jumpIf('notZero', nextTapRow)
   emit(code, STORE, BEST, nil, at(OUTPUT, 0, COLUMN, FLOAT))
   for half = 0, 1 do
      if half == 1 then emit(code, PERMUTE, WINNER, nil, WINNER, UPPER_PAIR) end
      emit(code, WIDEN, VALUE, nil, WINNER)
      emit(code, STORE, VALUE, nil, at(INDICES, half * 2 * LONG, COLUMN, LONG))
   end
end

-- The last four windows of a row may overlap the four before.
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
   local code = x86.assembler()
   for i, name in ipairs(CONSTANTS) do emit(code, BROADCAST, LOWEST + i - 1, nil, field(name)) end
   code:load(PLANE, field('source'))
   code:load(OUTPUT, field('output'))
   code:load(INDICES, field('indices'))
   local nextPlane = code:here()
   code:load(ROW, PLANE)
   code:load(ROWS_LEFT, field('rows'))
   emit(code, LOAD, ORIGIN, nil, field('origins'))
   local nextRow = code:here()
   emitRow(code, ...)
   emit(code, ADD_INTEGERS, ORIGIN, ORIGIN, ORIGIN_STEP)
   code:add(ROW, field('rowStep'))
   code:decrement(ROWS_LEFT)
   code:jumpIf('notZero', nextRow)
   code:add(PLANE, field('planeStep'))
   code:decrement(field('planes'))
   code:jumpIf('notZero', nextPlane)
   code:ret()
   return code:finish(ffi.typeof('void (*)(const int64_t *, const int64_t *)'))
end

return {compile = compile, Piece = Piece, LANES = LANES}
