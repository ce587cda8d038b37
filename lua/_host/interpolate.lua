-- The `%` operator of strings, which Torch7's `th` takes from Penlight.

---Formats with one value or a list, or replaces each `$name` from a table or a function.
---@param text string
---@param values any
---@return string
return function(text, values)
   if type(text) ~= 'string' then
      require('_host.errors').fail('attempt to perform arithmetic on a string value')
   end
   if values == nil then return text end
   if type(values) == 'function' then return (text:gsub('%$([%w_]+)', values)) end
   if type(values) ~= 'table' or getmetatable(values) then return text:format(values) end
   if #values > 0 then return text:format(unpack(values)) end
   local function value(name) return tostring(values[name] or name) end
   return (text:gsub('%${([%w_]+)}', value):gsub('%$([%w_]+)', value))
end
