-- argcheck: declares a function's arguments, and returns a function that checks them.
local doc = require 'argcheck.doc'
local env = require 'argcheck.env'
local fail = require('_host.errors').fail
local match = require 'argcheck.match'
local usage = require 'argcheck.usage'
local insert, ipairs, select, type, unpack = table.insert, ipairs, select, type, unpack

local overloadsOf = setmetatable({}, {__mode = 'k'})
local CALL_FORMS = {match.ordered, match.named}

local function expectFields(owner, source, kind, names)
   for _, name in ipairs(names) do
      local found = type(source[name])
      if found ~= 'nil' and found ~= kind then
         fail('argcheck: %s %s must be a %s or nil, got a %s', owner, name, kind, found)
      end
   end
end

local function numberOf(rules, name)
   for i, rule in ipairs(rules) do
      if rule.name == name then return i end
   end
   fail('argcheck: invalid defaulta name <%s>', name)
end

local function validate(rules)
   if type(rules) ~= 'table' then fail('argcheck: expected a table, got a %s', type(rules)) end
   expectFields('rules', rules, 'string', {'help', 'doc'})
   expectFields('rules', rules, 'function', {'chain', 'overload'})
   for _, pair in ipairs{{'noordered', 'nonamed'}, {'chain', 'overload'}, {'doc', 'help'}} do
      if rules[pair[1]] and rules[pair[2]] then
         fail('argcheck: choose between %s and %s, not both', unpack(pair))
      end
   end
   for i, rule in ipairs(rules) do
      if type(rule) ~= 'table' or not rule.name then
         fail('argcheck: rule %d must have a name field', i)
      end
      expectFields('rule', rule, 'string', {'name', 'type', 'help', 'doc', 'defaulta'})
      expectFields('rule', rule, 'function', {'check', 'defaultf'})
      if rule.defaulta then numberOf(rules, rule.defaulta) end
   end
   if rules[1] and rules[1].name == 'self' and match.isOptional(rules[1]) then
      fail('argcheck: self cannot be optional, nor have a default value')
   end
end

-- The sets of rules to try, in order: a new one comes last, unless it is forced over another.
local function overloadsWith(rules)
   local previous = rules.overload or rules.chain
   local overloads = {unpack(not previous and {} or overloadsOf[previous]
      or fail('argcheck: trying to overload a non-argcheck function'))}
   local place = #overloads + 1
   for i = #overloads, 1, -1 do
      if match.ambiguous(rules, overloads[i]) then place = i end
   end
   if place <= #overloads and not rules.force then
      fail('argcheck rules led to ambiguous situations; set force = true to replace the older ones')
   end
   insert(overloads, place, rules)
   return overloads
end

local function applyDefaults(rules, fit)
   for i = 1, #rules do
      if fit[i] == nil then fit[i] = rules[i].default end
      if fit[i] == nil and rules[i].defaultf then fit[i] = rules[i].defaultf() end
   end
   for i = 1, #rules do
      local source = rules[i].defaulta
      if fit[i] == nil and source then fit[i] = fit[numberOf(rules, source)] end
   end
end

local function deliver(rules, ...)
   if rules.quiet then return rules.call or true, ... end
   if rules.call then return rules.call(...) end
   return ...
end

local function finish(rules, fit, isNamedMethod)
   applyDefaults(rules, fit)
   if not rules.pack then return deliver(rules, unpack(fit, 1, #rules)) end
   local packed = {}
   for i = isNamedMethod and 2 or 1, #rules do packed[rules[i].name] = fit[i] end
   if isNamedMethod then return deliver(rules, fit[1], packed) end
   return deliver(rules, packed)
end

---@param rules table
---@return function
local function argcheck(rules)
   validate(rules)
   local overloads, istype, quiet = overloadsWith(rules), env.istype, true
   for _, each in ipairs(overloads) do quiet = quiet and each.quiet end
   if rules.doc or rules.help then doc(usage.ofRules(rules)) end
   if rules.debug then print(usage.ofRules(rules)) end
   local function check(...)
      local given, count = {...}, select('#', ...)
      for form = 1, #CALL_FORMS do
         for i = 1, #overloads do
            local fit, isNamedMethod = CALL_FORMS[form](overloads[i], given, count, istype)
            if fit then return finish(overloads[i], fit, isNamedMethod) end
         end
      end
      local message = usage.ofFailure(overloads, ...)
      if quiet then return false, message end
      fail(message .. '\ninvalid arguments!')
   end
   overloadsOf[check] = overloads
   return check
end

env.argcheck = argcheck
return argcheck
