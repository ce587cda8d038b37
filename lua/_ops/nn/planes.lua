-- One number for each plane of a contiguous batch: biases, gains and their gradients.
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local view = require('_tensor').view
local prepend, POINT = layouts.prepend, layouts.POINT

local planes = {}

local add, addScaled = map('x, y', 'x + y'), map('x, y; scale', 'x + scale * y')
local sum = fold('x', 'x', 'sum')
local totalsBuffer = scratch()

---`values` repeated to match a batch element for element.
---@param values Tensor contiguous, one for each plane
---@param batch integer
---@param area integer
---@return Tensor
function planes.spread(values, batch, area)
   return view(values, prepend(batch, 0, prepend(values._layout.count, 1, prepend(area, 0, POINT))))
end

---@param t Tensor
---@param bias Tensor
---@param batch integer
function planes.addBias(t, bias, batch)
   add(t, t, planes.spread(bias, batch, t._layout.count / (batch * bias._layout.count)))
end

---Adds `scale` times the sum of each plane of `t`, over the whole batch, to `totals`.
---@param totals Tensor
---@param t Tensor
---@param batch integer
---@param scale number
---@param block? integer how many planes of `t` are interleaved; 1 by default
function planes.accumulate(totals, t, batch, scale, block)
   local count = totals._layout.count
   local area = t._layout.count / (batch * count)
   local byPlane = batch == 1 and layouts.of(count, area)
      or prepend(count, area, prepend(batch, count * area, layouts.of(area)))
   if block and block > 1 then
      local onePlane = prepend(batch, count * area, prepend(area, block, POINT))
      byPlane = prepend(count / block, area * block, prepend(block, 1, onePlane))
   end
   local sums = totalsBuffer(t._kind, totals._layout)
   sum(sums, view(t, byPlane))
   addScaled(totals, totals, sums, scale)
end

return planes
