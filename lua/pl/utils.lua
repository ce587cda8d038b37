-- Penlight's general helpers: argument checks, whole files, commands and function values.
local compat = require 'pl.compat'
local fail = require('_host.errors').fail
local tables = require '_host.tables'
local io, os, find, format, sub = io, os, string.find, string.format, string.sub
local getmetatable, ipairs, rawget, rawset = getmetatable, ipairs, rawget, rawset
local require, tostring, type, unpack = require, tostring, type, unpack

local utils = {
   _VERSION = '1.5.4',
   unpack = unpack,
   patterns = {
      IDEN = '[%a_][%w_]*', INTEGER = '[+%-%d]%d*', FILE = '[%a%.\\][:%][%w%._%-\\]*',
      FLOAT = '[%+%-%d]%d*%.?%d*[eE]?[%+%-]?%d*',
   },
   stdmt = {},
}
for _, name in ipairs{'List', 'Map', 'Set', 'MultiMap'} do utils.stdmt[name] = {_name = name} end
for name, value in tables.entries(compat) do utils[name] = value end

---@param position integer
---@param value any
---@param kind string the type that `value` must have
---@param verify? fun(value: any): any
---@param complaint? string what to say when `verify` refuses the value
function utils.assert_arg(position, value, kind, verify, complaint)
   if type(value) ~= kind then
      fail("argument %d expected a '%s', got a '%s'", position, kind, type(value))
   elseif verify and not verify(value) then
      fail("argument %d: '%s' %s", position, tostring(value), tostring(complaint))
   end
end

---@param position integer
---@param value any
function utils.assert_string(position, value)
   if type(value) ~= 'string' then utils.assert_arg(position, value, 'string') end
end
local assertString = utils.assert_string

---@param file file*
---@param layout string
function utils.fprintf(file, layout, ...)
   assertString(2, layout)
   file:write(format(layout, ...))
end

---@param layout string
function utils.printf(layout, ...)
   assertString(1, layout)
   utils.fprintf(io.stdout, layout, ...)
end

---Prints a formatted message to standard error and exits.
---@param status integer|string the exit status, which may be left out
function utils.quit(status, ...)
   if type(status) == 'string' then return utils.quit(-1, status, ...) end
   if ... then io.stderr:write(format(...), '\n') end
   os.exit(status)
end

local REACTIONS = {
   default = function(message) return nil, message end,
   quit = function(message) utils.quit('%s', message) end,
   error = fail,
}
local react = REACTIONS.default

---Chooses what `utils.raise` does.
---@param mode 'default'|'quit'|'error'
function utils.on_error(mode)
   react = REACTIONS[mode]
      or fail("Bad argument expected string; 'default', 'quit', or 'error'. Got '%s'",
         tostring(mode))
end

---@param message string
---@return nil, string
function utils.raise(message) return react(message) end

local imported = {}

---Copies a module's entries into a table, keeping and reporting those already there.
---@param module? table|string
---@param target? table the globals by default
function utils.import(module, target)
   module, target = type(module) == 'string' and require(module) or module or utils, target or _G
   if imported[module] == target then return end
   imported[module] = target
   local title = '?'
   for name, value in tables.entries(target) do
      if value == module then title = name end
   end
   for name, value in tables.entries(module) do
      if not rawget(target, name) or find(name, '^_%u+$') then
         rawset(target, name, value)
      else
         utils.fprintf(io.stderr, "warning: '%s.%s' will not override existing symbol\n",
            title, name)
      end
   end
end

---@param text string
---@return string pattern that matches just `text`
function utils.escape(text)
   assertString(1, text)
   return (text:gsub('[][().%%+*?^$-]', '%%%0'))
end

---@return any
function utils.choose(condition, whenTrue, whenFalse)
   if condition then return whenTrue end
   return whenFalse
end

---@param kind string|table a type name or a metatable
---@return boolean
function utils.is_type(value, kind)
   return kind == (type(kind) == 'string' and type(value) or getmetatable(value))
end

-- Runs one method on a file, which is closed afterwards. A full disk shows only on closing.
local function withFile(name, mode, method, argument)
   assertString(1, name)
   local file, problem = io.open(name, mode)
   if not file then return utils.raise(problem) end
   local result, failure = file[method](file, argument)
   local closed, lateFailure = file:close()
   if not (result and closed) then return utils.raise(name .. ': ' .. (failure or lateFailure)) end
   return method == 'write' or result
end

---@param name string
---@return string? contents, string? problem
function utils.readfile(name) return withFile(name, 'rb', 'read', '*a') end

---@param name string
---@param contents string
---@return true?, string? problem
function utils.writefile(name, contents)
   assertString(2, contents)
   return withFile(name, 'wb', 'write', contents)
end

---@param name string
---@return string[]? lines, string? problem
function utils.readlines(name)
   local contents, problem = utils.readfile(name)
   if not contents then return nil, problem end
   return contents == '\n' and {''} or utils.split(contents, '\n', true)
end

---Splits text at a pattern, dropping an empty last piece.
---@param text string
---@param separator? string white space by default
---@param plain? boolean whether the separator is literal text
---@param limit? integer the greatest number of pieces
---@return string[]
function utils.split(text, separator, plain, limit)
   assertString(1, text)
   separator = separator or '%s+'
   if separator == '' then return {text} end
   local pieces, count, start = {}, 0, 1
   while count + 1 ~= limit do
      local first, last = find(text, separator, start, plain)
      if not first then break end
      if last < start then fail("the separator '%s' matches the empty string", separator) end
      count = count + 1
      pieces[count], start = sub(text, start, first - 1), last + 1
   end
   if start <= #text then
      pieces[count + 1] = sub(text, start)
   elseif count == 1 and pieces[1] == '' then
      return {}
   end
   return pieces
end

---@return string ...
function utils.splitv(text, separator) return unpack(utils.split(text, separator)) end

---@param values any[]
---@param result? string[]
---@param convert? fun(value: any, index: integer): string
---@return string[]
function utils.array_tostring(values, result, convert)
   result, convert = result or {}, convert or tostring
   for i = 1, tables.length(values) do result[i] = convert(values[i], i) end
   return result
end

---@param word string
---@return string word as the shell must be given it
function utils.quote_arg(word)
   if find(word, '^[%w_@%%+=:,./-]+$') then return word end
   return require('_host.system').shellWord(word)
end

---@param command string
---@return boolean succeeded, integer status, string stdout, string stderr
function utils.executeex(command)
   local function take(name)
      local contents = utils.readfile(name)
      os.remove(name)
      return contents or ''
   end
   local out, err = os.tmpname(), os.tmpname()
   local group = require('_host.system').commandGroup:format(command)
   local ok, status = utils.execute(
      format('%s > %s 2> %s', group, utils.quote_arg(out), utils.quote_arg(err)))
   return ok, status, take(out), take(err)
end

---@param compute fun(key: any): any
---@return fun(key: any): any
function utils.memoize(compute)
   local known = {}
   return function(key)
      if known[key] == nil then known[key] = compute(key) end
      return known[key]
   end
end

local lambdas = {}

---Compiles `'|a, b| a + b'` or `'_ + 1'`.
---@param text string
---@return function?, string? problem
function utils.string_lambda(text)
   if not lambdas[text] then
      local parameters, body = text:match('^|([^|]*)|(.+)')
      if not body and find(text, '_', 1, true) then parameters, body = '_', text end
      if not body then return utils.raise('not a string lambda') end
      local chunk, problem =
         utils.load(format('return function(%s) return %s end', parameters, body))
      if not chunk then return utils.raise(problem) end
      lambdas[text] = chunk()
   end
   return lambdas[text]
end

local factories = {}

---Lets `function_arg` accept the objects of a class.
---@param class table
---@param factory fun(object: table): function
function utils.add_function_factory(class, factory) factories[class] = factory end

---Turns a function, a callable object, an operator's symbol or a string lambda into a callable.
---@param position integer
---@param value any
---@param complaint? string
---@return function
function utils.function_arg(position, value, complaint)
   local kind = type(value)
   if kind == 'function' then return value end
   if kind == 'string' then
      local action, problem = require('pl.operator').optable[value], nil
      if not action then action, problem = utils.string_lambda(value) end
      return action or fail('%s: %s', problem, value)
   end
   local factory = factories[getmetatable(value)]
   if factory then return factory(value) end
   if tables.metamethod(value, '__call') then return value end
   fail('argument %d: %s', position,
      complaint or format('must be callable; this %s is not a callable object', kind))
end

---@return function
function utils.bind1(action, first)
   action = utils.function_arg(1, action)
   return function(...) return action(first, ...) end
end

---@return function
function utils.bind2(action, second)
   action = utils.function_arg(1, action)
   return function(first, ...) return action(first, second, ...) end
end

return utils
