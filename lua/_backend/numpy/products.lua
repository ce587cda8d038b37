-- Float and double products on numpy, when they are large enough to repay the call.
local settings = require '_backend.settings'
local kernels = require('_backend.numpy').module('products')

local function isWorthIt(kind, work)
   return kind.floating and work >= 2 * settings.numpyFrom
end

return {
   ---For `gemm`, `gemv` and `batchGemm`.
   product = {
      name = 'numpy',
      suits = function(c, _, _, a)
         return isWorthIt(c._kind, c._layout.count * a._layout.size[a._layout.dim])
      end,
      run = function(c, beta, alpha, a, b) kernels.product(c, beta, alpha, a, b) end,
   },
   ger = {
      name = 'numpy',
      suits = function(c) return isWorthIt(c._kind, c._layout.count) end,
      run = function(c, alpha, x, y) kernels.add_outer(c, alpha, x, y) end,
   },
}
