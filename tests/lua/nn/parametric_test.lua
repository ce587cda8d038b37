local check = require 'check'
local layers = require 'layers'

local function verify(name, arguments, input, options)
   layers.verify(function() return nn[name](unpack(arguments)) end, input, options)
end

check.case('Linear has the right gradients', function()
   verify('Linear', {5, 3}, torch.randn(5))
   verify('Linear', {5, 3}, torch.randn(4, 5))
   verify('Linear', {40, 30, false}, torch.randn(7, 40))
   verify('Linear', {1, 1}, torch.randn(1, 1))
end)

check.case('Linear computes W x + b and names what is wrong', function()
   local layer = nn.Linear(2, 2)
   layer.weight:copy(torch.Tensor{{1, 2}, {3, 4}})
   layer.bias:copy(torch.Tensor{10, 20})
   check.equal(layer:forward(torch.Tensor{{1, 1}, {0, -1}}), {{13, 27}, {8, 16}})
   check.raises('nn.Linear: size mismatch: expected input of size 2 or Nx2, got 4x3',
                layer.forward, layer, torch.ones(4, 3))
   check.raises('must be vector or matrix', layer.forward, layer, torch.ones(1, 1, 2))
   check.raises('expected a torch.DoubleTensor', layer.forward, layer, torch.FloatTensor(2))
   check.raises('gradOutput of size 2, got 3', layer.backward, layer, torch.ones(2), torch.ones(3))
   check.raises('nn.Linear: expected a number as a size, got nil', nn.Linear, 3)
   check.equal(layer.output, {{13, 27}, {8, 16}})
   check.equal(tostring(layer:noBias()), 'nn.Linear(2 -> 2) without bias')
end)

check.case("Linear's backward pass skips a 3D input, and says so once", function()
   local layer, x = nn.Linear(6, 2), torch.rand(4, 6)
   local gradInput = layer:backward(x, layer:forward(x)):clone()
   local gradWeight = layer.gradWeight:clone()
   local notes = check.stderr(function()
      check.equal(layer:backward(x:view(4, 2, 3), x), gradInput:view(4, 2, 3))
      check.equal(layer:backward(torch.ones(1, 2, 3), x), torch.zeros(1, 2, 3))
   end)
   check.equal(layer.gradWeight, gradWeight)
   check.equal(notes, 'nn.Linear: warning: the backward pass computes nothing for a 3D input, '
                      .. 'as in Torch7\n')
end)

check.case('LookupTable has the right gradients', function()
   verify('LookupTable', {6, 3}, torch.LongTensor{2, 6, 2}, {input = false})
   verify('LookupTable', {6, 20}, torch.IntTensor{{2, 6}, {1, 2}}, {input = false})
end)

check.case('LookupTable pads, scales by frequency and limits norms', function()
   local layer, input = nn.LookupTable(3, 2, 3):scaleGradByFreq(), torch.Tensor{1, 3, 1}
   layer.weight:copy(torch.Tensor{{3, 4}, {6, 8}, {0, 0.5}})
   layer:backward(input, torch.Tensor{{1, 2}, {9, 9}, {3, 4}})
   check.equal(layer.gradWeight, {{2, 3}, {0, 0}, {0, 0}})
   check.near(layer:setMaxNorm(1):forward(input), {{0.6, 0.8}, {0, 0.5}, {0.6, 0.8}}, 1e-7)
   check.equal(layer.weight[2], {6, 8})
   check.raises('expected inputs from 1 to 3, got 0', layer.forward, layer, torch.Tensor{1, 0})
   check.raises('got 4', layer.backward, layer, torch.Tensor{4}, torch.ones(1, 2))
   check.raises('size mismatch', layer.backward, layer, input, torch.ones(2, 2))
end)

check.case('batch normalisation has the right gradients', function()
   for name, input in pairs{
      BatchNormalization = torch.randn(6, 3), SpatialBatchNormalization = torch.randn(2, 3, 4, 5),
      VolumetricBatchNormalization = torch.randn(2, 3, 2, 2, 3),
   } do
      verify(name, {3}, input)
      verify(name, {3, 1e-3, 0.2, false}, input)
      local function frozen()
         local layer = nn[name](3)
         layer:forward(input)
         layer:evaluate()
         return layer
      end
      layers.verify(frozen, input)
      layers.verify(frozen, input[1])
   end
end)

check.case('batch normalisation keeps running statistics', function()
   local layer = nn.BatchNormalization(2, 0, 0.5, false)
   check.near(layer:forward(torch.Tensor{{1e9 + 1, 7}, {1e9 + 3, 7}}), {{-1, 0}, {1, 0}})
   check.equal({layer.running_mean, layer.running_var}, {{5e8 + 1, 3.5}, {1.5, 0.5}})
   layer:forward(torch.ones(1, 2))
   check.equal(layer.running_var, {1.5, 0.5}, 'after a batch of one')
   check.raises('only mini-batch supported', layer.forward, layer, torch.ones(2))
   check.raises('got 3-feature tensor, expected 2', layer.forward, layer, torch.ones(2, 3))
   layer:clearState()
   check.raises('updateOutput() first', layer.backward, layer, torch.ones(2, 2), torch.ones(2, 2))
end)

check.case('batch normalisation reads version 1', function()
   local old, class = nn.SpatialBatchNormalization(2), nn.SpatialBatchNormalization
   old.running_var, old.running_std = nil, torch.Tensor{0.5, 2}
   class.__version = 1
   local saved = torch.serialize(old)
   class.__version = 2
   check.near(torch.deserialize(saved).running_var, {4 - 1e-5, 0.25 - 1e-5})
end)

check.case('the batch normalisation kernels take blocked channels', function()
   local kernels, plain = require '_ops.nn.batchnorm', torch.randn(3, 16, 5)
   local blocked = torch.Tensor(3, 2, 5, 8):transpose(3, 4):copy(plain)
   local function run(input)
      local mean, inverse, output = torch.Tensor(16), torch.Tensor(16), torch.Tensor(3, 16, 5)
      kernels.moments(mean, inverse, input)
      kernels.normalise(output, input, mean, inverse)
      return {mean, output, kernels.parameterGradients(input, plain, mean, inverse)}
   end
   check.near(run(blocked), run(plain))
   check.near(run(blocked)[1], plain:mean(3):mean(1):view(16))
end)

check.case('Add, Mul, CAdd and CMul have the right gradients', function()
   verify('Add', {4}, torch.randn(4))
   verify('Add', {4}, torch.randn(3, 2, 2))
   verify('Add', {4, true}, torch.randn(3, 5))
   verify('Mul', {}, torch.randn(3, 5))
   for _, name in ipairs{'CAdd', 'CMul'} do
      verify(name, {2, 3}, torch.randn(6))
      verify(name, {2, 3}, torch.randn(4, 2, 3))
      verify(name, {1, 3, 1, 2}, torch.randn(2, 3, 4, 2))
      verify(name, {torch.LongStorage{3, 1}}, torch.randn(3, 5))
   end
end)

check.case('CMul repeats its weight and refuses other sizes', function()
   local layer = nn.CMul(2, 1)
   layer.weight:copy(torch.Tensor{2, 3})
   check.equal(layer:forward(torch.ones(2, 2)), {{2, 2}, {3, 3}})
   check.raises('nn.CMul: size mismatch', layer.forward, layer, torch.ones(3, 2))
end)

check.done()
