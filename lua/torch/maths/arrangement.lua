-- Joining tensors, the diagonals and triangles of matrices, and cross products.
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local fills = require 'torch.maths.fills'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local patterns = require '_ops.patterns'
local tensor = require '_tensor'
local apart = require('torch.maths.operands').apart
local dimension = require('torch.arguments').dimension
local fail = require('_host.errors').fail
local view, prepare, narrowed = tensor.view, tensor.prepare, layouts.narrowed
local EMPTY, POINT, LAST = layouts.EMPTY, layouts.POINT, -1
local abs, min, max = math.abs, math.min, math.max

-- Joining -------------------------------------------------------------------------------------

-- The dimension to join along, and how many the result has.
local function joint(dim, dims)
   if dim == LAST then return max(dims, 1), dims end
   if dim < 1 or dim > layouts.MAX_DIM then fail('invalid dimension %.14g', dim) end
   return dim, max(dim, dims)
end

-- A tensor's missing dimensions have size 1.
local function padded(layout, dims)
   if layout.dim == dims then return layout end
   local sizes = layouts.lists(layout)
   for d = layout.dim + 1, dims do sizes[d] = 1 end
   return layouts.new(sizes)
end

-- The whole so far is the first part's layout and a length, since each new layout has a cost.
local function whole(first, length, dim)
   return first == EMPTY and EMPTY or narrowed(first, dim, length)
end

local function extended(first, length, x, dim, dims)
   if x._layout.count == 0 then return first, length end
   local part = padded(x._layout, dims)
   if first == EMPTY then return part, part.size[dim] end
   if narrowed(first, dim, part.size[dim]).shape ~= part.shape then
      fail('inconsistent tensor sizes: cannot join %s and %s along dimension %d',
           whole(first, length, dim).shape, x._layout.shape, dim)
   end
   return first, length + part.size[dim]
end

local function append(result, x, dim, used)
   if x._layout.count == 0 then return used end
   local layout, size = result._layout, x._layout.size[dim] or 1
   copy.into(view(result, narrowed(layout, dim, size), used * layout.stride[dim]), x)
   return used + size
end

local function joinPair(result, x, y, axis)
   local dim, dims = joint(axis, max(x._layout.dim, y._layout.dim))
   x, y = apart(x, result), apart(y, result)
   local first, length = extended(EMPTY, 0, x, dim, dims)
   first, length = extended(first, length, y, dim, dims)
   prepare(result, whole(first, length, dim))
   append(result, y, dim, append(result, x, dim, 0))
end

local function joinList(result, list, axis)
   local parts, most, first, length, used = {}, 0, EMPTY, 0, 0
   for i = 1, #list do parts[i], most = apart(list[i], result), max(most, list[i]._layout.dim) end
   local dim, dims = joint(axis, most)
   for i = 1, #parts do first, length = extended(first, length, parts[i], dim, dims) end
   prepare(result, whole(first, length, dim))
   for i = 1, #parts do used = append(result, parts[i], dim, used) end
end

declare{name = 'cat', help = 'The tensors joined along dim, by default the last.',
        {'[result:out] x:tensor y:tensor [dim:integer=-1]', joinPair},
        {'[result:out] list:tensors [dim:integer=-1]', joinList}}

-- Diagonals and triangles ---------------------------------------------------------------------

local function diagonal(matrix, k)
   local size, stride = matrix._layout.size, matrix._layout.stride
   local row, column = max(-k, 0), max(k, 0)
   local length = min(size[1] - row, size[2] - column)
   if length < 1 then fail('a %s matrix has no diagonal %.14g', matrix._layout.shape, k) end
   return view(matrix, layouts.prepend(length, stride[1] + stride[2], POINT),
               row * stride[1] + column * stride[2])
end

declare{name = 'diag',
        help = 'Diagonal k of a matrix, or the matrix that has a vector as its diagonal k.',
        {'[result:out] x:tensor [k:integer=0]', function(result, x, k)
           x = apart(x, result)
           if x._layout.dim == 1 then
              local side = x._layout.count + abs(k)
              fills.zeros(result, layouts.of(side, side))
              copy.into(diagonal(result, k), x)
           elseif x._layout.dim == 2 then
              x = diagonal(x, k)
              copy.into(prepare(result, x._layout), x)
           else
              fail('expected a matrix or a vector, got a %dD tensor', x._layout.dim)
           end
        end}}

local sum = fold('x', 'x', 'sum')

declare{name = 'trace', help = 'The sum of the diagonal of a matrix.',
        {'x:tensor2', function(x) return sum(false, diagonal(x, 0)) end}}

local function triangle(kernel)
   return function(result, x, k)
      if result ~= x then
         x = apart(x, result)
         prepare(result, x._layout)
      end
      kernel(result, x, k)
   end
end

local TRIANGLE = '[result:out] x:tensor2 [k:integer=0]'
declare{name = 'tril', help = 'x with zeros above diagonal k.', {TRIANGLE, triangle(patterns.tril)}}
declare{name = 'triu', help = 'x with zeros below diagonal k.', {TRIANGLE, triangle(patterns.triu)}}

-- Cross products ------------------------------------------------------------------------------

local function crossDimension(x, dim)
   local layout = x._layout
   if dim < 1 then
      for d = 1, layout.dim do
         if layout.size[d] == 3 then return d end
      end
      fail('no dimension of size 3 in a tensor of size %s', layout.shape)
   end
   if layout.size[dimension(x, dim)] ~= 3 then
      fail('dimension %d of a %s tensor does not have size 3', dim, layout.shape)
   end
   return dim
end

local function component(t, dim, index)
   return view(t, narrowed(t._layout, dim, 1), index % 3 * t._layout.stride[dim])
end

local determinant = map('a, b, c, d', 'a * d - b * c')

declare{name = 'cross', help = 'The cross products along dim, by default the first of size 3.',
        {'[result:out] x:tensor y:tensor [dim:integer=0]', function(result, x, y, dim)
           if x._layout.shape ~= y._layout.shape then
              fail('inconsistent tensor sizes: %s and %s', x._layout.shape, y._layout.shape)
           end
           dim = crossDimension(x, dim)
           x, y = apart(x, result), apart(y, result)
           prepare(result, x._layout)
           for i = 0, 2 do
              determinant(component(result, dim, i),
                          component(x, dim, i + 1), component(x, dim, i + 2),
                          component(y, dim, i + 1), component(y, dim, i + 2))
           end
        end}}
