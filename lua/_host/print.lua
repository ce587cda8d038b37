-- The `print` of `th`, which shows the contents of tables.
local keyorder = require '_host.keyorder'
local output = require '_host.output'
local userdata = require '_host.userdata'
local fail = require('_host.errors').fail
local concat, insert, sort = table.concat, table.insert, table.sort
local format, match, rep = string.format, string.match, string.rep
local getmetatable, ipairs, next, pairs, select = getmetatable, ipairs, next, pairs, select
local io, require, tostring, type = io, require, tostring, type

local printing = {}
local levels = 5

local COLOURS = {
   ['nil'] = 'Black', number = 'cyan', boolean = 'blue', string = 'none', ['function'] = 'magenta',
   userdata = 'red', cdata = 'red', thread = '_black',
}

-- `string.format` rounds as Torch7 does, which `tostring` does not.
local function spelling(value)
   return type(value) == 'number' and format('%.14g', value) or tostring(value)
end

local function plain(_, text) return text end

local function coloured(name, text)
   local codes = require '_host.colours'
   return codes[name] .. text .. codes.none
end

-- Tensors and storages inside a table show only their size.
local function summary(value)
   local typename = userdata.typename(value) or ''
   local storage = match(typename, '^torch%.(.*Storage)$')
   local tensor = match(typename, '^torch%.(.*Tensor)$')
   if storage then return storage .. ' - size: ' .. value:size() end
   if not tensor then return tostring(value) end
   local sizes = {}
   for dimension = 1, value:dim() do sizes[dimension] = value:size(dimension) end
   return tensor .. (sizes[1] and ' - size: ' .. concat(sizes, 'x') or ' - empty')
end

local function field(value, paint)
   local kind = type(value)
   if kind == 'string' then
      return paint('Black', '"') .. paint('green', value) .. paint('Black', '"')
   end
   return paint(COLOURS[kind], kind == 'userdata' and summary(value) or spelling(value))
end

---The entries of a table in an order that is the same on every run: numbers, strings, the rest.
---@param value table
---@return {key: any, label: string, value: any}[]
function printing.entries(value)
   local entries, objects, byKey = {}, {}, {}
   for key, item in pairs(value) do
      byKey[key] = {key = key, label = tostring(key), value = item}
      insert(keyorder.isObject(key) and objects or entries, key)
   end
   sort(objects, function(a, b) return byKey[a].label < byKey[b].label end)
   for _, key in ipairs(objects) do insert(entries, key) end
   for i, key in ipairs(keyorder.sort(entries)) do entries[i] = byKey[key] end
   return entries
end

local function addTable(lines, value, depth, paint)
   local margin = rep('    ', depth)
   lines[#lines + 1] = margin .. '{'
   for _, entry in ipairs(printing.entries(value)) do
      local item, head = entry.value, margin .. '  ' .. entry.label .. ' : '
      if type(item) ~= 'table' then
         lines[#lines + 1] = head .. field(item, paint)
      elseif depth + 1 >= levels or next(item) == nil then
         lines[#lines + 1] = head .. '{...}'
      else
         lines[#lines + 1] = head
         addTable(lines, item, depth + 1, paint)
      end
   end
   lines[#lines + 1] = margin .. '}'
end

local function render(value, paint)
   local kind = type(value)
   if kind == 'table' then
      local metatable = getmetatable(value)
      if type(metatable) ~= 'table' or not metatable.__tostring then
         if next(value) == nil then return '{}\n' end
         local lines = {}
         addTable(lines, value, 0, paint)
         return concat(lines, '\n') .. '\n'
      end
   elseif kind ~= 'userdata' and kind ~= 'cdata' then
      return paint(COLOURS[kind], spelling(value)) .. '\t', true
   end
   return tostring(value) .. '\n'
end

---What `print` shows for one value, without colours.
---@param value any
---@return string
function printing.render(value)
   return (render(value, plain))
end

-- This goes through `io.write` as it is at the time, because scripts replace it to keep a log.
local function printContents(...)
   local count, paint = select('#', ...), output.hasColours() and coloured or plain
   local texts = {}
   for i = 1, count do
      local text, lineIsOpen = render((select(i, ...)), paint)
      texts[i] = lineIsOpen and i == count and text .. '\n' or text
   end
   -- One write, so that the lines of several threads do not mix.
   if count > 0 then io.write(concat(texts)) end
   io.flush()
end

local function printPlainly(...)
   local texts = {...}
   for i = 1, select('#', ...) do texts[i] = tostring(texts[i]) end
   io.stdout:write(concat(texts, '\t') .. '\n')
end

---Sets how many levels of nested tables `print` shows; 0 gives Lua's own `print`.
function _G.setprintlevel(level)
   if type(level) ~= 'number' or level < 0 or level ~= level then
      fail('setprintlevel: expected a number from 0 up, got %s', tostring(level))
   end
   levels = math.floor(level)
   _G.print = levels == 0 and printPlainly or printContents
end

_G.print, _G.print_new, _G.print_old = printContents, printContents, printPlainly

return printing
