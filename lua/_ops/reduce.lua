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
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local define = require('_ops').define
local fail = require('_host.errors').fail
local numpy = require('_backend.numpy').module('extremes')
local repaysImport = require('_backend.numpy').repaysImport
local view, blank, slices = tensor.view, tensor.blank, tensor.slices
local movedLast, without, min, floor = layouts.movedLast, layouts.without, math.min, math.floor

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

local function stretched(t, dim, size)
   local sizes, strides = layouts.lists(t._layout)
   sizes[dim], strides[dim] = size, 0
   return view(t, layouts.new(sizes, strides))
end

local highBits = fold('x; limit', 'rshift(x + limit, 54)', 'sum')

---Whether a double can hold every whole number in the range of the elements.
---@param x Tensor
---@return boolean
function reduce.fitsDoubles(x)
   return x._kind ~= kinds.Long or highBits(false, x, 2 ^ 53) == 0
end

local generated = lazy(function(way) return require('_backend.simd.lanes')[way] end)

local function suitsSerial(_, x)
   return x._kind.integer and x._layout.count >= simd.SERIAL_FROM and simd.available()
end

-- A single lane has no others to overlap with, and is as quick in a Lua loop.
local function hasSeveralLanes(dim, x)
   return x._layout.count > x._layout.size[dim] and simd.available()
end

local function suitsGenerated(dim, x) return x._kind.floating and hasSeveralLanes(dim, x) end

local LONG_ROW, MOST_WIDENED = 64, 2 ^ 21
local widened, widenedResults = scratch(), scratch()
local NUMPY_MARGIN = 32

local function suitsAlong(dim, x)
   local size = x._layout.size[dim]
   return x._kind.floating and size >= LONG_ROW / 2
      and (x._layout.stride[dim] == 1 or size == x._layout.count) and simd.available()
end

local function extremes(reducer, holds)
   return define('reduce.' .. reducer, 'dim, x, values:write, indices:write', {
      {
         name = 'numpy',
         suits = function(dim, x)
            local layout = x._layout
            if layout.count < NUMPY_MARGIN * backend.numpyFrom then return false end
            local isQuicker = layout.stride[dim] == 1 and layout.size[dim] >= LONG_ROW
               or not (simd.available() and (x._kind.floating or layout.count <= MOST_WIDENED))
            return isQuicker and repaysImport(layout.count)
         end,
         run = function(dim, x, values, indices)
            numpy.seek(reducer, grouped(x, dim), grouped(values, dim), grouped(indices, dim))
         end,
      },
      {
         name = 'along',
         suits = function(dim, x) return x._layout.stride[dim] == 1 and suitsAlong(dim, x) end,
         run = function(dim, x, values, indices)
            generated.along[reducer](dim, x, values, indices)
         end,
      },
      {
         name = 'serial',
         -- Widening pays only for lanes that lie side by side, or are too short to predict.
         suits = function(dim, x)
            local layout = x._layout
            return layout.size[dim] >= LONG_ROW / 4 and without(layout, dim).runStep ~= 1
               and suitsSerial(dim, x)
         end,
         run = function(dim, x, values, indices)
            simd.serial[reducer](dim, x, values, indices)
         end,
      },
      {
         name = 'simd',
         suits = function(dim, x) return hasSeveralLanes(dim, x) and reduce.fitsDoubles(x) end,
         run = function(dim, x, values, indices)
            local seek = generated.across[reducer]
            if x._kind.floating then return seek(dim, x, values, indices) end
            local wide = widenedResults(kinds.Double, values._layout)
            seek(dim, copy.into(widened(kinds.Double, x._layout), x), wide, indices)
            copy.into(values, wide)
         end,
      },
      {name = 'loop', run = loop.lanes('x, values, indices', SEEK:format(holds))},
   })
end

---`(dim, x, values, indices)`. The first NaN wins, or else the first of equal extremes.
reduce.max, reduce.min = extremes('max', '<='), extremes('min', '>=')

local ALONG = 'dim, x, result:write'

local function inOrder(task, statements, ...)
   local backEnds = {...}
   backEnds[#backEnds + 1] = {
      name = 'simd', suits = suitsGenerated,
      run = function(dim, x, result) generated.across[task](dim, x, result) end,
   }
   backEnds[#backEnds + 1] = {name = 'loop', run = loop.lanes('x, result', statements)}
   return define('reduce.' .. task, ALONG, backEnds)
end

local SCAN = 'local total = ZERO + %d each i of x { total = total %s x[i] result[i] = total }'

local WIDE_SLICE = simd.INTEGERS_FROM

-- Integers wrap alike in any width, so each slice may start from the one that was stored before.
local function bySlices(formula)
   local combine = map('total, x', formula)
   return {
      name = 'slices',
      suits = function(dim, x, result)
         local layout = result._layout
         return x._kind.integer and layout.stride[dim] >= WIDE_SLICE
            and layout.count >= WIDE_SLICE * layout.size[dim]
            and without(x._layout, dim).runLength >= WIDE_SLICE / 4
            and (x._layout.stride[dim] >= WIDE_SLICE or without(x._layout, dim).runStep <= 1)
      end,
      run = function(dim, x, result)
         copy.into(slices(result, dim, 0, 1), slices(x, dim, 0, 1))
         for i = 1, x._layout.size[dim] - 1 do
            combine(slices(result, dim, i, 1), slices(result, dim, i - 1, 1), slices(x, dim, i, 1))
         end
      end,
   }
end

local function running(task, identity, operator)
   return inOrder(task, SCAN:format(identity, operator), bySlices('total ' .. operator .. ' x'), {
      name = 'serial', suits = suitsSerial,
      run = function(dim, x, result) simd.serial[task](dim, x, result) end,
   })
end

---Running sums and products.
reduce.cumsum, reduce.cumprod = running('cumsum', 0, '+'), running('cumprod', 1, '*')

local product = fold('x', 'x', 'prod')

---It multiplies reals in order: regrouping could overflow where that does not.
reduce.product = inOrder('product',
   'local total = ZERO + 1 each i of x { total = total * x[i] } result[0] = total', {
      name = 'formula', suits = function(_, x) return x._kind.integer end,
      run = function(dim, x, result) product(result, grouped(x, dim)) end,
   })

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
-- Only folds use several threads or numpy, which so many elements repay.
local SHARED_FROM = 2 ^ 17

local function foldVariance(dim, x, result, divisor, root)
   local size, mean = x._layout.size[dim], blank(x._kind, result._layout)
   sum(mean, grouped(x, dim))
   divide(mean, mean, size)
   deviations(result, grouped(x, dim), grouped(stretched(mean, dim, size), dim))
   local finish = root and divideAndRoot or divide
   finish(result, result, divisor)
end

local function generatedSpread(way)
   return function(dim, x, result, divisor, root)
      generated[way][root and 'deviation' or 'variance'](dim, x, result, nil, divisor)
   end
end

---The squared deviations from the mean, over `divisor`, and with `root` the square root of that.
---It takes two passes in double, since the one-pass formula cancels when the mean is large.
reduce.variance = define('reduce.variance', ALONG .. ', divisor, root', {
   {
      name = 'formula',
      suits = function(dim, x)
         local hasLongRows = x._layout.stride[dim] == 1 and x._layout.size[dim] >= 2 * LONG_ROW
         return x._kind == kinds.Double and x._layout.count >= SHARED_FROM
            and (hasLongRows or not simd.available())
      end,
      run = foldVariance,
   },
   {name = 'along', suits = suitsAlong, run = generatedSpread('along')},
   {name = 'simd', suits = suitsGenerated, run = generatedSpread('across')},
   {name = 'loop', run = laneVariance},
})

local squares = fold('x', 'x * x', 'sum')
local wideSquares = loop.lanes('x', [[
   local total = 0
   for i = 0, xSize - 1 do total = total + x[i] * x[i] end
   return total]])
local SQUARES_ALONG_FROM = 256

---The sum of the squares. Floats are squared in double, so that large gradients do not overflow.
reduce.sumOfSquares = define('reduce.sumOfSquares', 'x', {
   {
      name = 'formula',
      suits = function(x) return x._kind ~= kinds.Float or x._layout.count == 0 end,
      run = function(x) return squares(false, x) end,
   },
   {
      name = 'along',
      suits = function(x) return x._layout.count >= SQUARES_ALONG_FROM and simd.available() end,
      run = function(x) return reduce.whole(generated.along.squares, x) end,
   },
   {name = 'loop', run = function(x) return wideSquares(1, reduce.flat(x)) end},
})

local WIDENED_AT_ONCE = 2 ^ 15
local binsOf = map('x; low, high, width, bins',
                   'where(ge(x, low) * le(x, high), (x - low) / width * bins, -1)')
-- A value outside the range adds 0 to the first bin, since a branch would be mispredicted.
local tally = loop.lanes('bins, counts', [[
   for i = 0, binsSize - 1 do
      local found = floor(bins[i])
      local bin = min(max(found, 0), countsSize - 1)
      counts[bin] = counts[bin] + min(found + 1, 1)
   end]], {floor = floor, min = min, max = math.max})

---Adds each lane's histogram, in equal bins from `low` to `high`, to `counts`. The arithmetic is
---that of the element type, which decides the bin of a value on an edge.
reduce.histogram = define('reduce.histogram', 'dim, x, counts:update, low, high',
                          function(dim, x, counts, low, high)
   local size = x._layout.size[dim]
   for first = 0, size - 1, WIDENED_AT_ONCE do
      local part = slices(x, dim, first, min(WIDENED_AT_ONCE, size - first))
      local bins = widened(x._kind, part._layout)
      binsOf(bins, part, low, high, high - low, counts._layout.size[dim])
      tally(dim, bins, counts)
   end
end)

local countZeros = fold('x', 'eq(x, 0)', 'sum')
---@type fun(result: false, x: Tensor): number
reduce.countZeros = countZeros

---Raises an error if a number, or any element of a tensor, is no divisor for an integer.
reduce.checkDivisor = define('reduce.checkDivisor', 'divisor', function(divisor)
   if divisor == 0 or tensor.kindOf(divisor) and countZeros(false, divisor) > 0 then
      fail('integer division by zero')
   end
end)

return reduce
