-- Checks the data of a plot, and writes them as JSON, with NaN and the infinities as Python's.
local torch = require 'torch'
local describe = require('torch.arguments').describe
local fail = require('_host.errors').fail
local concat, format = table.concat, string.format

local series = {}

---A copy of a vector or a list, as a list of numbers.
---@param name string
---@param values Tensor|number[]
---@return number[]
function series.numbers(name, values)
   if torch.isTensor(values) and values:dim() <= 1 then return values:double():totable() end
   if type(values) ~= 'table' then
      fail('itorch.Plot: %s must be a 1D tensor or a list of numbers, got %s', name,
           describe(values))
   end
   local list = {}
   for i = 1, #values do
      list[i] = tonumber(values[i])
         or fail('itorch.Plot: %s[%d] must be a number, got %s', name, i, describe(values[i]))
   end
   return list
end

---Lists of equal length, by name.
---@param names string[]
---@param ... Tensor|number[] in the order of the names
---@return table<string, number[]>
function series.columns(names, ...)
   local columns = {}
   for i, name in ipairs(names) do
      columns[name] = series.numbers(name, (select(i, ...)))
      if #columns[name] ~= #columns[names[1]] then
         fail('itorch.Plot: %s has %d elements, but %s has %d', names[1], #columns[names[1]], name,
              #columns[name])
      end
   end
   return columns
end

---One value for all points, or one for each, as a list of strings.
---@param name string
---@param values any
---@param count? integer how many points there are
---@return string[]
function series.texts(name, values, count)
   if torch.isTensor(values) then values = series.numbers(name, values) end
   if type(values) ~= 'table' then return {tostring(values)} end
   if count and #values ~= count and #values ~= 1 then
      fail('itorch.Plot: %s has %d elements for %d points', name, #values, count)
   end
   local list = {}
   for i = 1, #values do list[i] = tostring(values[i]) end
   return list
end

local function escape(character) return format('\\u%04x', character:byte()) end

---@param value string|number|boolean|table an empty table is a list
---@return string
function series.json(value)
   if type(value) == 'string' then return '"' .. value:gsub('[%c"\\]', escape) .. '"' end
   if type(value) == 'boolean' then return tostring(value) end
   if type(value) == 'number' then
      return value ~= value and 'NaN' or (format('%.17g', value):gsub('inf', 'Infinity'))
   end
   local items = {}
   if value[1] ~= nil or next(value) == nil then
      for i = 1, #value do items[i] = series.json(value[i]) end
      return '[' .. concat(items, ',') .. ']'
   end
   for key, item in next, value do
      items[#items + 1] = series.json(tostring(key)) .. ':' .. series.json(item)
   end
   return '{' .. concat(items, ',') .. '}'
end

return series
