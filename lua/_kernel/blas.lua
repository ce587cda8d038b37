-- Matrix products, and the choice of back end for each. The functions check types and sizes,
-- never resize, and accept any strides and any overlap. With beta = 0 the result is not read.
local backend = require '_kernel.backend'
local copy = require '_kernel.copy'
local fold = require '_kernel.fold'
local generate = require '_kernel.generate'
local kinds = require '_kernel.kinds'
local lanes = require '_kernel.lanes'
local layouts = require '_kernel.layout'
local mkl = require '_kernel.mkl'
local overlap = require '_kernel.overlap'
local processor = require '_kernel.native.processor'
local payloads = require '_kernel.payloads'
local tensor = require '_kernel.tensor'
local variants = require '_kernel.variants'
local numpy = require('_kernel.numpy').module('products')
local fail = require('_host.errors').fail
local pointer, keep, view, clone = tensor.pointer, tensor.keep, tensor.view, copy.clone
local overlaps, overlapsItself, available = overlap.any, layouts.overlapsItself, mkl.available
local min, require = math.min, require

local blas = {}

-- In multiplications. Below this a script need not pay for loading MKL.
local MKL_FROM, MKL_DOT_FROM = 16, 64
local ROW_MAJOR, COLUMN_MAJOR, AS_IS, TRANSPOSED = 101, 102, 111, 112

local function routine(name, parameters, returned)
   return mkl.routine('cblas_?' .. name .. '_64',
                      (returned or 'void') .. '(' .. parameters:gsub('%f[%w]N', 'int64_t') .. ')')
end

local dot = routine('dot', 'N, real *, N, real *, N', 'real')
local gemv = routine('gemv', 'int, int, N, N, real, real *, N, real *, N, real, real *, N')
local ger = routine('ger', 'int, N, N, real, real *, N, real *, N, real *, N')
local gemm = routine('gemm', 'int, int, int, N, N, N, real, real *, N, real *, N, real, real *, N')
local gemmBatch = routine('gemm_batch_strided',
   'int, int, int, N, N, N, real, real *, N, N, real *, N, N, real, real *, N, N, N')

-- The order and leading dimension under which BLAS can read a matrix, if there are any.
local function orderOf(layout)
   local rows, columns = layout.length, layout.tail.length
   local down, across = layout.pitch, layout.tail.pitch
   if (across == 1 or columns == 1) and (down >= columns or rows == 1) then
      return ROW_MAJOR, rows == 1 and columns or down
   end
   if (down == 1 or rows == 1) and (across >= rows or columns == 1) then
      return COLUMN_MAJOR, columns == 1 and rows or across
   end
end

local function matrix(t)
   local order, leading = orderOf(t._layout)
   if order then return t, order, leading end
   return clone(t), ROW_MAJOR, t._layout.tail.length
end

-- A matrix that the whole batch shares is copied once.
local function matrices(t)
   local layout = t._layout
   local order, leading = orderOf(layout.tail)
   if order then return t, order, leading end
   if layout.pitch > 0 then return clone(t), ROW_MAJOR, layout.size[3] end
   local shared = clone(view(t, layout.tail))
   return view(shared, layouts.prepend(layout.length, 0, shared._layout)), ROW_MAJOR, layout.size[3]
end

-- MKL's batches are whole matrices one after another, or a single one.
local function isStacked(layout, order, leading)
   return layout.pitch == 0 or layout.pitch >= leading * layout.size[order == ROW_MAJOR and 2 or 3]
end

local function slice(t, index)
   return view(t, t._layout.tail, index * t._layout.pitch)
end

local function vector(t)
   return t._layout.step == 0 and clone(t) or t
end

local function flag(order, resultOrder)
   return order == resultOrder and AS_IS or TRANSPOSED
end

local LOOP = [[
return function(rows, columns, inner, beta, alpha,
                c, cDown, cAcross, a, aDown, aAcross, b, bDown, bAcross)
   for i = 0, rows - 1 do
      for j = 0, columns - 1 do
         local sum, row, column = $zero, i * aDown, j * bAcross
         for k = 0, inner - 1 do sum = sum + $one * a[row + k * aAcross] * b[column + k * bDown] end
         local at = i * cDown + j * cAcross
         if beta == 0 then c[at] = alpha * sum else c[at] = $one * beta * c[at] + alpha * sum end
      end
   end
end]]

local loops = variants.lazy(function(kind)
   return generate.run('product', LOOP, {kind = kind},
                       {zero = kind.integer and '0LL' or '0', one = kind.integer and '1LL' or '1'})
end)

local function wantsMkl(kind, work)
   return kind.floating and work >= MKL_FROM and available()
end

local function wantsNumpy(kind, work)
   return kind.floating and work >= 2 * backend.numpyFrom
end

-- On processors that Intel did not make, MKL runs general code that is slow on all but large
-- products. It stays ahead on those that are nearly a vector operation, and on a large result
-- whose first factor our kernels would read across memory.
local hasOwn = backend.accelerated and processor.hasFma and not processor.isIntel
local OWN_LEAST_SIDE, OWN_MOST_WORK, OWN_MOST_ACROSS = 8, 2 ^ 27, 2 ^ 17
local ownGemm

local function wantsOwn(kind, lc, la, lb)
   if not (hasOwn and kind.floating) or lc.count * lb.length > OWN_MOST_WORK then return false end
   local step = lc.tail.pitch == 1 and la.tail.pitch or lb.pitch
   return min(lc.length, lc.tail.length, lb.length) >= OWN_LEAST_SIDE
      and (step == 1 or lc.count <= OWN_MOST_ACROSS)
end

local function checkKinds(result, a, b)
   local kind = result._kind
   if a._kind ~= kind or b._kind ~= kind then
      fail('cannot multiply a %s and a %s into a %s',
           a._kind.tensorName, b._kind.tensorName, kind.tensorName)
   end
   return kind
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

local function isUnsafe(result, a, b)
   return overlapsItself(result._layout) or overlaps(result, a) or overlaps(result, b)
end

local function throughTemporary(product, result, ...)
   local temporary = clone(result)
   product(temporary, ...)
   copy.into(result, temporary)
end

local function fits(c, a, b)
   return a.length == c.length and a.tail.length == b.length and b.tail.length == c.tail.length
end

local function loopOverMatrices(kind, beta, alpha, c, lc, a, la, b, lb)
   loops[kind](lc.length, lc.tail.length, lb.length, beta, alpha, c, lc.pitch, lc.tail.pitch,
               a, la.pitch, la.tail.pitch, b, lb.pitch, lb.tail.pitch)
end

local DOUBLES_FROM, DOUBLES_LEAST_SIDE = 2 ^ 18, 8
local magnitude = fold('x', 'abs(x)', 'max')
local addSums = lanes.kernel('c, sums; beta, alpha', [[
   for i = 0, cSize - 1 do c[i] = 1LL * beta * c[i] + alpha * (0LL + sums[i]) end]])

-- Takes a large product of integers if doubles hold every sum exactly, and says whether it did.
local function multiplyAsDoubles(c, beta, alpha, a, b)
   local lc, inner = c._layout, b._layout.length
   if lc.count * inner < DOUBLES_FROM
      or min(lc.length, lc.tail.length, inner) < DOUBLES_LEAST_SIDE then
      return false
   end
   local left = copy.into(tensor.blank(kinds.Double, a._layout), a)
   local right = copy.into(tensor.blank(kinds.Double, b._layout), b)
   if magnitude(false, left) * magnitude(false, right) * inner >= 2 ^ 53 then return false end
   local sums = tensor.blank(kinds.Double, lc)
   blas.gemm(sums, 0, 1, left, right)
   addSums(2, c, sums, beta, alpha)
   return true
end

---c = beta * c + alpha * a * b, for matrices.
---@param c Tensor
---@param beta number
---@param alpha number
---@param a Tensor
---@param b Tensor
function blas.gemm(c, beta, alpha, a, b)
   local kind, lc, la, lb = checkKinds(c, a, b), c._layout, a._layout, b._layout
   if lc.dim ~= 2 or la.dim ~= 2 or lb.dim ~= 2 or not fits(lc, la, lb) then mismatch(c, a, b) end
   if isUnsafe(c, a, b) then return throughTemporary(blas.gemm, c, beta, alpha, a, b) end
   local work = lc.count * lb.length
   local isOwn = alpha ~= 0 and wantsOwn(kind, lc, la, lb)
   if isOwn or wantsMkl(kind, work) then
      local order, ldc = orderOf(lc)
      if not order then return throughTemporary(blas.gemm, c, beta, alpha, a, b) end
      local left, leftOrder, lda = matrix(a)
      local right, rightOrder, ldb = matrix(b)
      if isOwn then
         ownGemm = ownGemm or require '_kernel.gemm'
         ownGemm(c, beta, alpha, left, right)
      else
         gemm[kind](order, flag(leftOrder, order), flag(rightOrder, order), lc.length,
                    lc.tail.length, lb.length, alpha, pointer(left), lda, pointer(right), ldb,
                    beta, pointer(c), ldc)
      end
      keep(left, right)
   elseif wantsNumpy(kind, work) then
      numpy.product(c, beta, alpha, a, b)
   elseif not (kind.integer and multiplyAsDoubles(c, beta, alpha, a, b)) then
      loopOverMatrices(kind, beta, alpha, pointer(c), lc, pointer(a), la, pointer(b), lb)
   end
   keep(c, a, b)
end

---y = beta * y + alpha * a * x, for a matrix a.
---@param y Tensor
---@param beta number
---@param alpha number
---@param a Tensor
---@param x Tensor
function blas.gemv(y, beta, alpha, a, x)
   local kind, ly, la, lx = checkKinds(y, a, x), y._layout, a._layout, x._layout
   if ly.dim ~= 1 or la.dim ~= 2 or lx.dim ~= 1
      or la.length ~= ly.length or la.tail.length ~= lx.length then
      mismatch(y, a, x)
   end
   if isUnsafe(y, a, x) then return throughTemporary(blas.gemv, y, beta, alpha, a, x) end
   if wantsMkl(kind, la.count) then
      local left, order, leading = matrix(a)
      local right = vector(x)
      gemv[kind](order, AS_IS, ly.length, lx.length, alpha, pointer(left), leading,
                 pointer(right), right._layout.step, beta, pointer(y), ly.step)
      keep(left, right)
   elseif wantsNumpy(kind, la.count) then
      numpy.product(y, beta, alpha, a, x)
   else
      loops[kind](ly.length, 1, lx.length, beta, alpha, pointer(y), ly.pitch, 0,
                  pointer(a), la.pitch, la.tail.pitch, pointer(x), lx.pitch, 0)
   end
   keep(y, a, x)
end

---c = c + alpha * x * y', for vectors x and y.
---@param c Tensor
---@param alpha number
---@param x Tensor
---@param y Tensor
function blas.ger(c, alpha, x, y)
   local kind, lc, lx, ly = checkKinds(c, x, y), c._layout, x._layout, y._layout
   if lc.dim ~= 2 or lx.dim ~= 1 or ly.dim ~= 1
      or lc.length ~= lx.length or lc.tail.length ~= ly.length then
      mismatch(c, x, y)
   end
   if isUnsafe(c, x, y) then return throughTemporary(blas.ger, c, alpha, x, y) end
   if wantsMkl(kind, lc.count) then
      local order, leading = orderOf(lc)
      if not order then return throughTemporary(blas.ger, c, alpha, x, y) end
      local left, right = vector(x), vector(y)
      ger[kind](order, lx.length, ly.length, alpha, pointer(left), left._layout.step,
                pointer(right), right._layout.step, pointer(c), leading)
      keep(left, right)
   elseif wantsNumpy(kind, lc.count) then
      numpy.add_outer(c, alpha, x, y)
   else
      loops[kind](lx.length, ly.length, 1, 1, alpha, pointer(c), lc.pitch, lc.tail.pitch,
                  pointer(x), lx.pitch, 0, pointer(y), 0, ly.pitch)
   end
   keep(c, x, y)
end

---c[i] = beta * c[i] + alpha * a[i] * b[i], for stacks of matrices.
---@param c Tensor
---@param beta number
---@param alpha number
---@param a Tensor
---@param b Tensor
function blas.batchGemm(c, beta, alpha, a, b)
   local kind, lc, la, lb = checkKinds(c, a, b), c._layout, a._layout, b._layout
   if lc.dim ~= 3 or la.dim ~= 3 or lb.dim ~= 3 or la.length ~= lc.length or lb.length ~= lc.length
      or not fits(lc.tail, la.tail, lb.tail) then
      mismatch(c, a, b)
   end
   if isUnsafe(c, a, b) then return throughTemporary(blas.batchGemm, c, beta, alpha, a, b) end
   local batch, rows, columns, inner = lc.length, lc.size[2], lc.size[3], lb.size[2]
   if wantsMkl(kind, lc.count * inner) then
      local order, ldc = orderOf(lc.tail)
      if not order then return throughTemporary(blas.batchGemm, c, beta, alpha, a, b) end
      local left, leftOrder, lda = matrices(a)
      local right, rightOrder, ldb = matrices(b)
      if batch > 1 and isStacked(lc, order, ldc) and isStacked(left._layout, leftOrder, lda)
         and isStacked(right._layout, rightOrder, ldb) then
         gemmBatch[kind](order, flag(leftOrder, order), flag(rightOrder, order), rows, columns,
                         inner, alpha, pointer(left), lda, left._layout.pitch, pointer(right), ldb,
                         right._layout.pitch, beta, pointer(c), ldc, lc.pitch, batch)
      else
         for i = 0, batch - 1 do
            blas.gemm(slice(c, i), beta, alpha, slice(left, i), slice(right, i))
         end
      end
      keep(left, right)
   elseif wantsNumpy(kind, lc.count * inner) then
      numpy.product(c, beta, alpha, a, b)
   else
      for i = 0, batch - 1 do
         loopOverMatrices(kind, beta, alpha, pointer(c) + i * lc.pitch, lc.tail,
                          pointer(a) + i * la.pitch, la.tail, pointer(b) + i * lb.pitch, lb.tail)
      end
   end
   keep(c, a, b)
end

-- MKL adds floats in float, which goes astray on long vectors; there memory sets the pace anyway.
local MKL_DOT_UP_TO = 2 ^ 22
local sumOfProducts = fold('x, y', 'x * y', 'sum')

---The sum of the products of the elements of two tensors of any shapes.
---@param x Tensor
---@param y Tensor
---@return number
function blas.dot(x, y)
   local kind, lx, ly = x._kind, x._layout, y._layout
   if lx.count >= MKL_DOT_FROM and lx.count <= MKL_DOT_UP_TO and lx.count == ly.count
      and kind == y._kind and kind.floating
      and lx.step and ly.step and lx.step * ly.step > 0 and not payloads.expected
      and available() then
      local sum = dot[kind](lx.count, pointer(x), lx.step, pointer(y), ly.step)
      keep(x, y)
      return sum
   end
   return sumOfProducts(false, x, y)
end

return blas
