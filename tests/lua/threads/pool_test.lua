local check = require 'check'
local nn = require 'nn'
local paths = require 'paths'
local tds = require 'tds'
local threads = require 'threads'
local torch = require 'torch'

local copying, greetings = threads(2, function() end, function(index) return index, 'hello' end)
threads.serialization('threads.sharedserialize')
local sharing = threads.Threads(2)

local function run(pool, job, ...)
   local results
   pool:addjob(job, function(...) results = {n = select('#', ...), ...} end, ...)
   pool:synchronize()
   return unpack(results, 1, results.n)
end

check.case('arguments and results cross, nils included', function()
   check.equal(greetings, {{1, 'hello'}, {2, 'hello'}})
   check.equal(select('#', run(copying, function(...) return ... end, nil, 2, nil)), 3)
end)

check.case('specific jobs run on their worker', function()
   copying:specific(true)
   for _, index in ipairs{2, 1, 2} do
      copying:addjob(index, function() return _G.__threadid end,
                     function(id) check.equal(id, index) end)
   end
   check.raises('thread index expected', copying.addjob, copying, 3, print)
   copying:specific(false)
end)

check.case('packages and their functions cross by name', function()
   local ones, Float, Linear, floor = torch.ones, torch.FloatTensor, nn.Linear, math.floor
   check.equal({run(copying, function()
      return paths.basename('a/b'), ones(3):sum(), Float(2):type(), Linear(2, 3).bias:size(1),
         floor(1.5)
   end)}, {'b', 3, 'torch.FloatTensor', 3, 1})
end)

check.case('tensors are copied or shared', function()
   local x = torch.zeros(4)
   local half = x:narrow(1, 3, 2)
   run(copying, function() x:fill(9) end)
   check.equal(run(sharing, function() half:fill(1) return x:sum() end), 2)
   check.equal(x, {0, 0, 1, 1})
   check.truthy(rawequal(run(sharing, function() return x end):storage(), x:storage()))
   check.equal(run(sharing, function() return torch.Tensor() end):dim(), 0)
end)

check.case('a module shares its parameters', function()
   local layer = nn.Linear(2, 2)
   run(sharing, function() layer.bias:fill(7) end)
   check.equal(layer.bias, {7, 7})
end)

check.case('counters are shared and safe functions exclude each other', function()
   local counter, total = tds.AtomicCounter(), torch.zeros(1)
   local add = threads.safe(function() for _ = 1, 1e4 do total:add(1) end end)
   for _ = 1, 6 do
      sharing:addjob(function() for _ = 1, 1e4 do counter:inc() end add() end)
   end
   sharing:synchronize()
   check.equal({counter:get(), total[1]}, {6e4, 6e4})
end)

check.case('workers multiply matrices at the same time', function()
   local a = torch.rand(200, 200)
   local wanted = (a * a):exp():sum()
   for _ = 1, 8 do
      sharing:addjob(function() torch.setnumthreads(2) return (a * a):exp():sum() end,
                     function(sum) check.near(sum / wanted, 1, 1e-10) end)
   end
   sharing:synchronize()
end)

check.case('a failed job leaves the others to finish', function()
   local done = 0
   check.raises('callback] ', function()
      copying:addjob(function() error('broken') end)
      copying:addjob(function() end, function() done = done + 1 end)
      copying:synchronize()
   end)
   copying:synchronize()
   check.equal(done, 1)
   check.raises('Unwritable', run, copying, function() return io.stdout end)
   check.raises('no job', copying.dojob, copying)
   check.raises('no start', threads.Threads, 2, function() error('no start') end)
end)

check.case('a thread finds queues and locks by id', function()
   local mutex, condition = threads.Mutex(), threads.Condition()
   local queue = threads.Queue(1, 'threads.serialize')
   mutex:lock()
   local thread = threads.Thread(([[
      local threads = require 'threads'
      local mutex = threads.Mutex(%d)
      mutex:lock() threads.Condition(%d):signal() mutex:unlock()
      threads.Queue(%d):addjob(function(x) return x + 1 end, 4)
   ]]):format(mutex:id(), condition:id(), queue:id()))
   condition:wait(mutex)
   mutex:unlock()
   check.equal(queue:dojob(), 5)
   thread:free()
   check.raises('not locked', mutex.unlock, mutex)
end)

check.case('a terminated pool refuses jobs', function()
   copying:terminate()
   check.raises('not running', copying.addjob, copying, print)
end)

check.done()
