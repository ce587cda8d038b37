-- Single measurements beside the workloads. Each prints its figures on one line.
-- Usage: th measurements.lua NAME [ARGUMENTS]. All but `fused` run on Torch7 too.
require 'torch'
torch.setdefaulttensortype('torch.FloatTensor')

local measurements = {}

local function bestSeconds(runs, f)
   local best = math.huge
   f()
   for _ = 1, runs do
      local timer = torch.Timer()
      f()
      best = math.min(best, timer:time().real)
   end
   return best
end

local function megabytes(field)
   local file = assert(io.open('/proc/self/status'))
   local kilobytes = file:read('*a'):match(field .. ':%s*(%d+)')
   file:close()
   return kilobytes / 1024
end

-- The best GFLOP/s over a few large square products.
function measurements.gemm()
   local best = 0
   for _, n in ipairs{1024, 2048, 3072} do
      local a, b, c = torch.rand(n, n), torch.rand(n, n), torch.Tensor(n, n)
      best = math.max(best, 2e-9 * n ^ 3 / bestSeconds(4, function() c:mm(a, b) end))
   end
   return best
end

-- Five operations, as separate calls and as an expression.
local FIVE_OPERATIONS = {
   arithmetic = {
      function(y, a, b, c) y:cmul(a, b):add(c):mul(0.5):add(1):cmul(a) end,
      function(E, a, b, c) return ((E(a) * b + c) * 0.5 + 1) * a end,
   },
   exp = {
      function(y, a, b, c) y:cmul(a, b):add(c):exp():mul(0.5):add(1) end,
      function(E, a, b, c) return E.exp(E(a) * b + c) * 0.5 + 1 end,
   },
}

-- Seconds on 16M floats: separate, and fused.
function measurements.fused(name)
   local E, calls, expression = require('mkltorch').expr, unpack(FIVE_OPERATIONS[name])
   local n = 2 ^ 24
   local a, b, c = torch.rand(n), torch.rand(n), torch.rand(n)
   local separate, fused = torch.Tensor(n), torch.Tensor(n)
   local separateSeconds = bestSeconds(10, function() calls(separate, a, b, c) end)
   local fusedSeconds = bestSeconds(10, function() E.assign(fused, expression(E, a, b, c)) end)
   assert(separate:csub(fused):abs():max() < 1e-5, 'the fused result differs')
   return separateSeconds, fusedSeconds
end

-- Training steps of AlexNet's features: seconds a step, peak MB, and MB after step 5 and at the
-- end.
function measurements.alexnet(batch, steps)
   require 'nn'
   local net, planes = nn.Sequential(), 3
   for _, layer in ipairs{{64, 11, 4, 2, true}, {192, 5, 1, 2, true}, {384, 3, 1, 1},
                          {256, 3, 1, 1}, {256, 3, 1, 1, true}} do
      local out, k, stride, pad, pool = unpack(layer)
      net:add(nn.SpatialConvolution(planes, out, k, k, stride, stride, pad, pad)):add(nn.ReLU(true))
      if pool then net:add(nn.SpatialMaxPooling(3, 3, 2, 2)) end
      planes = out
   end
   local input, done, early = torch.rand(tonumber(batch), 3, 224, 224), 0, 0
   local seconds = bestSeconds(tonumber(steps), function()
      net:zeroGradParameters()
      net:backward(input, net:forward(input))
      done = done + 1
      if done <= 5 then early = megabytes('VmRSS') end
   end)
   return seconds, megabytes('VmHWM'), early, megabytes('VmRSS')
end

io.write(table.concat({measurements[arg[1]](unpack(arg, 2))}, ' '), '\n')
