local backlog = require '_tensor.backlog'
local check = require 'check'
local ffi = require 'ffi'
require 'nngraph'

-- However busy the machine is, the backlog must not rest.
local crowding = require '_backend.simd.crowding'
local newAccount = crowding.new
function crowding.new() return newAccount(math.huge) end

torch.setnumthreads(2)
if not (require('_backend.simd').available() and require('_backend.simd.target').hasMultiplyAdd
        and require('_backend.simd.deferral').start()) then
   return check.skip('it needs x86, POSIX threads and generated products')
end

local gemm = require('_backend.simd.gemm.products').gemm
local team = require('_backend.simd.helpers').team
local errand = ffi.cast('void *', team.errand)

-- With no thread to take them, calls run only when they are waited for, which is the worst case.
local function lazily(name, body)
   check.case(name, function()
      team.errand = nil
      body()
      backlog.settle()
      team.errand = errand
   end)
end

-- Gives a product that is still to be done, whose elements will be 128, and its first factor.
local function product(rows)
   local a, b = torch.ones(rows or 64, 64), torch.ones(64, 512)
   local c = torch.zeros(a:size(1), 512)
   gemm(c, 0, 2, a, b)
   check.truthy(backlog.isOpen)
   return c, a
end

local function throughAFile(storage)
   local file = torch.MemoryFile():binary()
   file:writeDouble(storage)
   return file:seek(1):readDouble()
end

for name, read in pairs{
   indexing = function(c) return c[1][1] end,
   ['its storage'] = function(c) return c:storage()[1] end,
   ['a window on that'] = function(c) return torch.Storage(c:storage(), 1, 1)[1] end,
   totable = function(c) return c:totable()[1][1] end,
   ["the storage's totable"] = function(c) return c:storage():totable()[1] end,
   ['a sum'] = function(c) return c:sum() / c:nElement() end,
   ['sums of columns'] = function(c) return c:sum(1)[1][1] / 64 end,
   sorting = function(c) return c:sort()[1][1] end,
   ['a cast'] = function(c) return c[1]:int()[1] end,
   ['a copy'] = function(c) return c:clone()[1][1] end,
   ['a transposing kernel'] = function(c) return c:sub(1, 32, 1, 32):t():clone()[1][1] end,
   LAPACK = function(c) return 1 / torch.inverse(c:sub(1, 1, 1, 1))[1][1] end,
   data = function(c) return c:data()[0] end,
   cdata = function(c) return c:cdata().storage.data[0] end,
   saving = function(c) return torch.deserialize(torch.serialize(c))[1][1] end,
   ['a file'] = function(c) return throughAFile(c:storage()) end,
   growing = function(c) return c:resize(1000, 512)[1][1] end,
   printing = function(c) return tonumber(tostring(c:sub(1, 1, 1, 1)):match('%d+')) end,
} do
   lazily('a result is complete for ' .. name, function() check.equal(read((product())), 128) end)
end

for name, write in pairs{
   indexing = function(a) a[1][1] = 0 end,
   ['its storage'] = function(a) a:storage()[1] = 0 end,
   ['a formula'] = function(a) a:zero() end,
   ['a random fill'] = function(a) a:normal() end,
   apply = function(a) a:apply(function() return 0 end) end,
   data = function(a) a:data()[0] = 0 end,
   ['a file'] = function(a)
      local zeros = torch.CharStorage(8 * a:nElement() + 1)
      torch.MemoryFile(zeros, 'r'):binary():readDouble(a:storage())
   end,
} do
   lazily('a factor is read before it changes through ' .. name, function()
      local c, a = product()
      write(a)
      check.equal({c:min(), c:max()}, {128, 128})
   end)
end

lazily('a result is complete for another thread', function()
   local threads, seen = require 'threads', nil
   threads.Threads.serialization 'threads.sharedserialize'
   local pool = threads.Threads(1)
   local c = product()
   pool:addjob(function() return c[1][1] end, function(value) seen = value end)
   pool:terminate()
   check.equal(seen, 128)
end)

lazily('integers do not wait', function()
   local labels = torch.LongTensor{5}
   product()
   check.equal({labels[1], labels:size()[1], backlog.isOpen}, {5, 1, true})
end)

lazily('memory whose address is known is done at once', function()
   local known = torch.zeros(64, 512)
   local data = known:data()
   known:add((product()))
   check.equal(data[0], 128)
   local ones = torch.ones(2, 2)
   gemm(known:sub(1, 2, 1, 2), 0, 1, ones, product():sub(1, 2, 1, 2))
   check.equal(data[0], 256)
end)

lazily("apply's function may multiply into the tensor", function()
   local c, seen = torch.zeros(64, 512), {}
   local a, b = torch.ones(64, 64), torch.ones(64, 512)
   c[1]:narrow(1, 1, 2):apply(function(value)
      seen[#seen + 1] = value
      gemm(c, 1, 1, a, b)
   end)
   check.equal(seen, {0, 64})
end)

lazily('a timer counts what was asked for', function()
   for _, clock in ipairs{torch.Timer, torch.tic, sys.clock} do
      product()
      clock()
      check.equal(backlog.isOpen, false)
   end
end)

lazily('the memory of dropped operands is not given out while calls need it', function()
   for _, size in ipairs{8, 4096} do
      collectgarbage('count', collectgarbage())
      local a, b, others = torch.ones(64, 64), torch.ones(64, 512), {}
      local c = torch.zeros(64, 512)
      gemm(c, 0, 2, a, b)
      for _ = 1, 10 do c:view(-1):narrow(1, 1, size):add(torch.Tensor(size):fill(1)) end
      collectgarbage('count', collectgarbage())
      for i = 1, 2000 do others[i] = torch.LongTensor(size) end
      check.equal({c[1][1], torch.cat(others):max(), a:dim() + b:dim()}, {138, 0, 4})
   end
end)

lazily('threads are shared only once it is empty', function()
   local rows, index = torch.LongTensor(64, 4096), torch.LongTensor(64):fill(1)
   product()
   rows:index(1, index)
   check.equal(backlog.isOpen, false)
   product()
   torch.setnumthreads(2)
   check.equal(backlog.isOpen, false)
end)

lazily('calls keep their order when there are more than it holds', function()
   local x, wanted = product():sub(1, 1), 128
   for i = 1, 5 * backlog.LENGTH do
      x:mul(-1):add(i)
      wanted = i - wanted
   end
   check.equal({backlog.isOpen, x:max()}, {true, wanted})
end)

if not os.getenv('QEMU_CPU') then
   check.case('a forked child has the results, and goes on', function()
      ffi.cdef 'int fork(void); int waitpid(int, int *, int); void _exit(int);'
      for _ = 1, 20 do
         local c, status = product(100), ffi.new('int[1]', -1)
         local child = ffi.C.fork()
         if child == 0 then
            local knowsItIsAlone = team.ended > 0
            ffi.C._exit(knowsItIsAlone and c:add(1):min() - product():min() or 2)
         end
         ffi.C.waitpid(child, status, 0)
         check.equal(status[0], 256)
      end
   end)
end

local function train(threads)
   torch.setnumthreads(threads)
   torch.manualSeed(1)
   local x, h = nn.Identity()(), nn.Identity()()
   local gate = nn.Sigmoid()(nn.CAddTable(){nn.Linear(96, 96)(x), nn.Linear(96, 96)(h)})
   local cell = nn.gModule({x, h}, {nn.CMulTable(){gate, nn.Tanh()(nn.Linear(96, 96)(x))}})
   local weights, gradient = cell:getParameters()
   local input, state = torch.rand(24, 96), torch.zeros(24, 96)
   for step = 1, 600 do
      local output = cell:forward{input, state}
      cell:backward({input, state}, output - input)
      state = output:clone()
      if step % 7 == 0 then weights:add(-1e-3, gradient) gradient:zero() end
      if step % 50 == 0 then input[1][1] = output[2][2] end
   end
   return weights
end

check.case('threads that take the calls change no bit', function()
   local alone = train(1)
   for _, threads in ipairs{2, 5} do check.truthy(train(threads):equal(alone)) end
end)

check.done()
