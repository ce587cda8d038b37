-- argcheck: declares a function's arguments, and returns a function that checks them.
local doc = require 'argcheck.doc'
local env = require 'argcheck.env'
local fail = require('_host.errors').fail
local match = require 'argcheck.match'
local usage = require 'argcheck.usage'
local getupvalue, insert = debug.getupvalue, table.insert
local ipairs, type, unpack = ipairs, type, unpack

local function expectFields(owner, source, kind, names)
   for _, name in ipairs(names) do
      local found = type(source[name])
      if found ~= 'nil' and found ~= kind then
         fail('argcheck: %s %s must be a %s or nil, got a %s', owner, name, kind, found)
      end
   end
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
      if rule.defaulta then match.numberOf(rules, rule.defaulta) end
   end
   if rules[1] and rules[1].name == 'self' and match.isOptional(rules[1]) then
      fail('argcheck: self cannot be optional, nor have a default value')
   end
end

-- The rules are the only upvalue, so that the function can be saved or sent to a thread.
local function checker(argcheckOverloads)
   return function(...) return require('argcheck.call')(argcheckOverloads, ...) end
end

local function overloadsOf(check)
   local name, overloads = getupvalue(check, 1)
   return name == 'argcheckOverloads' and overloads
      or fail('argcheck: trying to overload a non-argcheck function')
end

-- The sets of rules to try, in order: a new one comes last, unless it is forced over another.
local function overloadsWith(rules)
   local previous = rules.overload or rules.chain
   local overloads = previous and {unpack(overloadsOf(previous))} or {}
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

---@param rules table
---@return function
local function argcheck(rules)
   validate(rules)
   local overloads = overloadsWith(rules)
   overloads.quiet, overloads.istype = true, env.istype ~= env.standardIstype and env.istype
   for _, each in ipairs(overloads) do overloads.quiet = overloads.quiet and each.quiet end
   if rules.doc or rules.help then doc(usage.ofRules(rules)) end
   if rules.debug then print(usage.ofRules(rules)) end
   return checker(overloads)
end

env.argcheck = argcheck
return argcheck
