-- The string library on UTF-8 text, with luautf8's interface.
local arguments = require '_host.arguments'
local buffer = require 'string.buffer'
local characters = require 'lua-utf8.characters'
local coding = require '_host.utf8'
local fail = require('_host.errors').fail
local lazy = require '_host.lazy'
local search = require 'lua-utf8.search'
local integer, reject = arguments.integer, arguments.reject
local locate, move, read = characters.locate, characters.move, characters.read
local concat, match, max, sub = table.concat, string.match, math.max, string.sub
local ipairs, select, tonumber, type, unpack = ipairs, select, tonumber, type, unpack

local utf8 = {
   charpattern = '[%z\1-\127\194-\244][\128-\191]*',
   find = search.find, match = search.match, gmatch = search.gmatch, gsub = search.gsub,
}

-- Defines a function whose first argument is the text.
local function define(name, body)
   utf8[name] = function(text, ...) return body(arguments.string(name, 1, text), ...) end
end

-- An argument that is a byte position, which counts from the end when negative.
local function bytePosition(name, place, text, value, default)
   value = integer(name, place, value, default)
   return value < 0 and max(#text + value + 1, 0) or value
end

local function byteRange(name, place, text, first, last)
   first = bytePosition(name, place, text, first, 1)
   last = bytePosition(name, place + 1, text, last, -1)
   if first < 1 or first > #text + 1 then reject(name, place, 'initial position out of bounds') end
   if last > #text then reject(name, place + 1, 'final position out of bounds') end
   return first, last
end

-- The bytes that a range of characters occupies.
local function characterRange(name, text, first, last)
   first, last = integer(name, 2, first), integer(name, 3, last, -1)
   local start = locate(text, first)
   local final
   if start and first > 0 and last >= first then
      final = move(text, start, last - first)
   else
      final = locate(text, last)
   end
   local stop = final and move(text, final, 1) or (final or last > 0) and #text + 1 or 1
   return start or first > 0 and #text + 1 or 1, stop - 1
end

local function codesIn(text, position, last)
   local codes, count = {}, 0
   while position <= last do
      count = count + 1
      codes[count], position = read(text, position)
   end
   return codes
end

local function validCode(name, place, code)
   code = integer(name, place, code)
   if code < 0 or code > 0x10FFFF then reject(name, place, 'value out of range') end
   return code
end

---@param ... integer code points
---@return string
function utf8.char(...)
   local pieces = {...}
   for i = 1, select('#', ...) do pieces[i] = coding.encode(validCode('char', i, pieces[i])) end
   return concat(pieces)
end

define('len', function(text, first, last)
   return characters.count(text, byteRange('len', 2, text, first, last))
end)

define('invalidoffset', function(text, first)
   local position = max(bytePosition('invalidoffset', 2, text, first, 1), 1)
   while position <= #text do
      local _, after = coding.decode(text, position)
      if not after then return position end
      position = after
   end
   return nil
end)

define('isvalid', function(text) return not utf8.invalidoffset(text) end)

define('clean', function(text, replacement)
   replacement = arguments.string('clean', 2, replacement or '\239\191\189')
   if not utf8.isvalid(replacement) then fail('replacement string must be valid UTF-8') end
   local pieces, start, invalid = {}, 1, utf8.invalidoffset(text)
   while invalid do
      if invalid > start or start == 1 then
         pieces[#pieces + 1] = sub(text, start, invalid - 1) .. replacement
      end
      start, invalid = invalid + 1, utf8.invalidoffset(text, invalid + 1)
   end
   return concat(pieces) .. sub(text, start), start == 1
end)

define('sub', function(text, first, last)
   return sub(text, characterRange('sub', text, first, last))
end)

define('byte', function(text, first, last)
   return unpack(codesIn(text, characterRange('byte', text, first or 1, last or first or 1)))
end)

define('codepoint', function(text, first, last)
   first = bytePosition('codepoint', 2, text, first, 1)
   last = bytePosition('codepoint', 3, text, last, first)
   if first < 1 then reject('codepoint', 2, 'out of bounds') end
   if last > #text then reject('codepoint', 3, 'out of bounds') end
   return unpack(codesIn(text, first, last))
end)

define('remove', function(text, first, last)
   first, last = characterRange('remove', text, first or -1, last)
   return first > last and text or sub(text, 1, first - 1) .. sub(text, last + 1)
end)

define('insert', function(text, index, addition)
   if type(index) ~= 'number' then return text .. arguments.string('insert', 2, index) end
   local position = index == 0 and #text + 1 or locate(text, integer('insert', 2, index))
      or reject('insert', 2, 'invalid index')
   return sub(text, 1, position - 1) .. arguments.string('insert', 3, addition)
      .. sub(text, position)
end)

-- Combining marks stay behind their letter, unless `lax`.
define('reverse', function(text, lax)
   local pieces, start, stop = {}, #text + 1, #text
   while start > 1 do
      start = move(text, start, -1)
      if lax or not characters.classes[read(text, start)].m or start == 1 then
         pieces[#pieces + 1], stop = sub(text, start, stop), start - 1
      end
   end
   return concat(pieces)
end)

for _, case in ipairs{'lower', 'upper', 'title', 'fold'} do
   local mapping = characters.cases[case]
   local spelled = lazy(function(code) return coding.encode(mapping[code]) end)
   utf8[case] = function(text)
      if type(text) == 'number' then return mapping[validCode(case, 1, text)] end
      text = arguments.string(case, 1, text)
      local out, position, code = buffer.new(), 1
      while position <= #text do
         code, position = read(text, position)
         out:put(spelled[code])
      end
      return out:tostring()
   end
end

define('ncasecmp', function(text, other)
   -- UTF-8 sorts by its bytes as it does by its code points.
   local a, b = utf8.fold(text), utf8.fold(arguments.string('ncasecmp', 2, other))
   return a == b and 0 or a < b and -1 or 1
end)

-- %123, %{123}, %u123, %x7B and %x{7B} are code points; before anything else, % is dropped.
define('escape', function(text)
   local pieces, start, codes = {}, 1, codesIn(text, 1, #text)
   for i = 1, #codes do codes[i] = coding.encode(codes[i]) end
   text = concat(codes) -- stray bytes become UTF-8
   while true do
      local plain, prefix, at = match(text, '^([^%%]*)%%([uUxX]?)()', start)
      if not plain then return concat(pieces) .. sub(text, start) end
      local base, digit = 10, '%d'
      if prefix:lower() == 'x' then base, digit = 16, '%x' end
      local digits, after = match(text, '^{([^}]*)}?()', at)
      if not digits then digits, after = match(text, '^(' .. digit .. '+)()', at) end
      if digits and not match(digits, '^' .. digit .. '+$') then
         fail("invalid escape '%s'", match(digits, '[^' .. digit .. ']') or '}')
      end
      start = after or prefix == '' and at + 1 or at
      pieces[#pieces + 1] = plain .. (digits and utf8.char(tonumber(digits, base))
         or prefix .. sub(text, at, start - 1))
   end
end)

local function characterStart(text, position)
   return characters.continues(text, position) and move(text, position, -1) or position
end

-- The position and code of the character `count` places from a byte.
local function neighbour(text, position, count)
   position = count == 0 and characterStart(text, position) or move(text, position, count)
   if position and position <= #text then return position, (read(text, position)) end
end

define('charpos', function(text, from, count)
   if count then
      return neighbour(text, max(bytePosition('charpos', 2, text, from, 1), 1),
         integer('charpos', 3, count))
   end
   local index = integer('charpos', 2, from, 0)
   if index < 0 then return neighbour(text, #text + 1, index) end
   return neighbour(text, 1, max(index - 1, 0))
end)

define('next', function(text, from, count)
   return neighbour(text, max(bytePosition('next', 2, text, from, 1), 1),
      integer('next', 3, count, from and from ~= 0 and 1 or 0))
end)

define('offset', function(text, count, from)
   count = integer('offset', 2, count)
   from = bytePosition('offset', 3, text, from, count < 0 and #text + 1 or 1)
   if from < 1 or from > #text + 1 then reject('offset', 3, 'position out of range') end
   if count == 0 then return characterStart(text, from) end
   if characters.continues(text, from) then fail('initial position is a continuation byte') end
   return move(text, from, count > 0 and count - 1 or count)
end)

define('codes', function(text)
   return function(_, previous)
      local position = previous > 0 and move(text, previous, 1) or 1
      if position <= #text then return position, (read(text, position)) end
   end, text, 0
end)

local function columns(name, code, ambiguousIsWide, unprintable, ...)
   if type(ambiguousIsWide) == 'number' or ... then
      fail('utf8.%s takes a boolean and a default width after the text, not byte positions', name)
   end
   local kind = characters.widths[code]
   if kind == 'none' then return unprintable or 0 end
   return (kind == 'wide' or kind == 'ambiguous' and ambiguousIsWide) and 2 or 1
end

---@param text string|integer text or a code point
---@param ... any whether ambiguous characters are wide, and the width of those that have none
---@return integer columns on a terminal
function utf8.width(text, ...)
   local total = 0
   local codes = type(text) == 'number' and {validCode('width', 1, text)}
      or codesIn(arguments.string('width', 1, text), 1, #text)
   for i = 1, #codes do total = total + columns('width', codes[i], ...) end
   return total
end

-- The character at a column, the column within it, and its width.
define('widthindex', function(text, column, ...)
   local codes = codesIn(text, 1, #text)
   column = integer('widthindex', 2, column)
   for i = 1, #codes do
      local width = columns('widthindex', codes[i], ...)
      if column <= width then return i, column, width end
      column = column - width
   end
   return #codes
end)

define('normalize_nfc', function(text)
   if not utf8.isvalid(text) then reject('normalize_nfc', 1, 'string is not valid UTF-8') end
   local composed = characters.compose(text)
   return composed, composed == text
end)

define('isnfc', function(text) return (select(2, utf8.normalize_nfc(text))) end)

for _, name in ipairs{'grapheme_indices', 'widthlimit'} do
   utf8[name] = function() fail('utf8.%s is not supported by mkltorch-lua', name) end
end

return utf8
