-- Penlight's writing of tables as Lua text, with sorted keys, and reading them back.
local entries = require('_host.tables').entries
local quote = require('pl.stringx').quote_string
local skipLiteral = require('_host.lexer').skip
local tablex = require 'pl.tablex'
local utils = require 'pl.utils'
local concat, format, huge, debug = table.concat, string.format, math.huge, debug
local ipairs, pcall, tostring, type = ipairs, pcall, tostring, type

local pretty = {}

local KEYWORDS = tablex.makeset(utils.split([[and break do else elseif end false for function goto
   if in local nil not or repeat return then true until while]]))

-- Whether any of the words occurs in Lua code, outside its strings and comments.
local function mentions(code, words)
   local position = code:find('[%a_"\'[-]')
   while position do
      local word = code:match('^[%w_]+', position)
      if word and tablex.find(words, word) then return true end
      local after = word and position + #word or skipLiteral(code, position) or position + 1
      position = code:find('[%a_"\'[-]', after)
   end
   return false
end

-- Runs code in an environment. Guarded code cannot reach the methods of strings either.
local function run(code, env, guarded)
   local chunk, problem = utils.load(code, 'tbl', 't', env)
   if not chunk then return false, problem end
   local stringMeta = debug.getmetatable('')
   if guarded then debug.setmetatable('', nil) end
   local ok, result = pcall(chunk)
   debug.setmetatable('', stringMeta)
   return ok, result
end

---Reads a table constructor that holds no functions.
---@param text string
---@return table?, string? problem
function pretty.read(text)
   utils.assert_string(1, text)
   local start = text:find('%S')
   while start and text:find('^%-%-', start) do
      start = text:find('%S', (skipLiteral(text, start)))
   end
   if not (start and text:find('^{', start)) then return nil, 'not a Lua table' end
   if mentions(text, {'function'}) then return nil, 'cannot have functions in table definition' end
   local ok, result = run('return ' .. text, {}, true)
   if ok then return result end
   return nil, result
end

---Runs a chunk and returns the globals that it sets.
---@param text string
---@param env? table
---@param paranoid? boolean whether to refuse loops and functions
---@return table?, string? problem
function pretty.load(text, env, paranoid)
   if paranoid and mentions(text, {'for', 'while', 'repeat', 'goto', 'function'}) then
      return nil, 'looping not allowed'
   end
   env = env or {}
   local ok, problem = run(text, env, paranoid)
   if ok then return env end
   return nil, problem
end

local function show(value)
   if type(value) ~= 'number' then return tostring(value) end
   if value ~= value then return 'NaN' end
   if math.abs(value) == huge then return value > 0 and 'Inf' or '-Inf' end
   return format(value % 1 == 0 and math.abs(value) < 2 ^ 63 and '%d' or '%.14g', value)
end

local function showKey(key, bracketed)
   local text = show(key)
   if type(key) == 'number' then return '[' .. text .. ']' end
   if not bracketed and text:find('^[%a_][%w_]*$') and not KEYWORDS[text] then return text end
   text = quote(text)
   return format(text:find('^%[') and '[ %s ]' or '[%s]', text)
end

---@param root any
---@param indent? string two spaces by default; '' writes a single line
---@param explicit? boolean whether to write every key, in brackets
---@return string text, string? problem
function pretty.write(root, indent, explicit)
   if type(root) == 'string' then return quote(root) end
   if type(root) ~= 'table' then return show(root), 'not a table' end
   local equals, open = indent == '' and '=' or ' = ', {}
   indent = indent or '  '
   local function write(value, margin)
      if type(value) ~= 'table' then
         local text = show(value)
         return (type(value) == 'string' or text:find(' ')) and quote(text) or text
      end
      if open[value] then return '<cycle>' end
      open[value] = true
      local items, listed, inner = {}, {}, margin .. indent
      for i, element in ipairs(explicit and {} or value) do
         items[i], listed[i] = inner .. write(element, inner), true
      end
      for key, element in entries(value) do
         if not listed[key] then
            items[#items + 1] = inner .. showKey(key, explicit) .. equals .. write(element, inner)
         end
      end
      open[value] = nil
      return '{' .. concat(items, ',') .. margin .. '}'
   end
   return write(root, indent == '' and '' or '\n')
end

---Prints a table, or writes it to a file.
---@param root table
---@param fileName? string
---@return true?, string? problem
function pretty.dump(root, fileName)
   local text = pretty.write(root)
   if fileName then return utils.writefile(fileName, text) end
   print(text)
   return true
end

---@param number number
---@param kind? 'M'|'N'|'T' memory, a count (the default), or commas between thousands
---@param decimals? integer 1 by default
---@return string
function pretty.number(number, kind, decimals)
   if kind == 'T' then
      local sign, digits, rest = show(number):match('^(%-?)(%d*)(.*)')
      return sign .. digits:reverse():gsub('%d%d%d', '%0,'):reverse():gsub('^,', '') .. rest
   end
   local base, units = 1000, {'', 'K', 'M', 'B'}
   if kind == 'M' then base, units = 1024, {'B', 'KiB', 'MiB', 'GiB'} end
   local power = 0
   while power + 1 < #units and number >= base ^ (power + 1) do power = power + 1 end
   if power == 0 then return number .. units[1] end
   return format('%.' .. (decimals or 1) .. 'f%s', number / base ^ power, units[power + 1])
end

return pretty
