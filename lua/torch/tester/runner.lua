-- Runs a Tester's tests and prints their progress and the report.
-- `io.write` is looked up on each use, because programs replace it to capture the text.
local colours = require '_host.colours'
local report = require('_host.traceback').report

local ipairs, tostring, xpcall, collectgarbage = ipairs, tostring, xpcall, collectgarbage
local concat, insert, format = table.concat, table.insert, string.format

local runner = {}

local WIDTH = 80
local BADGE_COLOURS = {
   WAIT = 'cyan', PASS = 'green', FAIL = 'red', ERROR = 'magenta', SKIP = 'yellow',
   ['+warning'] = 'yellow',
}

local function paint(text, colour)
   return colours[colour] .. text .. colours.none
end

local function badge(word)
   return '[' .. paint(word, BADGE_COLOURS[word]) .. ']'
end

local function counted(count, noun)
   return format('%d %s%s', count, noun, count == 1 and '' or 's')
end

local function caption(name, position, total)
   local counter = format('%' .. #tostring(total) .. 'd/%d ', position, total)
   local dots = ('.'):rep(WIDTH - #'  [WAIT]' - #counter - #name)
   return format('%s%s %s ', paint(counter, 'cyan'), name, dots)
end

local function attempt(tester, name)
   local test, known = tester.tests[name], #tester.errors
   if tester.rethrow then
      test()
   else
      local finished, problem = xpcall(test, report)
      if not finished then
         tester.testError[name] = 1
         insert(tester.errors, format('%s\n Function call failed\n%s\n', name, problem))
         return 'ERROR'
      end
   end
   return #tester.errors == known and 'PASS' or 'FAIL'
end

local function runTest(tester, name)
   if tester.disabledTests[name] then return 'SKIP' end
   tester._currentTestName = name
   if tester._setUp then tester._setUp(name) end
   local outcome = attempt(tester, name)
   if tester._tearDown then tester._tearDown(name) end
   collectgarbage()
   return outcome
end

local function runAll(tester, names)
   io.write('Running ' .. counted(#names, 'test') .. '\n')
   for position, name in ipairs(names) do
      local line = caption(name, position, #names)
      io.write(line .. badge('WAIT'))
      io.flush()
      local outcome = runTest(tester, name)
      io.write('\r' .. line .. badge(outcome) .. '\n')
      if outcome == 'PASS' and tester._warningCount[name] > 0 then
         io.write((' '):rep(WIDTH - #'[+warning]') .. badge('+warning') .. '\n')
      end
      if tester.earlyAbort and position < #names and (outcome == 'FAIL' or outcome == 'ERROR') then
         io.write('Aborting on first error, not all tests have been executed\n')
         return
      end
   end
end

-- How many of the named tests have a mark or a count above zero.
local function marked(marks, names)
   local count = 0
   for _, name in ipairs(names) do
      if marks[name] and marks[name] ~= 0 then count = count + 1 end
   end
   return count
end

local function writeSummary(tester, names, failures, errors)
   local warnings = marked(tester._warningCount, names) + (tester._warningCount[''] or 0)
   local disabled = marked(tester.disabledTests, names)
   local totals = {
      paint(counted(failures, 'failure'), failures > 0 and 'red' or 'green'),
      paint(counted(errors, 'error'), errors > 0 and 'magenta' or 'green'),
   }
   if warnings > 0 then insert(totals, paint(counted(warnings, 'warning'), 'yellow')) end
   if disabled > 0 then insert(totals, paint(disabled .. ' disabled', 'yellow')) end
   io.write(format('Completed %s in %s with %s\n', counted(tester.countasserts, 'assert'),
      counted(#names, 'test'), concat(totals, ' and ')))
end

local function writeDetails(tester)
   if #tester.errors + #tester.warnings == 0 then return end
   local rule = ('-'):rep(WIDTH) .. '\n'
   io.write(rule)
   for _, messages in ipairs{tester.errors, tester.warnings} do
      for _, message in ipairs(messages) do io.write(message .. '\n' .. rule) end
   end
end

---@param tester torch.Tester
---@param names string[] the tests to run, in order
---@return boolean passed
function runner.run(tester, names)
   tester.assertionPass, tester.assertionFail, tester.testError = {}, {}, {}
   for _, name in ipairs(names) do
      tester.assertionPass[name], tester.assertionFail[name] = 0, 0
      tester.testError[name], tester._warningCount[name] = 0, 0
   end
   runAll(tester, names)

   local asserts = 0
   for _, name in ipairs(names) do
      asserts = asserts + tester.assertionPass[name] + tester.assertionFail[name]
   end
   tester.countasserts = asserts
   local failures, errors = marked(tester.assertionFail, names), marked(tester.testError, names)
   writeSummary(tester, names, failures, errors)
   if not tester.summaryOnly then writeDetails(tester) end
   io.flush()
   return failures + errors == 0
end

return runner
