-- Follows expressions such as `net.modules[1]:forward` without running any code.
local scope = require '_app.repl.scope'
local torch = require 'torch'
local rawtype = require('_host.userdata').rawtype
local metatableOf, match, sub = debug.getmetatable, string.match, string.sub

local names = {}

local MAX_ANCESTORS = 100

-- The tables in which a field of the value is looked for, nearest first.
local function holders(value)
   local found = {type(value) == 'table' and value or nil}
   for _ = 1, MAX_ANCESTORS do
      local metatable = metatableOf(value)
      if not metatable then break end
      value = rawget(metatable, '__index')
      -- Tensors and classes with a hook have a function here, and their methods beside it.
      if rawtype(value) ~= 'table' then value = rawget(metatable, '__typename') and metatable end
      if not value then break end
      found[#found + 1] = value
   end
   return found
end

---A field, whether the value's own or inherited.
---@param value any
---@param key any
---@return any
function names.field(value, key)
   for _, holder in ipairs(holders(value)) do
      if rawget(holder, key) ~= nil then return rawget(holder, key) end
   end
end

---All the fields that can follow a dot.
---@param value any
---@return table<string, any>
function names.fields(value)
   local found = {}
   for _, holder in ipairs(holders(value)) do
      for key, item in next, holder do
         if type(key) == 'string' and found[key] == nil and match(key, '^[%a_][%w_]*$') then
            found[key] = item
         end
      end
   end
   return found
end

---The class that a value constructs, is, or is an instance of.
---@param value any
---@return table? class, string? name
function names.classOf(value)
   local name = names.field(value, '__typename')
   local class = type(name) == 'string' and torch.getmetatable(name)
   if class then return class, name end
end

-- Splits off a final bracketed part. Patterns match brackets only forwards, hence the reversal.
local function lastGroup(text, brackets)
   local group = match(text:reverse(), '^%b' .. brackets)
   if group then return sub(text, 1, -#group - 1), sub(text, -#group + 1, -2) end
end

local function keyOf(text)
   local _, quoted = match(text, [[^%s*(['"])(.*)%1%s*$]])
   return tonumber(text) or quoted or scope.get(match(text, '^%s*(.-)%s*$'))
end

-- Something with the methods that the result of a call is likely to have.
local function likelyResult(callee, owner)
   if rawtype(callee) == 'table' then return (names.classOf(callee)) end
   if rawequal(owner, torch) then return torch.Tensor end
   if torch.isTensor(owner) or rawtype(names.field(owner, '__constructor')) == 'table' then
      return (names.classOf(owner))
   end
end

---The value of the expression with which the text ends, and the value that it is a field of.
---@param text string
---@return any value, any owner
function names.resolve(text)
   local head, inside = lastGroup(text, '][')
   if head then
      local owner, key = names.resolve(head), keyOf(inside)
      if torch.isTensor(owner) then return (names.classOf(owner)) end
      return names.field(owner, key), owner
   end
   head = lastGroup(text, ')(') or lastGroup(text, '}{')
   if head then return likelyResult(names.resolve(head)) end
   local before, word = names.lastWord(text)
   if not names.endsInAccess(before) then return scope.get(word) end
   local owner = names.resolve(sub(before, 1, -2))
   return names.field(owner, word), owner
end

---@param text string
---@return string before, string word the name, perhaps empty, with which the text ends
function names.lastWord(text)
   local length = #match(text:reverse(), '^[%w_]*')
   return sub(text, 1, #text - length), sub(text, #text - length + 1)
end

---Whether the text ends in the `.` or `:` of a field access.
---@param text string
---@return boolean
function names.endsInAccess(text)
   return match(sub(text, -2), '^[^.:][.:]$') ~= nil
end

---@param fields table<string, any>
---@param accepts? fun(name: string, value: any): any
---@return string[] names sorted
function names.sorted(fields, accepts)
   local found = {}
   for name, value in next, fields do
      if not accepts or accepts(name, value) then found[#found + 1] = name end
   end
   table.sort(found)
   return found
end

return names
