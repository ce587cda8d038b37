-- Uses the extension in `sample`, in both styles.
local check = require 'check'
local ffi = require 'ffi'
local recorder = require '_ops.recorder'
local sample = require 'sample'
local C = sample.C

local HOT = tonumber(arg[1]) or 2000 -- enough calls to be compiled

check.case('a layer in the old style resizes its output', function()
   for _, type in ipairs{'torch.FloatTensor', 'torch.DoubleTensor'} do
      local layer = {output = torch.Tensor():type(type)}
      for _, x in ipairs{torch.randn(3), torch.randn(40, 50):t(), torch.randn(4, 5, 6)[{{}, 2}]} do
         x = x:type(type)
         check.truthy(rawequal(x.nn.Twice_updateOutput(layer, x), layer.output))
         check.equal(layer.output, x * 2)
      end
   end
   local x = torch.ones(2)
   check.raises('field output does not exist', x.nn.Twice_updateOutput, {}, x)
   check.raises('torch.DoubleTensor expected, got torch.IntTensor', x.nn.Twice_updateOutput, {},
                x:int())
end)

check.case('C takes tensors for userdata', function()
   check.equal({sample.typeOf(torch.Tensor())}, {'userdata', true, 'torch.DoubleTensor'})
   check.equal({sample.typeOf({})}, {'table', false})
   check.equal(sample.rankOfBox(torch.Tensor(1, 2, 3)), 3)
end)

check.case('lines along a dimension', function()
   local x, y = torch.range(1, 6):view(2, 3), torch.zeros(2, 1)
   sample.lastOfLines(x, y, 1)
   check.equal(y:totable(), {{3}, {106}})
   check.raises('inconsistent tensor size', sample.lastOfLines, x, y, 0)
end)

check.case('C makes tensors, and holds one that Lua has dropped', function()
   check.equal(sample.filled(3, 2):add(1):resize(4):totable(), {3, 3, 3, 0})
   for _, size in ipairs{3, 3000} do
      sample.keep(torch.range(5, size + 4))
      collectgarbage()
      collectgarbage()
      torch.Tensor(size):fill(0)
      check.equal({sample.firstOfKept(), sample.giveBack()[size]}, {5, size + 4})
   end
end)

check.case('an argument that is returned without a hold is not freed twice', function()
   local x = torch.ones(3)
   for _ = 1, 3 do
      sample.unretained(x)
      collectgarbage()
   end
   check.equal({x:cdata().refcount, x:sum()}, {1, 3})
end)

check.case("C's own allocator frees its memory, once", function()
   local storage = torch.pushudata(C.sample_foreign(), 'torch.DoubleStorage')
   local window = torch.DoubleStorage(storage:fill(3), 2, 2)
   storage = nil -- luacheck: ignore 311
   for _ = 1, 3 do collectgarbage() end
   check.equal({C.sample_released(), window[2]}, {0, 3})
   window = nil -- luacheck: ignore 311
   for _ = 1, 3 do collectgarbage() end
   check.equal(C.sample_released(), 1)
end)

check.case('classes that C defines', function()
   local counter = sample.Counter(5)
   check.equal({torch.type(counter), counter:count()}, {'sample.Counter', 15, 1})
   sample.Counter(0)
   collectgarbage()
   check.equal({counter:count()}, {25, 1})
end)

check.case('errors reach the coroutine that called', function()
   check.raises('as asked at module.c:', sample.complain)
   check.raises('bad argument #1', sample.complain, 1, 2)
   local ok, problem = coroutine.resume(coroutine.create(sample.complain))
   check.truthy(not ok and problem:find('as asked'))
   check.raises('size overflow', sample.filled, 2 ^ 46 + 1)
end)

check.case('compiled FFI calls resize, compute and fail', function()
   local x, y, failures = torch.Tensor(), torch.zeros(3), 0
   local ones = torch.ones(3)
   for i = 1, HOT do
      if not pcall(C.sample_grow, x:cdata(), i % 100 == 0 and 1e6 or i) then
         failures = failures + 1
      else
         assert(x:size(1) == i and x[i] == i)
      end
      C.sample_axpy(y:cdata(), 2, ones:cdata())
   end
   check.equal({failures, y[3]}, {HOT / 100, 2 * HOT})
   check.raises('bad argument #2 (too large', C.sample_grow, x:cdata(), 1e7)
   check.raises('inconsistent tensor size', C.sample_axpy, y:cdata(), 1, x:cdata())
   C.sample_sums(x:cdata(), torch.ones(2, 5000):cdata())
   check.equal(x, torch.Tensor(1, 5000):fill(2))
   check.equal(C.sample_many(1, 1, 1, 1, 1, 1, 2, 3, 0.5, 1, 1, 1, 1, 1, 1, 1, 4, 7), 4326.5)
end)

check.case('errors run the destructors of C++', function()
   for _ = 1, HOT do C.sample_throw(0) end
   for _, throw in ipairs{C.sample_throw, sample.unwound} do
      check.raises('from C++', throw, 1)
      check.raises('C++ exception', throw, 2)
   end
   check.equal(C.sample_destroyed(), HOT + 4)
end)

check.case('threads of OpenMP compute, and fail without a hang', function()
   local x, sums = torch.rand(9, 4), torch.Tensor()
   for row = 1, 9, 4 do
      local bad = x:clone()
      bad[row][1] = -9
      check.raises(('row %d is negative'):format(row), C.sample_rows, sums:cdata(), bad:cdata())
   end
   C.sample_rows(sums:cdata(), x:cdata())
   check.near(sums, x:sum(2):view(9), 1e-12)
end)

check.case('a NaN with a payload is a NaN', function()
   local x = torch.zeros(2)
   C.sample_poison(x:cdata())
   for _, value in ipairs{x[1], -x[1], x:sum(), sample.first(x), C.sample_first(x:cdata())} do
      check.truthy(type(value) == 'number' and value ~= value)
   end
end)

check.case('C draws from the same stream', function()
   torch.manualSeed(3)
   local wanted = {torch.uniform(), torch.normal(), torch.random(), torch.normal()}
   torch.manualSeed(3)
   local got = {sample.draws(torch._gen)}
   got[4] = torch.normal()
   check.equal(got, wanted)
end)

check.case('a state that C makes has torch, and shares tensors', function()
   local x = torch.ones(2000)
   check.equal(sample.elsewhere('local x = ... x:resize(3000)[3000] = 4 return (#x)[1]', x), '3000')
   check.equal(x:sum(), 2004)
end)

check.case('workers use it, on shared tensors', function()
   local threads = require 'threads'
   threads.Threads.serialization('threads.sharedserialize')
   local pool, grown, errors = threads.Threads(2), {torch.ones(1), torch.ones(1)}, 0
   for i, x in ipairs(grown) do
      pool:addjob(function()
         local own = require 'sample'
         own.C.sample_grow(x:cdata(), 1000 * i)
         own.C.sample_axpy(x:cdata(), 1, x:cdata())
         return select(2, pcall(own.complain))
      end, function(problem) errors = errors + (problem:find('as asked') and 1 or 0) end)
   end
   pool:terminate()
   check.equal({errors, grown[1]:sum(), grown[2]:sum()}, {2, 2002, 4002})
end)

check.case('views follow what C resizes in a hot loop, between collections', function()
   for i = 1, HOT do
      local x = torch.ones(i % 7 + 1)
      local first = x:narrow(1, 1, 1)
      C.sample_grow(x:cdata(), i % 900 + 10)
      if i % 100 == 0 then collectgarbage() end
      x[1] = i
      check.truthy(first[1] == i and first:storage() == x:storage() and x[-1] == i % 900 + 10)
   end
end)

check.case('a module that has met C is cloned, flattened and saved', function()
   local layer, x = require('nn').Linear(3, 2), torch.ones(3)
   x.nn.Twice_updateOutput(layer, layer.weight)
   local twin = layer:clone('weight')
   check.truthy(twin.weight:isSetTo(layer.weight))
   check.equal(twin.output, layer.weight * 2)
   layer:getParameters()[1] = 7
   check.equal(C.sample_first(layer.weight:cdata()), 7)
   local loaded = torch.deserialize(torch.serialize(layer))
   check.truthy(loaded.weight:storage() == loaded.bias:storage())
   check.equal(loaded:forward(x), layer:forward(x))
end)

check.case('the recorder refuses what it cannot see', function()
   local x, layer = torch.ones(3), {output = torch.Tensor()}
   local function refused(f) check.raises('cannot record', recorder.record, f, x) end
   refused(function(input) return input.nn.Twice_updateOutput(layer, input + 1) end)
   refused(function(input) return input * sample.draws(torch._gen) end)
   local struct = x:cdata()
   refused(function(input) return input * C.sample_first(struct) end)
   sample.keep(x)
   refused(function(input) return input * sample.firstOfKept() end)
   check.equal(sample.giveBack():sum(), 3)
   local _, output = recorder.record(function(y) return y + sample.filled(3, 2) end, torch.ones(3))
   check.equal(output:sum(), 9)
end)

check.case('TH itself, through ffi.C', function()
   ffi.cdef [[
   THFloatTensor *THFloatTensor_newWithSize2d(long, long);
   void THFloatTensor_eye(THFloatTensor *, long, long);
   void THFloatTensor_imagined(void);]]
   local struct = ffi.C.THFloatTensor_newWithSize2d(1, 1)
   ffi.C.THFloatTensor_eye(struct, 2, 2)
   check.equal(torch.pushudata(struct, 'torch.FloatTensor'):totable(), {{1, 0}, {0, 1}})
   check.raises('does not have', function() return ffi.C.THFloatTensor_imagined end)
end)

check.case('an error in a callback passes through', function()
   check.raises('inner', C.sample_callBack, function() error('inner') end)
   check.raises('as asked', sample.complain)
end)

check.done()
