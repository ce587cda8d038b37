-- torch.TestSuite: a table of tests in which a name cannot be used twice by mistake.
local torch = require 'torch'
local fail = require('_host.errors').fail

local setmetatable, tostring, type = setmetatable, tostring, type

local function define(suite, name, test)
   if suite.__tests[name] then fail('Test %s is already defined.', tostring(name)) end
   if type(test) == 'table' then fail('Nested tables of tests are not supported') end
   if type(test) ~= 'function' then
      fail('Only functions are supported as members of a TestSuite; %s is a %s', tostring(name),
         type(test))
   end
   suite.__tests[name] = test
end

---@return table suite for `Tester:add`
function torch.TestSuite()
   local tests = {}
   local suite = {__isTestSuite = true, __tests = tests}
   return setmetatable(suite, {__index = tests, __newindex = define})
end

return torch.TestSuite
