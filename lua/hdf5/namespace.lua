-- The `hdf5` table, which the package's classes are defined into.
_G.hdf5 = {}

return _G.hdf5
