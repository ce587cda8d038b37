-- Products on numpy's OpenBLAS.
local cblas = require '_backend.cblas'
local openblas = require '_backend.openblas'

return cblas{
   name = 'openblas', available = openblas.available,
   routine = function(name, signature) return openblas.routine('cblas_?' .. name, signature) end,
}
