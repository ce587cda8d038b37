-- What can be told about an entry from its text alone.
local lexer = require '_host.lexer'
local tokens = require('_host.rewrite').tokens
local find, match, sub = string.find, string.match, string.sub

local syntax = {}

local function set(words)
   local members = {}
   for word in words:gmatch('%S+') do members[word] = true end
   return members
end

syntax.keywords = set [[and break do else elseif end false for function goto if in local nil not or
   repeat return then true until while]]
local OPENING, CLOSING = set '( [ { function do if repeat', set ') ] } end until'
local STATEMENTS = set 'break do for function goto if local repeat return while ::'

---@class Token
---@field text string '"' for any string
---@field first integer
---@field last integer
---@field depth integer how many blocks and brackets are open before it

---@param text string
---@return Token[]
function syntax.scan(text)
   local found, depth = {}, 0
   -- The space keeps `#x` from passing for a `#!` line.
   for token, first, last in tokens(' ' .. text) do
      found[#found + 1] = {text = token, first = first - 1, last = last - 1, depth = depth}
      depth = depth + (OPENING[token] and 1 or CLOSING[token] and -1 or 0)
   end
   return found
end

---The string or comment that is still open at the end of the text.
---@param text string
---@return 'string'|'comment'|nil kind, integer? first
function syntax.unclosed(text)
   local padded, at = text .. '  ', 1
   while at <= #text do
      local after, kind = lexer.skip(padded, at)
      if after and after > #text + 1 then return kind, at end
      at = after or at + 1
   end
end

---How many levels the last line should be indented; nil inside a long string or comment.
---@param text string
---@return integer?
function syntax.indentation(text)
   local above, line = match(text, '^(.-)([^\n]*)$')
   if syntax.unclosed(above) then return nil end
   -- Whatever one line opens counts as one level, as in `f(function()`.
   local levels, lineEnd, level = {[0] = 0}, 0, 0
   local function current() return levels[#levels] end
   for _, token in ipairs(syntax.scan(above)) do
      if token.first > lineEnd then
         lineEnd, level = find(above, '\n', token.first, true), current()
      end
      if OPENING[token.text] then
         levels[#levels + 1] = level + 1
      elseif CLOSING[token.text] and levels[1] then
         levels[#levels] = nil
         level = math.min(level, current())
      end
   end
   local word = match(line, '^%s*([%w_]+)') or match(line, '%S')
   local closes = CLOSING[word] or word == 'else' or word == 'elseif'
   return math.max(current() - (closes and 1 or 0), 0)
end

local function check(code, name)
   -- With the line break, an unclosed quote is an error rather than a wish for more text.
   local chunk, problem = load(' ' .. code .. '\n', name or '=', 't')
   return chunk ~= nil, problem
end

-- A plain `return f()` would be a tail call, and errors in `f` could not name the entry.
local function returning(expression)
   local found = syntax.scan(expression)
   local last = #found
   while found[last] and found[last].text == ';' do last = last - 1 end
   return 'return (function(...) return ... end)('
      .. sub(expression, 1, found[last] and found[last].last or 0) .. ')'
end

-- Makes a block return the expression that it ends in, if it does.
local function returningLast(text, isBlock)
   local found = syntax.scan(text)
   for i = #found, 2, -1 do
      local token, previous = found[i], found[i - 1]
      local isSeparate = previous.text == ';'
         or find(sub(text, previous.last + 1, token.first), '\n', 1, true)
      -- In a valid block, a line such as `- b` or `(b)` continues the one before.
      if token.depth == 0 and isSeparate and (not isBlock or find(token.text, '^[%a_]')) then
         local head, tail = sub(text, 1, token.first - 1), sub(text, token.first)
         if token.text ~= ';' and check('return ' .. tail) then
            return check(head .. 'return ' .. tail) and head .. returning(tail) or nil
         end
      end
   end
end

local function wantsMore(problem)
   return find(problem, "near '<eof>'$") ~= nil
end

local function parseLua(text, name)
   local isExpression, asExpression = check('return ' .. text, name)
   if isExpression then return {kind = 'lua', code = returning(text)} end
   local isBlock, asBlock = check(text, name)
   local code = returningLast(text, isBlock) or isBlock and text
   if code then return {kind = 'lua', code = code} end
   local meantBlock = STATEMENTS[tokens(' ' .. text)()] or find(asExpression, "'<eof>' expected")
   return {
      kind = (wantsMore(asExpression) or wantsMore(asBlock)) and 'unfinished' or 'invalid',
      problem = meantBlock and asBlock or asExpression,
   }
end

---@class Entry
---@field kind 'blank'|'help'|'shell'|'exit'|'lua'|'unfinished'|'invalid'
---@field argument? string of help and shell
---@field code? string Lua that returns the values to show
---@field silent? boolean
---@field problem? string

---@param text string
---@param name? string the chunk name for a syntax error
---@return Entry
function syntax.parse(text, name)
   local trimmed = match(text, '^%s*(.*%S)')
   if not trimmed then return {kind = 'blank'} end
   local topic = match(trimmed, '^%?+%s*(.*)') or match(trimmed, '^([%w_.:%[%]]+)%s*%?+$')
   if topic or trimmed == 'help' then return {kind = 'help', argument = topic or ''} end
   local command = match(trimmed, '^%$%s*(.*)')
   if command then return {kind = 'shell', argument = command} end
   local word = match(trimmed, '^(%a+)%(%)$') or trimmed
   if word == 'exit' or word == 'quit' then return {kind = 'exit', argument = word} end
   return syntax.parseLua(match(text, '^%s*=(.*)') or text, name)
end

---Like `parse`, for text that is Lua whatever it looks like.
---@param text string
---@param name? string
---@return Entry
function syntax.parseLua(text, name)
   local entry, found = parseLua(text, name), syntax.scan(text)
   -- Whoever loads a package does not want pages of its contents.
   local ending = ''
   for i = math.max(#found - 3, 1), #found do ending = ending .. ' ' .. found[i].text end
   entry.silent = (find(ending, ';$') or find(ending, ' require "$')
      or find(ending, ' require %( " %)$')) ~= nil
   return entry
end

return syntax
