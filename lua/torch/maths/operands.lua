-- What operations that read an operand out of order do before they write their result.
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local threatens = require('_tensor.overlap').threatens
local fail = require('_host.errors').fail
local check, prepare, narrowed = tensor.check, tensor.prepare, layouts.narrowed

local operands = {}

---@param x Tensor
---@return Tensor x which has elements
function operands.filled(x)
   if x._layout.count == 0 then fail('the tensor is empty') end
   return x
end

---`x`, or a copy of it if resizing and writing `result` could change it.
---@param x Tensor
---@param result Tensor
---@return Tensor
local function apart(x, result)
   check(x)
   if result._storage._size == 0 or not threatens(result, x) then return x end
   return copy.clone(x)
end
operands.apart = apart

---Gives `result` the sizes of `x`, but with `size` in dimension `dim`.
---@param result Tensor
---@param x Tensor
---@param dim integer
---@param size integer
---@return Tensor x or a copy, to read from
function operands.prepareAlong(result, x, dim, size)
   x = apart(x, result)
   prepare(result, narrowed(x._layout, dim, size))
   return x
end

---`prepareAlong` for values together with their indices.
---@param values Tensor
---@param indices Tensor
---@param x Tensor
---@param dim integer
---@param size integer
---@return Tensor x or a copy, to read from
function operands.preparePair(values, indices, x, dim, size)
   x = apart(apart(x, values), indices)
   local layout = narrowed(x._layout, dim, size)
   prepare(values, layout)
   prepare(indices, layout)
   return x
end

return operands
