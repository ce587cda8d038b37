-- Matrix products. The functions check types and sizes, never resize, and accept any strides and
-- any overlap; the operations behind them get operands that BLAS could read, and a result apart
-- from those. With beta = 0 the result is not read.
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local hollow = require '_ops.hollow'
local kinds = require '_tensor.kinds'
local lanes = require('_backend.loop').lanes
local layouts = require '_tensor.layout'
local loop = require '_backend.loop.products'
local map = require '_ops.map'
local mkl = require '_backend.mkl.products'
local numpy = require '_backend.numpy.products'
local openblas = require '_backend.openblas.products'
local overlap = require '_tensor.overlap'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd.gemm'
local tensor = require '_tensor'
local Double = kinds.Double
local define = require('_ops').define
local fail = require('_host.errors').fail
local view, clone, suitsBlas, min = tensor.view, copy.clone, layouts.suitsBlas, math.min
local overlaps, overlapsItself = overlap.any, layouts.overlapsItself

local blas = {}

local PRODUCT = 'c:update, beta, alpha, a, b'

local DOUBLES_FROM, DOUBLES_LEAST_SIDE = 2 ^ 12, 8
local lefts, rights, products = scratch(), scratch(), scratch()
local magnitude = fold('x', 'abs(x)', 'max')
local addSums = lanes('c, sums; beta, alpha', [[
   each i of c { c[i] = 1LL * beta * c[i] + alpha * (0LL + sums[i]) }]])

local function largest(t, widened)
   local bytes = t._kind.bytes
   return bytes <= 2 and 2 ^ (8 * bytes) or magnitude(false, widened)
end

-- For a product of integers that is not tiny, if doubles hold every sum exactly.
local function asDoubles(name)
   return {
      name = 'doubles',
      mayDecline = true,
      suits = function(c, _, _, a)
         local lc, inner = c._layout, a._layout.size[a._layout.dim]
         return c._kind.integer and lc.count * inner >= DOUBLES_FROM
            and min(lc.size[lc.dim], inner) >= DOUBLES_LEAST_SIDE
      end,
      run = function(c, beta, alpha, a, b)
         local left = copy.into(lefts(Double, a._layout.packed), a)
         local right = copy.into(rights(Double, b._layout.packed), b)
         if largest(a, left) * largest(b, right) * a._layout.size[a._layout.dim] >= 2 ^ 53 then
            return false
         end
         local sums = products(Double, c._layout.packed)
         blas[name](sums, 0, 1, left, right)
         addSums(c._layout.dim, c, sums, beta, alpha)
      end,
   }
end

local gemm = define('blas.gemm', PRODUCT, {
   hollow(function(c, beta, alpha, a, b) blas.gemm(c, beta, alpha, a, b) end),
   simd.gemm, mkl.gemm, openblas.gemm, numpy.product, asDoubles('gemm'), loop.gemm,
})

local function slice(t, index)
   return view(t, t._layout.tail, index * t._layout.pitch)
end

local bySlices = {
   name = 'slices',
   suits = function(c, _, _, a, b)
      return c._kind.floating and not layouts.areStacks(c._layout, a._layout, b._layout)
   end,
   run = function(c, beta, alpha, a, b)
      for i = 0, c._layout.length - 1 do
         gemm(slice(c, i), beta, alpha, slice(a, i), slice(b, i))
      end
   end,
}

local batchGemm = define('blas.batchGemm', PRODUCT, {
   simd.batchGemm, mkl.batchGemm, openblas.batchGemm, bySlices, numpy.product,
   asDoubles('batchGemm'), loop.batchGemm,
})

local sumOfProducts = fold('x, y', 'x * y', 'sum')
local FOLDS_FROM = 256

local integerRows = {
   name = 'formula',
   suits = function(y, _, _, a) return y._kind.integer and a._layout.count >= FOLDS_FROM end,
   run = function(y, beta, alpha, a, x)
      local sums = products(kinds.Long, y._layout.packed)
      sumOfProducts(sums, a, tensor.repeated(copy.contiguous(x), a._layout, 2))
      addSums(1, y, sums, beta, alpha)
   end,
}

local gemv = define('blas.gemv', PRODUCT, {
   simd.gemv, mkl.gemv, openblas.gemv, numpy.product, integerRows, loop.gemv,
})

local addProducts = map('c, x, y; alpha', 'c + alpha * x * y')

local integerUpdate = {
   name = 'formula',
   suits = function(c) return c._kind.integer end,
   run = function(c, alpha, x, y)
      addProducts(c, c, tensor.repeated(copy.contiguous(x), c._layout, 1),
                  tensor.repeated(copy.contiguous(y), c._layout, 2), alpha)
   end,
}

local ger = define('blas.ger', 'c:update, alpha, x, y',
                   {simd.ger, mkl.ger, openblas.ger, integerUpdate, numpy.ger, loop.ger})

local function checkKinds(result, a, b)
   local kind = result._kind
   if a._kind ~= kind or b._kind ~= kind then
      fail('cannot multiply a %s and a %s into a %s',
           a._kind.tensorName, b._kind.tensorName, kind.tensorName)
   end
end

---Raises the error for a product whose sizes do not fit.
---@param result Tensor
---@param a Tensor
---@param b Tensor
local function mismatch(result, a, b)
   fail('size mismatch: cannot multiply %s by %s into %s', a._layout.shape, b._layout.shape,
        result._layout.shape)
end
blas.mismatch = mismatch

local function fits(c, a, b)
   return a.length == c.length and a.tail.length == b.length and b.tail.length == c.tail.length
end

local function isUnsafe(result, a, b)
   return overlapsItself(result._layout) or overlaps(result, a) or overlaps(result, b)
end

local function throughTemporary(product, result, ...)
   local temporary = clone(result)
   product(temporary, ...)
   copy.into(result, temporary)
end

local function vector(t) return t._layout.step == 0 and clone(t) or t end
local function matrix(t) return suitsBlas(t._layout) and t or clone(t) end

-- A matrix that the whole batch shares is copied once.
local function matrices(t)
   local layout = t._layout
   if suitsBlas(layout.tail) then return t end
   if layout.pitch > 0 then return clone(t) end
   local shared = clone(view(t, layout.tail))
   return view(shared, layouts.prepend(layout.length, 0, shared._layout))
end

---c = beta * c + alpha * a * b, for matrices.
---@param c Tensor
---@param beta number
---@param alpha number
---@param a Tensor
---@param b Tensor
function blas.gemm(c, beta, alpha, a, b)
   checkKinds(c, a, b)
   local lc, la, lb = c._layout, a._layout, b._layout
   if lc.dim ~= 2 or la.dim ~= 2 or lb.dim ~= 2 or not fits(lc, la, lb) then mismatch(c, a, b) end
   if isUnsafe(c, a, b) or not suitsBlas(lc) then
      return throughTemporary(blas.gemm, c, beta, alpha, a, b)
   end
   gemm(c, beta, alpha, matrix(a), matrix(b))
end

---y = beta * y + alpha * a * x, for a matrix a.
---@param y Tensor
---@param beta number
---@param alpha number
---@param a Tensor
---@param x Tensor
function blas.gemv(y, beta, alpha, a, x)
   checkKinds(y, a, x)
   local ly, la, lx = y._layout, a._layout, x._layout
   if ly.dim ~= 1 or la.dim ~= 2 or lx.dim ~= 1
      or la.length ~= ly.length or la.tail.length ~= lx.length then
      mismatch(y, a, x)
   end
   if isUnsafe(y, a, x) then return throughTemporary(blas.gemv, y, beta, alpha, a, x) end
   gemv(y, beta, alpha, matrix(a), vector(x))
end

---c = c + alpha * x * y', for vectors x and y.
---@param c Tensor
---@param alpha number
---@param x Tensor
---@param y Tensor
function blas.ger(c, alpha, x, y)
   checkKinds(c, x, y)
   local lc, lx, ly = c._layout, x._layout, y._layout
   if lc.dim ~= 2 or lx.dim ~= 1 or ly.dim ~= 1
      or lc.length ~= lx.length or lc.tail.length ~= ly.length then
      mismatch(c, x, y)
   end
   if isUnsafe(c, x, y) or not suitsBlas(lc) then
      return throughTemporary(blas.ger, c, alpha, x, y)
   end
   ger(c, alpha, vector(x), vector(y))
end

---c[i] = beta * c[i] + alpha * a[i] * b[i], for stacks of matrices.
---@param c Tensor
---@param beta number
---@param alpha number
---@param a Tensor
---@param b Tensor
function blas.batchGemm(c, beta, alpha, a, b)
   checkKinds(c, a, b)
   local lc, la, lb = c._layout, a._layout, b._layout
   if lc.dim ~= 3 or la.dim ~= 3 or lb.dim ~= 3 or la.length ~= lc.length or lb.length ~= lc.length
      or not fits(lc.tail, la.tail, lb.tail) then
      mismatch(c, a, b)
   end
   if isUnsafe(c, a, b) or not suitsBlas(lc.tail) then
      return throughTemporary(blas.batchGemm, c, beta, alpha, a, b)
   end
   batchGemm(c, beta, alpha, matrices(a), matrices(b))
end

---The sum of the products of the elements of two tensors of any shapes.
---@type fun(x: Tensor, y: Tensor): number
blas.dot = define('blas.dot', 'x, y', {
   {name = 'formula', run = function(x, y) return sumOfProducts(false, x, y) end},
})

return blas
