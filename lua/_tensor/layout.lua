-- A layout is the sizes and strides of a tensor. Layouts are immutable and shared: each is its
-- first dimension in front of another layout, and it remembers the layouts derived from it.
-- So a view costs one table look-up, and no hot path loops over dimensions.
local apart = require '_host.apart'
local fail = require('_host.errors').fail
local floor, min, sort = math.floor, math.min, table.sort
local ipairs, next, unpack = ipairs, next, unpack

---@class Layout
---@field dim integer
---@field size integer[] never modify it
---@field stride integer[] in elements, never negative; never modify it
---@field count integer the number of elements
---@field shape string such as '2x3'; equal strings mean equal sizes
---@field reach integer how many storage elements it spans
---@field contiguous boolean
---@field step integer|false the one stride that walks all of it in order, if there is one
---@field runLength integer the length of its innermost stretch of constant stride
---@field runStep integer that stride
---@field gap number from the end of one such stretch to the next; NaN if that varies
---@field packed Layout the same sizes with row-major strides
---@field tail Layout without the first dimension
---@field length integer size[1]
---@field pitch integer stride[1]

local layout = {}

local MAX_DIM, MAX_ELEMENTS = 64, 2 ^ 46
layout.MAX_DIM = MAX_DIM

-- Stands for the cache of a layout that has none yet: the collector pays for every table.
local NONE = {}

local function dimensionless(count)
   local new = {
      dim = 0, size = {}, stride = {}, count = count, shape = 'empty', reach = count,
      contiguous = true, step = 1, runLength = count, runStep = 1, length = 0, pitch = 0,
      gap = 0, derived = NONE,
   }
   new.packed = new
   return new
end

local EMPTY, POINT = dimensionless(0), dimensionless(1)
---The layout of a tensor with no dimensions and no elements.
layout.EMPTY = EMPTY
---A single element: the tail of a vector. No tensor has this layout.
layout.POINT = POINT

-- Every cache is emptied now and then, so a program that makes endless shapes stays bounded.
-- Equal layouts are therefore usually, not always, the same table.
local CACHE_ENTRIES = 8000
local holders, entries = {}, 0

local forgetAll = apart(function()
   for each in next, holders do each.derived = NONE end
   holders, entries = {}, 0
end)

local function countEntry()
   if entries == CACHE_ENTRIES then forgetAll() end
   entries = entries + 1
end

local remember = apart(function(source, key, value)
   countEntry()
   holders[source] = true
   if source.derived == NONE then source.derived = {} end
   source.derived[key] = value
   return value
end)

-- Keys into `derived`: a number times SLOTS, plus a dimension or one of these; negative; a shape;
-- or a stride and a half, for the layouts that have this one as their tail.
-- None is small and positive, because LuaJIT cannot compile look-ups in a half-filled array.
local SLOTS, OUTER, UNEXPANDED, IS_MATRIX, ROWS, SELF_OVERLAP = 128, 0, 124, 125, 126, 127

local function prefixed(first, rest)
   local length = #rest
   if length <= 3 then return {first, rest[1], rest[2], rest[3]} end
   return {first, unpack(rest, 1, length)}
end

local prepend

-- For a layout that is more than one stretch.
local function gapOf(size, stride, tail)
   local travel = tail.runLength * tail.runStep
   if tail.step then return stride - travel end
   local isEven = size == 1 or stride == (travel + tail.gap) * (tail.count / tail.runLength)
   return isEven and tail.gap or 0 / 0
end

local function shapeOf(size, tail)
   return tail.dim == 0 and size .. '' or size .. 'x' .. tail.shape
end

local function build(size, stride, tail, strides)
   local count, reach = size * tail.count, (size - 1) * stride + tail.reach
   if not (count <= MAX_ELEMENTS and reach <= MAX_ELEMENTS and stride <= MAX_ELEMENTS) then
      fail('size overflow: a tensor of %.14g elements spanning %.14g is too large', count, reach)
   end
   if tail.dim == MAX_DIM then fail('a tensor has at most %d dimensions', MAX_DIM) end
   local step = tail.step
   if size > 1 then
      if tail.count == 1 then step = stride
      elseif step and stride ~= step * tail.count then step = false end
   end
   -- A seventeenth field would double the table.
   local new = {
      dim = tail.dim + 1, size = prefixed(size, tail.size), stride = strides,
      count = count, reach = reach, shape = shapeOf(size, tail),
      contiguous = step == 1, step = step,
      runLength = step and count or tail.runLength, runStep = step or tail.runStep,
      gap = step and 0 or gapOf(size, stride, tail),
      length = size, pitch = stride, tail = tail, packed = false, derived = NONE,
   }
   local isPacked = tail.packed == tail and stride == tail.count
   new.packed = isPacked and new or prepend(size, tail.count, tail.packed)
   return new
end

-- Layouts that differ only in their first size share one list of strides.
local add = apart(function(size, stride, tail)
   countEntry()
   local siblings = tail.derived[stride + 0.5]
      or remember(tail, stride + 0.5, {strides = prefixed(stride, tail.stride)})
   local new = build(size, stride, tail, siblings.strides)
   siblings[-size] = new
   return new
end)

---Puts a dimension in front of `tail`.
---@param size integer at least 1
---@param stride integer at least 0
---@param tail Layout
---@return Layout
function prepend(size, stride, tail)
   local siblings = tail.derived[stride + 0.5]
   return siblings and siblings[-size] or add(size, stride, tail)
end
layout.prepend = prepend

local function outer(size, tail)
   local key = size * SLOTS + OUTER
   return tail.derived[key] or remember(tail, key, prepend(size, tail.count, tail))
end

---The row-major layout of up to five sizes, each a whole number of at least 1.
---@param a integer
---@param b? integer
---@param c? integer
---@param d? integer
---@param e? integer
---@return Layout
function layout.of(a, b, c, d, e)
   local result = POINT
   if e then result = outer(e, result) end
   if d then result = outer(d, result) end
   if c then result = outer(c, result) end
   if b then result = outer(b, result) end
   return (outer(a, result))
end

---The layout of lists of whole numbers. As in Torch7, the first size below 1 ends the list,
---and a missing or negative stride is the row-major one.
---@param sizes integer[]
---@param strides? integer[]
---@return Layout
function layout.new(sizes, strides)
   -- The usual ranks need no loop, which would cut the caller's compiled trace short.
   local a, b, c, d = sizes[1], sizes[2], sizes[3], sizes[4]
   if a and not (strides or sizes[5]) and min(a, b or 1, c or 1, d or 1) >= 1 then
      return layout.of(a, b, c, d)
   end
   local dim = 0
   while sizes[dim + 1] and sizes[dim + 1] >= 1 do dim = dim + 1 end
   if dim == 0 then return EMPTY end
   local result, rowMajor = POINT, 1
   for k = dim, 1, -1 do
      local stride = strides and strides[k] or -1
      if stride < 0 then stride = rowMajor end
      result, rowMajor = prepend(sizes[k], stride, result), stride * sizes[k]
   end
   return result
end

---Copies of the sizes and strides, to edit and hand to `layout.new`.
---@param source Layout
---@return integer[] sizes
---@return integer[] strides
function layout.lists(source)
   local sizes, strides = {}, {}
   for d = 1, source.dim do sizes[d], strides[d] = source.size[d], source.stride[d] end
   return sizes, strides
end

-- `source` with dimension `dim` given `size`, or removed when `size` is nil.
local function edit(source, dim, size)
   if dim > 1 then return prepend(source.length, source.pitch, edit(source.tail, dim - 1, size)) end
   return size and prepend(size, source.pitch, source.tail) or source.tail
end

---@param source Layout
---@param dim integer
---@return Layout
function layout.without(source, dim)
   return source.derived[-dim] or remember(source, -dim, edit(source, dim))
end

---The same strides with another size in one dimension. Its `packed` suits a reduction's result.
---@param source Layout
---@param dim integer
---@param size integer
---@return Layout
function layout.narrowed(source, dim, size)
   local key = size * SLOTS + dim
   return source.derived[key] or remember(source, key, edit(source, dim, size))
end

---@param source Layout
---@param order integer[] the source dimension for each new one
---@return Layout
function layout.permuted(source, order)
   local result = POINT
   for d = source.dim, 1, -1 do
      result = prepend(source.size[order[d]], source.stride[order[d]], result)
   end
   return result
end

local function swap(source, a, b)
   local sizes, strides = layout.lists(source)
   sizes[a], sizes[b], strides[a], strides[b] = sizes[b], sizes[a], strides[b], strides[a]
   return layout.new(sizes, strides)
end

---@param source Layout
---@param a integer
---@param b integer
---@return Layout
function layout.transposed(source, a, b)
   local key = -(a * SLOTS + b)
   return source.derived[key] or remember(source, key, swap(source, a, b))
end

local function rotate(source, dim)
   for d = dim, source.dim - 1 do source = swap(source, d, d + 1) end
   return source
end

local function stretch(source, sizes)
   if source.dim == 0 then return source end
   local tail = stretch(source.tail, sizes.tail)
   if source.length == 1 then return tail and prepend(sizes.length, 0, tail) end
   return tail and source.length == sizes.length and prepend(source.length, source.pitch, tail)
end

---Repeats each dimension of size 1 to the size that it has in `sizes`.
---@param source Layout
---@param sizes Layout
---@return Layout|false expanded false if they differ in any other way
function layout.expanded(source, sizes)
   return source.derived[sizes.shape]
      or source.dim == sizes.dim and remember(source, sizes.shape, stretch(source, sizes))
end

local function shrink(source)
   if source.dim == 0 then return source end
   return prepend(source.pitch == 0 and 1 or source.length, source.pitch, shrink(source.tail))
end

---The reverse: each dimension that repeats gets the size 1.
---@param source Layout
---@return Layout
function layout.unexpanded(source)
   return source.derived[UNEXPANDED] or remember(source, UNEXPANDED, shrink(source))
end

---Moves one dimension to the end and keeps the others in order.
---@param source Layout
---@param dim integer
---@return Layout
function layout.movedLast(source, dim)
   local key = -(MAX_DIM + dim)
   return source.derived[key] or remember(source, key, rotate(source, dim))
end

local function rowStarts(source, length)
   if source.step then return prepend(source.count / length, source.step * length, POINT) end
   return prepend(source.length, source.pitch, rowStarts(source.tail, length))
end

---Where each row starts when the elements, in order, are cut into rows of `length`.
---@param source Layout
---@param length integer divides `source.runLength`
---@return Layout
function layout.rows(source, length)
   local key = length * SLOTS + ROWS
   return source.derived[key] or remember(source, key, rowStarts(source, length))
end

---The storage offset of the element at a position in row-major order, both from 0.
---@param source Layout
---@param position integer
---@return integer
function layout.offset(source, position)
   if source.step then return position * source.step end
   -- The first turn is apart, since entering a loop here would cut the caller's own loop short.
   local outermost = floor(position / source.tail.count)
   local offset = outermost * source.pitch
   position, source = position - outermost * source.tail.count, source.tail
   while not source.step do
      local inner = source.tail.count
      local index = floor(position / inner)
      offset, position, source =
         offset + index * source.pitch, position - index * inner, source.tail
   end
   return offset + position * source.step
end

---The dimensions from the largest stride to the smallest.
---@param source Layout
---@return integer[]
function layout.memoryOrder(source)
   local order, stride = {}, source.stride
   for d = 1, source.dim do order[d] = d end
   sort(order, function(a, b) return stride[a] > stride[b] or stride[a] == stride[b] and a < b end)
   return order
end

local function revisits(source)
   local reach = source.reach
   for _, d in ipairs(layout.memoryOrder(source)) do
      reach = reach - (source.size[d] - 1) * source.stride[d]
      if source.size[d] > 1 and source.stride[d] < reach then return true end
   end
   return false
end

---Whether two elements may share a place, as in an expanded or unfolded tensor.
---@param source Layout
---@return boolean
function layout.overlapsItself(source)
   if source.step then return source.step == 0 end
   local known = source.derived[SELF_OVERLAP]
   if known == nil then return remember(source, SELF_OVERLAP, revisits(source)) end
   return known
end

---The distance between the rows of a matrix, or else its columns, if BLAS can read it so.
---@param matrix Layout
---@return integer? leading
---@return boolean? byRows
local function leading(matrix)
   local rows, columns = matrix.length, matrix.tail.length
   local down, across = matrix.pitch, matrix.tail.pitch
   if (across == 1 or columns == 1) and (down >= columns or rows == 1) then
      return rows == 1 and columns or down, true
   end
   if (down == 1 or rows == 1) and (across >= rows or columns == 1) then
      return columns == 1 and rows or across, false
   end
end
layout.leading = leading

---Whether it has a `leading` distance. One look-up, where each branch above would fork a trace.
---@param matrix Layout
---@return boolean
function layout.suitsBlas(matrix)
   local known = matrix.derived[IS_MATRIX]
   if known == nil then return remember(matrix, IS_MATRIX, leading(matrix) ~= nil) end
   return known
end

local function isStack(batch)
   local distance, byRows = leading(batch.tail)
   return batch.pitch == 0 or batch.pitch >= distance * batch.size[byRows and 2 or 3]
end

---Whether batches of such matrices each hold several, one after another, or one for all.
---@param c Layout
---@param a Layout
---@param b Layout
---@return boolean
function layout.areStacks(c, a, b)
   return c.length > 1 and isStack(c) and isStack(a) and isStack(b)
end

---The greatest common divisor: the longest rows into which two runs can both be cut.
---@param a integer
---@param b integer
---@return integer
function layout.commonLength(a, b)
   if a % b == 0 then return b end
   if b % a == 0 then return a end
   while b > 0 do a, b = b, a % b end
   return a
end

return layout
