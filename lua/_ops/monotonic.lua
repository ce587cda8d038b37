-- A back end for the operations of `_ops/rank.lua`, on lanes that all rise or all fall at every
-- step. Those have only one order, so it needs no search.
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local loop = require '_backend.loop'
local tensor = require '_tensor'
local slices, floor = tensor.slices, math.floor

-- A glance at so many steps turns nearly all other tensors away, for little beside their sorting.
local GLANCE, LEAST_COUNT = 12, 256

local function startsInOrder(dim, x, isRising)
   local layout, data = x._layout, tensor.pointer(x)
   local starts, stride = layouts.without(layout, dim), layout.stride[dim]
   local steps, toLow, toHigh = layout.size[dim] - 1, 0, stride
   if not isRising then toLow, toHigh = stride, 0 end
   for i = 0, GLANCE - 1 do
      local at = layouts.offset(starts, floor(i / steps)) + i % steps * stride
      local isInOrder = data[at + toLow] < data[at + toHigh]
      if not isInOrder then return false end
   end
   return true
end

local countRises = fold('low, high', 'lt(low, high)', 'sum')

local function isInOrder(dim, x, isRising)
   if not startsInOrder(dim, x, isRising) then return false end
   local steps, low = x._layout.size[dim] - 1, isRising and 0 or 1
   local lows, highs = slices(x, dim, low, steps), slices(x, dim, 1 - low, steps)
   return countRises(false, lows, highs) == lows._layout.count
end

local deliver = loop.lanes('x, values, indices; first, step', [[
   each i of values {
      local place = first + i * step
      values[i], indices[i] = x[place], place + 1
   } ]])

---@param ranks fun(size: integer, k: integer, a: any, b: any): integer?, integer? the first that
---is wanted, from 0, and the step to the next; or nothing if their order is the quicksort's own
---@return BackEnd
return function(ranks)
   return {
      name = 'monotonic',
      suits = function(dim, x, values, _, a, b)
         local size = x._layout.size[dim]
         return size > 1 and x._layout.count >= LEAST_COUNT
            and ranks(size, values._layout.size[dim], a, b)
            and (isInOrder(dim, x, true) or isInOrder(dim, x, false))
      end,
      run = function(dim, x, values, indices, a, b)
         local size = x._layout.size[dim]
         local first, step = ranks(size, values._layout.size[dim], a, b)
         if not startsInOrder(dim, x, true) then first, step = size - 1 - first, -step end
         deliver(dim, x, values, indices, first, step)
      end,
   }
end
