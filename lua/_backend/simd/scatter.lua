-- The backward pass of float max pooling as generated code, so that threads can share it and each
-- plane is cleared while it is in the cache.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local kinds = require '_tensor.kinds'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local x86 = require '_backend.simd.x86'
local at, r, address, floor, min = x86.at, x86.registers, tensor.address, math.floor, math.min

local scatter = {}

local GRAIN, LANES, FLOAT, LONG = 2 ^ 14, 8, 4, 8

-- Some whole planes. `strays` counts down for each position outside its plane.
local Piece = ffi.typeof[[struct {
   int64_t large, small, positions, planes, largeArea, smallArea, lastVector, strays;
}]]
local pieces = ffi.new(ffi.typeof('$[?]', Piece), simd.MAX_PIECES)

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

local plan = {words = ffi.cast('int64_t *', pieces), pieceBytes = ffi.sizeof(Piece)}

---Tries `positions.scatterAdd`.
---@param large Tensor overwritten
---@param small Tensor
---@param positions Tensor
---@param planes integer
---@return boolean done false if it does not suit, or met a position outside its plane
function scatter.tryAdd(large, small, positions, planes)
   local largeArea, smallArea = large._layout.count / planes, small._layout.count / planes
   if large._kind ~= kinds.Float or largeArea < LANES or small._layout.count < GRAIN
      or not simd.available() then
      return false
   end
   plan.kernel = plan.kernel or compile()
   plan.pieces = min(floor(small._layout.count / GRAIN), 4 * backend.threads(), simd.MAX_PIECES,
                     planes)
   for p = 0, plan.pieces - 1 do
      local piece, first = pieces[p], floor(planes * p / plan.pieces)
      piece.planes, piece.strays = floor(planes * (p + 1) / plan.pieces) - first, 0
      piece.largeArea, piece.smallArea, piece.lastVector = largeArea, smallArea, largeArea - LANES
      piece.large = address(large) + first * largeArea * FLOAT
      piece.small = address(small) + first * smallArea * FLOAT
      piece.positions = address(positions) + first * smallArea * LONG
   end
   simd.launch(plan, nil)
   tensor.keep(large, small, positions)
   for p = 0, plan.pieces - 1 do
      if pieces[p].strays ~= 0 then return false end
   end
   return true
end

return scatter
