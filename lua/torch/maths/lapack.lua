-- Linear systems and matrix factorisations. Each works on private copies and writes its results
-- only once it has succeeded, so a result may be an operand and a failure changes nothing.
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local view, min, max, require = tensor.view, math.min, math.max, require

local lapack = lazy(function(name) return require('_ops.lapack')[name] end)

local function rows(t) return t._layout.length end
local function columns(t) return t._layout.size[2] or 1 end
local function narrowed(t, dim, size) return view(t, layouts.narrowed(t._layout, dim, size)) end
local transposed = tensor.transposed
local function newVector(kind, length) return tensor.new(kind, layouts.of(length)) end
local function newMatrix(kind, m, n) return transposed(tensor.new(kind, layouts.of(n, m))) end

-- A column-major copy, in which a vector is one column.
local function working(t, height)
   local matrix = newMatrix(t._kind, height or rows(t), columns(t))
   copy.into(narrowed(matrix, 1, rows(t)), t)
   return matrix
end

-- A result takes the strides of its value, unless it is the operand that the value replaces or a
-- view that already fits.
local function deliver(result, value, operand)
   local layout = value._layout
   if result._storage == result._kind.nothing then return tensor.set(result, value) end
   local fits = result._layout.shape == layout.shape and not result._layout.contiguous
   local reshape = (fits or result == operand) and tensor.resize or tensor.setLayout
   copy.into(reshape(result, layout), value)
end

local function matrix(a, name)
   if a._layout.dim == 2 then return a end
   fail('%s should be 2 dimensional, but is %s', name or 'A', a._layout.shape)
end

local function square(a)
   if rows(matrix(a)) == columns(a) then return a end
   fail('A should be square, but is %s', a._layout.shape)
end

local function rightHandSide(b, a)
   if b._layout.dim ~= 1 and b._layout.dim ~= 2 then
      fail('B should have 1 or 2 dimensions, but has %d', b._layout.dim)
   end
   if rows(a) == rows(b) then return b end
   fail('A,B size incompatible - A has %d rows, B has %d', rows(a), rows(b))
end

-- The results are given all together or not at all.
local function operation(name, results, operands, help, kernel)
   local optional, count = results:gsub('%S+', '[%0]')
   declare{name = name, types = 'floating', method = false, help = help,
           {optional .. ' ' .. operands, kernel, together = count}}
end

local TRIANGLE = ' [triangle:U|L=U]'

operation('gesv', 'x:out lu:out', 'b:tensor a:tensor',
   'The solution of a * x = b, and the LU factors of a.',
   function(x, lu, b, a)
      local factors, solution = working(square(a)), working(rightHandSide(b, a))
      lapack.gesv(factors, solution)
      deliver(lu, factors, a)
      deliver(x, solution, b)
   end)

operation('gels', 'x:out qr:out', 'b:tensor a:tensor',
   'The least-squares or least-norm solution of a * x = b, and the QR or LQ factors of a.',
   function(x, qr, b, a)
      local factors = working(matrix(a))
      local solution = working(rightHandSide(b, a), max(rows(a), columns(a)))
      lapack.gels(factors, solution)
      deliver(qr, factors, a)
      deliver(x, narrowed(solution, 1, columns(factors)), b)
   end)

operation('trtrs', 'x:out copy:out',
   'b:tensor a:tensor' .. TRIANGLE .. ' [transpose:N|T=N] [unitDiagonal:N|U=N]',
   'The solution of a * x = b for a triangular a, and a copy of a.',
   function(x, copied, b, a, triangle, transpose, diagonal)
      local factor, solution = working(square(a)), working(rightHandSide(b, a))
      lapack.trtrs(factor, solution, triangle, transpose, diagonal)
      deliver(copied, factor, a)
      deliver(x, solution, b)
   end)

operation('inverse', 'result:out', 'a:tensor', 'The inverse of a matrix.', function(result, a)
   local inverse = working(square(a))
   lapack.getri(inverse)
   deliver(result, inverse, a)
end)

operation('symeig', 'values:out vectors:out', 'a:tensor [job:N|V=N]' .. TRIANGLE,
   "The eigenvalues of a symmetric matrix, ascending, and with 'V' its eigenvectors.",
   function(values, vectors, a, job, triangle)
      local basis = working(square(a))
      local spectrum = newVector(a._kind, rows(a))
      lapack.syev(basis, spectrum, job, triangle)
      deliver(vectors, basis, a)
      deliver(values, spectrum)
   end)

operation('eig', 'values:out vectors:out', 'a:tensor [job:N|V=N]',
   "Eigenvalues as rows of a real and an imaginary part, and with 'V' the right eigenvectors.",
   function(values, vectors, a, job)
      local n = rows(square(a))
      local order = job == 'V' and n or 1
      local parts, basis = newMatrix(a._kind, n, 2), newMatrix(a._kind, order, order)
      lapack.geev(a, view(parts, layouts.of(n)), view(parts, layouts.of(n), n), basis, job)
      if job == 'V' then deliver(vectors, basis) end
      deliver(values, copy.clone(parts))
   end)

operation('svd', 'u:out s:out v:out', 'a:tensor [job:A|S=S]',
   "The factors of a = u * diag(s) * v:t(); with 'A', u and v are square.",
   function(u, s, v, a, job)
      local kind, m, n = matrix(a)._kind, rows(a), columns(a)
      local k = min(m, n)
      local left = newMatrix(kind, m, job == 'A' and m or k)
      local right = newMatrix(kind, job == 'A' and n or k, n)
      local values = newVector(kind, k)
      lapack.gesvd(a, left, values, right, job)
      deliver(u, left)
      deliver(s, values)
      deliver(v, transposed(right))
   end)

operation('potrf', 'result:out', 'a:tensor' .. TRIANGLE,
   'The Cholesky factor of a positive definite matrix.',
   function(result, a, triangle)
      local factor = working(square(a))
      lapack.potrf(factor, triangle)
      deliver(result, factor, a)
   end)

operation('pstrf', 'result:out pivots:outInt', 'a:tensor' .. TRIANGLE .. ' [tolerance:real=-1]',
   'The Cholesky factor with complete pivoting, and the order of the pivots.',
   function(result, pivots, a, triangle, tolerance)
      local factor = working(square(a))
      local order = newVector(kinds.Long, rows(a))
      lapack.pstrf(factor, order, triangle, tolerance)
      deliver(result, factor, a)
      deliver(pivots, copy.clone(order, kinds.Int))
   end)

operation('potrs', 'x:out', 'b:tensor factor:tensor' .. TRIANGLE,
   'The solution of a * x = b, given the Cholesky factor of a.',
   function(x, b, factor, triangle)
      local solution = working(rightHandSide(b, square(factor)))
      lapack.potrs(working(factor), solution, triangle)
      deliver(x, solution, b)
   end)

operation('potri', 'result:out', 'factor:tensor' .. TRIANGLE,
   'The inverse of a matrix, given its Cholesky factor.',
   function(result, factor, triangle)
      local inverse = working(square(factor))
      lapack.potri(inverse, triangle)
      deliver(result, inverse, factor)
   end)

local function reflect(a)
   local reflectors = working(matrix(a))
   local scales = newVector(a._kind, min(rows(a), columns(a)))
   lapack.geqrf(reflectors, scales)
   return reflectors, scales
end

local function checkedScales(tau, a)
   local most = min(rows(matrix(a)), columns(a))
   if tau._layout.dim == 1 and rows(tau) <= most then return copy.clone(tau) end
   fail('tau should be a vector of at most %d elements, but is %s', most, tau._layout.shape)
end

operation('geqrf', 'result:out tau:out', 'a:tensor',
   'The QR factors as R, reflectors and their scales.',
   function(result, tau, a)
      local reflectors, scales = reflect(a)
      deliver(result, reflectors, a)
      deliver(tau, scales)
   end)

operation('qr', 'q:out r:out', 'a:tensor',
   'The factors of a = q * r: orthonormal columns and a triangle.',
   function(q, r, a)
      local reflectors, scales = reflect(a)
      local triangle = copy.clone(narrowed(reflectors, 1, rows(scales)))
      lapack.keepTriangle(triangle, 'U', false)
      lapack.orgqr(reflectors, scales)
      deliver(r, triangle)
      deliver(q, narrowed(reflectors, 2, rows(scales)))
   end)

operation('orgqr', 'q:out', 'a:tensor tau:tensor', "The matrix Q of geqrf's results.",
   function(q, a, tau)
      local scales, basis = checkedScales(tau, a), working(a)
      lapack.orgqr(basis, scales)
      deliver(q, basis, a)
   end)

operation('ormqr', 'result:out', 'a:tensor tau:tensor c:tensor [side:L|R=L] [transpose:N|T=N]',
   "c multiplied on one side by the matrix Q of geqrf's results.",
   function(result, a, tau, c, side, transpose)
      local scales, product = checkedScales(tau, a), working(matrix(c, 'C'))
      if rows(a) ~= (side == 'L' and rows(c) or columns(c)) then
         fail('size mismatch: Q is %dx%d and C is %s', rows(a), rows(a), c._layout.shape)
      end
      lapack.ormqr(working(a), scales, product, side, transpose)
      deliver(result, product, c)
   end)
