local check = require 'check'
local inn = require 'inn'
local nn = require 'nn'
local utils = require 'inn.utils'

local Tensor = torch.Tensor

check.case('ROIPooling takes the maximum of each bin, by either rule', function()
   local images = torch.range(1, 50):view(2, 1, 5, 5)
   local input = {images, Tensor{{1, 1, 1, 5, 5}, {2, 3, 3, 7, 7}, {1, 40, 40, 50, 50}}}
   local layer = inn.ROIPooling(2, 2):setSpatialScale(0.5)
   check.equal(layer:forward(input):view(3, 4), {{1, 2, 6, 7}, {32, 33, 37, 38}, {0, 0, 0, 0}})
   layer.v2 = false
   check.equal(layer:forward(input):view(3, 4), {{7, 8, 12, 13}, {38, 39, 43, 44}, {0, 0, 0, 0}})
   local gradients = layer:backward(input, layer.output:clone():fill(1))
   check.equal({gradients[1]:sum(), gradients[1]:dot(images), gradients[2]:norm()}, {8, 204, 0})
   check.equal(gradients[1]:size(), images:size())
   check.raises('the batch has 2', layer.forward, layer, {images, Tensor{{3, 1, 1, 2, 2}}})
   check.raises('not finite', layer.forward, layer, {images, Tensor{{1, 1, 1, 1 / 0, 2}}})
end)

check.case('stochastic pooling draws in proportion, and evaluates to the mean of that', function()
   local layer = inn.SpatialStochasticPooling(2, 1, 2, 1)
   local input = Tensor{1, 3, 5}:repeatTensor(4000, 1, 1)
   check.near(layer:forward(input):mean(1):view(-1), {2.5, 5}, 0.03)
   local gradInput = layer:backward(input, layer.output:clone():fill(1))
   check.equal(torch.cmul(gradInput, input):sum(3), layer.output:sum(3))
   layer:evaluate()
   check.near(layer:forward(input)[1], {{2.5, 5}})
end)

check.case('pyramids, normalisations and constants', function()
   local x = torch.range(1, 8):view(1, 2, 2, 2)
   check.equal(inn.SpatialPyramidPooling({1, 1}, {2, 1}):forward(x), {{4, 8, 3, 4, 7, 8}})
   check.equal(inn.SpatialPyramidPooling{{1, 1}}:forward(x[1]), {4, 8})
   check.near(inn.SpatialSameResponseNormalization(3, 0.9, 1):forward(x)[1][1], x[1][1] / 4)
   check.near(inn.SpatialCrossResponseNormalization(1, 1, 1):forward(x),
              x:clone():pow(-1):add(x):pow(-1))
   check.equal(inn.SpatialMaxPooling(2, 2, 2, 2):forward(torch.ones(1, 3, 3)):size(), {1, 2, 2})
   check.equal(inn.MeanSubtraction(x[1]):forward(torch.cat(x, 2 * x, 1)), torch.cat(0 * x, x, 1))
end)

check.case('batch normalisations can be folded or fixed', function()
   for surgery, left in pairs{foldBatchNorm = 2, BNtoFixed = 3} do
      local network, x = nn.Sequential(), torch.randn(4, 2, 5, 5)
      network:add(nn.SpatialConvolution(2, 3, 3, 3):noBias()):add(nn.SpatialBatchNormalization(3))
      network:add(nn.ReLU()):forward(x)
      network:evaluate()
      local before = network:backward(x, network:forward(x)):clone()
      check.near(utils.testSurgery(x, utils[surgery], network), 0)
      check.near(network:backward(x, network.output), before)
      check.equal({network:size(), #network:findModules('nn.SpatialBatchNormalization')}, {left, 0})
   end
end)

check.done()
