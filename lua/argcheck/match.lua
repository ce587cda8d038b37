-- Fits the arguments of a call to a set of rules. A fit is a table of values by rule number.
local fail = require('_host.errors').fail
local ipairs, pairs, unpack = ipairs, pairs, unpack

local match = {}

---@param rule table
---@return boolean
function match.isOptional(rule)
   return (rule.opt or rule.default ~= nil or rule.defaulta or rule.defaultf) and true or false
end
local isOptional = match.isOptional

---@param rules table
---@param name string
---@return integer
function match.numberOf(rules, name)
   for i, rule in ipairs(rules) do
      if rule.name == name then return i end
   end
   fail('argcheck: invalid defaulta name <%s>', name)
end

local function accepts(rule, value, istype)
   if value == nil and isOptional(rule) then return true end
   if rule.type and not istype(value, rule.type) then return false end
   return not rule.check or rule.check(value)
end

local function alike(a, b) return a.type == b.type and a.check == b.check end

-- Ordered calls walk a tree with a level for each argument, grown as calls need it. A node tests
-- a type and a check, and lists the readings that lead to it: which rules the arguments so far
-- went to. As in Torch7, tests that leave out more rules come first, and of two readings with
-- the same tests the one that fills earlier rules wins, which is the one with the lower rank.
local NIL = {type = 'nil'}
local GIVEN, LEFT_OUT, GIVEN_NIL = '1', '2', '3'

local function addReading(children, test, previous, number, rank)
   local child
   for _, each in ipairs(children) do child = child or alike(each, test) and each end
   if not child then
      child = {type = test.type, check = test.check, readings = {}}
      children[#children + 1] = child
   end
   local reading, place = {rank = rank, unpack(previous)}, #child.readings + 1
   reading[#reading + 1] = number
   for i, rival in ipairs(child.readings) do
      if rival[#rival] == number then place = i end
   end
   local rival = child.readings[place]
   if not rival or rank < rival.rank then child.readings[place] = reading end
end

local function grow(node, rules)
   local children = {}
   local function extend(reading, number, rank)
      local rule = rules[number]
      if not rule then
         if not node.complete or reading.rank < node.complete.rank then node.complete = reading end
         return
      end
      if isOptional(rule) then
         addReading(children, NIL, reading, number, rank .. GIVEN_NIL)
         extend(reading, number + 1, rank .. LEFT_OUT)
      end
      addReading(children, rule, reading, number, rank .. GIVEN)
   end
   for _, reading in ipairs(node.readings) do extend(reading, #reading.rank + 1, reading.rank) end
   node.children = children
   return children
end

local function walk(node, rules, given, position, count, istype)
   local children = node.children or grow(node, rules)
   if position > count then return node.complete end
   for i = 1, #children do
      local reading = accepts(children[i], given[position], istype)
         and walk(children[i], rules, given, position + 1, count, istype)
      if reading then return reading end
   end
end

local trees = setmetatable({}, {__mode = 'k'})

---@param rules table
---@param given table the arguments
---@param count integer
---@param istype fun(value: any, name: string): boolean
---@return table? fit
function match.ordered(rules, given, count, istype)
   if rules.noordered or count > #rules then return nil end
   -- No rule is left out, so there is only one reading.
   if count == #rules then
      for i = 1, count do
         if not accepts(rules[i], given[i], istype) then return nil end
      end
      return given
   end
   trees[rules] = trees[rules] or {readings = {{rank = ''}}}
   local reading, fit = walk(trees[rules], rules, given, 1, count, istype), {}
   if not reading then return nil end
   for position = 1, count do fit[reading[position]] = given[position] end
   return fit
end

---Fits `f{name = value}` or, when the first rule is `self`, `object:f{name = value}`.
---@return table? fit, boolean? isMethod
function match.named(rules, given, count, istype)
   local isMethod = rules[1] and rules[1].name == 'self'
   local fields = given[count]
   if rules.nonamed or count ~= (isMethod and 2 or 1) or not istype(fields, 'table') then
      return nil
   end
   local fit, unclaimed = {}, 0
   for _ in pairs(fields) do unclaimed = unclaimed + 1 end
   for i, rule in ipairs(rules) do
      if isMethod and i == 1 then
         fit[i] = given[1]
      elseif fields[rule.name] ~= nil then
         fit[i], unclaimed = fields[rule.name], unclaimed - 1
      elseif not isOptional(rule) and rule.type ~= 'nil' then
         return nil
      end
      if not accepts(rule, fit[i], istype) then return nil end
   end
   return unclaimed == 0 and fit or nil, isMethod
end

-- Whether leaving out optional rules can make two sets the same.
local function overlap(a, b, same)
   local seen = {}
   local function step(i, j)
      local x, y, state = a[i], b[j], i * (#b + 2) + j
      if seen[state] then return false end
      seen[state] = true
      return not x and not y or x and y and same(x, y) and step(i + 1, j + 1)
         or x and isOptional(x) and step(i + 1, j) or y and isOptional(y) and step(i, j + 1)
   end
   return step(1, 1)
end

---Whether some call form belongs to both sets of rules.
---@param a table
---@param b table
---@return boolean?
function match.ambiguous(a, b)
   return not a.noordered and not b.noordered and overlap(a, b, alike)
      or not a.nonamed and not b.nonamed
         and overlap(a, b, function(x, y) return x.name == y.name and alike(x, y) end)
end

return match
