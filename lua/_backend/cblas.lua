-- Products on a library with the C interface of BLAS and 64-bit sizes. Matrices have a stride of 1
-- one way or the other, and vectors any stride but 0.
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local pointer, keep, leadingOf = tensor.pointer, tensor.keep, layouts.leading

-- In multiplications. Below this a script need not pay for loading the library.
local LEAST_WORK = 16
local ROW_MAJOR, COLUMN_MAJOR, AS_IS, TRANSPOSED = 101, 102, 111, 112

local function order(byRows) return byRows and ROW_MAJOR or COLUMN_MAJOR end
local function flag(byRows, resultByRows) return byRows == resultByRows and AS_IS or TRANSPOSED end

---@class Blas
---@field name string of the back end
---@field available fun(): boolean
---@field routine fun(name: string, signature: string): table<Kind, ffi.cdata*>
---@field hasBatches? boolean whether it has `gemm_batch_strided`

---@param library Blas
---@return table<string, BackEnd> products `gemm`, `batchGemm`, `gemv` and `ger`
return function(library)
   local products, available = {}, library.available

   local function routine(name, parameters)
      return library.routine(name, 'void(' .. parameters:gsub('%f[%w]N', 'int64_t') .. ')')
   end

   local gemv = routine('gemv', 'int, int, N, N, real, real *, N, real *, N, real, real *, N')
   local ger = routine('ger', 'int, N, N, real, real *, N, real *, N, real *, N')
   local gemm =
      routine('gemm', 'int, int, int, N, N, N, real, real *, N, real *, N, real, real *, N')
   local gemmBatch = library.hasBatches and routine('gemm_batch_strided',
      'int, int, int, N, N, N, real, real *, N, N, real *, N, N, real, real *, N, N, N')

   local function isWorthIt(kind, work)
      return kind.floating and work >= LEAST_WORK and available()
   end

   products.gemm = {
      name = library.name,
      suits = function(c, _, _, _, b)
         return isWorthIt(c._kind, c._layout.count * b._layout.length)
      end,
      run = function(c, beta, alpha, a, b)
         local lc = c._layout
         local ldc, cRows = leadingOf(lc)
         local lda, aRows = leadingOf(a._layout)
         local ldb, bRows = leadingOf(b._layout)
         gemm[c._kind](order(cRows), flag(aRows, cRows), flag(bRows, cRows), lc.length,
                       lc.tail.length, b._layout.length, alpha, pointer(a), lda, pointer(b), ldb,
                       beta, pointer(c), ldc)
         keep(c, a, b)
      end,
   }

   products.batchGemm = {
      name = library.name,
      suits = function(c, _, _, a, b)
         return layouts.areStacks(c._layout, a._layout, b._layout)
            and isWorthIt(c._kind, c._layout.count * b._layout.size[2])
      end,
      run = function(c, beta, alpha, a, b)
         local lc, la, lb = c._layout, a._layout, b._layout
         local ldc, cRows = leadingOf(lc.tail)
         local lda, aRows = leadingOf(la.tail)
         local ldb, bRows = leadingOf(lb.tail)
         local layout, aFlag, bFlag = order(cRows), flag(aRows, cRows), flag(bRows, cRows)
         local rows, columns, inner = lc.size[2], lc.size[3], lb.size[2]
         if gemmBatch then
            gemmBatch[c._kind](layout, aFlag, bFlag, rows, columns, inner, alpha, pointer(a), lda,
                               la.pitch, pointer(b), ldb, lb.pitch, beta, pointer(c), ldc, lc.pitch,
                               lc.length)
         else
            for i = 0, lc.length - 1 do
               gemm[c._kind](layout, aFlag, bFlag, rows, columns, inner, alpha,
                             pointer(a) + i * la.pitch, lda, pointer(b) + i * lb.pitch, ldb, beta,
                             pointer(c) + i * lc.pitch, ldc)
            end
         end
         keep(c, a, b)
      end,
   }

   products.gemv = {
      name = library.name,
      suits = function(_, _, _, a) return isWorthIt(a._kind, a._layout.count) end,
      run = function(y, beta, alpha, a, x)
         local ly, lx = y._layout, x._layout
         local leading, byRows = leadingOf(a._layout)
         gemv[y._kind](order(byRows), AS_IS, ly.length, lx.length, alpha, pointer(a), leading,
                       pointer(x), lx.step, beta, pointer(y), ly.step)
         keep(y, a, x)
      end,
   }

   products.ger = {
      name = library.name,
      suits = function(c) return isWorthIt(c._kind, c._layout.count) end,
      run = function(c, alpha, x, y)
         local lx, ly = x._layout, y._layout
         local leading, byRows = leadingOf(c._layout)
         ger[c._kind](order(byRows), lx.length, ly.length, alpha, pointer(x), lx.step, pointer(y),
                      ly.step, pointer(c), leading)
         keep(c, x, y)
      end,
   }

   return products
end
