-- Steps over the parts of Lua source whose content is not code. Malformed ones run to the end of
-- the text: the compiler reports them.
local byte, find, match, sub = string.byte, string.find, string.match, string.sub

local lexer = {}

local BACKSLASH, DASH, BRACKET, EQUALS, QUOTE, APOSTROPHE = byte('\\-[="\'', 1, -1)

local function endOfLine(source, at)
   return find(source, '[\r\n]', at) or #source + 1
end

local function afterLongBracket(source, at)
   local level = match(source, '^%[(=*)%[', at)
   if not level then return end
   local _, last = find(source, ']' .. level .. ']', at + #level + 2, true)
   return (last or #source) + 1
end

local function afterQuoted(source, at, quote)
   repeat
      at = at + 1
      local character = byte(source, at)
      if character == BACKSLASH then at = at + 1 end
   until character == quote or not character
   return at + 1
end

---Where code begins, after a byte order mark and a `#!` line.
---@param source string
---@return integer
function lexer.start(source)
   local at = sub(source, 1, 3) == '\239\187\191' and 4 or 1
   return sub(source, at, at) == '#' and endOfLine(source, at) or at
end

---The position after the string or comment that begins at `at`, and which it is; or nothing.
---@param source string
---@param at integer
---@return integer?, 'string'|'comment'|nil
function lexer.skip(source, at)
   local character = byte(source, at)
   if character == QUOTE or character == APOSTROPHE then
      return afterQuoted(source, at, character), 'string'
   elseif character == DASH and byte(source, at + 1) == DASH then
      return afterLongBracket(source, at + 2) or endOfLine(source, at), 'comment'
   elseif character == BRACKET then
      local following = byte(source, at + 1)
      if following == BRACKET or following == EQUALS then
         return afterLongBracket(source, at), 'string'
      end
   end
end

return lexer
