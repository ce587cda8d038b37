-- JSON text to Lua values. Each reader takes a position and returns a value and the next one.
-- The usual paths scan with C, since LuaJIT compiles no patterns, and short loops cut its traces.
local ffi = require 'ffi'
local encodeCharacter = require('_host.utf8').encode
local fail = require('_host.errors').fail
local null = require 'cjson.null'
local byte, find, match, sub = string.byte, string.find, string.match, string.sub
local concat, ipairs, tonumber = table.concat, ipairs, tonumber

ffi.cdef[[
size_t mt_json_strspn(const char *, const char *) asm("strspn");
size_t mt_json_strcspn(const char *, const char *) asm("strcspn");
double mt_json_strtod(const char *, const char **) asm("strtod");
]]
local C, Pointer, ending = ffi.C, ffi.typeof('const char *'), ffi.new('const char *[1]')

local SPACE, QUOTE, BACKSLASH, COMMA, COLON, MINUS, ZERO, NINE = byte(' "\\,:-09', 1, -1)
local OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT = byte('[]{}', 1, -1)
local ESCAPES = {
   ['"'] = '"', ['\\'] = '\\', ['/'] = '/', b = '\b', f = '\f', n = '\n', r = '\r', t = '\t',
}
local WORDS = {
   [byte 't'] = {text = 'true', value = true}, [byte 'f'] = {text = 'false', value = false},
   [byte 'n'] = {text = 'null', value = null},
}
-- lua-cjson's names for tokens, which its messages use.
local TOKENS = {
   {'{', 'T_OBJ_BEGIN'}, {'}', 'T_OBJ_END'}, {'%[', 'T_ARR_BEGIN'}, {']', 'T_ARR_END'},
   {':', 'T_COLON'}, {',', 'T_COMMA'}, {'"', 'T_STRING'}, {'%-?%d', 'T_NUMBER'},
   {'%-', 'invalid number'}, {'true', 'T_BOOLEAN'}, {'false', 'T_BOOLEAN'}, {'null', 'T_NULL'},
   {'$', 'T_END'}, {'', 'invalid token'},
}

local function unexpected(text, position, wanted, found)
   for _, token in ipairs(TOKENS) do
      found = found or find(text, '^' .. token[1], position) and token[2]
   end
   fail('Expected %s but found %s at character %d', wanted, found, position)
end

local function pointerTo(text, position) return ffi.cast(Pointer, text) + (position - 1) end

local function past(characters, text, position)
   return position + tonumber(C.mt_json_strspn(pointerTo(text, position), characters))
end

local function skipSpace(text, position)
   if (byte(text, position) or 0) <= SPACE then position = past(' \n\r\t', text, position) end
   return byte(text, position), position
end

local function readUnicodeEscape(text, position)
   local code = tonumber(match(text, '^\\u(%x%x%x%x)', position) or '', 16)
   if code and (code < 0xD800 or code > 0xDFFF) then return encodeCharacter(code), position + 6 end
   local low = code and code < 0xDC00 and match(text, '^\\u([Dd][C-Fc-f]%x%x)', position + 6)
   if not low then unexpected(text, position, 'value', 'invalid unicode escape code') end
   code = 0x10000 + (code - 0xD800) * 0x400 + tonumber(low, 16) - 0xDC00
   return encodeCharacter(code), position + 12
end

local function readEscape(text, position)
   local letter = sub(text, position + 1, position + 1)
   if letter == 'u' then return readUnicodeEscape(text, position) end
   if not ESCAPES[letter] then unexpected(text, position, 'value', 'invalid escape code') end
   return ESCAPES[letter], position + 2
end

local function plainRun(text, position)
   position = position + tonumber(C.mt_json_strcspn(pointerTo(text, position), '"\\'))
   local code = byte(text, position)
   if code ~= QUOTE and code ~= BACKSLASH then
      unexpected(text, position, 'value', 'unexpected end of string')
   end
   return position, code == QUOTE
end

local function readString(text, opening)
   local stop, closed = plainRun(text, opening + 1)
   local run = sub(text, opening + 1, stop - 1)
   if closed then return run, stop + 1 end
   local pieces = {run}
   repeat
      local character, start = readEscape(text, stop)
      stop, closed = plainRun(text, start)
      pieces[#pieces + 1] = character .. sub(text, start, stop - 1)
   until closed
   return concat(pieces), stop + 1
end

-- What C's strtod reads besides JSON's numbers: a plus sign, leading zeros, hex, inf and nan.
local function readLaxNumber(text, position, settings)
   local sign, start = match(text, '^([+-]?)()', position)
   local word = sub(text, start, start + 7):lower()
   local digits = match(text, '^0[xX]%x+', start) or match(text, '^%d*%.?%d*', start)
   local name = match(word, '^infinity') or match(word, '^inf') or match(word, '^nan')
   local spelling = name or digits .. (match(text, '^[eE][+-]?%d+', start + #digits) or '')
   local value = tonumber(sign .. spelling)
   if not value or sign == '' and find(spelling, '^%.') then unexpected(text, position, 'value') end
   if not settings.decodeInvalid and (name or sign == '+' or find(spelling, '^0[%dxX]')) then
      unexpected(text, position, 'value', (name and sign == '' or sign == '+') and 'invalid token'
         or 'invalid number')
   end
   return value, start + #spelling
end

local HEX_MARKS = {[byte 'x'] = true, [byte 'X'] = true}

local function readNumber(text, position, settings)
   local start = byte(text, position) == MINUS and position + 1 or position
   local first, second = byte(text, start) or 0, byte(text, start + 1) or 0
   local padded = first == ZERO and (second >= ZERO and second <= NINE or HEX_MARKS[second])
   if first >= ZERO and first <= NINE and not padded then
      local stop = past('0123456789.eE+-', text, start)
      local value = C.mt_json_strtod(pointerTo(text, position), ending)
      -- It ends elsewhere if the number is malformed, or the locale has a decimal comma.
      if ending[0] == pointerTo(text, stop) then return value, stop end
   end
   return readLaxNumber(text, position, settings)
end

local readValue

local function readArray(text, position, settings, depth)
   local array, count = {}, 0
   local code, at = skipSpace(text, position + 1)
   if code == CLOSE_ARRAY then return array, at + 1 end
   repeat
      count = count + 1
      array[count], at = readValue(text, at, settings, depth)
      code, at = skipSpace(text, at)
      at = at + 1
   until code ~= COMMA
   if code ~= CLOSE_ARRAY then unexpected(text, at - 1, 'comma or array end') end
   return array, at
end

local function readObject(text, position, settings, depth)
   local object = {}
   local code, at = skipSpace(text, position + 1)
   if code == CLOSE_OBJECT then return object, at + 1 end
   repeat
      code, at = skipSpace(text, at)
      if code ~= QUOTE then unexpected(text, at, 'object key string') end
      local key, afterKey = readString(text, at)
      code, at = skipSpace(text, afterKey)
      if code ~= COLON then unexpected(text, at, 'colon') end
      object[key], at = readValue(text, at + 1, settings, depth)
      code, at = skipSpace(text, at)
      at = at + 1
   until code ~= COMMA
   if code ~= CLOSE_OBJECT then unexpected(text, at - 1, 'comma or object end') end
   return object, at
end

function readValue(text, position, settings, depth)
   local code, at = skipSpace(text, position)
   if code == QUOTE then return readString(text, at) end
   if code == OPEN_ARRAY or code == OPEN_OBJECT then
      if depth >= settings.decodeDepth then
         fail('Found too many nested data structures (%d) at character %d', depth + 1, at)
      end
      return (code == OPEN_ARRAY and readArray or readObject)(text, at, settings, depth + 1)
   end
   local word = WORDS[code]
   if word and sub(text, at, at + #word.text - 1) == word.text then
      return word.value, at + #word.text
   end
   return readNumber(text, at, settings)
end

---@param text string
---@param settings table
---@return any
return function(text, settings)
   if find(text, '^.?%z') and #text > 1 or find(text, '^[\254\255][\254\255]') then
      fail('JSON parser does not support UTF-16 or UTF-32')
   end
   local value, position = readValue(text, match(text, '^\239\187\191()') or 1, settings, 0)
   local code, rest = skipSpace(text, position)
   if code then unexpected(text, rest, 'the end') end
   return value
end
