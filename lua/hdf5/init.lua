-- torch-hdf5's interface, on h5py.
local hdf5 = require 'hdf5.namespace'

require 'hdf5.DataSetOptions'
hdf5.open = require('hdf5.File').open

return hdf5
