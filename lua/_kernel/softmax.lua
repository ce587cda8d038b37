-- Softmax and its logarithm along any dimension of a float or double tensor. The maximum is
-- subtracted first, so nothing overflows. Results are resized, and may be an operand.
local copy = require '_kernel.copy'
local fold = require '_kernel.fold'
local layouts = require '_kernel.layout'
local map = require '_kernel.map'
local overlap = require '_kernel.overlap'
local tensor = require '_kernel.tensor'
local prepend, POINT, view = layouts.prepend, layouts.POINT, tensor.view

local softmax = {}

local greatest, sum = fold('x', 'x', 'max'), fold('x', 'x', 'sum')
local sumShifted, dot = fold('x, peak', 'exp(x - peak)', 'sum'), fold('g, y', 'g * y', 'sum')
local shifted, divide = map('x, peak', 'exp(x - peak)'), map('y, total', 'y / total')
local logarithm, subtract = map('x', 'log(x)'), map('x, peak, rest', 'x - peak - rest')
local slope = map('g, y, mean', 'y * (g - mean)')
local logSlope = map('g, y, total', 'g - exp(y) * total')

-- The same elements, with each distribution as a row.
local function rows(t, dim)
   if dim == t._layout.dim then return t end
   return view(t, layouts.movedLast(t._layout, dim))
end

-- Rows of an operand, which writing the result will not disturb.
local function operandRows(t, dim, result)
   return rows(overlap.partly(result, t) and copy.clone(t) or t, dim)
end

-- Room for one number a row, and a view that repeats each along its row.
local function perRow(t, dim)
   local length = t._layout.size[dim]
   local count = t._layout.count / length
   local numbers = tensor.blank(t._kind, layouts.of(count))
   return numbers, view(numbers, prepend(count, 1, prepend(length, 0, POINT)))
end

---@param result Tensor of the type of `x`
---@param x Tensor not empty
---@param dim integer
---@return Tensor result
function softmax.forward(result, x, dim)
   local y, numbers, repeated = rows(tensor.prepare(result, x._layout), dim), perRow(x, dim)
   x = operandRows(x, dim, result)
   greatest(numbers, x)
   shifted(y, x, repeated)
   sum(numbers, y)
   divide(y, y, repeated)
   return result
end

---@param result Tensor
---@param x Tensor
---@param dim integer
---@return Tensor result
function softmax.logForward(result, x, dim)
   local y, peaks, peak = rows(tensor.prepare(result, x._layout), dim), perRow(x, dim)
   local totals, total = perRow(x, dim)
   x = operandRows(x, dim, result)
   greatest(peaks, x)
   sumShifted(totals, x, peak)
   logarithm(totals, totals)
   subtract(y, x, peak, total)
   return result
end

local function backward(reduce, combine)
   return function(result, gradient, y, dim)
      tensor.prepare(result, y._layout)
      local numbers, repeated = perRow(y, dim)
      gradient, y = operandRows(gradient, dim, result), operandRows(y, dim, result)
      reduce(numbers, gradient, y)
      combine(rows(result, dim), gradient, y, repeated)
      return result
   end
end

---The gradient at the input, from the gradient at the output `y`, which has the same sizes.
---@type fun(result: Tensor, gradient: Tensor, y: Tensor, dim: integer): Tensor
softmax.backward = backward(dot, slope)

---@type fun(result: Tensor, gradient: Tensor, y: Tensor, dim: integer): Tensor
softmax.logBackward = backward(sum, logSlope)

return softmax
