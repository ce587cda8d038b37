local check = require 'check'
local layers = require 'layers'
local randn, Tensor = torch.randn, torch.Tensor

local function verify(name, arguments, input, options)
   layers.verify(function() return nn[name](unpack(arguments)) end, input, options)
end

check.case('measures of pairs have the right gradients', function()
   for _, input in ipairs{{randn(5), randn(5)}, {randn(3, 5), randn(3, 5)}} do
      verify('DotProduct', {}, input)
      verify('CosineDistance', {}, input)
      for _, p in ipairs{1, 1.5, 2, 2.5, 3, 4, 5, math.huge} do
         verify('PairwiseDistance', {p}, input, {tolerance = 1e-5})
         verify('Normalize', {p}, input[1])
      end
   end
end)

check.case('measures of pairs have their known values', function()
   local pair = {Tensor{{3, 4}, {1, 0}}, Tensor{{0, 8}, {0, 2}}}
   check.equal(nn.DotProduct():forward(pair), {32, 0})
   check.near(nn.CosineDistance():forward(pair), {0.8, 0})
   check.near(nn.PairwiseDistance():forward(pair), {5, math.sqrt(5)})
   check.equal(nn.PairwiseDistance(math.huge):forward(pair), {4, 2})
   check.near(nn.Normalize(1):forward(pair[1]), {{3 / 7, 4 / 7}, {1, 0}})
   local layer = nn.DotProduct()
   check.raises('nn.DotProduct: size mismatch', layer.forward, layer, {randn(2), randn(3)})
   check.raises('vector or matrix', layer.forward, layer, {randn(2, 2, 2), randn(2, 2, 2)})
   check.raises('0-norm not supported', nn.Normalize, 0)
end)

check.case('template layers have the right gradients', function()
   for _, input in ipairs{randn(4), randn(3, 4)} do
      verify('Euclidean', {4, 5}, input)
      verify('Cosine', {4, 5}, input)
      layers.verify(function()
         local layer = nn.WeightedEuclidean(4, 5)
         layer.diagCov:uniform(0.5, 2)
         return layer
      end, input)
   end
   local layer = nn.Euclidean(2, 2)
   layer.weight:copy(Tensor{{0, 3}, {0, 2}})
   check.equal(layer:forward(Tensor{3, 4}), {5, 2})
end)

check.case('products have the right gradients', function()
   verify('MM', {}, {randn(2, 3), randn(3, 4)})
   verify('MM', {true, true}, {randn(3, 2), randn(4, 3)})
   verify('MM', {true, false}, {randn(5, 3, 2), randn(5, 3, 4)})
   verify('MM', {false, true}, {randn(5, 2, 3), randn(5, 4, 3)})
   verify('MV', {}, {randn(2, 3), randn(3)})
   verify('MV', {true}, {randn(5, 3, 2), randn(5, 3)})
   verify('Bilinear', {3, 4, 2}, {randn(5, 3), randn(5, 4)})
   verify('Bilinear', {3, 4, 1, false}, {randn(1, 3), randn(1, 4)})
   local layer = nn.MM()
   check.equal(layer:forward{Tensor{{1, 2}}, Tensor{{3}, {4}}}, {{11}})
   check.raises('cannot multiply 2x3 by 2x3', layer.forward, layer, {randn(2, 3), randn(2, 3)})
end)

check.case('composite layers have the right gradients', function()
   verify('Maxout', {4, 3, 2}, randn(5, 4))
   verify('LayerNormalization', {4, 0.5}, randn(5, 4))
   verify('PartialLinear', {4, 3, false}, randn(5, 4))
   layers.verify(function()
      local layer = nn.PartialLinear(4, 6)
      layer:setPartition(torch.LongTensor{5, 2})
      return layer
   end, randn(3, 4))
   check.near(nn.LayerNormalization(2):forward(Tensor{1, 5}), {-1, 1})
end)

check.case('weight normalisation has the right gradients', function()
   verify('LinearWeightNorm', {4, 3}, randn(5, 4))
   verify('LinearWeightNorm', {4, 3, false}, randn(4))
   layers.verify(function() return nn.WeightNorm(nn.Linear(4, 3)) end, randn(5, 4))
   layers.verify(function() return nn.WeightNorm(nn.Bilinear(2, 3, 4), 3) end,
                 {randn(5, 2), randn(5, 3)})
   local plain, input = nn.Linear(4, 3), randn(4)
   check.near(nn.LinearWeightNorm.fromLinear(plain):toLinear():forward(input), plain:forward(input))
end)

check.case('updating in place equals accumulating and then updating', function()
   local input, pair = randn(5, 4), {randn(5, 4), randn(5, 4)}
   for _, layer in ipairs{
      nn.Linear(4, 3), nn.LinearWeightNorm(4, 3), nn.WeightNorm(nn.Linear(4, 3)), nn.CMul(4),
      nn.PartialLinear(4, 3), nn.WeightedEuclidean(4, 3), nn.Cosine(4, 3), nn.Bilinear(4, 4, 3),
      nn.BatchNormalization(4),
   } do
      local twin, given = layer:clone(), torch.type(layer) == 'nn.Bilinear' and pair or input
      local gradOutput = randn(layer:forward(given):size())
      layer:backwardUpdate(given, gradOutput, 0.1)
      twin:forward(given)
      twin:backward(given, gradOutput)
      twin:updateParameters(0.1)
      check.near(layer:parameters(), twin:parameters(), 1e-12, torch.type(layer))
   end
end)

check.case('Kmeans moves each centre to the mean of its samples', function()
   local layer, input = nn.Kmeans(2, 1), Tensor{{0}, {2}, {10}, {14}}
   layer.weight:copy(Tensor{0, 9})
   check.equal(layer:forward(input), {1, 1, 2, 2})
   check.equal(layer.loss, 30)
   layer:backward(input)
   layer:updateParameters(1)
   check.near(layer.weight, {{1}, {12}}, 1e-6)
   layer:initKmeansPlus(input)
   check.truthy(math.abs(layer.weight[1][1] - layer.weight[2][1]) >= 10)
   check.raises('at least 2 samples', layer.initRandom, layer, Tensor{{1}})
end)

check.case('the diagonal Hessian of a linear layer is exact', function()
   nn.hessian.enable()
   local net, input = nn.Sequential():add(nn.Linear(2, 1)):add(nn.Reshape(1)), Tensor{2, 3}
   local criterion = nn.MSECriterion()
   net:get(1).weight:copy(Tensor{5, 7})
   net:initDiagHessianParameters()
   local _, gradients, estimates = net:getParameters()
   local output = net:forward(input):clone()
   local curvature = criterion:updateDiagHessianInput(output)
   check.equal(net:updateDiagHessianInput(input, curvature), {50, 98})
   net:accDiagHessianParameters(input, curvature)
   check.equal({estimates, gradients, net.output}, {{8, 18, 2}, {0, 0, 0}, output})
   check.raises('nn.Abs: updateDiagHessianInput() is undefined',
                nn.Abs.updateDiagHessianInput, nn.Abs())
end)

check.done()
