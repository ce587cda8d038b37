-- Reductions and scans along a dimension. Results have their sizes already and overlap nothing.
local copy = require '_kernel.copy'
local fold = require '_kernel.fold'
local kinds = require '_kernel.kinds'
local lanes = require '_kernel.lanes'
local layouts = require '_kernel.layout'
local mkl = require '_kernel.mkl'
local tensor = require '_kernel.tensor'
local view, blank, pointer, keep = tensor.view, tensor.blank, tensor.pointer, tensor.keep
local movedLast = layouts.movedLast

local reduce = {}

---The number of elements from which vector code repays its longer start. Tests move it.
reduce.vectorFrom = 4096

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

---The number that a kernel of `(dim, x, result, ...)` gives for all the elements as one lane.
---@param kernel function
---@param x Tensor not empty
---@param a? any
---@param b? any
---@return number
function reduce.whole(kernel, x, a, b)
   local result = blank(kinds.Double, layouts.of(1))
   kernel(1, reduce.flat(x), result, a, b)
   return result[1]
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

local LARGEST_EXACT_FLOAT = 2 ^ 24
local firstMatch = fold('x, best, position; last',
                        'where(eq(x, best) + ne(x, x), position, last)', 'min')

-- Finds the extremes and then their positions, in two passes that have no branches.
local function seekByFolding(extreme, dim, x, values, indices)
   local size = x._layout.size[dim]
   local positions = blank(x._kind, layouts.of(size))
   local data = pointer(positions)
   for i = 0, size - 1 do data[i] = i + 1 end
   x = grouped(x, dim)
   extreme(values, x)
   local last, sizes = x._layout.dim, x._layout.size
   local _, strides = layouts.lists(movedLast(values._layout, dim))
   strides[last] = 0
   firstMatch(indices, x, view(values, layouts.new(sizes, strides)),
              lanes.repeated(positions, x._layout, last), size)
end

local function extremes(reducer, holds)
   local extreme = fold('x', 'x', reducer)
   local seek = lanes.kernel('x, values, indices', SEEK:format(holds))
   return function(dim, x, values, indices)
      local layout = x._layout
      if layout.count >= reduce.vectorFrom and x._kind.floating and layout.size[dim] >= 32
         and layout.size[dim] <= LARGEST_EXACT_FLOAT then
         seekByFolding(extreme, dim, x, values, indices)
      else
         seek(dim, x, values, indices)
      end
   end
end

---`kernel(dim, x, values, indices)`. The first NaN wins, or else the first of equal extremes.
reduce.max, reduce.min = extremes('max', '<='), extremes('min', '>=')

local SCAN = [[
   local total = ZERO + %d
   for i = 0, xSize - 1 do
      total = total %s x[i]
      result[i] = total
   end]]

---`kernel(dim, x, result)`
reduce.cumsum = lanes.kernel('x, result', SCAN:format(0, '+'))
reduce.cumprod = lanes.kernel('x, result', SCAN:format(1, '*'))

---`kernel(dim, x, result)`. It multiplies in order: regrouping could overflow where that does not.
reduce.product = lanes.kernel('x, result', [[
   local total = ZERO + 1
   for i = 0, xSize - 1 do total = total * x[i] end
   result[0] = total]])

---`kernel(dim, x, result, divisor, root)`: the squared deviations from the mean, over `divisor`.
---It takes two passes in double, since the one-pass formula cancels when the mean is large.
reduce.variance = lanes.kernel('x, result; divisor, root', [[
   local total, squares = 0, 0
   for i = 0, xSize - 1 do total = total + x[i] end
   local mean = total / xSize
   for i = 0, xSize - 1 do
      local deviation = x[i] - mean
      squares = squares + deviation * deviation
   end
   result[0] = root and sqrt(squares / divisor) or squares / divisor]], {sqrt = math.sqrt})

local squares = fold('x', 'x * x', 'sum')
local wideSquares = lanes.kernel('x', [[
   local total = 0
   for i = 0, xSize - 1 do total = total + x[i] * x[i] end
   return total]])
local wideDot = mkl.routine('cblas_d?dot_64',
                            'double(int64_t, const real *, int64_t, const real *, int64_t)')

---The sum of the squares. Floats are squared in double, so that large gradients do not overflow.
---@param x Tensor
---@return number
function reduce.sumOfSquares(x)
   local count = x._layout.count
   if x._kind ~= kinds.Float or count == 0 then return squares(false, x) end
   x = reduce.flat(x)
   if count < reduce.vectorFrom or not x._layout.contiguous or not mkl.available() then
      return wideSquares(1, x)
   end
   local total = wideDot[x._kind](count, pointer(x), 1, pointer(x), 1)
   keep(x)
   return total
end

---`kernel(dim, x, counts, low, high)` adds each lane's histogram to `counts`. The arithmetic is
---that of the element type, which decides the bin of a value on an edge.
reduce.histogram = lanes.kernel('x, counts; low, high', [[
   local width = cast(high - low)
   for i = 0, xSize - 1 do
      local value = x[i]
      if value >= low and value <= high then
         local bin = min(floor(cast(cast(cast(value - low) / width) * countsSize)), countsSize - 1)
         counts[bin] = counts[bin] + 1
      end
   end]], {floor = math.floor, min = math.min})

return reduce
