-- Rows as CSV text.
local fail = require('_host.errors').fail
local length = require('_host.tables').length
local concat, find, gsub, tostring, type = table.concat, string.find, string.gsub, tostring, type

local function formatRow(row, number, separator, nanAsMissing)
   if type(row) ~= 'table' then
      fail('csvigo: row %d is a %s, expected a table of values', number, type(row))
   end
   local fields, special = {}, '["\r\n' .. gsub(separator, '%W', '%%%0') .. ']'
   for i = 1, length(row) do
      local value = row[i]
      if type(value) ~= 'string' and type(value) ~= 'number' then
         fail('csvigo: value %d of row %d is a %s, expected a string or a number',
            i, number, type(value))
      end
      local text = nanAsMissing and value ~= value and '' or tostring(value)
      fields[i] = find(text, special) and '"' .. gsub(text, '"', '""') .. '"' or text
   end
   -- Without quotes, a row of missing values would read back as an empty line.
   if fields[1] and not find(concat(fields), '%S') then fields[1] = '"' .. fields[1] .. '"' end
   return concat(fields, separator) .. '\n'
end

---@param rows (string|number)[][]
---@param separator string
---@param nanAsMissing? boolean
---@return string
return function(rows, separator, nanAsMissing)
   if type(rows) ~= 'table' then fail('csvigo: expected a table of rows, got a %s', type(rows)) end
   local lines = {}
   for i = 1, length(rows) do lines[i] = formatRow(rows[i], i, separator, nanAsMissing) end
   return concat(lines)
end
