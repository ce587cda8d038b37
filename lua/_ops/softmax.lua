-- Softmax and its logarithm along any dimension of a float or double tensor. The maximum is
-- subtracted first, so nothing overflows. Results are resized, and may be an operand.
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local generate = require '_host.generate'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local map = require '_ops.map'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local prepend, POINT, view = layouts.prepend, layouts.POINT, tensor.view

local softmax = {}

-- Up to this many elements, one Lua loop beats several vector passes.
local LOOP_UP_TO = 256
-- From this many, oneDNN repays its loading and the making of a primitive.
local ONEDNN_FROM = 2 ^ 16

local ROW_LOOP = [[
return function(result, first, second, length)
   local r, a, b = pointer(result), pointer(first), pointer(second)
   for start = 0, result._layout.count - 1, length do
      local stop, total = start + length - 1, 0
      $body
   end
   keep(first, second)
end]]

local PEAK = 'local peak = a[start] for i = start, stop do peak = max(peak, a[i]) end '

-- The same elements, with each distribution as a row.
local function rows(t, dim)
   if dim == t._layout.dim then return t end
   return view(t, layouts.movedLast(t._layout, dim))
end

-- Room for one number a row, and a view that repeats each along its row.
local function perRow(t, length)
   local count = t._layout.count / length
   local numbers = tensor.blank(t._kind, layouts.of(count))
   return numbers, view(numbers, prepend(count, 1, prepend(length, 0, POINT)))
end

local function operandRows(t, dim, result)
   return rows(overlap.partly(result, t) and copy.clone(t) or t, dim)
end

-- An operation is written twice: as `body`, the Lua for one row of `r` from `a` and `b`, and as
-- `passes(r, a, b, length)` over all the rows.
local function operation(body, passes)
   local loops = lazy(function()
      return generate.run('softmax', ROW_LOOP, {
         pointer = tensor.pointer, keep = tensor.keep, exp = math.exp, log = math.log,
         max = math.max,
      }, {body = body})
   end)
   return function(result, first, second, dim)
      local layout = tensor.prepare(result, first._layout)._layout
      local r, a = rows(result, dim), operandRows(first, dim, result)
      local b = second == first and a or operandRows(second, dim, result)
      local loopable = layout.count <= LOOP_UP_TO and r._layout.contiguous
         and a._layout.contiguous and b._layout.contiguous
      local run = loopable and loops[result._kind] or passes
      run(r, a, b, layout.size[dim])
      return result
   end
end

local function byOneDnn(name, y, x)
   return x._layout.count >= ONEDNN_FROM and require('_backend.dnnl.softmax').try(name, y, x)
end

local greatest, sum = fold('x', 'x', 'max'), fold('x', 'x', 'sum')
local shifted, divide = map('x, peak', 'exp(x - peak)'), map('y, total', 'y / total')

local forward = operation(PEAK .. [[
   for i = start, stop do r[i] = exp(a[i] - peak) total = total + r[i] end
   for i = start, stop do r[i] = r[i] / total end
]], function(y, x, _, length)
   if byOneDnn('softmax', y, x) then return end
   local numbers, repeated = perRow(x, length)
   greatest(numbers, x)
   shifted(y, x, repeated)
   sum(numbers, y)
   divide(y, y, repeated)
end)

---@param result Tensor of the type of `x`
---@param x Tensor not empty
---@param dim integer
---@return Tensor result
function softmax.forward(result, x, dim) return forward(result, x, x, dim) end

local sumShifted = fold('x, peak', 'exp(x - peak)', 'sum')
local logarithm, subtract = map('x', 'log(x)'), map('x, peak, rest', 'x - peak - rest')

local logForward = operation(PEAK .. [[
   for i = start, stop do total = total + exp(a[i] - peak) end
   local rest = log(total)
   for i = start, stop do r[i] = a[i] - peak - rest end
]], function(y, x, _, length)
   if byOneDnn('logarithm', y, x) then return end
   local peaks, peak = perRow(x, length)
   local totals, total = perRow(x, length)
   greatest(peaks, x)
   sumShifted(totals, x, peak)
   logarithm(totals, totals)
   subtract(y, x, peak, total)
end)

---@param result Tensor
---@param x Tensor
---@param dim integer
---@return Tensor result
function softmax.logForward(result, x, dim) return logForward(result, x, x, dim) end

-- Each row sums `term`, and `slope` then uses that total. Both read the gradient g and output y.
local function backward(term, slope)
   local reduce, combine = fold('g, y', term, 'sum'), map('g, y, total', slope)
   return operation(([[
      for i = start, stop do local g, y = a[i], b[i] total = total + %s end
      for i = start, stop do local g, y = a[i], b[i] r[i] = %s end
   ]]):format(term, slope), function(result, gradient, y, length)
      local totals, total = perRow(y, length)
      reduce(totals, gradient, y)
      combine(result, gradient, y, total)
   end)
end

---The gradient at the input, from the gradient at the output `y`, which has the same sizes.
---@type fun(result: Tensor, gradient: Tensor, y: Tensor, dim: integer): Tensor
softmax.backward = backward('g * y', 'y * (g - total)')

---@type fun(result: Tensor, gradient: Tensor, y: Tensor, dim: integer): Tensor
softmax.logBackward = backward('g', 'g - exp(y) * total')

return softmax
