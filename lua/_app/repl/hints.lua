-- Advice for an entry that failed because it was written as Python.
local names = require '_app.repl.names'
local torch = require 'torch'
local exists = require('_host.require').exists

local COMPARISONS = {['>'] = 'gt', ['<'] = 'lt', ['>='] = 'ge', ['<='] = 'le'}
local WORDS = {
   len = 'the length of a table is #t, and that of a tensor x:size(1)',
   range = 'a loop is written for i = 1, n do ... end',
   shape = 'the sizes of a tensor are x:size(), and one of them is x:size(1)',
}

local rules = {}

function rules.zero(_, problem)
   if problem:find('index 0 out of range') or problem:find('dimension 0 out of range') then
      return 'indices and dimensions count from 1'
   end
end

function rules.dot(text)
   for owner, method, first in text:gmatch('([%a_][%w_.]*)%.([%a_][%w_]*)%s*%(%s*([%w_.]*)') do
      local value = names.resolve(owner)
      if torch.typename(value) and type(names.field(value, method)) == 'function'
         and method ~= 'new' and first ~= owner then
         return ('a method is called with a colon: %s:%s(...)'):format(owner, method)
      end
   end
end

function rules.comparison(text, problem)
   if not problem:find('attempt to compare') then return end
   for owner, operator, other in text:gmatch('([%a_][%w_.]*)%s*([<>]=?)%s*(%-?[%w_.]+)') do
      if torch.isTensor((names.resolve(owner))) then
         return ('tensors are compared by methods: %s:%s(%s)'):format(owner, COMPARISONS[operator],
                                                                      other)
      end
   end
end

function rules.package(_, problem)
   local name = problem:match("attempt to index global '([%w_]+)' %(a nil value%)")
   if name and exists(name) then return ("load it first: %s = require '%s'"):format(name, name) end
end

function rules.word(text, problem)
   if problem:find('^syntax error') and text:find('!=', 1, true) then
      return "'not equal' is written ~="
   end
   return WORDS[problem:match("attempt to %a+ %a+ '(%a+)' %(a nil value%)")]
end

---@param text string the entry
---@param problem string its error
---@return string problem with a line of advice, if there is any
return function(text, problem)
   for _, rule in ipairs{'dot', 'zero', 'comparison', 'package', 'word'} do
      local hint = rules[rule](text, problem)
      if hint then return problem .. '\nhint: ' .. hint end
   end
   return problem
end
