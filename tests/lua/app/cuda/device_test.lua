local check = require 'check'
require('_app.cuda').enable()
local cutorch = require 'cutorch'

local CUDA = 'torch.CudaTensor'
local cuda = torch.CudaTensor

check.case('moving copies, and staying does not', function()
   local host = torch.FloatTensor{1, 2}
   local x = host:cuda():mul(2)
   x:float():zero()
   x:type('torch.FloatTensor'):zero()
   check.equal({host, x}, {{1, 2}, {2, 4}})
   check.truthy(rawequal(x:cuda(), x) and rawequal(host:float(), host))
   check.equal({host:type(), torch.type(x), host:typeAs(x):type(), x:typeAs(host):type()},
               {'torch.FloatTensor', CUDA, CUDA, 'torch.FloatTensor'})
end)

check.case('views and results stay on the device', function()
   local x = cuda{{1, 2}, {3, 4}}
   for i, result in ipairs{
      x[1], x:t(), x:t():contiguous(), x:clone(), x.new(), x.new(3), x + 1, -x, x * x, 2 * x, x / 2,
      x:sum(1), torch.exp(x), torch.cat({x, x}, 1), x:repeatTensor(2, 1), x[x:gt(1)], x:view(4),
      torch.CudaTensor():resize(3), x:clone():set(), torch.CudaTensor(torch.CudaStorage(2), 1, 0),
      torch.deserialize(torch.serialize(x)), torch.getmetatable(CUDA).new(),
   } do
      check.equal(torch.type(result), CUDA, 'result ' .. i)
   end
   check.equal({x:gt(1):type(), select(2, x:max(1)):type(), torch.type(x:storage())},
               {'torch.CudaByteTensor', 'torch.CudaLongTensor', 'torch.CudaStorage'})
   check.equal(torch.FloatTensor(2, 2):copy(x):type(), 'torch.FloatTensor')
   check.truthy(torch.isTensor(x) and torch.isTypeOf(x, CUDA) and torch.isTypeOf(x, cuda))
   check.truthy(tostring(x):find('[torch.CudaTensor of size 2x2]', 1, true))
end)

check.case('float tensors serve as indices and masks', function()
   local x, order, mask = cuda{10, 20, 30}, cuda{3, 1}, cuda{1, 0, 1}
   check.equal({x:index(1, order), x:gather(1, order), cuda():index(x, 1, order)},
               {{30, 10}, {30, 10}, {30, 10}})
   check.equal(x:clone():scatter(1, order, cuda{1, 2}), {2, 20, 1})
   check.equal(x:clone():indexFill(1, order, 0), {0, 20, 0})
   check.equal({x[mask], x:maskedSelect(mask)}, {{10, 30}, {10, 30}})
   x[mask] = 5
   check.equal(x:maskedCopy(mask, order), {3, 20, 1})
   local values, places = cuda(), cuda()
   torch.sort(values, places, x)
   check.equal({values, places, places:type()}, {{1, 3, 20}, {3, 1, 2}, CUDA})
   check.equal(torch.multinomial(places, cuda{0, 1}, 1), {2})
   check.equal(x.multinomial(places, cuda{1, 0}, 1), {1})
   check.raises('invalid arguments', x.index, x:float(), 1, order:float())
end)

check.case('comparisons and indices mix with floats', function()
   local x = cuda{-1.5, 2.5}
   check.equal({torch.cmul(x, x:gt(0)), x:gt(0):cmul(x), x + x:lt(0)},
               {{0, 2.5}, {0, 2.5}, {-0.5, 2.5}})
   check.equal(select(2, x:max(1)):eq(cuda{2}):sum(), 1)
   check.equal(x.gt(torch.CudaByteTensor(), x, cuda{0, 0}), {0, 1})
end)

check.case('indices and masks take the functions of floats', function()
   local _, places = cuda{5, 9, 7, 1}:sort()
   check.equal({torch.round(places), torch.round(places):type()}, {{4, 1, 3, 2}, CUDA})
   check.equal(places:sqrt():floor(), {2, 1, 1, 1})
   check.equal(places, {2, 1, 1, 1})
   check.equal(cuda{-1, 1}:gt(0):exp():floor(), {1, 2})
   check.raises('does not implement', torch.round, torch.LongTensor{1})
   check.raises('not defined', torch.LongTensor.round, torch.LongTensor{1})
end)

check.case('a saved half tensor computes in float', function()
   local x = torch.deserialize(require('gpu').serialize(torch.HalfTensor{1, 2}))
   check.equal({x:type(), x:sum()}, {'torch.CudaHalfTensor', 3})
end)

check.case('cutorch alone moves networks', function()
   check.equal(require('nn').Linear(1, 1):cuda().weight:type(), CUDA)
end)

check.case('workers inherit the device', function()
   local pool, seen = require('threads').Threads(1, function() require 'cunn' end), nil
   pool:addjob(function(x) return x * 2 end, function(y) seen = y end, cuda{1, 2})
   pool:terminate()
   check.equal({seen:type(), seen}, {CUDA, {2, 4}})
end)

check.case('the default type can be a Cuda one', function()
   torch.setdefaulttensortype(CUDA)
   local seen = {torch.Tensor(2):type(), torch.zeros(2):type(), torch.getdefaulttensortype()}
   torch.setdefaulttensortype('torch.DoubleTensor')
   check.equal(seen, {CUDA, CUDA, CUDA})
   check.equal(torch.zeros(2):type(), 'torch.DoubleTensor')
end)

check.case('devices, streams, memory and seeds', function()
   cutorch.setDevice(2)
   check.equal({cutorch.getDevice(), cutorch.getDeviceCount()}, {1, 1})
   check.raises('numbered from 1', cutorch.setDevice, 0)
   check.equal(cutorch.withDevice(1, function() return 7 end), 7)
   check.raises('not reserved', cutorch.setStream, 2)
   cutorch.reserveStreams(2)
   cutorch.setStream(2)
   check.equal(cutorch.getStream(), 2)
   local free, total = cutorch.getMemoryUsage(1)
   check.truthy(free > 0 and free <= total)
   cutorch.manualSeedAll(3)
   local drawn = cuda(3):uniform()
   cutorch.manualSeed(3)
   check.equal(cuda(3):uniform(), drawn)
   check.raises("'manualSeed' (number expected, got nil)", cutorch.manualSeed)
   check.equal(cutorch.createCudaHostTensor(2, 3):type(), 'torch.FloatTensor')
end)

check.case('draws on the device leave the stream of the CPU alone', function()
   local nn = require 'nn'
   local layers = {nn.Dropout(), nn.SpatialDropout(), nn.RReLU(), nn.WhiteNoise(),
                   nn.SpatialFractionalMaxPooling(2, 2, 2, 2)}
   torch.manualSeed(5)
   local before = torch.getRNGState()
   cutorch.manualSeed(5)
   local x = cuda(1, 2, 4, 4):normal()
   cuda(3):uniform():bernoulli()
   torch.multinomial(cuda{1, 2}, 1)
   torch.randn(cuda(), 3)
   check.raises('invalid arguments', x.uniform, x, 'low')
   for _, layer in ipairs(layers) do
      layer:cuda():forward(x)
      layer:clearState()
      layer:forward(x)
   end
   cutorch.setRNGState(cutorch.getRNGState())
   check.equal({torch.getRNGState(), cutorch.initialSeed()}, {before, 5})
   check.truthy(not torch.FloatTensor(1, 2, 4, 4):normal():equal(x:float()))
end)

check.case('sizes in a LongStorage, and a type name as the last argument', function()
   local sizes = torch.LongStorage{2, 3}
   check.equal({torch.CudaLongTensor(sizes):size(), cutorch.createCudaHostLongTensor(sizes):size()},
               {{2, 3}, {2, 3}})
   check.equal({torch.type(sizes), torch.zeros(2, CUDA):type()}, {'torch.LongStorage', CUDA})
end)

check.case('masks are averaged and floats are tested', function()
   local x = cuda{0, 0.5}
   check.equal({x:gt(0):mean(), torch.mean(x:gt(0)), x:any(), x:all()}, {0.5, 0.5, true, false})
   check.raises('does not implement', function() return torch.FloatTensor{1}:all() end)
end)

check.case('narrow integers have abs, on the device alone', function()
   local x = torch.CudaCharTensor{-3, 2}
   check.equal({torch.abs(x), x:clone():abs(), x}, {{3, 2}, {3, 2}, {-3, 2}})
   check.raises('not defined', torch.abs, x:char())
end)

check.done()
