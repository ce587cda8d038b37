-- Loops over raw elements, compiled once for each element type so that each gets its own traces.
local generate = require '_host.generate'
local lazy = require '_host.lazy'

---@param name string shown in tracebacks
---@param source string a chunk that returns the loop; it may use `tonumber`
---@return table<Kind, function>
local function typed(name, source)
   return lazy(function() return generate.run(name, source, {tonumber = tonumber}) end)
end

return typed
