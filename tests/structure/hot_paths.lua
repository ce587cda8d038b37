-- Runs one hot path. Prints how many traces began in its loop, how many were made in all, the bytes
-- that a round allocates, and how many instructions it interprets, with the compiler and without.
require 'nn'
local traces = require '_host.traces'
local util = require 'jit.util'

local WARM_UP, ROUNDS = 5000, 1000
local a, b, c = torch.rand(4, 4), torch.rand(4, 4), torch.zeros(4, 4)
local x, y = torch.rand(4), torch.zeros(4)
local list = {1, 2, 3, 4, 5, 6, 7, 8}
local net = nn.Sequential():add(nn.Linear(4, 4)):add(nn.Tanh()):add(nn.Linear(4, 4))
local criterion = nn.MSECriterion()

local PATHS = {}

function PATHS.elements(rounds)
   for i = 1, rounds do y[i % 4 + 1] = a[i % 4 + 1][2] + b[{1, 2}] end
end

function PATHS.views(rounds)
   for _ = 1, rounds do y[1] = a:narrow(1, 2, 2):t():select(1, 1)[1] end
end

function PATHS.reshaping(rounds)
   for _ = 1, rounds do y[1] = a:view(16)[3] end
end

function PATHS.maths(rounds)
   for _ = 1, rounds do c:copy(a):add(0.5, b):cmul(b):mul(2) end
end

function PATHS.rows(rounds)
   for i = 1, rounds do c[i % 4 + 1]:add(0.5, a[i % 4 + 1]) end
end

-- Too much for one trace.
local BODY = ('c[k]:add(0.5, a[k]) y:mv(b, c[k]) c[k]:cmul(x, y):zero() '):rep(8)
PATHS.long = loadstring(([[
   local a, b, c, x, y = ...
   return function(rounds)
      for i = 1, rounds do local k = i %% 4 + 1 %s end
   end]]):format(BODY))(a, b, c, x, y)

-- This function's first trace does not reach its end.
local isCold = true
local function firstOf(row)
   if isCold then os.clock() end
   return row[1]
end

local function warmUp()
   for _ = 1, WARM_UP do firstOf(x) end
   isCold = false
end
jit.off(warmUp)

function PATHS.warmed(rounds)
   if isCold then warmUp() end
   for i = 1, rounds do y[1] = firstOf(a[i % 4 + 1]) end
end

function PATHS.products(rounds)
   for _ = 1, rounds do
      c:mm(a, b)
      y:mv(a, x)
      y[1] = x:dot(x)
   end
end

function PATHS.training(rounds)
   for _ = 1, rounds do
      net:zeroGradParameters()
      criterion:forward(net:forward(x), y)
      net:backward(x, criterion:backward(net.output, y))
      net:updateParameters(0.01)
   end
end

-- The layer's own loop starts a trace, which must reach the layer's end.
local looping = nn.Sequential():add(nn.Identity())
looping:get(1).updateOutput = function(_, input)
   for i = 1, 16 do c[i % 4 + 1][1] = i end
   return c:copy(a):add(0.5, b):cmul(b):mul(2) and input
end

function PATHS.layer(rounds)
   for _ = 1, rounds do looping:forward(x) end
end

function PATHS.pairs(rounds)
   for _ = 1, rounds do
      for key, value in pairs(list) do list[key] = -value end
   end
end

-- LuaJIT compiles no loop that makes closures, so this shows that the measure can fail.
function PATHS.closures(rounds)
   for i = 1, rounds do list[1] = function() return i end end
end

local path, origins, own, all = PATHS[arg[1]], {}, 0, 0

-- Compiled code calls no hook.
local function interpreted(rounds)
   local count = 0
   debug.sethook(function() count = count + 1 end, '', 1)
   path(rounds)
   debug.sethook()
   return count / rounds
end

local function allocated(rounds)
   collectgarbage('stop')
   local before = collectgarbage('count')
   path(rounds)
   return 1024 * (collectgarbage('count') - before) / rounds
end

local function note(event, trace, origin)
   if event == 'start' then origins[trace] = origin end
   if event == 'stop' and util.traceinfo(trace).linktype ~= 'stitch' then
      own, all = own + (origins[trace] == path and 1 or 0), all + 1
   end
end

traces.listen(note)
path(WARM_UP)
traces.listen()
local bytes, remaining = allocated(ROUNDS), interpreted(ROUNDS)
jit.off()
jit.flush()
print(own, all, bytes, remaining, interpreted(10))
