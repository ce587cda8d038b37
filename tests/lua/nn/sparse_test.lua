local check = require 'check'
require 'nn'
local Tensor, LongTensor = torch.Tensor, torch.LongTensor

local DENSE = Tensor{{0, 2, 0, 0, -1}, {4, 0, 0, 3, 0}}
local PAIRS = Tensor{{{2, 2}, {5, -1}}, {{4, 3}, {1, 4}}}

-- Trains the layer beside a dense one for `passes` backward passes at a time.
local function compareWithLinear(layer, weight, input, passes, tolerance)
   local dense, x = nn.Linear(5, 3):type(weight:type()), DENSE:typeAs(weight)
   weight:copy(dense.weight)
   layer.bias:copy(dense.bias)
   for _ = 1, 2 do
      layer:zeroGradParameters()
      dense:zeroGradParameters()
      for _ = 1, passes do
         local gradOutput = torch.randn(2, 3):typeAs(weight)
         check.near(layer:forward(input), dense:forward(x), tolerance)
         layer:backward(input, gradOutput, 0.5)
         dense:backward(x, gradOutput, 0.5)
      end
      layer:updateParameters(0.1)
      dense:updateParameters(0.1)
      check.near({weight, layer.bias}, dense:parameters(), tolerance)
   end
   return dense.gradInput
end

check.case('SparseLinear trains as Linear does', function()
   for name, tolerance in pairs{['torch.DoubleTensor'] = 1e-12, ['torch.FloatTensor'] = 1e-5} do
      local batch = PAIRS:type(name)
      for passes, input in ipairs{batch, {batch[1], batch[2]}} do
         local layer = nn.SparseLinear(5, 3, true):type(name)
         local gradInput = compareWithLinear(layer, layer.weight, input, passes, tolerance)
         check.near(layer.gradInput[2]:t(), {{1, 2, 3, 4, 5}, gradInput[2]}, tolerance)
      end
   end
end)

check.case('SparseLinear checks indices, except those of zeros', function()
   local layer = nn.SparseLinear(5, 3)
   check.equal(layer:forward(Tensor{{0, 0}}), layer.bias)
   check.raises('6 is not between 1 and 5', layer.forward, layer, Tensor{{6, 1}})
   check.raises('{index, value}', layer.forward, layer, torch.ones(2, 3))
   check.equal(layer:clearState():forward{}, layer.bias)
end)

check.case('SparseLinear reads no weight for a zero of either sign', function()
   for _, name in ipairs{'torch.FloatTensor', 'torch.DoubleTensor'} do
      local layer = nn.SparseLinear(5, 11):type(name)
      layer.weight:select(2, 1):fill(0 / 0)
      local input = Tensor{{1, 0}, {2, 1}, {1, -1 / math.huge}}:type(name)
      check.equal(layer:forward(input), layer.bias + layer.weight:select(2, 2))
   end
end)

check.case('SparseLinear updates and zeroes a repeated column once, and no other', function()
   local layer = nn.SparseLinear(5, 3)
   local input = Tensor{{{4, 1}, {2, 1}}, {{4, 1}, {1, 0}}}
   layer:zeroGradParameters()
   layer:backward(input, layer:forward(input):fill(1))
   layer.weight:zero()
   layer.gradWeight:select(2, 1):fill(7)
   layer:updateParameters(0.5)
   check.equal(layer.weight[3], {0, -0.5, 0, -1, 0})
   layer:zeroGradParameters()
   check.equal(layer.gradWeight[3], {7, 0, 0, 0, 0})
end)

check.case('SparseLinear refuses a gradWeight that it would write beyond', function()
   local layer = nn.SparseLinear(5, 3)
   layer.gradWeight = Tensor(2, 2)
   check.raises('expected gradWeight of size 3x5', layer.backward, layer, PAIRS, torch.ones(2, 3))
end)

check.case('IndexLinear trains as Linear does', function()
   for name, tolerance in pairs{['torch.DoubleTensor'] = 1e-12, ['torch.FloatTensor'] = 1e-5} do
      local keys, values = PAIRS:select(3, 1):long(), PAIRS:select(3, 2):clone():type(name)
      for passes, input in ipairs{
         {{keys[1], keys[2]}, {values[1], values[2]}},
         {keys:view(4), values:view(4), LongTensor{2, 2}},
      } do
         local layer = nn.IndexLinear(5, 3, true):type(name)
         local gradInput = compareWithLinear(layer, layer.weight:t(), input, passes, tolerance)
         check.near(layer.gradInput[2], gradInput, tolerance)
      end
   end
end)

check.case('IndexLinear normalises by the largest value seen in training', function()
   local layer = nn.IndexLinear(2, 1, false, nil, nil, nil, true)
   layer.weight:select(2, 5):fill(10)
   layer:training()
   local input = {LongTensor{1, 1}, Tensor{-4, 1}}
   check.equal(layer:forward(input), {-7.5})
   layer:evaluate()
   check.equal(layer:forward{LongTensor{1}, Tensor{8}}, {10})
   layer:backwardUpdate(nil, Tensor{1}, 0.1)
   check.near(layer.weight[1], {4, 0.25, 1, -1, 9.9})
end)

check.case('IndexLinear checks keys and sizes', function()
   local layer, one = nn.IndexLinear(5, 3, false, 1), Tensor{1}
   check.raises('5 is not between 0 and 4', layer.forward, layer, {LongTensor{5}, one})
   check.raises('2 keys but 1 values', layer.forward, layer, {LongTensor{1, 2}, one})
   check.raises('add up to 1 keys', layer.forward, layer, {LongTensor{1}, one, LongTensor{1, 1}})
end)

check.done()
