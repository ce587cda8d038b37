-- When our own products run: wherever the BLAS has no kernels of its own for the processor.
local lazy = require '_host.lazy'
local simd = require '_backend.simd'
local target = require '_backend.simd.target'
local require = require

-- In multiplications. Below this a Lua loop is as quick, and needs no code generated.
local LEAST_WORK = 16
local wins = not target.isBlasTuned and target.hasMultiplyAdd and simd.available()
local products = lazy(function(name) return require('_backend.simd.gemm.products')[name] end)

-- With alpha = 0, BLAS does not read the factors, and so drops their NaNs.
local function isWorthIt(result, alpha, work)
   return wins and result._kind.floating and alpha ~= 0 and work >= LEAST_WORK
end

local function product(name)
   return {
      name = 'simd',
      suits = function(c, _, alpha, a)
         return isWorthIt(c, alpha, c._layout.count * a._layout.size[a._layout.dim])
      end,
      run = function(c, beta, alpha, a, b) products[name](c, beta, alpha, a, b) end,
   }
end

---@type table<string, BackEnd>
return {
   gemm = product('gemm'), batchGemm = product('batchGemm'), gemv = product('gemv'),
   ger = {
      name = 'simd',
      suits = function(c, alpha) return isWorthIt(c, alpha, c._layout.count) end,
      run = function(c, alpha, x, y) products.ger(c, alpha, x, y) end,
   },
}
