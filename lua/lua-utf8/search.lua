-- find, match, gmatch and gsub, with positions counted in characters.
local arguments = require '_host.arguments'
local characters = require 'lua-utf8.characters'
local compile = require 'lua-utf8.pattern'
local fail = require('_host.errors').fail
local continues, count, move = characters.continues, characters.count, characters.move
local concat, find, gsub, sub = table.concat, string.find, string.gsub, string.sub
local type, unpack = type, unpack

local search = {}

-- A search in progress over one text.
local function begin(name, text, pattern, anchorable)
   text, pattern = arguments.string(name, 1, text), arguments.string(name, 2, pattern)
   local anchored = anchorable and sub(pattern, 1, 1) == '^'
   return {
      text = text, anchored = anchored, program = compile(anchored and sub(pattern, 2) or pattern),
      marks = {}, countedBytes = 0, countedCharacters = 0,
   }
end

-- Counts on from the last answer, so that a pass over a long text stays linear.
local function characterIndex(job, position)
   local text, from, to = job.text, job.countedBytes, position - 1
   job.countedCharacters = job.countedCharacters + count(text, from + 1, to)
      - count(text, to + 1, from)
   job.countedBytes = to
   return job.countedCharacters + 1
end

-- The bytes `start` to `stop - 1` of the first match from a position on.
local function scan(job, start)
   while start do
      local stop = job.program.run(job.text, start, job.marks)
      if stop then return start, stop end
      start = not job.anchored and move(job.text, start, 1)
   end
end

-- Likewise for plain text, whose stray bytes must not match a part of a character.
local function scanPlain(text, wanted, from)
   local start, last = find(text, wanted, from, true)
   if not start then return nil end
   if continues(text, start) or continues(text, last + 1) then
      return scanPlain(text, wanted, start + 1)
   end
   return start, last + 1
end

-- The captures of the latest match or, given its range, the match itself when there are none.
local function captured(job, start, stop)
   local values, marks, kinds = {}, job.marks, job.program.captures
   for i = 1, #kinds do
      values[i] = kinds[i] == 'position' and characterIndex(job, marks[i])
         or sub(job.text, marks[-i], marks[i] - 1)
   end
   values[1] = values[1] or start and sub(job.text, start, stop - 1)
   return values
end

local function startOf(name, text, index)
   index = arguments.integer(name, 3, index, 1)
   return characters.locate(text, index) or index <= 0 and 1 or nil
end

---@return integer? first, integer? last, string|integer ... captures
function search.find(text, pattern, index, plain)
   plain = plain or not find(arguments.string('find', 2, pattern), '[$^*+?.([%%-]')
   local job = begin('find', text, plain and '' or pattern, true)
   local start = startOf('find', job.text, index)
   local stop
   if start and plain then
      start, stop = scanPlain(job.text, pattern, start)
   else
      start, stop = scan(job, start)
   end
   if not start then return nil end
   return characterIndex(job, start), characterIndex(job, stop) - 1, unpack(captured(job))
end

---@return string|integer|nil ...
function search.match(text, pattern, index)
   local job = begin('match', text, pattern, true)
   local start, stop = scan(job, startOf('match', job.text, index))
   if not start then return nil end
   return unpack(captured(job, start, stop))
end

-- Iterates over the ranges of successive matches.
local function matches(job)
   local from = 1
   return function()
      local start, stop = scan(job, from)
      from = start and not job.anchored and (stop > start and stop or move(job.text, stop, 1))
      return start, stop
   end
end

---@return fun(): string|integer|nil ...
function search.gmatch(text, pattern)
   local job = begin('gmatch', text, pattern, false)
   local nextMatch = matches(job)
   return function()
      local start, stop = nextMatch()
      if start then return unpack(captured(job, start, stop)) end
   end
end

local function expand(template, whole, values)
   return (gsub(template, '%%(.?)', function(sign)
      if sign == '%' then return sign end
      if not find(sign, '%d') then fail("invalid use of '%' in replacement string") end
      return sign == '0' and whole or values[sign:byte() - 48]
         or fail('invalid capture index %%%s in replacement string', sign)
   end))
end

local REPLACERS = {
   string = expand, number = expand,
   table = function(lookup, _, values) return lookup[values[1]] end,
   ['function'] = function(action, _, values) return action(unpack(values)) end,
}

---@param replacement string|table|function
---@param limit? integer
---@return string, integer replacements
function search.gsub(text, pattern, replacement, limit)
   local job, pieces, copied, done = begin('gsub', text, pattern, true), {}, 1, 0
   local replace = REPLACERS[type(replacement)]
      or arguments.reject('gsub', 3, 'string/function/table expected, got ' .. type(replacement))
   limit = arguments.integer('gsub', 4, limit, math.huge)
   for start, stop in matches(job) do
      if done >= limit then break end
      local whole = sub(job.text, start, stop - 1)
      local value = replace(replacement, whole, captured(job, start, stop)) or whole
      if type(value) ~= 'string' and type(value) ~= 'number' then
         fail('invalid replacement value (a %s)', type(value))
      end
      done = done + 1
      pieces[done], copied = sub(job.text, copied, start - 1) .. value, stop
   end
   return concat(pieces) .. sub(job.text, copied), done
end

return search
