-- cunnx, and the GPU half of extracunn.
local check = require 'check'
require('_app.cuda').enable()
require 'libextracunn'
local nn = require 'nn'

torch.manualSeed(1)

check.case("extracunn's convolution is nn's without a bias", function()
   for _, x in ipairs{torch.randn(2, 7, 6):cuda(), torch.randn(3, 2, 7, 6):cuda()} do
      local wanted = nn.SpatialConvolutionMM(2, 4, 3, 2, 1, 2, 1, 0):noBias():cuda()
      wanted:zeroGradParameters()
      local layer, g = wanted:clone(), wanted:forward(x):clone():normal()
      layer.finput = x.new()
      wanted:backward(x, g, 0.5)
      check.near(x.nn.SpatialConvolutionMMNoBias_updateOutput(layer, x), wanted.output, 1e-5)
      check.near(x.nn.SpatialConvolutionMMNoBias_updateGradInput(layer, x, g), wanted.gradInput,
                 1e-5)
      x.nn.SpatialConvolutionMMNoBias_accGradParameters(layer, x, g, 0.5)
      check.near(layer.gradWeight, wanted.gradWeight, 1e-5)
   end
end)

check.case("extracunn's Huber clamps in place, and its criterion squares the mean error", function()
   local x, criterion = torch.CudaTensor{-3, 0.5, 9, 4}, {gradInput = torch.CudaTensor()}
   x:Huber(2)
   check.equal(x, {-2, 0.5, 2, 2})
   local target = torch.CudaTensor{-4, -1.5, 0, 0}
   check.equal(x.nn.MSSECriterion_updateOutput(criterion, x, target), -2)
   check.equal(x.nn.MSSECriterion_updateGradInput(criterion, x, target), {-0.5, -0.5, -0.5, -0.5})
   check.raises('nn.SpatialSkew is not supported', x.nn.SpatialSkew_updateOutput, {}, x)
end)

check.case("cunnx brings nnx, and refuses its own layers unless a program defines one", function()
   function package.preload.nnx() return 'found' end
   require 'cunnx'
   check.equal(package.loaded.nnx, 'found')
   check.raises('nn.BlockSparse is not supported', nn.BlockSparse, 1, 2)
   torch.class('nn.Sort', 'nn.Module')
   check.equal(torch.type(nn.Sort()), 'nn.Sort')
end)

check.done()
