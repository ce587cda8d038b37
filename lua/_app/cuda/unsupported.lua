-- What the pretend device lacks can be named, so that programs load, and raises when it is used.
local fail = require('_host.errors').fail

---@param name string such as 'ccn2.SpatialResizeBilinear'
---@return function
return function(name)
   return function() fail('%s is not supported by --cuda-on-cpu', name) end
end
