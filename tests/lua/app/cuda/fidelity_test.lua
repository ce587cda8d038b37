-- Sizes, fields and type names that cutorch and cudnn give, where nn's differ.
local check = require 'check'
local gpu = require 'gpu'
local nn = require 'nn'
local optim = require 'optim'

local function loaded(...) return torch.deserialize(gpu.serialize(gpu.cudnn(...))) end
local window = {kW = 2, kH = 2, dW = 2, dH = 2, padW = 1, padH = 1, ceil_mode = true}
local pooling, softMax = loaded('SpatialMaxPooling', window), loaded('SoftMax')
local upsampling = loaded('SpatialFullConvolution', {
   nInputPlane = 1, nOutputPlane = 1, kW = 2, kH = 2, dW = 2, dH = 2, padW = 0.5, padH = 0.5,
   adjW = 1, adjH = 1, weight = torch.FloatTensor{{{{1, 2}, {3, 4}}}},
})

require('_app.cuda').enable()
local cudnn = require 'cudnn'

local CUDA, HALF = 'torch.CudaTensor', 'torch.CudaHalfTensor'
local function sizes(t) return t:size():totable() end

check.case('a pooling that rounds up keeps its last window', function()
   local x = torch.FloatTensor(1, 3, 3):fill(4)
   check.equal(sizes(pooling:forward(x)), {1, 3, 3})
   check.equal(pooling:backward(x, x):sum(), 16)
   local average = cudnn.SpatialAveragePooling(2, 2, 2, 2, 1, 1):ceil():cuda()
   check.equal(average:forward(x:cuda()), {{{1, 2, 0}, {2, 4, 0}, {0, 0, 0}}})
   check.equal(average:backward(x:cuda(), x:cuda()):sum(), 9)
   check.equal(sizes(cudnn.convert(average, nn):forward(x:cuda())), {1, 2, 2})
   local volume = cudnn.VolumetricMaxPooling(2, 2, 2, 2, 2, 2, 1, 1, 1):ceil():cuda()
   local ones = torch.ones(1, 3, 3, 3):cuda()
   check.equal({sizes(volume:forward(ones)), volume:backward(ones, ones):sum()}, {{1, 3, 3, 3}, 8})
end)

check.case('half a pixel of padding counts in the size of a full convolution', function()
   check.equal(upsampling:forward(torch.FloatTensor{{{1, 10}}}), {{{1, 2, 10, 20}, {3, 4, 30, 40}}})
   local x = torch.ones(1, 3, 3, 3):cuda()
   local function doubling(from)
      return from.VolumetricFullConvolution(1, 1, 4, 4, 4, 2, 2, 2, 1.5, 1.5, 1.5, 1, 1, 1):cuda()
   end
   for _, layer in ipairs{doubling(cudnn), doubling(cudnn):clone(),
                          cudnn.convert(doubling(nn), cudnn)} do
      check.equal(sizes(layer:forward(x)), {1, 6, 6, 6})
   end
   check.equal(sizes(doubling(nn):forward(x)), {1, 7, 7, 7})
end)

check.case('and in that of a pooling', function()
   local x = torch.CudaTensor{{{4, 1}, {2, 3}}}
   local layer = cudnn.SpatialMaxPooling(2, 2, 1, 1, 0.5, 0.5)
   check.equal(layer:cuda():forward(x), {{{4, 3}, {3, 3}}})
   check.equal(layer:backward(x, x), {{{4, 0}, {0, 6}}})
end)

check.case('a saved SoftMax normalises whole images of any rank', function()
   for _, case in ipairs{{1, 5}, {2, 2, 5}, {1, 2, 3, 4}, {2, 2, 3, 4, 5}} do
      check.near(softMax:forward(torch.randn(unpack(case, 2)):float()):sum(), case[1], 1e-5)
   end
end)

check.case('halves keep their name through operations, layers and files', function()
   local x = torch.Tensor{{1, 2049}}:cudaHalf()
   local layer = nn.Linear(2, 2):cudaHalf()
   for i, t in ipairs{x, x[1], x + 1, x:clone(), x.new(), x:cuda():typeAs(x), layer:forward(x),
                      torch.CudaHalfTensor(2), (layer:getParameters()), layer:clone().weight} do
      check.equal(torch.type(t), HALF, 'result ' .. i)
   end
   check.equal({x:cuda():type(), x:gt(1):type()}, {CUDA, 'torch.CudaByteTensor'})
   local copy = torch.deserialize(torch.serialize(x))
   check.equal({copy:type(), copy:float()}, {HALF, {{1, 2048}}})
end)

check.case('buffers are on the device', function()
   local network = nn.Sequential():add(nn.SpatialBatchNormalization(2))
      :add(nn.SpatialMaxPooling(2, 2)):add(nn.Dropout()):add(nn.Max(2)):cuda()
   local x = torch.randn(2, 2, 4, 4):cuda()
   network:backward(x, network:forward(x))
   for _, module in ipairs(network.modules) do
      for key, value in pairs(module) do
         if torch.isTensor(value) then check.truthy(value:type():find('Cuda'), key) end
      end
   end
end)

check.case('the state of an optimiser is on the device', function()
   for name in ('sgd adam adamax adagrad adadelta rmsprop nag asgd rprop'):gmatch('%S+') do
      local state = {momentum = 0.9}
      optim[name](function(x) return 1, x:clone() end, torch.ones(3):cuda(), state)
      for key, value in pairs(state) do
         if torch.isTensor(value) then check.truthy(value:type():find('Cuda'), name .. key) end
      end
   end
end)

check.case("layers have cudnn's fields", function()
   local layer = cudnn.SpatialConvolution(2, 2, 1, 1):fastest():setMode('F'):cuda()
   layer:forward(torch.ones(2, 3, 4):cuda())
   layer = layer:clone()
   check.equal({layer.iSize:totable(), layer.fastest_mode, layer.fmode}, {{1, 2, 3, 4}, true, 'F'})
   check.equal({cudnn.SpatialMaxPooling(2, 2).mode, cudnn.LogSoftMax().algorithm},
               {'CUDNN_POOLING_MAX', 'CUDNN_SOFTMAX_LOG'})
end)

check.case('Tanh and Sigmoid work in place', function()
   for _, name in ipairs{'Tanh', 'Sigmoid'} do
      local x, g = torch.randn(4):cuda(), torch.randn(4):cuda()
      local plain, layer = nn[name]():cuda(), cudnn[name](true):cuda()
      local wanted = {plain:forward(x), plain:backward(x, g)}
      check.near({layer:forward(x), layer:backward(x, g)}, wanted, 1e-6)
      check.near({x, g}, wanted, 1e-6)
   end
end)

check.case('a full convolution has groups', function()
   local layer = cudnn.SpatialFullConvolution(4, 6, 2, 2, 1, 1, 0, 0, 0, 0, 2):cuda()
   check.equal({sizes(layer.weight), sizes(layer.bias)}, {{4, 3, 2, 2}, {6}})
   local second, x = nn.SpatialFullConvolution(2, 3, 2, 2):cuda(), torch.randn(4, 3, 3):cuda()
   second.weight:copy(layer.weight[{{3, 4}}])
   second.bias:copy(layer.bias[{{4, 6}}])
   check.near(layer:forward(x)[{{4, 6}}], second:forward(x[{{3, 4}}]), 1e-5)
end)

check.done()
