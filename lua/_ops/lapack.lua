-- Linear systems and factorisations, under LAPACK's names and with its letters for options.
-- A matrix that is written is packed in column-major order, as are the factors that are read.
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local mkl = require '_backend.mkl.lapack'
local numpy = require('_backend.numpy').module('lapack')
local openblas = require '_backend.openblas.lapack'
local signs = require '_backend.loop.signs'
local target = require '_backend.simd.target'
local tensor = require '_tensor'
local Float = require('_tensor.kinds').Float
local hasMkl = require('_backend.mkl').available
local hasOpenblas = require('_backend.openblas').available
local onOneThread = require('_backend.openblas').onOneThread
local define = require('_ops').define
local fail = require('_host.errors').fail
local view, ipairs, select, unpack = tensor.view, ipairs, select, unpack

local lapack = {}

local function rows(t) return t._layout.length end
local function columns(t) return t._layout.size[2] end
local transposed = tensor.transposed

local FAILURES = {
   gesv = 'U(#,#) is zero, singular U', getri = 'U(#,#) is 0, U is singular',
   gels = 'diagonal element # of the triangular factor of A is zero: A does not have full rank',
   trtrs = 'A(#,#) is zero, singular A', potri = 'A(#,#) is 0, A cannot be factorized',
   potrf = 'the leading minor of order # is not positive definite',
   pstrf = 'matrix is rank deficient or not positive semidefinite',
}

local function check(name, info)
   if info < 0 then fail('Lapack Error: no memory for its workspace (code %d)', info) end
   if info > 0 then
      local failure = FAILURES[name] or 'the iteration failed to converge'
      fail('Lapack Error: %s', failure:gsub('#', info))
   end
end

-- OpenBLAS runs the reference algorithms, so its vectors have Torch7's signs. MKL's may not, which
-- would change the output of PCA and of seeded searches such as CMA-ES. From these sizes, MKL's
-- singular vectors agree too, and `symmetricInParts` is quicker.
local SIGNS_BELOW = {gesvd = 128 ^ 2, syev = 128 ^ 2, geev = 256 ^ 2}
-- Below this, threads gain little, and MKL is slow on floats unless the processor is Intel's.
local THREADS_FROM = 256 ^ 2

-- `steps(solve, ...)` does what must go before and after a back end's routine, and
-- `forLarge(library, ...)` replaces that routine on large matrices.
local function routine(name, parameters, steps, forLarge)
   local count = select(2, parameters:gsub(',', '')) + 1
   forLarge = forLarge or function(library, ...) return (library[name](...)) end
   local limit = SIGNS_BELOW[name] or THREADS_FROM
   local function isSmall(t) return not tensor.kindOf(t) or t._layout.count < limit end
   local function suitsReference(a, b, c)
      return isSmall(a) and isSmall(b) and isSmall(c)
         and (SIGNS_BELOW[name] or a._kind == Float and not target.isBlasTuned or not hasMkl())
         and hasOpenblas()
   end
   local function onReference(...) check(name, onOneThread(openblas[name], ...)) end
   local function onMkl(...) check(name, forLarge(mkl, ...)) end
   local function onOpenblas(...) check(name, forLarge(openblas, ...)) end
   local function onNumpy(...) check(name, numpy[name](unpack({...}, 1, count))) end
   local function around(solve) return steps and function(...) steps(solve, ...) end or solve end
   lapack[name] = define('lapack.' .. name, parameters, {
      {name = 'reference', suits = suitsReference, run = around(onReference)},
      {name = 'mkl', suits = hasMkl, run = around(onMkl)},
      {name = 'openblas', suits = hasOpenblas, run = around(onOpenblas)},
      {name = 'numpy', run = around(onNumpy)},
   })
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
end

---@type fun(a: Tensor, triangle: 'U'|'L', mirror: boolean)
lapack.keepTriangle = define('lapack.keepTriangle', 'a:update, triangle, mirror', keepTriangle)

-- Each of these replaces b by the solution of a * x = b. gesv leaves the LU factors in a.
routine('gesv', 'a:update, b:update')
routine('trtrs', 'a, b:update, triangle, transpose, diagonal')
routine('potrs', 'factor, b:update, triangle')

-- The same by least squares or least norm: b has room for x, and a becomes its QR or LQ factors.
-- Given NaN, MKL prints to stdout and gives up, so what it would taint is filled in here.
routine('gels', 'a:update, b:update', function(solve, a, b)
   if nonFinite(false, a) > 0 then
      copy.fill(a, 0 / 0)
      copy.fill(b, 0 / 0)
      return
   end
   local tainted = {}
   for j = 1, nonFinite(false, b) > 0 and columns(b) or 0 do
      local column = view(b, layouts.of(rows(b)), (j - 1) * rows(b))
      if nonFinite(false, column) > 0 then tainted[#tainted + 1] = copy.zero(column) end
   end
   solve(a, b)
   for _, column in ipairs(tainted) do copy.fill(column, 0 / 0) end
end)

-- The inverse of a matrix, from itself or from its Cholesky factor.
routine('getri', 'a:update')
routine('potri', 'factor:update, triangle', function(solve, factor, triangle)
   solve(factor, triangle)
   keepTriangle(factor, triangle, true)
end)

-- The Cholesky factor, without and with pivoting. `pivots` holds longs.
routine('potrf', 'a:update, triangle', function(solve, a, triangle)
   solve(a, triangle)
   keepTriangle(a, triangle)
end)
routine('pstrf', 'a:update, pivots:write, triangle, tolerance',
   function(solve, a, pivots, triangle, tolerance)
      solve(a, pivots, triangle, tolerance)
      keepTriangle(a, triangle)
   end)

-- QR factors as R, reflectors and their scales; the Q of those; and c multiplied by that Q.
routine('geqrf', 'a:update, tau:write')
routine('orgqr', 'a:update, tau')
routine('ormqr', 'a, tau, c:update, side, transpose')

-- Divide and conquer, which is several times quicker than `syev`, with the signs of that.
local function symmetricInParts(library, a, values, job, triangle)
   if job ~= 'V' then return library.syev(a, values, job, triangle) end
   local kind, n = a._kind, rows(a)
   local joins, tau = tensor.new(kind, layouts.of(n)), tensor.new(kind, layouts.of(n))
   local vectors = transposed(tensor.blank(kind, layouts.of(n, n)))
   check('sytrd', library.sytrd(a, values, joins, tau, triangle))
   if nonFinite(false, values) + nonFinite(false, joins) > 0 then
      fail('the eigenvalues of A overflow')
   end
   local expected = signs.expected(values, joins)
   check('stedc', library.stedc(vectors, values, joins))
   signs.impose(vectors, expected)
   local info = library.ormtr(a, tau, vectors, triangle)
   copy.into(a, vectors)
   return info
end

-- The eigenvalues of a symmetric matrix, which for job 'V' becomes its eigenvectors.
routine('syev', 'a:update, values:write, job, triangle', function(solve, a, values, job, triangle)
   keepTriangle(a, triangle, true)
   solve(finite(a), values, job, triangle)
end, symmetricInParts)

local function onCopy(solve, a, ...)
   solve(transposed(copy.clone(transposed(finite(a)))), ...)
end

-- Eigenvalues, with the right eigenvectors for job 'V'; and a = u * diag(values) * vt.
-- Here a may have any strides.
routine('geev', 'a, real:write, imaginary:write, vectors:update, job', onCopy)
routine('gesvd', 'a, u:write, values:write, vt:write, job', onCopy)

return lapack
