-- Says once what a figure will lack.
local warn = require '_host.warn'

---@param what string nothing is said for ''
return function(what)
   if what ~= '' then warn('gnuplot: ignoring ' .. what) end
end
