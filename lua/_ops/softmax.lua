-- Softmax and its logarithm along any dimension of a float or double tensor. The maximum is
-- subtracted first, so nothing overflows. Results are resized, and may be an operand.
local copy = require '_ops.copy'
local dnnl = require '_backend.dnnl.softmax'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local loop = require '_backend.loop'
local map = require '_ops.map'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local define = require('_ops').define
local prepend, POINT, view = layouts.prepend, layouts.POINT, tensor.view

local softmax = {}

-- Up to this many elements, one Lua loop beats several vector passes.
local LOOP_UP_TO = 256

local ROW_LOOP = [[
function(result, first, second, length)
   local r, a, b = pointer(result), pointer(first), pointer(second)
   for start = 0, result._layout.count - 1, length do
      local stop, total = start + length - 1, 0
      %s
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

local greatest, sum = fold('x', 'x', 'max'), fold('x', 'x', 'sum')

local function byOneDnn(algorithm)
   return {
      name = 'dnnl',
      mayDecline = true,
      suits = function(y, x, _, dim) return dnnl.find(algorithm, rows(y, dim), rows(x, dim)) end,
      run = function(y, x, _, dim, primitive)
         if sum(false, x) * 0 ~= 0 then return false end
         primitive:call{input = rows(x, dim), output = rows(y, dim)}
      end,
   }
end

local function apart(t, result) return overlap.partly(result, t) and copy.clone(t) or t end

-- An operation is written twice: as `body`, the Lua for one row of `r` from `a` and `b`, and as
-- `passes(r, a, b, length)` over all the rows. A forward pass has its input for both operands.
local function operation(name, body, passes, faster)
   local loops = loop.typed(ROW_LOOP:format(body), {exp = math.exp, log = math.log, max = math.max})
   local backEnds = {
      {
         name = 'loop',
         suits = function(r, a, b, dim)
            return r._layout.count <= LOOP_UP_TO and rows(r, dim)._layout.contiguous
               and rows(a, dim)._layout.contiguous and rows(b, dim)._layout.contiguous
         end,
         run = function(r, a, b, dim) loops[r._kind](r, a, b, r._layout.size[dim]) end,
      },
      {
         name = 'formula',
         run = function(r, a, b, dim)
            passes(rows(r, dim), rows(a, dim), rows(b, dim), r._layout.size[dim])
         end,
      },
   }
   if faster then table.insert(backEnds, 1, faster) end
   local run = define('softmax.' .. name, 'result:write, first, second, dim', backEnds)
   return function(result, first, second, dim)
      local a = apart(first, tensor.prepare(result, first._layout))
      run(result, a, second == first and a or apart(second, result), dim)
      return result
   end
end

local shifted, divide = map('x, peak', 'exp(x - peak)'), map('y, total', 'y / total')

local forward = operation('forward', PEAK .. [[
   for i = start, stop do r[i] = exp(a[i] - peak) total = total + r[i] end
   for i = start, stop do r[i] = r[i] / total end
]], function(y, x, _, length)
   local numbers, repeated = perRow(x, length)
   greatest(numbers, x)
   shifted(y, x, repeated)
   sum(numbers, y)
   divide(y, y, repeated)
end, byOneDnn('softmax'))

---@param result Tensor of the type of `x`
---@param x Tensor not empty
---@param dim integer
---@return Tensor result
function softmax.forward(result, x, dim) return forward(result, x, x, dim) end

local sumShifted = fold('x, peak', 'exp(x - peak)', 'sum')
local logarithm, subtract = map('x', 'log(x)'), map('x, peak, rest', 'x - peak - rest')

local logForward = operation('logForward', PEAK .. [[
   for i = start, stop do total = total + exp(a[i] - peak) end
   local rest = log(total)
   for i = start, stop do r[i] = a[i] - peak - rest end
]], function(y, x, _, length)
   local peaks, peak = perRow(x, length)
   local totals, total = perRow(x, length)
   greatest(peaks, x)
   sumShifted(totals, x, peak)
   logarithm(totals, totals)
   subtract(y, x, peak, total)
end, byOneDnn('logarithm'))

---@param result Tensor
---@param x Tensor
---@param dim integer
---@return Tensor result
function softmax.logForward(result, x, dim) return logForward(result, x, x, dim) end

-- Each row sums `term`, and `slope` then uses that total. Both read the gradient g and output y.
local function backward(name, term, slope)
   local reduce, combine = fold('g, y', term, 'sum'), map('g, y, total', slope)
   return operation(name, ([[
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
softmax.backward = backward('backward', 'g * y', 'y * (g - total)')

---@type fun(result: Tensor, gradient: Tensor, y: Tensor, dim: integer): Tensor
softmax.logBackward = backward('logBackward', 'g', 'g - exp(y) * total')

return softmax
