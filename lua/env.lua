-- The interactive environment of early Torch7: a banner, its own `print`, `who` and `exit`.
local colours = require '_host.colours'
local fail = require('_host.errors').fail
local tables = require '_host.tables'
local torch = require 'torch'
local format, io, next, select, tostring, type = string.format, io, next, select, tostring, type
local plainPrint = print

require 'dok'
require 'paths'
plainPrint('Torch 7.0  Copyright (C) 2001-2011 Idiap, NEC Labs, NYU')

local COLOURS = {
   ['nil'] = 'Black', number = 'cyan', boolean = 'blue', string = 'yellow', table = 'green',
   ['function'] = 'magenta', userdata = 'red', cdata = 'red',
}

local function summary(value)
   local name = (torch.typename(value) or ''):match('^torch%.(.+)')
   if torch.isStorage(value) then return name .. ' - size: ' .. value:size() end
   if not torch.isTensor(value) then return tostring(value) end
   if value:dim() == 0 then return name .. ' - empty' end
   return name .. ' - size: ' .. table.concat(value:size():totable(), 'x')
end

local function coloured(value)
   if not require('_host.output').hasColours() then return summary(value) end
   return colours[COLOURS[type(value)] or 'black'] .. summary(value) .. colours.none
end

local function printTable(source, margin, levels)
   local function line(indent, text)
      io.write(margin, indent)
      plainPrint(text)
   end
   if torch.typename(source) then
      line('', (tostring(source):gsub('\n', '\n' .. margin)))
   elseif tables.metamethod(source, '__tostring') then
      return plainPrint(tostring(source))
   end
   line('', '{')
   for key, value in tables.entries(source) do
      local expands = type(value) == 'table' and levels > 1 and next(value) ~= nil
      line('  ', tostring(key) .. ' : ' .. (expands and '' or coloured(value)))
      if expands then printTable(value, margin .. '    ', levels - 1) end
   end
   line('', '}')
end

local function printer(levels)
   return function(...)
      local lineIsOpen = true
      for i = 1, select('#', ...) do
         local value = select(i, ...)
         local kind = type(value)
         lineIsOpen = kind ~= 'table' and kind ~= 'userdata' and kind ~= 'cdata'
         if lineIsOpen then
            io.write(coloured(value), '\t')
         elseif kind == 'table' then
            printTable(value, '', levels)
         else
            plainPrint(value)
         end
      end
      if lineIsOpen then io.write('\n') end
   end
end

---Sets how many levels of nested tables `print` shows; 0 restores the earlier `print`.
---@param levels integer
function _G.setprintlevel(levels)
   if type(levels) ~= 'number' or levels < 0 then
      fail('setprintlevel: expected a number of levels, 0 or more, got %s', tostring(levels))
   end
   _G.print = levels < 1 and plainPrint or printer(math.floor(levels))
end

local function brief(value)
   if type(value) == 'table' then return 'table - size: ' .. tables.length(value) end
   if type(value) ~= 'string' then return summary(value) end
   local text = value:gsub('\n', '\\n')
   return format('string : "%s"', #text > 40 and text:sub(1, 40) .. '...' or text)
end

local preloaded = {}

---Lists the globals set since this package was loaded.
function _G.who()
   local width = 0
   for name in tables.entries(_G) do width = math.max(width, #tostring(name)) end
   print('== User Variables ==')
   for name, value in tables.entries(_G) do
      local label = tostring(name)
      if not preloaded[name] then
         print(format('[%s]%s = %s', label, (' '):rep(width - #label), brief(value)))
      end
   end
   print('==')
end

function _G.exit() os.exit() end

-- `table()` makes a table that has the table library as its methods.
setmetatable(table, {__call = function()
   local object = {}
   for name, action in tables.entries(table) do object[name] = action end
   return object
end})

_G.setprintlevel(5)
_G._PROMPT, _G._PROMPT2, _G._preloaded_ = 't7> ', '. > ', preloaded
for name in tables.entries(_G) do preloaded[name] = true end
