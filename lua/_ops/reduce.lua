-- Reductions and scans along a dimension. Results have their sizes already and overlap nothing.
local backend = require '_backend.settings'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local indexed = require '_ops.indexed'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local loop = require '_backend.loop'
local map = require '_ops.map'
local mkl = require '_backend.mkl'
local payloads = require '_tensor.payloads'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local define = require('_ops').define
local fail = require('_host.errors').fail
local numpy = require('_backend.numpy').module('extremes')
local view, blank, pointer, keep = tensor.view, tensor.blank, tensor.pointer, tensor.keep
local movedLast, min, max, floor = layouts.movedLast, math.min, math.max, math.floor

local reduce = {}

---A view in which each lane along `dim` is one of `fold`'s groups.
---@param x Tensor
---@param dim integer
---@return Tensor
local function grouped(x, dim)
   return view(x, movedLast(x._layout, dim))
end
reduce.grouped = grouped

---The elements of a tensor that has some, as a vector. It is a copy if no view will do.
---@param x Tensor
---@return Tensor
function reduce.flat(x)
   if not x._layout.step then x = copy.clone(x) end
   return view(x, layouts.prepend(x._layout.count, x._layout.step, layouts.POINT))
end

---The number that an operation of `(dim, x, result, ...)` gives for all the elements as one lane.
---@param kernel function
---@param x Tensor not empty
---@param a? any
---@param b? any
---@return number
function reduce.whole(kernel, x, a, b)
   local result = blank(kinds.Double, layouts.of(1))
   kernel(1, reduce.flat(x), result, a, b)
   return indexed.item(result)
end

local SEEK = [[
   local best, place = x[0], 0
   for i = 0, xSize - 1 do
      local value = x[i]
      if not (value %s best) then
         best, place = value, i
         if value ~= value then break end
      end
   end
   values[0], indices[0] = best, place + 1]]

-- Offers one row of `x`, which is at `position[0]` along the dimension, to the extremes so far.
local SWEEP = [[
   for i = 0, xSize - 1 do
      local value, best = x[i], values[i]
      if not (value %s best) and best == best then
         values[i], indices[i] = value, position[0]
      end
   end]]

local function stretched(t, dim, size)
   local sizes, strides = layouts.lists(t._layout)
   sizes[dim], strides[dim] = size, 0
   return view(t, layouts.new(sizes, strides))
end

-- Reads memory in order when the lanes lie across it.
local function seekAcross(sweep, dim, x, values, indices)
   local layout = x._layout
   local size = layout.size[dim]
   local positions = blank(kinds.Long, layouts.of(size))
   local data = pointer(positions)
   for i = 0, size - 1 do data[i] = i + 1 end
   copy.into(values, view(x, layouts.narrowed(layout, dim, 1)))
   sweep(layout.dim, x, stretched(values, dim, size), stretched(copy.fill(indices, 1), dim, size),
         tensor.repeated(positions, layout, dim))
end

local LONG_ROW = 32
-- Float programs may have no other use for numpy, so it takes a large tensor to repay the import.
local NUMPY_MARGIN = 32

local function extremes(reducer, holds)
   local sweep = loop.lanes('x, values, indices, position', SWEEP:format(holds))
   return define('reduce.' .. reducer, 'dim, x, values:write, indices:write', {
      {
         name = 'numpy',
         suits = function(dim, x)
            return x._layout.stride[dim] == 1
               and x._layout.count >= NUMPY_MARGIN * backend.numpyFrom
         end,
         run = function(dim, x, values, indices)
            numpy.seek(reducer, grouped(x, dim), grouped(values, dim), grouped(indices, dim))
         end,
      },
      {
         name = 'rows',
         suits = function(dim, x)
            local layout, last = x._layout, x._layout.dim
            return layout.size[last] >= LONG_ROW and layout.stride[last] < layout.stride[dim]
         end,
         run = function(dim, x, values, indices) seekAcross(sweep, dim, x, values, indices) end,
      },
      {name = 'loop', run = loop.lanes('x, values, indices', SEEK:format(holds))},
   })
end

---`(dim, x, values, indices)`. The first NaN wins, or else the first of equal extremes.
reduce.max, reduce.min = extremes('max', '<='), extremes('min', '>=')

local ALONG = 'dim, x, result:write'

local SCAN = [[
   local total = ZERO + %d
   for i = 0, xSize - 1 do
      total = total %s x[i]
      result[i] = total
   end]]

-- Each total waits for the one before, so rows go several at a time.
local ROWS_AT_ONCE, UNROLLED_FROM = 4, 1024
local SCAN_ROWS = [[function(x, result, rows, length)
   for row = 0, rows - 1, 4 do
      local from0, to0 = pointer(x) + row * length, pointer(result) + row * length
      <<1,3:local from@, to@ = from0 + @ * length, to0 + @ * length >>
      <<0,3:local total@ = ZERO + %d >>
      for i = 0, length - 1 do
         <<0,3:total@ = total@ %s from@[i] >>
         <<0,3:to@[i] = total@ >>
      end
   end
   keep(x, result)
end]]

-- Starting a loop would cost more than a short row does.
local SCAN_SHORT_ROWS = [[function(x, result, count)
   local from, to = pointer(x), pointer(result)
   for at = 0, count - 1, $length do
      local total = ZERO + $start
      <<0,$last:total = total $operator from[at + @] to[at + @] = total >>
   end
   keep(x, result)
end]]

local function hasRows(dim, x, result)
   return dim == x._layout.dim and x._layout.contiguous and result._layout.contiguous
end

local function scan(name, start, operator)
   local lanes = loop.lanes('x, result', SCAN:format(start, operator))
   local together = loop.typed(SCAN_ROWS:format(start, operator))
   local unrolled = lazy(function(length)
      local fragments = {length = length, last = length - 1, start = start, operator = operator}
      return loop.typed((SCAN_SHORT_ROWS:gsub('%$(%a+)', fragments)))
   end)
   return define(name, ALONG, {
      {
         name = 'unrolled',
         suits = function(dim, x, result)
            return x._layout.count >= UNROLLED_FROM and x._layout.size[dim] < LONG_ROW
               and x._kind.floating and hasRows(dim, x, result)
         end,
         run = function(dim, x, result)
            unrolled[x._layout.size[dim]][x._kind](x, result, x._layout.count)
         end,
      },
      {
         name = 'rows',
         suits = function(dim, x, result)
            return x._layout.size[dim] >= LONG_ROW and x._kind.floating and hasRows(dim, x, result)
         end,
         run = function(dim, x, result)
            local length = x._layout.size[dim]
            local rows = x._layout.count / length
            local odd = rows % ROWS_AT_ONCE
            together[x._kind](x, result, rows - odd, length)
            if odd == 0 then return end
            local rest, shift = layouts.of(odd, length), (rows - odd) * length
            lanes(2, view(x, rest, shift), view(result, rest, shift))
         end,
      },
      {name = 'loop', run = lanes},
   })
end

---Running sums and products.
reduce.cumsum, reduce.cumprod = scan('reduce.cumsum', 0, '+'), scan('reduce.cumprod', 1, '*')

---It multiplies in order: regrouping could overflow where that does not.
reduce.product = define('reduce.product', ALONG, loop.lanes('x, result', [[
   local total = ZERO + 1
   for i = 0, xSize - 1 do total = total * x[i] end
   result[0] = total]]))

-- Two totals, so that an addition need not wait for the one before.
local laneVariance = loop.lanes('x, result; divisor, root', [[
   local odd = xSize % 2
   local first, second = odd == 1 and x[0] or 0, 0
   for i = odd, xSize - 1, 2 do first, second = first + x[i], second + x[i + 1] end
   local mean = (first + second) / xSize
   first, second = odd == 1 and (x[0] - mean) * (x[0] - mean) or 0, 0
   for i = odd, xSize - 1, 2 do
      local one, other = x[i] - mean, x[i + 1] - mean
      first, second = first + one * one, second + other * other
   end
   local variance = (first + second) / divisor
   result[0] = root and sqrt(variance) or variance]], {sqrt = math.sqrt})

local sum, deviations = fold('x', 'x', 'sum'), fold('x, mean', '(x - mean) * (x - mean)', 'sum')
local divide, divideAndRoot = map('x; n', 'x / n'), map('x; n', 'sqrt(x / n)')
local FOLDS_FROM, WIDENED_AT_ONCE, MOST_WIDENED = 4096, 2 ^ 15, 2 ^ 21
local widened, widenedResults = scratch(), scratch()

local function foldVariance(dim, x, result, divisor, root)
   local size, mean = x._layout.size[dim], blank(x._kind, result._layout)
   sum(mean, grouped(x, dim))
   divide(mean, mean, size)
   deviations(result, grouped(x, dim), grouped(stretched(mean, dim, size), dim))
   local finish = root and divideAndRoot or divide
   finish(result, result, divisor)
end

-- Floats become doubles a few slices at a time, along this other dimension, if there is one.
local function across(dim, layout) return dim == 1 and layout.dim > 1 and 2 or 1 end

local function slices(t, dim, first, count)
   return view(t, layouts.narrowed(t._layout, dim, count), first * t._layout.stride[dim])
end

local function widenedVariance(dim, x, result, divisor, root)
   local cut, layout = across(dim, x._layout), x._layout
   local total = layout.size[cut]
   local each = cut == dim and total
      or max(floor(WIDENED_AT_ONCE * total / layout.count),
             layout.stride[cut] == 1 and LONG_ROW or 1)
   for first = 0, total - 1, each do
      local count = min(each, total - first)
      local part = slices(x, cut, first, count)
      local answers = cut == dim and result or slices(result, cut, first, count)
      local wide = widenedResults(kinds.Double, answers._layout)
      foldVariance(dim, copy.into(widened(kinds.Double, part._layout), part), wide, divisor, root)
      copy.into(answers, wide)
   end
end

---The squared deviations from the mean, over `divisor`, and with `root` the square root of that.
---It takes two passes in double, since the one-pass formula cancels when the mean is large.
reduce.variance = define('reduce.variance', ALONG .. ', divisor, root', {
   {
      name = 'formula',
      suits = function(_, x) return x._kind == kinds.Double and x._layout.count >= FOLDS_FROM end,
      run = foldVariance,
   },
   {
      name = 'widened',
      suits = function(dim, x)
         local layout, cut = x._layout, across(dim, x._layout)
         local least = cut == dim and layout.count or LONG_ROW * layout.count / layout.size[cut]
         return x._kind == kinds.Float and layout.count >= FOLDS_FROM and least <= MOST_WIDENED
      end,
      run = widenedVariance,
   },
   {name = 'loop', run = laneVariance},
})

local squares = fold('x', 'x * x', 'sum')
local wideSquares = loop.lanes('x', [[
   local total = 0
   for i = 0, xSize - 1 do total = total + x[i] * x[i] end
   return total]])
local MKL_FROM = 4096
local wideDot = mkl.routine('cblas_d?dot_64',
                            'double(int64_t, const real *, int64_t, const real *, int64_t)')

---The sum of the squares. Floats are squared in double, so that large gradients do not overflow.
reduce.sumOfSquares = define('reduce.sumOfSquares', 'x', {
   {
      name = 'formula',
      suits = function(x) return x._kind ~= kinds.Float or x._layout.count == 0 end,
      run = function(x) return squares(false, x) end,
   },
   {
      name = 'mkl',
      suits = function(x)
         return x._kind == kinds.Float and x._layout.count >= MKL_FROM
            and (x._layout.step or 1) == 1 and not payloads.expected and mkl.available()
      end,
      run = function(x)
         x = reduce.flat(x)
         local total = wideDot[x._kind](x._layout.count, pointer(x), 1, pointer(x), 1)
         keep(x)
         return total
      end,
   },
   {name = 'loop', run = function(x) return wideSquares(1, reduce.flat(x)) end},
})

---Adds each lane's histogram, in equal bins from `low` to `high`, to `counts`. The arithmetic is
---that of the element type, which decides the bin of a value on an edge.
reduce.histogram = define('reduce.histogram', 'dim, x, counts:update, low, high',
                          loop.lanes('x, counts; low, high', [[
   local width = cast(high - low)
   for i = 0, xSize - 1 do
      local value = x[i]
      if value >= low and value <= high then
         local bin = min(floor(cast(cast(cast(value - low) / width) * countsSize)), countsSize - 1)
         counts[bin] = counts[bin] + 1
      end
   end]], {floor = floor, min = min}))

local countZeros = fold('x', 'eq(x, 0)', 'sum')

---Raises an error if a number, or any element of a tensor, is no divisor for an integer.
reduce.checkDivisor = define('reduce.checkDivisor', 'divisor', function(divisor)
   if divisor == 0 or tensor.kindOf(divisor) and countZeros(false, divisor) > 0 then
      fail('integer division by zero')
   end
end)

return reduce
