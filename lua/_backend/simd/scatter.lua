-- The backward pass of max pooling as generated code, so that threads can share it and each
-- plane is cleared while it is in the cache.
local generator = require '_backend.simd.pooling.scatter'
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local address, BLOCK = tensor.address, generator.BLOCK

---For `positions.scatterAdd`. It declines if it meets a position outside its plane.
---@type BackEnd
local scatter = {name = 'simd', mayDecline = true}

local LONG = 8

local kernels = lazy(generator.compile)
local pieces = require('_backend.simd.pieces')(generator.Piece)

function scatter.suits(large)
   return large._kind.floating and large._layout.count >= BLOCK and simd.available()
end

function scatter.run(large, small, positions, planes)
   local largeArea, smallArea = large._layout.count / planes, small._layout.count / planes
   local bytes = large._kind.bytes
   local last = pieces:divide(planes, large._layout.count / 4)
   for p = 0, last do
      local piece, first, count = pieces:at(p)
      piece.planes, piece.strays, piece.largeArea, piece.smallArea = count, 0, largeArea, smallArea
      piece.large = address(large) + first * largeArea * bytes
      piece.lastBlock = address(large) + (first + count) * largeArea * bytes - BLOCK
      piece.small = address(small) + first * smallArea * bytes
      piece.positions = address(positions) + first * smallArea * LONG
   end
   pieces:run(kernels[large._kind])
   tensor.keep(large, small, positions)
   for p = 0, last do
      if pieces.list[p].strays ~= 0 then return false end
   end
end

return scatter
