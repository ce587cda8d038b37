-- Tensors that look at another tensor's storage.
local addMethods = require 'torch.methods'
local arguments = require 'torch.arguments'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local type = require('_host.userdata').type
local select, pairs, concat = select, pairs, table.concat
local min, max, floor, ceil = math.min, math.max, math.floor, math.ceil
local view, kindOf = tensor.view, tensor.kindOf
local checkTensor, dimension, integer = arguments.tensor, arguments.dimension, arguments.integer
local plainSizes = arguments.plainSizes

local methods = {}

-- Torch7 gathers these arguments in a table, so nils at the end do not count.
local function listed(...)
   local count = select('#', ...)
   if count < 2 or select(count, ...) ~= nil then return (arguments.list(...)) end
   return (listed(unpack({...}, 1, count - 1)))
end

local function narrow(t, dim, first, size, caller)
   local layout = t._layout
   if first < 1 or size < 1 or first + size - 1 > layout.size[dim] then
      fail('%s: %.14g elements from index %.14g are out of range: dimension %d has size %.14g',
           caller, size, first, dim, layout.size[dim])
   end
   return view(t, layouts.narrowed(layout, dim, size), (first - 1) * layout.stride[dim])
end

function methods:narrow(dim, first, size)
   return narrow(self, dimension(self, dim, 'narrow'), integer(first, 'narrow: the index'),
                 integer(size, 'narrow: the size'), 'narrow')
end

local function between(t, dim, first, last)
   local size = t._layout.size[dimension(t, dim, 'sub')]
   first, last = integer(first, 'sub: the start'), integer(last, 'sub: the end')
   if first < 0 then first = size + first + 1 end
   if last < 0 then last = size + last + 1 end
   return narrow(t, dim, first, last - first + 1, 'sub')
end

function methods:sub(...)
   local count, first, last, secondFirst, secondLast = select('#', ...), ...
   local result = between(self, 1, first, last)
   if count > 2 then result = between(result, 2, secondFirst, secondLast) end
   if count > 4 then
      for dim = 3, ceil(count / 2) do result = between(result, dim, select(2 * dim - 1, ...)) end
   end
   return result
end

function methods:select(dim, index)
   -- Torch7 ignores the dimension of a vector, and programs rely on that.
   if self._layout.dim == 1 and tonumber(dim) then dim = 1 end
   dim, index = dimension(self, dim, 'select'), integer(index, 'select: the index')
   local layout = self._layout
   if index < 1 or index > layout.size[dim] then
      fail('select: index %.14g out of range: dimension %d has size %.14g', index, dim,
           layout.size[dim])
   end
   if layout.dim == 1 then return self[index] end
   return view(self, layouts.without(layout, dim), (index - 1) * layout.stride[dim])
end

function methods:transpose(a, b)
   a, b = dimension(self, a, 'transpose'), dimension(self, b, 'transpose')
   return view(self, layouts.transposed(self._layout, a, b))
end

function methods:t()
   if self._layout.dim ~= 2 then
      fail('t: Tensor must have 2 dimensions, got %d', self._layout.dim)
   end
   return view(self, layouts.transposed(self._layout, 1, 2))
end

function methods:permute(...)
   local layout, order, seen = checkTensor(self, 'permute')._layout, listed(...), {}
   for d = 1, max(#order, layout.dim) do
      local source = order[d]
      if not layout.size[source] or seen[source] then
         fail('permute: Invalid permutation (%s) of %d dimensions', concat(order, ', '), layout.dim)
      end
      seen[source] = true
   end
   return view(self, layouts.permuted(layout, order))
end

function methods:unfold(dim, size, step)
   dim = dimension(self, dim, 'unfold')
   size, step = integer(size, 'unfold: the size'), integer(step, 'unfold: the step')
   local sizes, strides = layouts.lists(self._layout)
   if size < 1 or size > sizes[dim] then
      fail('unfold: size %.14g out of range: dimension %d has size %.14g', size, dim, sizes[dim])
   end
   if step < 1 then fail('unfold: invalid step %.14g', step) end
   sizes[#sizes + 1], strides[#strides + 1] = size, strides[dim]
   sizes[dim], strides[dim] = floor((sizes[dim] - size) / step) + 1, strides[dim] * step
   return view(self, layouts.new(sizes, strides))
end

-- Makes `f([result,] source, sizes...)` from two functions that compute the view's layout.
-- `quickly(layout, count, a, b, c, d)` may give nothing. It keeps the usual calls clear of `...`,
-- which a trace that starts in the middle of a function cannot pass on.
local function toSizes(name, quickly, layoutOf)
   methods[name] = function(first, ...)
      local count, a, b, c, d = select('#', ...), ...
      local layout = quickly(checkTensor(first, name)._layout, count, a, b, c, d)
      if layout then return view(first, layout) end
      if not kindOf(a) then return view(first, layoutOf(first, ...)) end
      return tensor.set(first, view(checkTensor(a, name, first._kind), layoutOf(...)))
   end
end

-- The same for `f([result,] source, template)`.
local function toTemplate(name, layoutOf)
   methods[name] = function(first, second, third)
      checkTensor(first, name)
      if not kindOf(third) then return view(first, layoutOf(first, checkTensor(second, name))) end
      local source = checkTensor(second, name, first._kind)
      return tensor.set(first, view(source, layoutOf(source, third)))
   end
end

local function inferSize(sizes, count)
   local known, unknown = 1, nil
   for d = 1, #sizes do
      if sizes[d] ~= -1 then
         known = known * sizes[d]
      elseif unknown then
         fail('view: only one size can be -1')
      else
         unknown = d
      end
   end
   if unknown and count % known == 0 then sizes[unknown] = count / known end
   return sizes
end

local function checkViewable(source, layout, sizes)
   local from = source._layout
   if not from.contiguous then
      fail('view: expecting a contiguous tensor; call :contiguous() first')
   end
   if layout.count ~= from.count then
      fail('Wrong size for view. Input size: %s. Output size: %s', from.shape, concat(sizes, 'x'))
   end
   return layout
end

local function plainView(from, given, a, b, c, d)
   local count = from.count
   if a == -1 and given <= 2 then
      a = count / (given == 1 and 1 or tonumber(b) or 0)
   elseif b == -1 and given == 2 then
      b = count / (tonumber(a) or 0)
   end
   local plain = max(tonumber(a) or 0, tonumber(b) or 0) <= count and plainSizes(given, a, b, c, d)
   return plain and plain.count == count and from.contiguous and plain
end

toSizes('view', plainView, function(source, ...)
   local count = source._layout.count
   local sizes = inferSize(listed(...), count)
   for d = 1, #sizes do
      if sizes[d] < 1 and count > 0 then checkViewable(source, layouts.EMPTY, sizes) end
   end
   return checkViewable(source, layouts.new(sizes), sizes)
end)

toTemplate('viewAs', function(source, template)
   local layout = template._layout
   return checkViewable(source, layout.packed, layout.size)
end)

local function expanded(from, sizes)
   if #sizes ~= from.dim then
      fail('expand: the number of dimensions provided must equal tensor:dim(): %s to %s',
           from.shape, concat(sizes, 'x'))
   end
   local strides = {}
   for d = 1, from.dim do
      if from.size[d] ~= 1 and from.size[d] ~= sizes[d] then
         fail('expand: incorrect size: only supporting singleton expansion (size=1), not %s to %s',
              from.shape, concat(sizes, 'x'))
      end
      strides[d] = from.size[d] == 1 and 0 or from.stride[d]
   end
   return layouts.new(sizes, strides)
end

local function plainExpansion(from, given, a, b, c, d)
   local plain = plainSizes(given, a, b, c, d)
   return plain and layouts.expanded(from, plain)
end

toSizes('expand', plainExpansion, function(source, ...)
   return expanded(source._layout, listed(...))
end)

toTemplate('expandAs', function(source, template)
   local wanted = template._layout
   return layouts.expanded(source._layout, wanted) or expanded(source._layout, wanted.size)
end)

local function squeezed(from, dim)
   if dim then
      return from.size[dim] == 1 and from.dim > 1 and layouts.without(from, dim) or from
   end
   if from.count == 1 then return layouts.of(1) end
   for d = from.dim, 1, -1 do
      if from.size[d] == 1 then from = layouts.without(from, d) end
   end
   return from
end

---A lone element comes back as a number, unless a dimension was removed by name to leave it.
function methods.squeeze(result, source, dim)
   checkTensor(result, 'squeeze')
   if not kindOf(source) then result, source, dim = tensor.empty(result._kind), result, source end
   local from = checkTensor(source, 'squeeze', result._kind)._layout
   tensor.set(result, view(source, squeezed(from, dim and dimension(source, dim, 'squeeze'))))
   if from.count == 1 and (not dim or from.dim == 1) then return result[1] end
   return result
end

function methods.repeatTensor(result, source, ...)
   checkTensor(result, 'repeatTensor')
   if not kindOf(source) then
      return methods.repeatTensor(tensor.empty(result._kind), result, source, ...)
   end
   local repeats, from = listed(...), source._layout
   local added = #repeats - from.dim
   if added < 0 or from.dim == 0 then
      fail('repeatTensor: cannot repeat a tensor of size %s by %s', from.shape,
           concat(repeats, 'x'))
   end
   -- Each dimension is read as two: the repeats, with stride 0, and then the elements.
   local sizes, tiledSizes, tiledStrides = {}, {}, {}
   for d = 1, #repeats do
      if repeats[d] < 1 then fail('repeatTensor: cannot repeat %.14g times', repeats[d]) end
      local size = from.size[d - added] or 1
      sizes[d] = repeats[d] * size
      tiledSizes[2 * d - 1], tiledStrides[2 * d - 1] = repeats[d], 0
      tiledSizes[2 * d], tiledStrides[2 * d] = size, from.stride[d - added] or 0
   end
   local tiled = view(source, layouts.new(tiledSizes, tiledStrides))
   if result._storage == source._storage then tiled = copy.clone(tiled) end
   tensor.check(tiled)
   return copy.into(tensor.prepare(result, layouts.new(sizes)), tiled)
end

-- Makes `f([list,] source, amount, [dim])` from a function that gives the size of a piece.
local function splitter(name, pieceSize)
   methods[name] = function(pieces, source, amount, dim)
      if type(pieces) ~= 'table' then pieces, source, amount, dim = {}, pieces, source, amount end
      dim = dimension(checkTensor(source, name), dim or 1, name)
      amount = integer(amount, name .. ': the amount')
      if amount < 1 then fail('%s: the amount must be at least 1, got %.14g', name, amount) end
      for key in pairs(pieces) do pieces[key] = nil end
      local total = source._layout.size[dim]
      local size = pieceSize(total, amount)
      for first = 1, total, size do
         pieces[#pieces + 1] = narrow(source, dim, first, min(size, total - first + 1), name)
      end
      return pieces
   end
end

splitter('split', function(total, size) return (min(total, size)) end)
splitter('chunk', function(total, count) return (max(1, ceil(total / count))) end)

addMethods(methods, 'permute view viewAs expand expandAs squeeze repeatTensor split chunk')

return methods
