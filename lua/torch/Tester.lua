-- torch.Tester: holds tests and records what their assertions find.
local torch = require 'torch'
local assertions = require 'torch.tester.assertions'
local errors = require '_host.errors'
local sortedKeys = require('_host.tables').keys

local error, ipairs, pairs, require, tostring, type = error, ipairs, pairs, require, tostring, type
local fail, insert, getinfo, traceback = errors.fail, table.insert, debug.getinfo, debug.traceback

local FIXTURES = {_setUp = 'set-up', _tearDown = 'tear-down'}

local Tester = torch.class('torch.Tester')
for name, assertion in pairs(assertions) do Tester[name] = assertion end

function Tester:__init()
   self.tests, self.disabledTests = {}, {}
   self.errors, self.warnings = {}, {}
   self.assertionPass, self.assertionFail, self.testError, self._warningCount = {}, {}, {}, {}
   self._currentTestName = ''
   self._assertTensorEqIgnoresDims = true
end

---@param enabled boolean whether a run ends at the first test that does not pass
function Tester:setEarlyAbort(enabled)
   self.earlyAbort = enabled
end

---@param enabled boolean whether errors and failures are raised instead of being recorded
function Tester:setRethrowErrors(enabled)
   self.rethrow = enabled
end

---@param enabled boolean whether the report leaves out the text of errors and warnings
function Tester:setSummaryOnly(enabled)
   self.summaryOnly = enabled
end

local function tally(self, counts)
   local name = self._currentTestName
   counts[name] = (counts[name] or 0) + 1
end

-- A message between the name of the running test and the two outermost calls in that test.
local function located(self, message)
   local name = self._currentTestName
   if name == '' then return message .. '\n' end
   local level = 1
   while getinfo(level) and errors.isLibrary(getinfo(level, 'S').source) do level = level + 1 end
   -- A test that ends in a tail call has left no frame.
   local hasFrame = getinfo(level) and getinfo(level, 'f').func ~= xpcall
   local calls = hasFrame and traceback('', level):match('\n([^\n]+\n[^\n]+)\n[^\n]+xpcall')
   return name .. '\n' .. message .. '\n' .. (calls or '')
end

-- Every assertion ends in `_success` or `_failure` and returns its results; programs override both.
function Tester:_success()
   tally(self, self.assertionPass)
   return true
end

function Tester:_failure(message)
   if self.rethrow then fail(message) end
   tally(self, self.assertionFail)
   insert(self.errors, located(self, message))
   return false
end

-- Every assertion passes through here; totem overrides it.
function Tester:_assert_sub(holds, message)
   if holds then return self:_success() end
   return self:_failure(message)
end

function Tester:_warning(message)
   tally(self, self._warningCount)
   insert(self.warnings, located(self, message))
end

local function addFunction(self, test, name)
   if type(test) == 'table' then fail('Nested sets of tests are not supported') end
   if type(test) ~= 'function' then
      fail('Only tables of functions and functions supported; test %s is a %s', name, type(test))
   end
   if FIXTURES[name] then
      if self[name] then fail('Only one %s function allowed', FIXTURES[name]) end
      self[name] = test
   else
      if self.tests[name] then fail('Test with name %s already exists!', name) end
      self.tests[name] = test
   end
end

---Adds one test, or a suite of them. `_setUp` and `_tearDown` run around each of the others.
---@param tests function|table
---@param name? string for a single function
---@return torch.Tester self
function Tester:add(tests, name)
   if type(tests) ~= 'table' then
      addFunction(self, tests, tostring(name or 'unknown'))
      return self
   end
   if name ~= nil then fail('Name parameter is forbidden for a table of tests') end
   if not tests.__isTestSuite then
      self:_warning('Should use TestSuite rather than plain lua table')
   end
   local byName = tests.__isTestSuite and tests.__tests or tests
   for _, key in ipairs(sortedKeys(byName)) do addFunction(self, byName[key], tostring(key)) end
   return self
end

local function listOfNames(method, names)
   if type(names) == 'string' then return {names} end
   if type(names) == 'table' then return names end
   fail('Tester:%s: expected the name of a test or a list of names, got %s', method, type(names))
end

---Makes runs skip some tests.
---@param names string|string[]
---@return torch.Tester self
function Tester:disable(names)
   names = listOfNames('disable', names)
   for _, name in ipairs(names) do
      if not self.tests[name] then fail("Unrecognized test '%s'", tostring(name)) end
   end
   for _, name in ipairs(names) do self.disabledTests[name] = true end
   return self
end

local function matching(tests, patterns)
   local chosen = {}
   for _, pattern in ipairs(patterns) do
      local found = false
      for name in pairs(tests) do
         if name:match(pattern) then chosen[name], found = true, true end
      end
      if not found then fail("Couldn't find test '%s'", pattern) end
   end
   return chosen
end

---Runs tests in the order of their names, prints a report, and raises unless all passed.
---@param patterns? string|string[] Lua patterns that choose the tests; all by default
---@return 0
function Tester:run(patterns)
   local chosen = self.tests
   if patterns ~= nil then chosen = matching(chosen, listOfNames('run', patterns)) end
   if not require('torch.tester.runner').run(self, sortedKeys(chosen)) then
      error('An error was found while running tests!', 2)
   end
   return 0
end

return Tester
