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

---For `positions.scatterAdd`. It declines if it meets a position outside its plane.
---@type BackEnd
local scatter = {name = 'simd', mayDecline = true}

local GRAIN, FLOAT, LONG = 2 ^ 14, 4, 8

local pieces = ffi.new(ffi.typeof('$[?]', Piece), simd.MAX_PIECES)

local plan = {words = ffi.cast('int64_t *', pieces), pieceBytes = ffi.sizeof(Piece)}

function scatter.suits(large, small, _, planes)
   return large._kind == kinds.Float and large._layout.count / planes >= LANES
      and small._layout.count >= GRAIN and simd.available()
end

function scatter.run(large, small, positions, planes)
   local largeArea, smallArea = large._layout.count / planes, small._layout.count / planes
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
end

return scatter
