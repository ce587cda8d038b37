-- TemporalConvolution's products, against the spatial convolution that does the same sums.
local check = require 'check'
local nn = require 'nn'

local function asPicture(t)
   return t:transpose(2, 3):contiguous():view(t:size(1), -1, t:size(2), 1)
end

check.case('it agrees with a spatial convolution, in one block or in many', function()
   torch.manualSeed(1)
   for _, case in ipairs{
      {3, 9, 5, 3, 2}, {2, 10, 3, 2, 3}, {4, 7, 4, 1, 1}, {2, 3000, 64, 3, 1}, {40, 300, 32, 3, 2},
   } do
      local batch, length, features, width, step = unpack(case)
      local layer = nn.TemporalConvolution(features, 2, width, step)
      local twin = nn.SpatialConvolution(features, 2, 1, width, 1, step)
      local function reordered(t) return t:view(2, width, features):transpose(2, 3) end
      twin.weight:copy(reordered(layer.weight))
      twin.bias:copy(layer.bias)
      local input = torch.randn(batch, length, features)
      local output = layer:forward(input)
      check.near(asPicture(output), twin:forward(asPicture(input)), 1e-10)
      check.near(asPicture(layer:backward(input, output, 0.5)),
                 twin:backward(asPicture(input), twin.output, 0.5), 1e-10)
      check.near(reordered(layer.gradWeight), twin.gradWeight:view(2, features, width), 1e-8)
      check.near(layer.gradBias, twin.gradBias, 1e-8)
   end
end)

check.done()
