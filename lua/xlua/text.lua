-- Tables as text.
local colors = require 'sys.colors'
local entries = require('_host.print').entries
local concat = table.concat

local text = {}

local LONGEST = 40

local function literal(value)
   if type(value) == 'table' then return text.table2string(value) end
   if type(value) ~= 'string' then return tostring(value) end
   value = value:gsub('\n', '\\n')
   if value:find('"') and not value:find("'") then return "'" .. value .. "'" end
   return '"' .. value:gsub('"', '\\"') .. '"'
end

---A table as a Lua constructor, or with an entry on each line.
---@param value table
---@param multiline? boolean
---@return string
function text.table2string(value, multiline)
   local items, listed = {}, {}
   for index, item in ipairs(value) do items[index], listed[index] = literal(item), true end
   for _, entry in ipairs(entries(value)) do
      local key = entry.key
      if not listed[key] then
         local isName = type(key) == 'string' and key:find('^[%a_][%w_]*$')
         items[#items + 1] = (isName and key or '[' .. literal(key) .. ']')
            .. (multiline and ' : ' or '=') .. literal(entry.value)
      end
   end
   if multiline then return '{\n   ' .. concat(items, '\n   ') .. '\n}' end
   return '{' .. concat(items, ',') .. '}'
end

local function abridged(value)
   if type(value) == 'userdata' then return '<userdata>' end
   local shown = tostring(value):gsub('\n', '\\n')
   return #shown > LONGEST and shown:sub(1, LONGEST) .. colors.none .. ' ... ' or shown
end

local function overview(value)
   if type(value) ~= 'table' then return tostring(value) end
   local custom = (getmetatable(value) or {}).__tostring__
   if custom then return custom(value) end
   local title, fields = tostring(value), {}
   if title:find('table: ') then
      title = ''
   else
      title = type(value.usage) == 'string' and value.usage .. '\n\nFIELDS:\n' or title .. ':\n'
   end
   for i, entry in ipairs(entries(value)) do
      fields[i] = ('[%s] = %s'):format(entry.label, abridged(entry.value))
   end
   return title .. '{' .. concat(fields, ',\n ') .. '}'
end

---Prints a value, showing one level of a table; further values go to `print`.
---@param value any
---@param ... any
function text.print(value, ...)
   local isLast = select('#', ...) == 0
   io.write(overview(value), isLast and '\n' or '    ')
   if not isLast then print(...) end
end

return text
