-- torch.CmdLine: a script's options and arguments, its help text and its log.
-- `print`, `io.write` and `os.exit` are looked up on each use, because programs replace them.
local torch = require 'torch'
local fail = require('_host.errors').fail
local sortedKeys = require('_host.tables').keys

local ipairs, select, tonumber, tostring, type = ipairs, select, tonumber, tostring, type
local concat, insert, sort, max = table.concat, table.insert, table.sort, math.max

local ASKS_FOR_HELP = {['-h'] = true, ['-help'] = true, ['--help'] = true}
local CONVERTERS = {number = tonumber, string = function(word) return word end}

local CmdLine = torch.class('torch.CmdLine')

local function fieldName(key)
   return (key:gsub('^%-+', ''))
end

local function expectString(method, role, value)
   if type(value) ~= 'string' then
      fail('CmdLine:%s: the %s must be a string, got %s', method, role, type(value))
   end
end

---@param argseparator? string what `string` puts between settings, ',' by default
---@param keyseparator? string what it puts between a name and its value, '=' by default
function CmdLine:__init(argseparator, keyseparator)
   self.argseparator, self.keyseparator = argseparator or ',', keyseparator or '='
   self.options, self.arguments, self.helplines = {}, {}, {}
   self.silentio = false
end

---Adds a line to the help text.
---@param line? string
function CmdLine:text(line)
   line = line or ''
   expectString('text', 'line', line)
   insert(self.helplines, line)
end

---Declares the next required positional argument.
---@param key string
---@param help? string
---@param kind? 'string'|'number'
function CmdLine:argument(key, help, kind)
   expectString('argument', 'name', key)
   local argument = {key = key, help = help, type = kind}
   insert(self.arguments, argument)
   insert(self.helplines, argument)
end

---Declares an option. A boolean one takes no value: naming it gives the opposite of its default.
---@param key string with its dashes
---@param default string|number|boolean
---@param help? string
---@param kind? string the type of the default
function CmdLine:option(key, default, help, kind)
   expectString('option', 'name', key)
   if default == nil then fail('option %s has no default value', key) end
   if kind and kind ~= type(default) then
      fail('option %s has wrong default type value: a %s, not a %s', key, type(default), kind)
   end
   local option = {key = key, default = default, help = help, type = type(default)}
   self.options[key] = option
   insert(self.helplines, option)
end

---@return table settings the default of every option
function CmdLine:default()
   local settings = {}
   for _, key in ipairs(sortedKeys(self.options)) do
      settings[fieldName(key)] = self.options[key].default
   end
   return settings
end

---Reports a wrong command line, shows the help and exits with status 1.
---@param message string
function CmdLine:error(message)
   print('')
   io.stdout:flush()
   io.stderr:write(message)
   print('')
   self:help()
   os.exit(1)
end

local function optionValue(self, option, word)
   local convert = CONVERTERS[option.type]
   if not word then return self:error('missing argument for option ' .. option.key) end
   if not convert then return self:error('unknown required option type ' .. option.type) end
   return convert(word)
      or self:error(('invalid type for option %s (should be %s)'):format(option.key, option.type))
end

local function argumentValue(self, argument, word)
   if argument.type == nil or argument.type == type(word) then return word end
   return argument.type == 'number' and tonumber(word) or self:error(
      ('invalid argument type for argument %s (should be %s)'):format(argument.key, argument.type))
end

-- Subclasses call and replace the next two. Each returns the number of words that it took.

---@param settings table
---@param words string[]
---@param position integer of the option's name
---@return integer
function CmdLine:__readOption__(settings, words, position)
   local word = words[position]
   local option = self.options[word] or self:error('unknown option ' .. tostring(word))
   local isFlag = option.type == 'boolean'
   if isFlag then settings[fieldName(word)] = not option.default
   else settings[fieldName(word)] = optionValue(self, option, words[position + 1]) end
   return isFlag and 1 or 2
end

---@param settings table
---@param words string[]
---@param position integer
---@param number integer which of the positional arguments it is
---@return integer
function CmdLine:__readArgument__(settings, words, position, number)
   local word, argument = words[position], self.arguments[number]
   if argument then settings[fieldName(argument.key)] = argumentValue(self, argument, word)
   else self:error('invalid argument: ' .. tostring(word)) end
   return 1
end

---@param words string[] usually `arg`
---@return table settings by name, without dashes
function CmdLine:parse(words)
   if type(words) ~= 'table' then
      fail('CmdLine:parse: expected a table of words such as arg, got %s', type(words))
   end
   local settings, position, given = self:default(), 1, 0
   while position <= #words do
      local word, taken = words[position], 1
      if ASKS_FOR_HELP[word] then
         self:help(words)
         os.exit(0)
      elseif self.options[word] then
         taken = self:__readOption__(settings, words, position)
      else
         given = given + 1
         taken = self:__readArgument__(settings, words, position, given)
      end
      position = position + taken
   end
   if given < #self.arguments then self:error('not enough arguments') end
   return settings
end

local function label(entry)
   return entry.default == nil and '<' .. fieldName(entry.key) .. '>' or entry.key
end

local function describe(entry, width)
   if type(entry) == 'string' then return entry end
   return '  ' .. label(entry) .. (' '):rep(width - #label(entry))
      .. (entry.help and ' ' .. entry.help or '')
      .. (entry.default ~= nil and ' [' .. tostring(entry.default) .. ']' or '')
end

---Writes the usage line and the help text.
---@param words? table `arg`, whose item 0 names the script
function CmdLine:help(words)
   local usage, width = {'Usage:', words and words[0]}, 0
   insert(usage, '[options]')
   for _, argument in ipairs(self.arguments) do insert(usage, label(argument)) end
   io.write(concat(usage, ' '), '\n')
   for _, entry in ipairs(self.helplines) do
      if type(entry) == 'table' then width = max(width, #label(entry)) end
   end
   for _, entry in ipairs(self.helplines) do io.write(describe(entry, width), '\n') end
end

---A name for a run: the prefix, the arguments, then the options that differ from their defaults.
---@param prefix? string
---@param settings table from `parse`
---@param ignore? table<string, boolean> true leaves a setting out, false keeps it in
---@return string
function CmdLine:string(prefix, settings, ignore)
   ignore = ignore or {}
   local function spell(name)
      local value = settings[name]
      if type(value) == 'boolean' then value = value and 't' or 'f' end
      return name .. self.keyseparator .. tostring(value)
   end

   local parts, changed, isArgument = {prefix or ''}, {}, {}
   for _, argument in ipairs(self.arguments) do
      local name = fieldName(argument.key)
      isArgument[name] = true
      if settings[name] ~= nil and not ignore[name] then insert(parts, spell(name)) end
   end
   for _, name in ipairs(sortedKeys(settings)) do
      local option = self.options['-' .. name]
      if ignore[name] then
         print('-- ignore option ' .. name)
      elseif option and (settings[name] ~= option.default or ignore[name] == false) then
         insert(changed, spell(name))
         local value = settings[name]
         print(name, value == true and 't' or value or 'f', option.default)
      elseif not option and not isArgument[name] then
         print('WARNING: unknown option/argument: ' .. name .. ' IGNORING for DIRECTORY NAME')
      end
   end
   sort(changed)
   -- Torch7 ends the arguments with a separator even if no option follows; folders bear such names.
   if #parts > 1 or #changed > 0 then insert(parts, concat(changed, self.argseparator)) end
   return concat(parts, self.argseparator)
end

---Makes `print` write only to the log, once there is one.
function CmdLine:silent()
   self.silentio = true
end

---Starts each line of the log with the time.
---@param name? string shown in brackets after the time
---@param format? string for `os.date`
function CmdLine:addTime(name, format)
   format = format or '%Y-%m-%d %H:%M:%S'
   expectString('addTime', 'format', format)
   self.dateformat = name and format .. '[' .. name .. ']: ' or format
end

local function openLog(target)
   if io.type(target) == 'file' then return target end
   expectString('log', 'path, unless it is an open file,', target)
   local file, problem = io.open(target, 'w')
   return file or fail('CmdLine:log: cannot open %s', problem)
end

local printToScreen -- `print` as it was before the first log; a new log replaces the old

---Copies all that `print` prints from now on to a file, starting with the settings.
---@param target string|file*
---@param settings? table
function CmdLine:log(target, settings)
   local file = openLog(target)
   printToScreen = printToScreen or print
   _G.print = function(...)
      if not self.silentio then printToScreen(...) end
      if self.dateformat then file:write(os.date(self.dateformat), ' ') end
      for index = 1, select('#', ...) do file:write(tostring((select(index, ...))), ' ') end
      file:write('\n')
      file:flush()
   end
   print(('[program started on %s]'):format(os.date()))
   print('[command line arguments]')
   for _, name in ipairs(sortedKeys(settings or {})) do print(name, settings[name]) end
   print('[' .. ('-'):rep(22) .. ']')
end

return CmdLine
