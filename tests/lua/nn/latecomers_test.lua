-- A program's own layers, whose names nn took later.
local check = require 'check'
local nn = require 'nn'
local torch = require 'torch'

check.case("the program's class takes the name, and inherits nothing from ours", function()
   local Squeeze = torch.class('nn.Squeeze', 'nn.Module')
   function Squeeze.updateOutput(_, input) return input:squeeze() * 2 end
   check.equal(nn.Squeeze.setNumInputDims, nil)
   check.equal(nn.Squeeze():clone():forward(torch.ones(1, 2)), torch.Tensor{2, 2})
   check.raises('already assigned', torch.class, 'nn.Squeeze', 'nn.Module')
end)

check.case('a class that nn always had keeps its name', function()
   check.raises('already assigned', torch.class, 'nn.Linear', 'nn.Module')
end)

check.case('a definition that fails leaves ours, and may be tried again', function()
   check.raises('does not exist', torch.class, 'nn.OneHot', 'nn.Absent')
   check.equal(nn.OneHot(2):forward(torch.LongTensor{2}), torch.Tensor{{0, 1}})
   check.equal(torch.class('nn.OneHot', 'nn.Module'), torch.getmetatable('nn.OneHot'))
end)

check.case('our subclasses keep their parent', function()
   torch.class('nn.BatchNormalization', 'nn.Module')
   local output = nn.SpatialBatchNormalization(1, 0, 0.1, false):forward(torch.Tensor{{{{1, 3}}}})
   check.equal(output, torch.Tensor{{{{-1, 1}}}})
end)

check.case("loading does not repair it as if it were nn's", function()
   torch.class('nn.SpatialConvolutionMM', 'nn.Module')
   check.equal(nn.SpatialConvolutionMM():clone().dW, nil)
end)

check.case('nor one that a notebook defines again, whenever nn got its name', function()
   require('torch.class').allowRedefinition()
   for _, name in ipairs{'SpatialConvolutionMM', 'SpatialConvolution'} do
      torch.class('nn.' .. name, 'nn.Module')
      check.equal(nn[name]():clone().dW, nil)
   end
   check.raises('already assigned', torch.class, 'torch.Timer')
end)

check.done()
