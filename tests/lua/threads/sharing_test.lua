local check = require 'check'
local nn = require 'nn'
local tds = require 'tds'
local threads = require 'threads'
local torch = require 'torch'

threads.serialization('threads.sharedserialize')
local held = torch.Tensor()
local pool = threads.Threads(2, function() _G.held = held end)
pool:specific(true)

local function on(worker, job, ...)
   local results
   pool:addjob(worker, job, function(...) results = {...} end, ...)
   pool:synchronize()
   return unpack(results)
end

local function inTurns(count, job, ending)
   for i = 1, count do pool:addjob(i % 2 + 1, job, ending, i) end
   pool:synchronize()
end

check.case('a worker changes nested containers and the tensors in them', function()
   local x = torch.zeros(2)
   local hash = tds.Hash{list = {1, nil, 'three'}, x = x, gone = 1}
   local list = hash.list
   hash.self = hash
   on(1, function()
      hash.list:insert(tds.Hash{deep = torch.ones(2)})
      hash.x:resize(3):fill(4)
      hash.self.gone = nil
   end)
   collectgarbage()
   check.equal({#hash, #list, list[2], list[3], list[4].deep:sum()}, {3, 4, nil, 'three', 2})
   check.equal(x, {4, 4, 4})
   check.truthy(rawequal(hash.x, x) and rawequal(hash.list, list))
   check.truthy(rawequal(on(2, function() return hash end), hash))
end)

check.case('sharing changes no answer and no saved byte', function()
   local function exercise(share)
      local key, vec = torch.ones(1), tds.Vec(3, nil, 1)
      local hash = tds.Hash{[true] = 'yes', [1] = false, [0.5] = -1 / math.huge, ['\255'] = 2 ^ 63}
      hash[key], hash[vec] = 'tensor', 'vector'
      if share then on(1, function() return #hash end) end
      hash[false], hash[0], hash.inf = 0, 2 ^ 53, math.huge
      vec:insert(2, 7)
      vec:remove()
      vec:remove(9)
      vec[6] = 5
      vec:sort(function(a, b) return (a or 0) > (b or 0) end)
      vec:resize(4)
      return {hash[true], hash[1], 1 / hash[0.5], hash[key], hash[vec], vec:concat(' '),
              tostring(hash), torch.serialize(hash)}
   end
   check.equal(exercise(true), exercise(false))
end)

check.case('a loop over a hash goes on when its body shares the hash', function()
   local hash, seen = tds.Hash(), {}
   hash.a, hash.b = 1, 1
   for key, value in pairs(hash) do
      seen[key] = value
      on(1, function() hash.a, hash.b = 2, 2 end)
   end
   check.equal(seen.a + seen.b, 3)
end)

check.case('workers need no lock to write to different places', function()
   local hash, appended, placed = tds.Hash(), tds.Vec(), tds.Vec()
   inTurns(4, function(job)
      for i = job, 4000, 4 do
         hash[i], placed[i] = i, i
         appended:insert(i)
      end
      for _ in pairs(hash) do hash.churn = not hash.churn or nil end
      hash.churn = nil
   end)
   check.equal({#hash, #appended, #placed, placed[3999]}, {4000, 4000, 4000, 3999})
end)

check.case('a change of shape reaches the others', function()
   local x, argument, storage = torch.Tensor(), torch.zeros(2), torch.IntStorage()
   local view = argument:narrow(1, 1, 1)
   on(1, function(given)
      x:set(torch.range(1, 6):view(2, 3):t())
      given:resize(2000):fill(2)
      storage:resize(3):fill(1)
      _G.held:resize(2):fill(5)
   end, argument)
   check.equal(x, {{1, 4}, {2, 5}, {3, 6}})
   check.equal({argument:sum(), view[1], storage:totable(), held:sum()}, {4000, 2, {1, 1, 1}, 10})
   on(2, function() _G.held:resize(3)[3] = 1 end)
   check.equal(on(1, function() return _G.held:sum() end), 11)
   held:resize(1)
   check.equal(on(2, function() return _G.held:nElement() end), 1)
   check.raises('late', on, 1, function() x:resize(1) error('late') end)
   check.equal(x:nElement(), 1)
end)

check.case('jobs fill the rows of a tensor that a job sized', function()
   local rows = torch.Tensor()
   on(1, function() rows:resize(6, 2):zero() end)
   inTurns(6, function(i) rows[i]:resize(2):add(i) end)
   check.equal(rows:sum(), 42)
end)

check.case('jobs that resize one buffer do not write over each other', function()
   local buffer, layer, done = torch.Tensor(), nn.MulConstant(2), 0
   inTurns(40, function(i)
      buffer:resize(100 + i % 3):fill(i)
      layer:forward(buffer)
      require('sys').sleep(0.001)
      return i, buffer, layer.output:mean()
   end, function(i, batch, mean)
      check.equal({batch:size(1), batch:min(), batch:max(), mean}, {100 + i % 3, i, i, 2 * i})
      done = done + 1
   end)
   check.equal(done, 40)
end)

check.case('workers keep the buffers that each sized when it started', function()
   local empty, small = torch.Tensor(), torch.zeros(1)
   local loaders = threads.Threads(3, function(index)
      _G.own = {empty:resize(index):fill(index), small:resize(index + 1):fill(index)}
   end)
   loaders:specific(true)
   for index = 1, 3 do
      loaders:addjob(index, function() return _G.own[1]:sum(), _G.own[2]:sum() end, function(...)
         check.equal({...}, {index * index, index * (index + 1)})
      end)
   end
   loaders:terminate()
end)

check.case('a queued job keeps the view that it was given', function()
   local data, window = torch.zeros(8, 1), torch.Tensor()
   for i = 1, 8 do
      window:set(data[i])
      pool:addjob(1, function() window:fill(i) end)
   end
   pool:terminate()
   check.equal(data:view(8), {1, 2, 3, 4, 5, 6, 7, 8})
end)

check.done()
