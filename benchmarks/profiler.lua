-- What `th --profile` costs, on the programs where it costs most: th benchmarks/profiler.lua
require 'nn'
local profiler = require 'jit.p'

local ROUNDS = 5
local workloads = {}

workloads['tiny operations'] = function()
   local a, b, total = torch.rand(8), torch.rand(8), 0
   for _ = 1, 1e7 do
      a:add(b)
      a:mul(0.5)
      total = total + a:sum()
   end
   return total
end

local function training(width, batch, steps)
   return function()
      local net = nn.Sequential():add(nn.Linear(width, width)):add(nn.Tanh())
         :add(nn.Linear(width, 1))
      local loss, x, y = nn.MSECriterion(), torch.rand(batch, width), torch.rand(batch, 1)
      for _ = 1, steps do
         loss:forward(net:forward(x), y)
         net:zeroGradParameters()
         net:backward(x, loss:backward(net.output, y))
         net:updateParameters(0.001)
      end
   end
end
workloads['tiny network'] = training(4, 1, 1e5)
workloads['large network'] = training(512, 128, 60)

workloads['element by element'] = function()
   local matrix, total = torch.rand(100, 100), 0
   for _ = 1, 500 do
      for i = 1, 100 do
         for j = 1, 100 do total = total + matrix[i][j] end
      end
   end
   return total
end

-- Both sides compile afresh, since starting the profiler drops all compiled code.
local function seconds(workload)
   jit.flush()
   local start = os.clock()
   workload()
   return os.clock() - start
end

torch.setnumthreads(1)
local report = os.tmpname()
for name, workload in pairs(workloads) do
   local plain, profiled = math.huge, math.huge
   for _ = 1, ROUNDS do
      plain = math.min(plain, seconds(workload))
      profiler.start('l', report)
      profiled = math.min(profiled, seconds(workload))
      profiler.stop()
   end
   io.write(('%-20s%7.3f s, profiled%7.3f s: %+.0f%%\n'):format(name, plain, profiled,
                                                               100 * (profiled / plain - 1)))
end
os.remove(report)
