-- Penlight's string methods, after Python's.
local List = require 'pl.List'
local utils = require 'pl.utils'
local fail = require('_host.errors').fail
local assertArg, assertString = utils.assert_arg, utils.assert_string
local find, gsub, match, rep, sub = string.find, string.gsub, string.match, string.rep, string.sub
local concat, floor, max = table.concat, math.floor, math.max
local ipairs, setmetatable, type = ipairs, setmetatable, type

local stringx = {splitv = utils.splitv}

local function madeOf(class)
   local pattern = '^[' .. class .. ']+$'
   return function(text)
      assertString(1, text)
      return find(text, pattern) ~= nil
   end
end

stringx.isalpha, stringx.isdigit, stringx.isalnum = madeOf '%a', madeOf '%d', madeOf '%w'
stringx.isspace, stringx.islower, stringx.isupper = madeOf '%s', madeOf '%l%s', madeOf '%u%s'

local function affixTest(cut)
   return function(text, affixes)
      assertString(1, text)
      if type(affixes) == 'string' then return cut(text, #affixes) == affixes end
      if type(affixes) ~= 'table' then
         fail("argument #2 expected a 'string' or a 'table', got a '%s'", type(affixes))
      end
      for _, affix in ipairs(affixes) do
         if cut(text, #affix) == affix then return true end
      end
      return false
   end
end

stringx.startswith = affixTest(function(text, count) return sub(text, 1, count) end)
stringx.endswith = affixTest(function(text, count) return sub(text, max(#text - count, 0) + 1) end)

---@param separator string
---@param pieces string[]
---@return string
function stringx.join(separator, pieces)
   assertString(1, separator)
   return concat(pieces, separator)
end

---Splits at LF, CR and CRLF.
---@param text string
---@param keepEnds? boolean
---@return string[]
function stringx.splitlines(text, keepEnds)
   assertString(1, text)
   local lines, start = List(), 1
   while start <= #text do
      local line, ending = match(text, '^([^\r\n]*)(\r?\n?)', start)
      lines:append(keepEnds and line .. ending or line)
      start = start + #line + #ending
   end
   return lines
end

---@param text string
---@return fun(): string?
function stringx.lines(text)
   assertString(1, text)
   return (sub(text, -1) == '\n' and text or text .. '\n'):gmatch('(.-)\n')
end

---@param text string
---@param separator? string literal text; runs of white space by default
---@param limit? integer the greatest number of pieces
---@return string[]
function stringx.split(text, separator, limit)
   if not separator then
      return setmetatable(utils.split(stringx.lstrip(text), nil, false, limit), List)
   end
   local pieces = utils.split(text, separator, true, limit)
   if separator ~= '' and #pieces ~= limit and stringx.endswith(text, separator) then
      pieces[#pieces + 1] = ''
   end
   return setmetatable(pieces, List)
end

---@param text string
---@param size? integer 8 by default
---@return string
function stringx.expandtabs(text, size)
   assertString(1, text)
   size = size or 8
   return (gsub(text, '([^\t\r\n]*)(\t?)', function(run, tab)
      if tab ~= '' then return run .. rep(' ', size - #run % size) end
   end))
end

---@param text string
---@param part string
---@param first? integer
---@param last? integer
---@return integer? position of the first occurrence
function stringx.lfind(text, part, first, last)
   assertString(1, text)
   assertString(2, part)
   local start, stop = find(text, part, first, true)
   return start and stop <= (last or stop) and start or nil
end

-- Where the last of the occurrences that do not overlap begins, and how many they are.
local function occurrences(text, part, first, last)
   local start, count, latest = stringx.lfind(text, part, first, last), 0, nil
   if part == '' then return (last or #text) + 1, #text end
   while start do
      latest, count = start, count + 1
      start = stringx.lfind(text, part, start + #part, last)
   end
   return latest, count
end

function stringx.rfind(text, part, first, last) return (occurrences(text, part, first, last)) end

---@return integer
function stringx.count(text, part)
   local _, count = occurrences(text, part)
   return count
end

---@param text string
---@param old string literal text
---@param new string
---@param limit? integer
---@return string
function stringx.replace(text, old, new, limit)
   assertString(1, text)
   assertString(2, old)
   assertString(3, new)
   return (gsub(text, utils.escape(old), (gsub(new, '%%', '%%%%')), limit))
end

local function padder(shareBefore)
   return function(text, width, fill)
      assertString(1, text)
      assertArg(2, width, 'number')
      local missing = max(width - #text, 0)
      local before = floor(missing * shareBefore)
      return rep(fill or ' ', before) .. text .. rep(fill or ' ', missing - before)
   end
end

stringx.ljust, stringx.center, stringx.rjust = padder(0), padder(0.5), padder(1)

local function stripper(left, right)
   return function(text, characters)
      assertString(1, text)
      if characters == '' then return text end
      local kept = characters and '[^' .. utils.escape(characters) .. ']' or '%S'
      local first = left and (find(text, kept) or #text + 1) or 1
      local last = right and (match(text, '^.*()' .. kept) or 0) or #text
      return sub(text, first, last)
   end
end

stringx.lstrip, stringx.rstrip = stripper(true, false), stripper(false, true)
stringx.strip = stripper(true, true)

local function partitioner(locate)
   return function(text, separator)
      assertArg(2, separator, 'string', function(s) return s ~= '' end,
         'must be a non-empty string')
      local start = locate(text, separator)
      if not start then return text, '', '' end
      return sub(text, 1, start - 1), separator, sub(text, start + #separator)
   end
end

stringx.partition, stringx.rpartition = partitioner(stringx.lfind), partitioner(stringx.rfind)

---@return string character
function stringx.at(text, index)
   assertString(1, text)
   assertArg(2, index, 'number')
   return sub(text, index, index)
end

---@return string text with each word capitalised
function stringx.title(text)
   assertString(1, text)
   return (gsub(text:lower(), '%S+', function(word) return (gsub(word, '^.', string.upper)) end))
end
stringx.capitalize = stringx.title

---Cuts text to a width, marking the cut with dots.
---@param text string
---@param width integer
---@param keepTail? boolean
---@return string
function stringx.shorten(text, width, keepTail)
   assertString(1, text)
   if #text <= width then return text end
   if width <= 3 then return rep('.', width) end
   return keepTail and '...' .. sub(text, 3 - width) or sub(text, 1, width - 3) .. '...'
end

---@param text string
---@return string literal that Lua reads back as `text`
function stringx.quote_string(text)
   assertString(1, text)
   local level, closed = -1, text .. ']'
   for position, bracket, signs in closed:gmatch('()([][])(=*)') do
      local after = position + #signs + 1
      if sub(closed, after, after) == bracket then level = max(level, #signs) end
   end
   if find(text, '\r') or level < 0 and not find(text, '\n') then
      return (gsub(('%q'):format(text), '\r', '\\r'))
   end
   local signs = rep('=', level + 1)
   return concat{'[', signs, '[', match(text, '^\n?'), text, ']', signs, ']'}
end

---Makes these functions methods of every string.
function stringx.import() utils.import(stringx, string) end

return stringx
