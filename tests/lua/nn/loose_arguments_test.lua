-- Torch7 stores most arguments unseen. So programs leave them out of layers that they never run,
-- set the field later, or pass a value of another type that happens to work.
local check = require 'check'
local nn = require 'nn'

local picture, matrix = torch.rand(3, 4, 4), torch.rand(3, 4)

-- The class, the arguments that it gets, all that it needs, the fields that are unset, an input.
for _, case in ipairs{
   {'Select', {2}, {2, 3}, {'index'}, matrix},
   {'Select', {nil, 3}, {2, 3}, {'dimension'}, matrix},
   {'SelectTable', {}, {2}, {'index'}, {picture, matrix}},
   {'JoinTable', {}, {2}, {'dimension'}, {matrix, matrix}},
   {'SplitTable', {}, {2}, {'dimension'}, matrix},
   {'Index', {}, {2}, {'dimension'}, {matrix, torch.LongTensor{4, 1}}},
   {'OneHot', {}, {5}, {'outputSize'}, torch.LongTensor{4, 1}},
   {'Padding', {2}, {2, -1}, {'pad'}, matrix},
   {'Padding', {nil, -1}, {2, -1}, {'dim'}, matrix},
   {'Replicate', {}, {2}, {'nfeatures'}, matrix},
   {'Collapse', {}, {2}, {'nInputDim'}, picture},
   {'CReLU', {}, {3}, {'nInputDims'}, picture},
   {'FeatureLPPooling', {2, 1}, {2, 1, 2}, {'power'}, matrix},
   {'SpatialCrossMapLRN', {}, {3}, {'size'}, picture},
   {'SpatialAdaptiveMaxPooling', {2}, {2, 3}, {'H'}, picture},
   {'SpatialZeroPadding', {}, {1}, {'pad_t', 'pad_b', 'pad_l', 'pad_r'}, picture},
   {'SpatialAveragePooling', {}, {4, 4}, {'kH', 'kW'}, picture},
   {'SpatialMaxPooling', {2}, {2, 2}, {'kH', 'dH'}, picture},
   {'TemporalMaxPooling', {}, {2}, {'kW', 'dW'}, matrix},
   {'TemporalDynamicKMaxPooling', {}, {2}, {'minK'}, matrix},
   {'VolumetricMaxPooling', {2, 2}, {2, 2, 2}, {'kH', 'dH'}, picture:view(1, 3, 4, 4)},
} do
   local name, given, needed, unset, input = unpack(case)
   check.case(name .. ' without its ' .. unset[1], function()
      local layer, whole = nn[name](given[1], given[2]), nn[name](unpack(needed))
      check.raises(unset[1], layer.forward, layer, input)
      for _, field in ipairs(unset) do layer[field] = whole[field] end
      check.equal(layer:forward(input), whole:forward(input))
   end)
end

check.case('nils after the last size do not count', function()
   check.equal(nn.View(12, nil):forward(matrix), matrix:view(12))
   check.equal(nn.CMul(3, nil).weight:size():totable(), {3})
   check.equal(nn.CAdd(3, 4, nil).bias:size():totable(), {3, 4})
end)

for _, case in ipairs{
   {'Replicate', {3, 2}, matrix}, {'Padding', {2, -1}, matrix}, {'Squeeze', {1}, matrix:sub(1, 1)},
   {'Unsqueeze', {2}, matrix}, {'OneHot', {5}, torch.LongTensor{4, 1}}, {'CReLU', {1}, matrix},
   {'NarrowTable', {2, 1}, {picture, matrix}}, {'Euclidean', {4, 2}, matrix},
   {'PartialLinear', {4, 2}, matrix}, {'MixtureTable', {2}, {matrix, picture}},
} do
   local name, numbers, input = unpack(case)
   check.case(name .. ' takes numbers as the command line gives them', function()
      local outputs = {}
      for i, convert in ipairs{tonumber, tostring} do
         torch.manualSeed(1)
         local layer = nn[name](convert(numbers[1]), numbers[2] and convert(numbers[2]))
         outputs[i] = layer:forward(input)
      end
      check.equal(outputs[2], outputs[1])
   end)
end

check.case('true is 1 where Torch7 hands it to C, and an error where it checks', function()
   local x = torch.randn(2, 3, 4, 4)
   for _, name in ipairs{'SoftPlus', 'SoftShrink', 'HardShrink'} do
      check.equal(nn[name](true):forward(x), nn[name](1):forward(x))
   end
   check.equal(nn.SpatialMaxPooling(2, 2, true, true):forward(x),
               nn.SpatialMaxPooling(2, 2, 1, 1):forward(x))
   check.equal(nn.SpatialBatchNormalization(3, true, true, false):forward(x),
               nn.SpatialBatchNormalization(3, 1, 1, false):forward(x))
   check.raises('expected a number', nn.MulConstant, true)
end)

check.case('0 is false where Torch7 hands it to C, and true where Lua tests it', function()
   local x, target = torch.Tensor{1, 3}, torch.zeros(2)
   check.equal(nn.MSECriterion(0):forward(x, target), 10)
   check.equal(nn.MSECriterion(1):forward(x, target), 5)
   check.equal(nn.ClassNLLCriterion(nil, 0):forward(torch.Tensor{{-1}, {-2}}, torch.ones(2)), 3)
   local ranking = nn.MarginRankingCriterion(0)
   ranking.sizeAverage = 0
   check.equal(ranking:forward({target, x}, torch.ones(2)), 2)
   local pooling = nn.SpatialAveragePooling(3, 3, 2, 2, 1, 1)
   pooling.ceil_mode, pooling.count_include_pad = 0, 0
   check.equal(pooling:forward(torch.ones(1, 4, 4)), torch.ones(1, 2, 2))
end)

check.case("Transpose's backward pass needs no input", function()
   local layer = nn.Transpose({1, 2}, {2, 3})
   check.equal(layer:backward(nil, layer:forward(picture)), picture)
end)

check.case('the two slices of a tensor serve as a pair', function()
   local stack = torch.rand(2, 3, 4):add(1)
   for _, layer in ipairs{nn.CSubTable(), nn.CDivTable(), nn.DotProduct(), nn.CosineDistance(),
                          nn.PairwiseDistance(2)} do
      local other, pair = layer:clone(), {stack[1], stack[2]}
      check.equal(layer:forward(stack), other:forward(pair))
      check.equal(layer:backward(stack, other.output), other:backward(pair, other.output))
      check.raises('a table of length at least 2', layer.forward, layer, stack:sub(1, 1))
   end
end)

check.case('a layer with weights needs its sizes at once', function()
   check.raises('expected a number as kW, got nil', nn.TemporalConvolution, 3, 4)
   check.raises('expected a number as a size, got nil', nn.CMul)
end)

check.done()
