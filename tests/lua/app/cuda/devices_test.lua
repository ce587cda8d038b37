-- Several pretend devices, and the containers and collectives that use them.
local check = require 'check'

require('_app.cuda').enable(3)
local cutorch = require 'cutorch'
local nccl = require 'nccl'
local nn = require 'nn'

local function randn(...) return torch.randn(...):cuda() end

check.case('tensors stay on the device that made them', function()
   local second = cutorch.withDevice(2, function() return randn(2, 2) end)
   check.equal({cutorch.getDeviceCount(), cutorch.getDevice()}, {3, 1})
   check.equal({second:getDevice(), second[1]:getDevice(), second:clone():getDevice()}, {2, 2, 1})
   check.raises('inside', cutorch.withDevice, 3, function() error('inside') end)
   check.equal(cutorch.getDevice(), 1)
   check.equal(nn.GPU(nn.Linear(2, 2), 3):cuda():get(1).weight:getDevice(), 3)
end)

check.case('each device has its own generator', function()
   local function draw(id)
      return cutorch.withDevice(id, function() return randn(3):uniform() end)
   end
   cutorch.manualSeedAll(5)
   check.equal(draw(1), draw(2))
end)

local function network()
   return nn.Sequential():add(nn.Linear(3, 4)):add(nn.BatchNormalization(4)):add(nn.Tanh()):cuda()
end

check.case('a DataParallelTable sums the gradients of its shares, step after step', function()
   local plain = network()
   local parallel = nn.DataParallelTable(1, true, true):add(plain:clone(), {1, 2, 3}):cuda()
   local ours, ourGradient = parallel:getParameters()
   local theirs, theirGradient = plain:getParameters()
   for step = 1, 3 do
      local x, dy, outputs, gradInputs = randn(8, 3), randn(8, 4), {}, {}
      plain:zeroGradParameters()
      for i, rows in ipairs{{{1, 3}}, {{4, 6}}, {{7, 8}}} do
         outputs[i] = plain:forward(x[rows]):clone()
         gradInputs[i] = plain:backward(x[rows], dy[rows]):clone()
      end
      parallel:zeroGradParameters()
      check.near(parallel:forward(x), torch.cat(outputs, 1), 1e-4)
      if step == 2 then
         parallel:updateGradInput(x, dy)
         parallel:accGradParameters(x, dy)
      else
         parallel:backward(x, dy)
      end
      check.near({parallel.gradInput, ourGradient}, {torch.cat(gradInputs, 1), theirGradient}, 1e-3)
      theirs:add(-0.1, theirGradient)
      ours:copy(theirs)
   end
   check.equal({parallel.output:type(), parallel.output:getDevice()}, {'torch.CudaTensor', 1})
   parallel:evaluate()
   check.equal(parallel.impl:exec(function(m) return {m.train, m:get(1).weight:getDevice()} end),
               {{false, 1}, {false, 2}, {false, 3}})
   check.equal(parallel:clone():forward(randn(1, 3)):size(), {1, 4})
end)

check.case('it takes tables, small batches, shared weights and no gradInput', function()
   local first = nn.Linear(2, 2)
   local twins = nn.ParallelTable():add(first):add(first:clone()):cuda()
   twins:get(2):share(twins:get(1), 'weight', 'bias', 'gradWeight', 'gradBias')
   twins:zeroGradParameters()
   local parallel = nn.DataParallelTable(1):add(twins:clone(), {1, 2, 3})
   local x = {randn(2, 2), randn(2, 2)}
   check.near(parallel:forward(x), twins:forward(x), 1e-5)
   parallel.gradInput = nil
   check.equal(parallel:backward(x, x), nil)
   twins:backward(x, x)
   check.near({parallel:parameters()}, {twins:parameters()}, 1e-5)
end)

check.case("nccl's collectives", function()
   local function pair() return {torch.CudaTensor{1, 2}, torch.CudaTensor{10, 20}} end
   local function after(name, ...)
      local inputs = pair()
      nccl[name](inputs, ...)
      return inputs
   end
   check.equal(after('allReduce'), {{11, 22}, {11, 22}})
   check.equal(after('reduce', nil, true, 2), {{1, 2}, {11, 22}})
   check.equal(after('bcast', true), {{1, 2}, {1, 2}})
   local alone, result = torch.CudaTensor{{1, 2}, {3, 4}}:t(), randn(4)
   nccl.allReduce({alone}, {result})
   nccl.allReduce{alone}
   check.equal({alone, result}, {{{1, 3}, {2, 4}}, {1, 3, 2, 4}})
   local wide, narrow = {randn(4), randn(2, 2)}, {randn(1), randn(1)}
   nccl.allGather(pair(), wide)
   nccl.reduceScatter(pair(), narrow)
   check.equal({wide, narrow}, {{{1, 2, 10, 20}, {{1, 2}, {10, 20}}}, {{11}, {22}}})
   check.raises('input 2 has 3 elements', nccl.allReduce, {randn(2), randn(3)})
   check.raises('invalid root', nccl.bcast, pair(), false, 3)
end)

check.done()
