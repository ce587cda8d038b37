-- MKL's LAPACK.
local lapacke = require '_backend.lapacke'
local mkl = require '_backend.mkl'

return lapacke(
   function(name, signature) return mkl.bind('LAPACKE_' .. name, signature) end,
   function(name, signature) return mkl.routine('LAPACKE_?' .. name .. '_64', signature) end)
