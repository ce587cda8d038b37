local check = require 'check'

-- Runs a tester; returns its report without colours and progress, and whether it passed.
local function run(tester, patterns)
   local text, write = '', io.write
   io.write = function(...) text = text .. table.concat{...} end -- luacheck: ignore 122
   local passed = pcall(tester.run, tester, patterns)
   io.write = write -- luacheck: ignore 122
   return text:gsub('\27%[[%d;]+m', ''):gsub('[^\n]*\r', ''), passed
end

-- What a failed assertion reports, or true.
local function finding(name, ...)
   local tester = torch.Tester()
   function tester._success() return true end
   function tester._failure(_, message) return message end
   return tester[name](tester, ...)
end

local function raise() error('boom', 0) end
local function idle() end

check.case('a warning outside any test shows no calls', function()
   local tester = torch.Tester()
   xpcall(function() tester:_warning('early') end, error)
   check.equal(tester.warnings, {'early\n'})
end)

check.case("a failure shows the test's line, and none of ours", function()
   local tester = torch.Tester()
   run(tester:add(function() tester:assertlt(1, 1) end, 'less'))
   check.equal(tester.errors[1]:gsub('\t[^\n]*_test%.lua[^\n]*', 'HERE') .. '',
               'less\nLT failed: 1 >= 1\nstack traceback:\nHERE')
   tester = torch.Tester()
   run(tester:add(function() return tester:assertlt(1, 1) end, 'tail'))
   check.equal(tester.errors, {'tail\nLT failed: 1 >= 1\n'})
end)

check.case('assertions report what they found', function()
   local one, two = torch.Tensor{1, 2}, torch.Tensor{1, 2.5}
   for _, case in ipairs{
      {'why\nBOOL violation condition=false', 'assert', false, 'why'},
      {'LT failed: 1 >= 1', 'assertlt', 1, 1}, {true, 'assertle', 1, 1},
      {'GT failed: 1 <= 1', 'assertgt', 1, 1}, {true, 'assertge', 1, 1},
      {'LE failed: 2 > 1', 'assertle', 2, 1}, {'GE failed: 1 < 2', 'assertge', 1, 2},
      {'EQ failed: a ~= b', 'asserteq', 'a', 'b'}, {'NE failed: 1 == 1', 'assertne', 1, 1},
      {'ALMOST_EQ failed: 1 ~= 2 with tolerance=0.5', 'assertalmosteq', 1, 2, 0.5},
      {true, 'eq', 1, 2, 'why', 1},
      {'why\nNE failed: 1 == 2 with tolerance=1', 'ne', 1, 2, 1, 'why'},
      {'EQ failed: a (string) ~= b (string)', 'eq', 'a', 'b'},
      {'EQ failed: values have different types (first: number, second: string)', 'eq', 1, '1'},
      {'TensorEQ(==) violation: max diff=0.5, tolerance=0', 'assertTensorEq', one, two},
      {'TensorNE(==) violation: max diff=0.5, tolerance=1', 'assertTensorNe', one, two, 1},
      {'StorageEQ(==) violation: max diff=0.5, tolerance=0', 'eq', one:storage(), two:storage()},
      {'The tensors have different types', 'eq', one, one:float()},
      {'The tensors have different dimensions', 'eq', one, one:view(1, 2)},
      {true, 'assertTensorEq', one, one:view(1, 2)},
      {'The tensors have different sizes', 'assertTensorEq', one, torch.Tensor()},
      {'Both tensors are empty', 'ne', torch.Tensor(), torch.Tensor()},
      {'At table location a.1: EQ failed: 1 ~= 2', 'assertTableEq', {a = {1}}, {a = {2}}},
      {'Entry b missing in first table (is 2 in second)', 'eq', {a = {1}}, {a = {2}, b = 2}},
      {'Entry 1 missing in second table (is false in first)', 'eq', {false}, {}},
      {'The tables are equal', 'assertTableNe', {one}, {one:clone()}},
      {true, 'assertError', raise}, {'ERROR violation: err=nil', 'assertError', idle},
      {true, 'assertNoError', idle}, {'ERROR violation: err=boom', 'assertNoError', raise},
      {true, 'assertErrorMsg', raise, 'boom'}, {true, 'assertErrorPattern', raise, '^bo+'},
      {'ERROR violation: err=boom', 'assertErrorObj', raise, idle},
   } do
      check.equal(finding(unpack(case, 2)), case[1], case[2])
   end
end)

check.case('bytes do not wrap round, and cycles end', function()
   check.equal(finding('eq', torch.ByteTensor{1}, torch.ByteTensor{2}, 1), true)
   local a, b = {}, {}
   a.self, b.self = a, b
   check.equal(finding('eq', a, b), true)
end)

check.case('wrong arguments raise', function()
   check.raises('tolerance cannot be negative', finding, 'eq', 1, 1, -1)
   check.raises('an extra number', finding, 'asserteq', 1, 1, 0.5)
   check.raises('an extra string', finding, 'eq', 1, 1, 'a', 'b')
   check.raises('Second argument should be a Tensor', finding, 'assertTensorEq', torch.ones(1), 1)
   local tester, suite = torch.Tester():add(idle, 'idle'), torch.TestSuite()
   check.raises('already exists', tester.add, tester, idle, 'idle')
   check.raises("Unrecognized test 'other'", tester.disable, tester, 'other')
   check.raises("Couldn't find test 'other'", tester.run, tester, 'other')
   suite.idle = idle
   check.equal(suite.idle, idle)
   check.raises('Test idle is already defined', function() suite.idle = raise end)
   check.raises('Nested tables', function() suite.inner = {} end)
   check.raises('Only functions', function() suite.count = 1 end)
end)

local function sample()
   local tester, suite, events = torch.Tester(), torch.TestSuite(), {}
   function suite.a() tester:assert(1) end
   function suite.b() tester:asserteq(1, 2) end
   suite.c, suite.d = raise, raise
   function suite._setUp(name) events[#events + 1] = name end
   function suite._tearDown() events[#events + 1] = '/' end
   return tester:add(suite):disable('d'), events
end

check.case('a run shows each outcome, then the totals and the details', function()
   local tester, events = sample()
   local text, passed = run(tester)
   local dots = (' %s '):format(('.'):rep(67))
   local summary = table.concat({
      'Running 4 tests', '1/4 a' .. dots .. '[PASS]', (' '):rep(70) .. '[+warning]',
      '2/4 b' .. dots .. '[FAIL]', '3/4 c' .. dots .. '[ERROR]', '4/4 d' .. dots .. '[SKIP]',
      'Completed 2 asserts in 4 tests with 1 failure and 1 error and 1 warning and 1 disabled', '',
   }, '\n')
   check.equal({text:sub(1, #summary), passed, table.concat(events)}, {summary, false, 'a/b/c/'})
   check.truthy(text:find('%-\nb\nEQ failed: 1 ~= 2\n[^\n]*\n[^\n]*tester_test.lua:%d+'), text)
   check.truthy(text:find('-\nc\n Function call failed\nboom\n', 1, true), text)
   check.equal(text:find('runner.lua', 1, true), nil)
   tester:setSummaryOnly(true)
   check.equal(run(tester), summary)
end)

check.case('patterns choose tests, and options end a run early', function()
   check.equal(select(2, run(sample(), {'^a', 'd'})), true)
   for _, option in ipairs{'setEarlyAbort', 'setRethrowErrors'} do
      local tester = sample()
      tester[option](tester, true)
      local text, passed = run(tester)
      check.equal({passed, text:find('3/4'), text:find('Aborting') ~= nil},
         {false, nil, option == 'setEarlyAbort'})
   end
end)

check.done()
