-- Fits the arguments of a call to a set of rules. A fit is a table of values by rule number.
local ipairs, pairs = ipairs, pairs

local match = {}

---@param rule table
---@return boolean
function match.isOptional(rule)
   return (rule.opt or rule.default ~= nil or rule.defaulta or rule.defaultf) and true or false
end
local isOptional = match.isOptional

local function accepts(rule, value, istype)
   if value == nil and isOptional(rule) then return true end
   if rule.type and not istype(value, rule.type) then return false end
   return not rule.check or rule.check(value)
end

local function alike(a, b) return a.type == b.type and a.check == b.check end

-- Gives each argument a rule for which `fits(rule, position)` holds, leaving out optional ones.
-- `lazy` prefers to leave a rule out. Returns the rule numbers by position.
local function assign(rules, count, fits, lazy)
   local chosen, hopeless = {}, {}
   local function step(number, position)
      local rule, state = rules[number], number * (count + 2) + position
      if not rule then return position > count end
      if hopeless[state] then return false end
      local optional = isOptional(rule)
      if optional and lazy(position) and step(number + 1, position) then return true end
      if position <= count and fits(rule, position) and step(number + 1, position + 1) then
         chosen[position] = number
         return true
      end
      hopeless[state] = not (optional and step(number + 1, position))
      return not hopeless[state]
   end
   return step(1, 1) and chosen
end

---@param rules table
---@param given table the arguments
---@param count integer
---@param istype fun(value: any, name: string): boolean
---@return table? fit
function match.ordered(rules, given, count, istype)
   if rules.noordered or count > #rules then return nil end
   if count == #rules then
      for i = 1, count do
         if not accepts(rules[i], given[i], istype) then return nil end
      end
      return given
   end
   -- Torch7's choice among several fits: the last rules that accept the arguments decide the
   -- types and checks, and the first rules that have those receive the values.
   local last = assign(rules, count,
      function(rule, position) return accepts(rule, given[position], istype) end,
      function(position) return given[position] ~= nil end)
   if not last then return nil end
   local first = assign(rules, count, function(rule, position)
      if given[position] == nil and isOptional(rule) then return true end
      return alike(rule, rules[last[position]])
   end, function() return false end)
   local fit = {}
   for position = 1, count do fit[first[position]] = given[position] end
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
