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

check.done()
