-- Shows results, and lists variables.
local builtIn = require('_host.library').builtIn
local entries = require('_host.print').entries
local names = require '_app.repl.names'
local scope = require '_app.repl.scope'
local torch = require 'torch'
local format, stdout, ownPrint = string.format, io.stdout, rawget(_G, 'print_new')

local show = {}

local LIMIT, ENTRIES_SHOWN, STRING_SHOWN = 1000, 10, 40
local OURS = {_ = true, _RESULTS = true, help = true, repl = true, who = true}

local function count(source)
   local total = 0
   for _ in next, source do total = total + 1 end
   return total
end

local function beginning(source)
   local all, first = entries(source), {}
   for i = 1, ENTRIES_SHOWN do first[all[i].key] = all[i].value end
   return format('%s[the first %d of %d entries]\n', require('_host.print').render(first),
      ENTRIES_SHOWN, #all)
end

-- The short form of a value that is too large to show whole.
local function abridged(value)
   local kind = type(value) == 'userdata' and torch.typename(value) or ''
   if kind:find('^torch%.%a+Tensor$') and value:nElement() > LIMIT then
      return require('torch.printing').tensor(value, LIMIT)
   elseif kind:find('^torch%.%a+Storage$') and value:size() > LIMIT then
      return require('torch.printing').storage(value, LIMIT)
   elseif type(value) == 'table' and not getmetatable(value) and count(value) > LIMIT then
      return beginning(value):gsub('\n$', '')
   end
end

---Prints values as `print` does, but abridges huge ones.
---@param values {n: integer}
function show.results(values)
   -- `io.write` returns its file, which nobody wants to see.
   if values.n == 0 or values.n == 1 and rawequal(values[1], stdout) then return end
   local shown = {}
   for i = 1, values.n do
      local text = abridged(values[i])
      shown[i] = text and setmetatable({}, {__tostring = function() return text end}) or values[i]
   end
   local print = rawget(_G, 'print')
   if type(print) ~= 'function' then print = ownPrint end
   print(unpack(shown, 1, values.n))
end

---A value in a few words.
---@param value any
---@return string
function show.summary(value)
   local kind = type(value)
   if kind == 'userdata' and (torch.isTensor(value) or torch.isStorage(value)) then
      local size = value:size()
      size = type(size) == 'number' and size or table.concat(size:totable(), 'x')
      return torch.typename(value) .. (size == '' and ', empty' or ' of size ' .. size)
   elseif kind == 'string' then
      local text = format('%q', value:sub(1, STRING_SHOWN)):gsub('\\\n', '\\n')
      return #value > STRING_SHOWN and format('%s... (%d bytes)', text, #value) or text
   elseif kind == 'table' and not torch.typename(value) then
      local total = count(value)
      return format('table with %d %s', total, total == 1 and 'entry' or 'entries')
   end
   return (kind == 'number' or kind == 'boolean') and tostring(value) or torch.type(value)
end

---Lists the variables that the user has made.
function show.who()
   local variables, width = scope.variables(), 0
   local listed = names.sorted(variables, function(name, value)
      local isPackage = type(value) == 'table' and rawequal(package.loaded[name], value)
      return not (OURS[name] or isPackage or builtIn[name] and not scope.isLocal(name))
   end)
   for _, name in ipairs(listed) do width = math.max(width, #name) end
   for _, name in ipairs(listed) do
      io.write(name, (' '):rep(width + 2 - #name), show.summary(variables[name]),
         scope.isLocal(name) and '  (local)\n' or '\n')
   end
   if not listed[1] then io.write('No variables yet.\n') end
end

return show
