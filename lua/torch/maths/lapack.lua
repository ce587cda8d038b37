-- Linear systems and matrix factorisations. Each works on private copies and writes its results
-- only once it has succeeded, so a result may be an operand and a failure changes nothing.
local copy = require '_ops.copy'
local declare = require 'torch.declare'
local fold = require '_ops.fold'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local view, min, max, require = tensor.view, math.min, math.max, require

local function rows(t) return t._layout.length end
local function columns(t) return t._layout.size[2] or 1 end
local function narrowed(t, dim, size) return view(t, layouts.narrowed(t._layout, dim, size)) end
local function transposed(t) return view(t, layouts.transposed(t._layout, 1, 2)) end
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

local FAILURES = {
   gesv = 'U(#,#) is zero, singular U', getri = 'U(#,#) is 0, U is singular',
   gels = 'diagonal element # of the triangular factor of A is zero: A does not have full rank',
   trtrs = 'A(#,#) is zero, singular A', potri = 'A(#,#) is 0, A cannot be factorized',
   potrf = 'the leading minor of order # is not positive definite',
   pstrf = 'matrix is rank deficient or not positive semidefinite',
}

local function run(routine, ...)
   local info = require('_ops.lapack')[routine](...)
   if info < 0 then fail('Lapack Error: no memory for its workspace (code %d)', info) end
   if info > 0 then
      local failure = FAILURES[routine] or 'the iteration failed to converge'
      fail('Lapack Error: %s', failure:gsub('#', info))
   end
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

local nonFinite = fold('x', 'ne(x * 0, 0)', 'sum')

-- The iterative routines may never end, or print to stdout, when given NaN.
local function finite(a)
   if nonFinite(false, a) == 0 then return a end
   fail('A contains NaN or infinity')
end

-- Sets what lies outside one triangle to zero, or to its mirror image.
local function keepTriangle(a, triangle, mirror)
   local upper = triangle == 'U' and a or transposed(a)
   local data, down, across = tensor.pointer(upper), upper._layout.pitch, upper._layout.stride[2]
   for j = 0, columns(upper) - 1 do
      for i = j + 1, rows(upper) - 1 do
         data[i * down + j * across] = mirror and data[j * down + i * across] or 0
      end
   end
   return a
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
      run('gesv', factors, solution)
      deliver(lu, factors, a)
      deliver(x, solution, b)
   end)

-- Given NaN, MKL prints to stdout and gives up, so what it would taint is filled in here.
local function leastSquares(factors, solution)
   if nonFinite(false, factors) > 0 then
      copy.fill(factors, 0 / 0)
      return copy.fill(solution, 0 / 0)
   end
   local tainted = {}
   for j = 1, nonFinite(false, solution) > 0 and columns(solution) or 0 do
      local column = solution:select(2, j)
      if nonFinite(false, column) > 0 then tainted[#tainted + 1] = copy.zero(column) end
   end
   run('gels', factors, solution)
   for _, column in ipairs(tainted) do copy.fill(column, 0 / 0) end
end

operation('gels', 'x:out qr:out', 'b:tensor a:tensor',
   'The least-squares or least-norm solution of a * x = b, and the QR or LQ factors of a.',
   function(x, qr, b, a)
      local factors = working(matrix(a))
      local solution = working(rightHandSide(b, a), max(rows(a), columns(a)))
      leastSquares(factors, solution)
      deliver(qr, factors, a)
      deliver(x, narrowed(solution, 1, columns(factors)), b)
   end)

operation('trtrs', 'x:out copy:out',
   'b:tensor a:tensor' .. TRIANGLE .. ' [transpose:N|T=N] [unitDiagonal:N|U=N]',
   'The solution of a * x = b for a triangular a, and a copy of a.',
   function(x, copied, b, a, triangle, transpose, diagonal)
      local factor, solution = working(square(a)), working(rightHandSide(b, a))
      run('trtrs', factor, solution, triangle, transpose, diagonal)
      deliver(copied, factor, a)
      deliver(x, solution, b)
   end)

operation('inverse', 'result:out', 'a:tensor', 'The inverse of a matrix.', function(result, a)
   local inverse = working(square(a))
   run('getri', inverse)
   deliver(result, inverse, a)
end)

operation('symeig', 'values:out vectors:out', 'a:tensor [job:N|V=N]' .. TRIANGLE,
   "The eigenvalues of a symmetric matrix, ascending, and with 'V' its eigenvectors.",
   function(values, vectors, a, job, triangle)
      local basis = finite(keepTriangle(working(square(a)), triangle, true))
      local spectrum = newVector(a._kind, rows(a))
      run('syev', basis, spectrum, job, triangle)
      deliver(vectors, basis, a)
      deliver(values, spectrum)
   end)

operation('eig', 'values:out vectors:out', 'a:tensor [job:N|V=N]',
   "Eigenvalues as rows of a real and an imaginary part, and with 'V' the right eigenvectors.",
   function(values, vectors, a, job)
      local n = rows(finite(square(a)))
      local order = job == 'V' and n or 1
      local parts, basis = newMatrix(a._kind, n, 2), newMatrix(a._kind, order, order)
      run('geev', working(a), view(parts, layouts.of(n)), view(parts, layouts.of(n), n), basis, job)
      if job == 'V' then deliver(vectors, basis) end
      deliver(values, copy.clone(parts))
   end)

operation('svd', 'u:out s:out v:out', 'a:tensor [job:A|S=S]',
   "The factors of a = u * diag(s) * v:t(); with 'A', u and v are square.",
   function(u, s, v, a, job)
      local kind, m, n = finite(matrix(a))._kind, rows(a), columns(a)
      local k = min(m, n)
      local left = newMatrix(kind, m, job == 'A' and m or k)
      local right = newMatrix(kind, job == 'A' and n or k, n)
      local values = newVector(kind, k)
      run('gesvd', working(a), left, values, right, job)
      deliver(u, left)
      deliver(s, values)
      deliver(v, transposed(right))
   end)

operation('potrf', 'result:out', 'a:tensor' .. TRIANGLE,
   'The Cholesky factor of a positive definite matrix.',
   function(result, a, triangle)
      local factor = working(square(a))
      run('potrf', factor, triangle)
      deliver(result, keepTriangle(factor, triangle), a)
   end)

operation('pstrf', 'result:out pivots:outInt', 'a:tensor' .. TRIANGLE .. ' [tolerance:real=-1]',
   'The Cholesky factor with complete pivoting, and the order of the pivots.',
   function(result, pivots, a, triangle, tolerance)
      local factor = working(square(a))
      local order = newVector(kinds.Long, rows(a))
      run('pstrf', factor, order, triangle, tolerance)
      deliver(result, keepTriangle(factor, triangle), a)
      deliver(pivots, copy.clone(order, kinds.Int))
   end)

operation('potrs', 'x:out', 'b:tensor factor:tensor' .. TRIANGLE,
   'The solution of a * x = b, given the Cholesky factor of a.',
   function(x, b, factor, triangle)
      local solution = working(rightHandSide(b, square(factor)))
      run('potrs', working(factor), solution, triangle)
      deliver(x, solution, b)
   end)

operation('potri', 'result:out', 'factor:tensor' .. TRIANGLE,
   'The inverse of a matrix, given its Cholesky factor.',
   function(result, factor, triangle)
      local inverse = working(square(factor))
      run('potri', inverse, triangle)
      deliver(result, keepTriangle(inverse, triangle, true), factor)
   end)

local function reflect(a)
   local reflectors = working(matrix(a))
   local scales = newVector(a._kind, min(rows(a), columns(a)))
   run('geqrf', reflectors, scales)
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
      local triangle = keepTriangle(copy.clone(narrowed(reflectors, 1, rows(scales))), 'U')
      run('orgqr', reflectors, scales)
      deliver(r, triangle)
      deliver(q, narrowed(reflectors, 2, rows(scales)))
   end)

operation('orgqr', 'q:out', 'a:tensor tau:tensor', "The matrix Q of geqrf's results.",
   function(q, a, tau)
      local scales, basis = checkedScales(tau, a), working(a)
      run('orgqr', basis, scales)
      deliver(q, basis, a)
   end)

operation('ormqr', 'result:out', 'a:tensor tau:tensor c:tensor [side:L|R=L] [transpose:N|T=N]',
   "c multiplied on one side by the matrix Q of geqrf's results.",
   function(result, a, tau, c, side, transpose)
      local scales, product = checkedScales(tau, a), working(matrix(c, 'C'))
      if rows(a) ~= (side == 'L' and rows(c) or columns(c)) then
         fail('size mismatch: Q is %dx%d and C is %s', rows(a), rows(a), c._layout.shape)
      end
      run('ormqr', working(a), scales, product, side, transpose)
      deliver(result, product, c)
   end)
