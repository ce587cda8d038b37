-- Turns Lua 5.2 source into what lupa's LuaJIT runs the same way. Every line keeps its number.
local lexer = require '_host.lexer'
local find, match, sub, concat = string.find, string.match, string.sub, table.concat

local rewrite = {}

-- Collects replacements, which must come in the order of the text.
local function editor(source)
   local pieces, copied = {}, 0
   local function replace(first, last, text)
      pieces[#pieces + 1] = sub(source, copied + 1, first - 1)
      pieces[#pieces + 1] = text
      copied = last
   end
   return replace, function()
      return copied == 0 and source or concat(pieces) .. sub(source, copied + 1)
   end
end

---Replaces `#x` by `true^x`; see `length.lua`.
---@param source string
---@return string
function rewrite.lengths(source)
   local replace, result = editor(source)
   local at = lexer.start(source)
   local hash = find(source, '#', at, true)
   while hash do
      while at < hash do at = lexer.skip(source, at) or at + 1 end
      if at == hash then
         replace(at, at, ' true^')
         at = at + 1
      end
      hash = find(source, '#', at, true)
   end
   return result()
end

-- Yields each token's text, with '"' for any string, and its first and last positions.
local function tokens(source)
   local at = lexer.start(source)
   return function()
      while true do
         local first = find(source, '%S', at)
         if not first then return end
         local after, kind = lexer.skip(source, first)
         local text = after and '"' or match(source, '^[%w_\128-\255]+', first)
            or match(source, '^::', first) or sub(source, first, first)
         at = after or first + #text
         if not after or kind == 'string' then return text, first, at - 1 end
      end
   end
end
rewrite.tokens = tokens

---Where `goto` first follows `local`, outside strings and comments.
---@param source string
---@return integer?
function rewrite.localGoto(source)
   local previous
   for token, first in tokens(source) do
      if token == 'goto' and previous == 'local' then return first end
      previous = token
   end
end

local function set(words)
   local members = {}
   for word in words:gmatch('%S+') do members[word] = true end
   return members
end

local BEFORE_STATEMENT = set '; :: do then else repeat'
local OPENING, CLOSING = set '{ function do if repeat', set '} end until'

---Mends what only 5.2 parses: empty statements, `break` in mid-block, and a call whose
---parenthesis opens on a later line.
---@param source string
---@return string
function rewrite.statements(source)
   local replace, result = editor(source)
   local nesting, previousEnd, inHeader, atStatement = {}, 0, false, true
   for token, first, last in tokens(source) do
      if token == ';' and atStatement and nesting[#nesting] ~= '{' then
         replace(first, last, ' ')
      elseif token == 'break' then
         replace(first, last, 'do break end')
      elseif token == '(' and not atStatement then
         local gap = sub(source, previousEnd + 1, first - 1)
         if find(gap, '[\r\n]') then replace(previousEnd + 1, last, '(' .. gap) end
      elseif OPENING[token] then
         nesting[#nesting + 1] = token
      elseif CLOSING[token] then
         nesting[#nesting] = nil
      end
      atStatement = BEFORE_STATEMENT[token] or inHeader and token == ')'
      inHeader = token == 'function' or inHeader and token ~= ')'
      previousEnd = last
   end
   return result()
end

return rewrite
