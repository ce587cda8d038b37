-- Products of vectors, matrices and stacks of matrices.
local blas = require '_ops.blas'
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local view, prepend, format = tensor.view, layouts.prepend, string.format

declare{name = 'dot', help = 'The sum of the products of the elements of x and y.',
        {'x:tensor y:tensor', blas.dot}}

local scale = map('x; factor', 'x * factor')

local function threatensEither(result, a, b)
   return overlap.threatens(result, a) or overlap.threatens(result, b)
end

local function addOuter(result, beta, alpha, x, y)
   if threatensEither(result, x, y) then x, y = copy.clone(x), copy.clone(y) end
   if beta == 0 then copy.zero(result) elseif beta ~= 1 then scale(result, result, beta) end
   blas.ger(result, alpha, x, y)
end

local function addBatches(result, beta, alpha, a, b)
   local la, lb = a._layout, b._layout
   local shared = threatensEither(result, a, b)
   local total = shared and copy.clone(result) or result
   for i = 0, la.length - 1 do
      blas.gemm(total, i == 0 and beta or 1, alpha,
                view(a, la.tail, i * la.pitch), view(b, lb.tail, i * lb.pitch))
   end
   if shared then copy.into(result, total) end
end

-- Each gives the layout of a product, or false when the operands do not fit each other.
local function ofMatrixAndVector(a, x) return a.tail.length == x.length and layouts.of(a.length) end
local function ofVectors(x, y) return layouts.of(x.length, y.length) end

local function ofMatrices(a, b)
   return a.tail.length == b.length and layouts.of(a.length, b.tail.length)
end

local function ofSummedBatches(a, b) return a.length == b.length and ofMatrices(a.tail, b.tail) end

local function ofBatches(a, b)
   return ofSummedBatches(a, b) and layouts.of(a.length, a.size[2], b.size[3])
end

local function mismatch(a, b)
   fail('size mismatch: cannot multiply %s by %s', a._layout.shape, b._layout.shape)
end

local function declareProduct(name, operands, layoutOf, kernel, help)
   local function product(result, a, b)
      local layout = layoutOf(a._layout, b._layout) or mismatch(a, b)
      if result._layout.dim == 0 then
         if result._storage == a._storage or result._storage == b._storage then
            a, b = copy.clone(a), copy.clone(b)
         end
         tensor.prepare(result, layout)
      elseif result._layout.shape ~= layout.shape then
         blas.mismatch(result, a, b)
      end
      kernel(result, 0, 1, a, b)
   end
   declare{name = name, method = 'result', help = help, {'[result:out] ' .. operands, product}}
end

local function declareUpdate(name, dim, operands, layoutOf, kernel, help)
   local function update(result, beta, x, alpha, a, b)
      local layout = layoutOf(a._layout, b._layout) or mismatch(a, b)
      if x._layout.shape ~= layout.shape then blas.mismatch(x, a, b) end
      tensor.check(a)
      tensor.check(b)
      if result == x then return kernel(result, beta, alpha, a, b) end
      tensor.check(x)
      if threatensEither(result, a, b) or overlap.threatens(result, x) then
         local temporary = copy.clone(x)
         kernel(temporary, beta, alpha, a, b)
         copy.into(tensor.prepare(result, layout), temporary)
      else
         kernel(copy.into(tensor.prepare(result, layout), x), beta, alpha, a, b)
      end
   end
   local function form(text, only, body) return {format(text, dim, operands), body, only = only} end
   -- In a method a lone number is alpha, so beta comes only together with it.
   declare{name = name, help = help,
      form('[result:out] [beta:real=1] x:tensor%d [alpha:real=1] %s', 'function', update),
      form('result:out%d [x:tensor' .. dim .. '=self] [alpha:real=1] %s', 'method',
           function(result, x, alpha, a, b) update(result, 1, x, alpha, a, b) end),
      form('result:out%d beta:real [x:tensor' .. dim .. '=self] alpha:real %s', 'method', update)}
end

local MATRIX_VECTOR, MATRICES = 'a:tensor2 v:tensor1', 'a:tensor2 b:tensor2'
local VECTORS, BATCHES = 'u:tensor1 v:tensor1', 'a:tensor3 b:tensor3'

declareProduct('mv', MATRIX_VECTOR, ofMatrixAndVector, blas.gemv,
               'The product of a matrix and a vector.')
declareProduct('mm', MATRICES, ofMatrices, blas.gemm, 'The product of two matrices.')
declareProduct('ger', VECTORS, ofVectors, addOuter, 'The outer product of two vectors.')
declareProduct('bmm', BATCHES, ofBatches, blas.batchGemm, 'The matrix products a[i] * b[i].')

declareUpdate('addmv', 1, MATRIX_VECTOR, ofMatrixAndVector, blas.gemv, 'beta * x + alpha * a * v.')
declareUpdate('addmm', 2, MATRICES, ofMatrices, blas.gemm, 'beta * x + alpha * a * b.')
declareUpdate('addr', 2, VECTORS, ofVectors, addOuter,
              'beta * x + alpha * the outer product of u and v.')
declareUpdate('addbmm', 2, BATCHES, ofSummedBatches, addBatches,
              'beta * x + alpha * the sum of all a[i] * b[i].')
declareUpdate('baddbmm', 3, BATCHES, ofBatches, blas.batchGemm,
              'beta * x[i] + alpha * a[i] * b[i] for each i.')

local squaredDistances = fold('x, y', '(x - y) * (x - y)', 'sum')

declare{name = 'match', method = 'result',
        help = 'gain * the squared distance from each a[i] to each b[j].',
        {'[result:out] a:tensor b:tensor [gain:real=1]', function(result, a, b, gain)
           local la, lb = a._layout, b._layout
           if la.dim == 0 or lb.dim == 0 or la.tail.count ~= lb.tail.count then
              fail('a and b must have the same inner vector dim, got %s and %s', la.shape, lb.shape)
           end
           local distances = tensor.blank(a._kind, layouts.of(la.length, lb.length))
           local row, repeated = distances._layout.tail, prepend(lb.length, 0, la.tail)
           for i = 0, la.length - 1 do
              squaredDistances(view(distances, row, i * lb.length),
                               view(a, repeated, i * la.pitch), b)
           end
           scale(tensor.prepare(result, distances._layout), distances, gain)
        end}}
