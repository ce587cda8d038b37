-- Compiles Lua from a template. Code that is generated for one operation and one element type
-- gets traces of its own, where shared code would pile up side traces.
local errors = require '_host.errors'
local loadstring, assert, pairs, unpack, concat = loadstring, assert, pairs, unpack, table.concat

local generate = {}

---Repeats `pattern` with `@` standing for each number from `first` to `last`.
---@param pattern string
---@param first integer
---@param last integer
---@param separator? string
---@return string
function generate.each(pattern, first, last, separator)
   local parts = {}
   for i = first, last do parts[#parts + 1] = pattern:gsub('@', i) end
   return concat(parts, separator)
end

---Runs `source` and returns its result. Every name in `values` is a local in it. In the source,
---`$name` is replaced from `fragments`, and `<<first,last:text>>` repeats the text as `each` does.
---@param name string shown in tracebacks
---@param source string
---@param values table<string, any>
---@param fragments? table<string, string|number>
---@param isOperation? boolean see `errors.chunkName`
---@return any
function generate.run(name, source, values, fragments, isOperation)
   if fragments then
      source = source:gsub('%$(%a+)', fragments):gsub('<<(%d+),(%d+):(.-)>>', function(a, b, text)
         return generate.each(text, a + 0, b + 0)
      end)
   end
   local names, list = {}, {}
   for key, value in pairs(values) do names[#names + 1], list[#names + 1] = key, value end
   local header = 'local ' .. concat(names, ', ') .. ' = ... '
   return assert(loadstring(header .. source, errors.chunkName(name, isOperation)))(unpack(list))
end

return generate
