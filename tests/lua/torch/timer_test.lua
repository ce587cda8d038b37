local check = require 'check'

local function work()
   local start = os.clock()
   repeat until os.clock() - start > 0.02
end

check.case('a timer passes for userdata and shows its state', function()
   local timer = torch.Timer()
   check.equal({type(timer), torch.type(timer)}, {'userdata', 'torch.Timer'})
   check.equal(tostring(timer), 'torch.Timer [status: running]')
   check.equal(tostring(timer:stop():stop()), 'torch.Timer [status: stopped]')
   check.equal(tostring(timer:resume():resume()), 'torch.Timer [status: running]')
end)

check.case('a timer counts only while it runs', function()
   local timer = torch.Timer()
   work()
   local first = timer:stop():time()
   check.truthy(first.real > 0 and first.user + first.sys > 0)
   work()
   check.equal(timer:time(), first)
   local outer = torch.Timer()
   local added = timer:resume():stop():time().real - first.real
   check.truthy(added > -1e-6 and added <= outer:time().real + 1e-6)
end)

check.case('a stopped timer stays stopped when reset', function()
   local timer = torch.Timer():stop():reset()
   timer:time().real = 5
   check.equal(timer:time(), {real = 0, user = 0, sys = 0})
end)

check.case('tic reads the calendar and toc subtracts', function()
   local before = os.time()
   check.truthy(torch.tic() >= before)
   check.truthy(torch.toc(before - 100) >= 100)
   check.raises('expected a number from torch.tic, got nil', torch.toc)
end)

check.done()
