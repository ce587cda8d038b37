-- Which way Torch7's eigenvectors of a symmetric tridiagonal matrix point.
--
-- Its LAPACK takes every row of the result through each rotation of the QR algorithm, which is most
-- of its time. Taking one arbitrary row through them is cheap, and gives that row's product with
-- each eigenvector. Signs depend on every choice below, and match those of OpenBLAS 0.3.21.
local loop = require '_backend.loop'
local tensor = require '_tensor'
local abs, sqrt, sin, min, max = math.abs, math.sqrt, math.sin, math.min, math.max
local pointer, keep = tensor.pointer, tensor.keep

local signs = {}

local ROUNDING, TINY, MOST_SWEEPS_EACH = {Float = 2 ^ -24, Double = 2 ^ -53}, 2 ^ -1000, 30

---@class Tridiagonal
---@field diagonal number[]
---@field joins number[] `joins[i]` lies between places i and i + 1
---@field row number[] what is rotated
---@field rounding number

local function withSignOf(x, size) return x < 0 and -size or size end

local function rotate(row, i, j, cosine, sine)
   row[i], row[j] = cosine * row[i] + sine * row[j], cosine * row[j] - sine * row[i]
end

-- What makes a place into the index of the join that follows it, going by a `step` of 1 or -1.
local function joinOffset(step) return (step - 1) / 2 end

-- The last place that is joined to `place`, going by `step` as far as `limit`.
local function blockEnd(matrix, place, limit, step)
   local diagonal, joins, offset = matrix.diagonal, matrix.joins, joinOffset(step)
   for i = place, limit - step, step do
      local negligible = matrix.rounding ^ 2 * abs(diagonal[i] * diagonal[i + step]) + TINY
      if joins[i + offset] ^ 2 <= negligible then
         joins[i + offset] = 0
         return i
      end
   end
   return limit
end

-- A block of two is solved outright, with the eigenvalue of greater magnitude first.
local function solvePair(matrix, i)
   local diagonal, join = matrix.diagonal, matrix.joins[i]
   local mean, gap = (diagonal[i] + diagonal[i + 1]) / 2, (diagonal[i] - diagonal[i + 1]) / 2
   local radius = sqrt(gap ^ 2 + join ^ 2)
   local slope = join / (gap + withSignOf(gap, radius))
   local size = (gap == 0 and join > 0 and -1 or 1) / sqrt(1 + slope ^ 2)
   if (mean < 0) == (gap < 0) then
      rotate(matrix.row, i, i + 1, -size, -slope * size)
   else
      rotate(matrix.row, i, i + 1, -slope * size, size)
   end
   radius = withSignOf(mean, radius)
   diagonal[i], diagonal[i + 1], matrix.joins[i] = mean + radius, mean - radius, 0
end

-- One step with Wilkinson's shift, whose bulge moves from `far` to `near`. Cosines are positive.
local function sweep(matrix, near, far, step)
   local diagonal, joins, row, offset = matrix.diagonal, matrix.joins, matrix.row, joinOffset(step)
   local nearJoin = joins[near + offset]
   local ratio = (diagonal[near + step] - diagonal[near]) / (2 * nearJoin)
   -- The reciprocal shows the sign of a zero too.
   local shift = diagonal[near] - nearJoin / (ratio + withSignOf(1 / ratio, sqrt(ratio ^ 2 + 1)))
   local pivot, cosine, sine, moved = diagonal[far] - shift, 1, 1, 0
   for i = far - step, near, -step do
      local bulge, kept = sine * joins[i + offset], cosine * joins[i + offset]
      local passed = diagonal[i + step] - moved
      local length = withSignOf(pivot, sqrt(pivot ^ 2 + bulge ^ 2 + TINY))
      cosine, sine, joins[i + step + offset] = pivot / length, bulge / length, length
      local turn = (diagonal[i] - passed) * sine + 2 * cosine * kept
      moved, pivot = sine * turn, cosine * turn - kept
      diagonal[i + step] = passed + moved
      rotate(row, i + step, i, cosine, sine)
   end
   diagonal[near], joins[near + offset], joins[far + offset] = diagonal[near] - moved, pivot, 0
end

-- Each block is solved from its smaller end.
local function diagonalise(matrix, n)
   local first, sweepsLeft = 1, MOST_SWEEPS_EACH * n
   while first <= n do
      local last = blockEnd(matrix, first, n, 1)
      local near, limit, step = first, last, 1
      if abs(matrix.diagonal[last]) < abs(matrix.diagonal[first]) then
         near, limit, step = last, first, -1
      end
      while near ~= limit and sweepsLeft > 0 do
         local far = blockEnd(matrix, near, limit, step)
         if far == near then
            near = near + step
         elseif far == near + step then
            solvePair(matrix, min(near, far))
         else
            sweep(matrix, near, far, step)
            sweepsLeft = sweepsLeft - 1
         end
      end
      first = last + 1
   end
end

local function arbitraryRow(n)
   local row = {}
   for i = 1, n do row[i] = sin(i * i) end
   return row
end

---The products of a fixed row with Torch7's eigenvectors, in the order of their eigenvalues.
---@param diagonal Tensor a finite, contiguous vector
---@param joins Tensor as long, and likewise; its last element is zero
---@return number[]
function signs.expected(diagonal, joins)
   local n, d, e, largest = diagonal._layout.count, pointer(diagonal), pointer(joins), TINY
   for i = 0, n - 1 do largest = max(largest, abs(d[i]), abs(e[i])) end
   ---@type Tridiagonal
   local matrix = {diagonal = {}, joins = {[0] = 0}, row = arbitraryRow(n),
                   rounding = ROUNDING[diagonal._kind.name]}
   local order, products = {}, {}
   for i = 1, n do
      matrix.diagonal[i], matrix.joins[i], order[i] = d[i - 1] / largest, e[i - 1] / largest, i
   end
   keep(diagonal, joins)
   diagonalise(matrix, n)
   local values = matrix.diagonal
   table.sort(order, function(i, j)
      return values[i] < values[j] or values[i] == values[j] and i < j
   end)
   for i = 1, n do products[i] = matrix.row[order[i]] end
   return products
end

-- A product of another size belongs to a repeated eigenvalue, whose vectors may be any.
local turnColumns = loop.typed([[
function(data, n, row, expected)
   for j = 1, n do
      local before, product = (j - 1) * n - 1, 0
      for i = 1, n do product = product + row[i] * data[before + i] end
      if abs(product + expected[j]) < abs(expected[j]) / 100 then
         for i = 1, n do data[before + i] = -data[before + i] end
      end
   end
end]], {abs = abs})

---Negates those eigenvectors that point the other way.
---@param vectors Tensor the columns of a square matrix, packed in column-major order
---@param expected number[]
function signs.impose(vectors, expected)
   turnColumns[vectors._kind](pointer(vectors), #expected, arbitraryRow(#expected), expected)
   keep(vectors)
end

return signs
