-- The backward pass of max pooling as generated code, so that threads can share it and each
-- plane is cleared while it is in the cache.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local generator = require '_backend.simd.pooling.scatter'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local address, floor, min = tensor.address, math.floor, math.min
local compile, Piece = generator.compile, generator.Piece

---For `positions.scatterAdd`. It declines if it meets a position outside its plane.
---@type BackEnd
local scatter = {name = 'simd', mayDecline = true}

local GRAIN, LONG = 2 ^ 14, 8

local kernels, pieces = {}, ffi.new(ffi.typeof('$[?]', Piece), simd.MAX_PIECES)

local plan = {words = ffi.cast('int64_t *', pieces), pieceBytes = ffi.sizeof(Piece)}

function scatter.suits(large, small)
   return large._kind.floating and small._layout.count >= GRAIN and simd.available()
end

function scatter.run(large, small, positions, planes)
   local largeArea, smallArea = large._layout.count / planes, small._layout.count / planes
   local kind = large._kind
   local lanes = simd.BITS / 8 / kind.bytes
   while lanes > largeArea do lanes = lanes / 2 end
   local key = kind.name .. lanes
   kernels[key] = kernels[key] or compile(kind, lanes)
   plan.kernel = kernels[key]
   plan.pieces = min(floor(small._layout.count / GRAIN), 4 * backend.threads(), simd.MAX_PIECES,
                     planes)
   for p = 0, plan.pieces - 1 do
      local piece, first = pieces[p], floor(planes * p / plan.pieces)
      piece.planes, piece.strays = floor(planes * (p + 1) / plan.pieces) - first, 0
      piece.largeArea, piece.smallArea, piece.lastVector = largeArea, smallArea, largeArea - lanes
      piece.large = address(large) + first * largeArea * kind.bytes
      piece.small = address(small) + first * smallArea * kind.bytes
      piece.positions = address(positions) + first * smallArea * LONG
   end
   simd.launch(plan, nil)
   tensor.keep(large, small, positions)
   for p = 0, plan.pieces - 1 do
      if pieces[p].strays ~= 0 then return false end
   end
end

return scatter
