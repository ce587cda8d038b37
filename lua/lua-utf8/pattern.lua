-- Compiles a Lua pattern over code points into a chain of closures.
-- A step takes (text, position, marks) and returns where the whole match ends, or nothing.
-- `marks` receives the byte positions at which captures open (at -index) and close (at index).
local characters = require 'lua-utf8.characters'
local fail = require('_host.errors').fail
local classes, move, read = characters.classes, characters.move, characters.read
local char, find, match, sub = string.char, string.find, string.match, string.sub
local remove, setmetatable = table.remove, setmetatable

local function anything() return true end

local function literal(wanted)
   return function(code) return code == wanted end
end

-- Each parser takes the pattern and a position, and returns what it built and the next position.
local function parseEscape(pattern, position)
   if position > #pattern then fail("malformed pattern (ends with '%')") end
   local code, after = read(pattern, position)
   local letter = code < 128 and match(char(code):lower(), '[acdglpsuwxz]')
   if not letter then return literal(code), after end
   local wanted = letter == char(code) or nil
   return function(candidate) return classes[candidate][letter] == wanted end, after
end

local function parseSetMember(pattern, position)
   if find(pattern, '^%%.', position) then return parseEscape(pattern, position + 1) end
   if position > #pattern then fail("malformed pattern (missing ']')") end
   local low, after = read(pattern, position)
   if not find(pattern, '^%-[^]]', after) then return literal(low), after end
   local high, stop = read(pattern, after + 1)
   return function(code) return code >= low and code <= high end, stop
end

local function parseSet(pattern, position)
   local members, negated = {}, sub(pattern, position + 1, position + 1) == '^'
   position = position + (negated and 2 or 1)
   repeat
      members[#members + 1], position = parseSetMember(pattern, position)
   until sub(pattern, position, position) == ']'
   return function(code)
      for i = 1, #members do
         if members[i](code) then return not negated end
      end
      return negated
   end, position + 1
end

local function parseClass(pattern, position)
   local lead = sub(pattern, position, position)
   if lead == '.' then return anything, position + 1 end
   if lead == '%' then return parseEscape(pattern, position + 1) end
   if lead == '[' then return parseSet(pattern, position) end
   local code, after = read(pattern, position)
   return literal(code), after
end

local function consumer(accepts)
   return function(text, position)
      if position > #text then return nil end
      local code, after = read(text, position)
      return accepts(code) and after or nil
   end
end

local function greedy(least)
   return function(consume, rest)
      return function(text, position, marks)
         local count, after = 0, consume(text, position)
         while after do count, position, after = count + 1, after, consume(text, after) end
         for _ = count, least, -1 do
            local stop = rest(text, position, marks)
            if stop then return stop end
            position = move(text, position, -1)
         end
      end
   end
end

local function once(consume, rest)
   return function(text, position, marks)
      position = consume(text, position, marks)
      if position then return rest(text, position, marks) end
   end
end

local REPEATS = {['*'] = greedy(0), ['+'] = greedy(1)}

REPEATS['?'] = function(consume, rest)
   local present = once(consume, rest)
   return function(...) return present(...) or rest(...) end
end

REPEATS['-'] = function(consume, rest)
   return function(text, position, marks)
      while position do
         local stop = rest(text, position, marks)
         if stop then return stop end
         position = consume(text, position)
      end
   end
end

local function parseBalanced(pattern, position)
   if (move(pattern, position, 1) or #pattern + 1) > #pattern then
      fail("malformed pattern (missing arguments to '%b')")
   end
   local open, second = read(pattern, position)
   local close, after = read(pattern, second)
   local begin = consumer(literal(open))
   return function(text, start)
      local depth, at = 1, begin(text, start)
      while at and at <= #text do
         local code, following = read(text, at)
         depth, at = depth + (code == close and -1 or code == open and 1 or 0), following
         if depth == 0 then return at end
      end
   end, after
end

local function parseFrontier(pattern, position)
   if sub(pattern, position, position) ~= '[' then fail("missing '[' after '%f' in pattern") end
   local accepts, after = parseSet(pattern, position)
   return function(text, at)
      local before = at > 1 and read(text, move(text, at, -1)) or 0
      return not accepts(before) and accepts(at <= #text and read(text, at) or 0) and at
   end, after
end

local function mark(slot)
   return function(_, position, marks)
      marks[slot] = position
      return position
   end
end

local function backReference(index)
   return function(text, position, marks)
      local earlier = sub(text, marks[-index], marks[index] - 1)
      return sub(text, position, position + #earlier - 1) == earlier and position + #earlier
   end
end

local function atEnd(text, position) return position > #text and position end

-- Items that take no repetition. `captures` lists each capture's kind, and those still open.
local function parseSpecial(pattern, position, captures)
   local lead, pair = sub(pattern, position, position), sub(pattern, position, position + 1)
   if pair == '()' then
      captures[#captures + 1] = 'position'
      return mark(#captures), position + 2
   elseif lead == '(' then
      captures[#captures + 1] = 'open'
      captures.open[#captures.open + 1] = #captures
      return mark(-#captures), position + 1
   elseif lead == ')' then
      local index = remove(captures.open) or fail('invalid pattern capture')
      captures[index] = 'text'
      return mark(index), position + 1
   elseif find(pair, '^%%%d') then
      local index = pair:byte(2) - 48
      if captures[index] ~= 'text' then fail('invalid capture index %s', pair) end
      return backReference(index), position + 2
   end
   if pair == '$' then return atEnd, position + 1 end
   if pair == '%b' then return parseBalanced(pattern, position + 2) end
   if pair == '%f' then return parseFrontier(pattern, position + 2) end
end

local function compile(pattern)
   local items, captures, position = {}, {open = {}}, 1
   while position <= #pattern do
      local consume, after = parseSpecial(pattern, position, captures)
      local repetition
      if not consume then
         local accepts, stop = parseClass(pattern, position)
         repetition = REPEATS[sub(pattern, stop, stop)]
         consume, after = consumer(accepts), repetition and stop + 1 or stop
      end
      items[#items + 1], position = {consume = consume, link = repetition or once}, after
   end
   if captures.open[1] then fail('unfinished capture') end
   local run = function(_, stop) return stop end
   for i = #items, 1, -1 do run = items[i].link(items[i].consume, run) end
   return {run = run, captures = captures}
end

local compiled = setmetatable({}, {__mode = 'v'})

---@param pattern string without its anchor
---@return {run: function, captures: ('text'|'position')[]}
return function(pattern)
   local program = compiled[pattern] or compile(pattern)
   compiled[pattern] = program
   return program
end
