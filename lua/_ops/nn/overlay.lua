-- The adjoint of im2col on small planes, whose rows are too short for formulas: each element is
-- summed from a list of its terms.
local geometry = require '_tensor.geometry'
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local view = require('_tensor').view
local POINT, require = require('_tensor.layout').POINT, require

local overlay = {}

local LONGEST_LIST = 2 ^ 13

---@param g Geometry
---@return boolean
function overlay.suits(g)
   local terms = g.taps * g.outputArea
   return terms <= LONGEST_LIST and terms > g.inputArea and simd.available()
end

-- Where the terms of each element of a plane are, among the rows of that plane's taps.
local function termsOf(g, count)
   local to, from, weight, n = {}, {}, {}, 0
   local function visit(d, tap, window, place)
      if d > g.rank then
         n = n + 1
         to[n], from[n], weight[n] = place, tap * count + window, 1
         return
      end
      for k = 0, g.kernel[d] - 1 do
         for i = 0, g.output[d] - 1 do
            local at = i * g.stride[d] + k * g.dilation[d] - g.pad[d]
            if at >= 0 and at < g.input[d] then
               visit(d + 1, tap * g.kernel[d] + k, window * g.output[d] + i,
                     place * g.input[d] + at)
            end
         end
      end
   end
   visit(1, 0, 0, 0)
   return {input = g.taps * count, output = g.inputArea, to = to, from = from, weight = weight}
end

local plansOf = geometry.memoised(function() return lazy(function() return {} end) end)

---`columns.addBack`, but it overwrites the tile's samples.
---@param g Geometry
---@param tile Tile of whole samples
---@param target Tensor the whole batch
---@param matrix Tensor contiguous
function overlay.run(g, tile, target, matrix)
   local sums, kind = require '_backend.simd.pooling.sums', target._kind
   local known, planes, area = plansOf(g)[kind], g.inputPlanes, g.inputArea
   known[tile.count] = known[tile.count] or sums.plan(kind, termsOf(g, tile.count), 1, 0)
   local plan, first, rows = known[tile.count], tile.sample * planes * area, g.taps * tile.count
   if planes >= tile.samples then
      for i = 0, tile.samples - 1 do
         sums.run(plan, view(target, POINT, first + i * planes * area),
                  view(matrix, POINT, i * g.outputArea), planes)
      end
   else
      for i = 0, planes - 1 do
         sums.run(plan, view(target, POINT, first + i * area), view(matrix, POINT, i * rows),
                  tile.samples, planes * area, g.outputArea)
      end
   end
end

return overlay
