-- Products on MKL's BLAS.
local cblas = require '_backend.cblas'
local mkl = require '_backend.mkl'

return cblas{
   name = 'mkl', available = mkl.available, hasBatches = true,
   routine = function(name, signature)
      return mkl.routine('cblas_?' .. name .. '_64', signature)
   end,
}
