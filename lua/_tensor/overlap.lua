-- Whether tensors share memory. Addresses decide, because two storages can cover the same bytes.
-- An answer errs only towards "they overlap".
local apart = require '_host.apart'
local generate = require '_host.generate'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local address = require('_tensor').place

local overlap = {}

-- The bytes that a tensor can touch within each period.
local function footprint(t, period)
   local layout, bytes = t._layout, t._kind.bytes
   local span = bytes
   for d = 1, layout.dim do
      span = span + (layout.size[d] - 1) * (layout.stride[d] * bytes % period)
   end
   return span
end

-- Different columns of one matrix lie within each other's range, yet share nothing.
local interleaved = apart(function(a, b, distance)
   local layout = a._layout
   for d = 1, layout.dim do
      local period = layout.stride[d] * a._kind.bytes
      if period > 0 then
         local gap = distance % period
         if footprint(a, period) <= gap and gap + footprint(b, period) <= period then
            return true
         end
      end
   end
   return false
end)

---@param a Tensor
---@param b Tensor
---@return boolean
function overlap.any(a, b)
   local reachA, reachB = a._layout.reach * a._kind.bytes, b._layout.reach * b._kind.bytes
   if reachA == 0 or reachB == 0 then return false end
   local distance = address(b) - address(a)
   -- One comparison of centres, so that compiled code does not branch on which comes first.
   if (2 * distance + reachB - reachA) ^ 2 >= (reachA + reachB) ^ 2 then return false end
   return not interleaved(a, b, distance)
end

local function sameWalk(a, b)
   if a == b then return true end
   if a.step or b.step then return a.step == b.step end
   if a.shape ~= b.shape then return false end
   for d = 1, a.dim do
      if a.stride[d] ~= b.stride[d] and a.size[d] > 1 then return false end
   end
   return true
end

---Whether they overlap other than element for element. Both have the same number of elements.
---@param a Tensor
---@param b Tensor
---@return boolean
function overlap.partly(a, b)
   if address(a) == address(b) and a._kind.bytes == b._kind.bytes
      and sameWalk(a._layout, b._layout) then
      return false
   end
   return (overlap.any(a, b))
end

local IN_ANY_ORDER = [[
return function(t0 <<1,$inputs:, t@>>)
   return not overlapsItself(t0._layout) <<1,$inputs: and not partly(t0, t@)>>
end]]

---`[n](result, n inputs)`: whether an element-wise write may take its elements in any order.
---@type table<integer, fun(result: Tensor, ...: Tensor): boolean>
overlap.inAnyOrder = lazy(function(inputs)
   local values = {overlapsItself = layouts.overlapsItself, partly = overlap.partly}
   return generate.run('overlap', IN_ANY_ORDER, values, {inputs = inputs})
end)

---Whether writing `result` may change `result` itself or an operand, once it is resized.
---A product or a reduction then goes through a temporary.
---@param result Tensor
---@param operand Tensor
---@return boolean
function overlap.threatens(result, operand)
   if result._storage == operand._storage and result._storage._size > 0 then return true end
   return layouts.overlapsItself(result._layout) or overlap.any(result, operand)
end

return overlap
