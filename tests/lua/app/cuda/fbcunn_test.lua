-- The layers of fbcunn, ccn2 and early cunn, built by their constructors.
local check = require 'check'
local gpu = require 'gpu'

require('_app.cuda').enable(2)
require 'fbcunn'
local ccn2 = require 'ccn2'
local cutorch = require 'cutorch'
local fbnn = require 'fbnn'
local nn = require 'nn'

local function randn(...) return torch.randn(...):cuda() end

-- Both are built from one seed, so they must draw the same weights too.
local function equals(name, create, createPlain, input)
   check.case(name .. ' equals its nn layer', function()
      local results = {}
      for i, build in ipairs{create, createPlain} do
         torch.manualSeed(2)
         local layer = build():cuda():clone()
         local _, gradient = layer:getParameters()
         layer:zeroGradParameters()
         results[i] = {gradient, layer:forward(input)}
         layer:backward(input, layer.output, 0.5)
         results[i][3] = not name:find('Lookup') and layer.gradInput
      end
      check.near(results[1], results[2], 1e-4)
      check.equal(results[1][2]:type(), 'torch.CudaTensor')
   end)
end

local function maker(class, ...)
   local arguments = {...}
   return function() return class(unpack(arguments)) end
end

for name, case in pairs{
   FFT = {nn.SpatialConvolutionCuFFT, nn.SpatialConvolution, {2, 3, 3, 2, 1, 2}, {2, 2, 5, 5}},
   fbnn = {fbnn.SpatialConvolution, nn.SpatialConvolution, {2, 3, 3, 3}, {2, 2, 5, 5}},
   TemporalFB = {nn.TemporalConvolutionFB, nn.TemporalConvolution, {3, 4, 2}, {2, 5, 3}},
   KMax = {nn.TemporalKMaxPooling, nn.TemporalDynamicKMaxPooling, {2, 0.5}, {2, 7, 3}},
   normalisation = {fbnn.BatchNormalization, nn.BatchNormalization, {3}, {4, 3}},
} do
   equals(name, maker(case[1], unpack(case[3])), maker(case[2], unpack(case[3])),
          randn(unpack(case[4])))
end
equals('LookupTableGPU', maker(nn.LookupTableGPU, 5, 3), maker(nn.LookupTable, 5, 3),
       torch.CudaTensor{{1, 5}, {5, 2}})

check.case('TemporalKMaxPooling leaves the frames that it chose, from 0 and in order', function()
   local pooling = nn.TemporalKMaxPooling(2)
   local output = pooling:forward(torch.CudaTensor{{5, 1}, {0, 2}, {9, 0}, {4, 7}})
   check.equal(output, {{5, 2}, {9, 7}})
   check.equal(pooling.indices, {{0, 1}, {2, 3}})
   check.equal(pooling.indices:type(), 'torch.CudaTensor')
end)

equals('ModelParallel', function()
   return nn.ModelParallel(2):add(nn.Linear(3, 2)):add(nn.Linear(3, 4))
end, function() return nn.Concat(2):add(nn.Linear(3, 2)):add(nn.Linear(3, 4)) end, randn(4, 3))

check.case('DataParallel leaves the whole gradient in every replica', function()
   local plain, parallel, x = nn.Linear(3, 2):cuda(), nn.DataParallel(1), randn(4, 3)
   for id = 1, 2 do cutorch.withDevice(id, function() parallel:add(plain:clone()) end) end
   local _, gradients = parallel:cuda():getParametersByDevice()
   parallel:zeroGradParameters()
   plain:zeroGradParameters()
   check.near({gpu.run(parallel, x)}, {gpu.run(plain, x)}, 1e-5)
   local _, wanted = plain:getParameters()
   check.truthy(wanted:norm() > 0)
   check.near(gradients, {wanted, wanted}, 1e-5)
   check.raises('cannot evenly divide 3', parallel.forward, parallel, randn(3, 3))
   check.raises('not supported', nn.OneBitDataParallel, 1)
end)

local function checkGradients(layer)
   local x = torch.Tensor(4, 3, 3, 2)
   check.near(nn.Jacobian.testJacobian(layer, x), 0, 1e-6)
   for name, gradient in pairs{weight = 'gradWeight', bias = 'gradBias'} do
      check.near(nn.Jacobian.testJacobianParameters(layer, x, layer[name], layer[gradient]), 0,
                 1e-6)
      check.near(nn.Jacobian.testJacobianUpdateParameters(layer, x, layer[name]), 0, 1e-6)
   end
end

check.case("ccn2's convolution has the right gradients", function()
   checkGradients(ccn2.SpatialConvolution(4, 2, 2, 2, 1, 2))
end)

check.case("early cunn's layers take the batch last, and the output planes of a weight", function()
   local make = nn.SpatialConvolutionCUDA
   checkGradients(make(4, 2, 2, 3, 1, 1, 2))
   local layer, plain = make(4, 5, 3, 2):cuda(), nn.SpatialConvolution(4, 5, 3, 2):cuda()
   layer.weight:copy(plain.weight:permute(2, 3, 4, 1))
   layer.bias:copy(plain.bias)
   local x = randn(2, 4, 7, 8)
   local wanted = nn.SpatialMaxPooling(2, 3):cuda():forward(plain:forward(x))
   local y = nn.SpatialMaxPoolingCUDA(2, 3):cuda():forward(layer:forward(x:permute(2, 3, 4, 1)))
   check.near(y, wanted:permute(2, 3, 4, 1), 1e-5)
end)

check.done()
