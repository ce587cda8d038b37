-- Torch7 stores most arguments unseen, so programs leave them out of layers that they never run, or
-- set the field later.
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

check.case('a layer with weights needs its sizes at once', function()
   check.raises('expected a number as kW, got nil', nn.TemporalConvolution, 3, 4)
   check.raises('expected a number as a size, got nil', nn.CMul)
end)

check.done()
