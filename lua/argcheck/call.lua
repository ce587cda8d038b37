-- Runs one call of a checked function: finds the rules that fit, and delivers their values.
local env = require 'argcheck.env'
local fail = require('_host.errors').fail
local match = require 'argcheck.match'
local usage = require 'argcheck.usage'
local select, unpack = select, unpack

local CALL_FORMS = {match.ordered, match.named}

local function applyDefaults(rules, fit)
   for i = 1, #rules do
      if fit[i] == nil then fit[i] = rules[i].default end
      if fit[i] == nil and rules[i].defaultf then fit[i] = rules[i].defaultf() end
   end
   for i = 1, #rules do
      local source = rules[i].defaulta
      if fit[i] == nil and source then fit[i] = fit[match.numberOf(rules, source)] end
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

---@param overloads table[] sets of rules, with `quiet`, and `istype` if a program has replaced it
---@param ... any the arguments
---@return any ...
return function(overloads, ...)
   local given, count, istype = {...}, select('#', ...), overloads.istype or env.standardIstype
   for form = 1, #CALL_FORMS do
      for i = 1, #overloads do
         local fit, isNamedMethod = CALL_FORMS[form](overloads[i], given, count, istype)
         if fit then return finish(overloads[i], fit, isNamedMethod) end
      end
   end
   local message = usage.ofFailure(overloads, ...)
   if overloads.quiet then return false, message end
   fail(message .. '\ninvalid arguments!')
end
