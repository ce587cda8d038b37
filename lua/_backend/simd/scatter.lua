-- The backward pass of float max pooling as generated code, so that threads can share it and each
-- plane is cleared while it is in the cache.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local generator = require '_backend.simd.pooling.scatter'
local kinds = require '_tensor.kinds'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local address, floor, min = tensor.address, math.floor, math.min
local compile, Piece, LANES = generator.compile, generator.Piece, generator.LANES

local scatter = {}

local GRAIN, FLOAT, LONG = 2 ^ 14, 4, 8

local pieces = ffi.new(ffi.typeof('$[?]', Piece), simd.MAX_PIECES)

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
