-- The LAPACK in numpy's OpenBLAS.
local lapacke = require '_backend.lapacke'
local openblas = require '_backend.openblas'

return lapacke(
   function(name, signature) return openblas.bind('LAPACKE_' .. name, signature) end,
   function(name, signature) return openblas.routine('LAPACKE_?' .. name, signature) end)
