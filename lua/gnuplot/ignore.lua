-- Says once what a figure will lack.
local warned = {}

---@param what string nothing is said for ''
return function(what)
   if what == '' or warned[what] then return end
   warned[what] = true
   io.stderr:write('gnuplot: ignoring ', what, '\n')
end
