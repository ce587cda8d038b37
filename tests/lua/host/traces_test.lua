local check = require 'check'
local traces = require '_host.traces'

check.case('a loop without a trace of its own is not unrolled without end', function()
   local total, step, isRare, made = torch.zeros(4), torch.ones(4), false, 0
   local function add()
      if isRare then total:add(step) end
      total:add(step)
   end
   local function interpret(rounds)
      for _ = 1, rounds do add() end
   end
   jit.off(interpret)
   interpret(1000)
   -- From here on no loop gets hot, so the side trace of the rare branch goes round this one.
   jit.opt.start('hotloop=30000')
   isRare = true
   traces.listen(function(event) made = made + (event == 'stop' and 1 or 0) end)
   for _ = 1, 20000 do add() end
   traces.listen()
   jit.opt.start('hotloop=56')
   check.equal(total[1], 41000)
   check.truthy(made < 60, made .. ' traces')
end)

check.case('a trace is cut among formulas, as a layer runs them', function()
   local add, total, cuts = require('_ops.map')('a, b', 'a + b'), torch.zeros(1), 0
   local step = torch.ones(1)
   local function four()
      add(total, total, step)
      add(total, total, step)
      add(total, total, step)
      add(total, total, step)
   end
   traces.listen(function(event, _, action, _, _, exit)
      local isAfterACut = event == 'start' and exit == -1
      if isAfterACut and debug.getinfo(action).source:find('cuts') then cuts = cuts + 1 end
   end)
   for _ = 1, 20000 do
      four()
      four()
      four()
   end
   traces.listen()
   check.equal(total[1], 240000)
   check.truthy(cuts > 0)
end)

check.done()
