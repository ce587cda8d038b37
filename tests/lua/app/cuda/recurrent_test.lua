local check = require 'check'
local recorder = require '_ops.recorder'
local replay = require '_ops.replay'

require('_app.cuda').enable()
local cudnn = require 'cudnn'
local nn = require 'nn'

local function randn(...) return torch.randn(...):cuda() end

-- The sums that NVIDIA's sample program prints for these sizes, with every input and state 1.
check.case("an LSTM gives the sums of cudnn's sample", function()
   local layer, ones = cudnn.LSTM(512, 512, 2), torch.CudaTensor(20, 1, 512):fill(1)
   for i, matrices in ipairs(layer:weights()) do
      for gate, matrix in ipairs(matrices) do
         matrix:fill(1 / matrix:nElement())
         layer:biases()[i][gate]:fill(1)
      end
   end
   for field in ('hiddenInput cellInput gradHiddenOutput gradCellOutput'):gmatch('%S+') do
      layer[field] = torch.CudaTensor(2, 1, 512):fill(1)
   end
   layer:backward(ones, layer:forward(ones):clone():fill(1))
   local sums = {}
   for i, field in ipairs{'output', 'cellOutput', 'gradInput', 'gradWeight'} do
      sums[i] = 64 * layer[field]:sum()
   end
   check.near(sums, {5.749536e5, 4.365091e5, 3.842206e2, 4.313461e8}, 1e-4)
   check.equal({layer.output:type(), layer.hiddenOutput:type()},
               {'torch.CudaTensor', 'torch.CudaTensor'})
end)

check.case('remembered states continue a sequence, until they are reset', function()
   for _, name in ipairs{'LSTM', 'GRU'} do
      local layer, x = cudnn[name](3, 4, 2, false, 0, true), randn(6, 2, 3)
      local whole = layer:forward(x):clone()
      layer:resetStates()
      check.near(layer:forward(x[{{1, 4}}]), whole[{{1, 4}}], 1e-6)
      check.near(layer:forward(x[{{5, 6}}]), whole[{{5, 6}}], 1e-6)
      check.near(layer:forward(x[{{}, {1}}]), whole[{{}, {1}}], 1e-6, 'another batch size')
   end
end)

local function checkGradients(layer, x)
   local forward = layer.updateOutput
   function layer.updateOutput(...)
      torch.manualSeed(3)
      return forward(...)
   end
   check.near(nn.Jacobian.testJacobian(layer, x), 0, 1e-6)
   check.near(nn.Jacobian.testJacobianParameters(layer, x, layer.weight, layer.gradWeight), 0, 1e-6)
end

check.case('dropout acts between layers, while training', function()
   local layer, x = cudnn.BGRU(2, 2, 2, false, 0.5):double(), torch.randn(3, 2, 2)
   check.truthy(layer:forward(x):clone():dist(layer:forward(x)) > 0)
   layer:evaluate()
   local evaluated = layer:forward(x):clone()
   layer:training()
   layer.dropout = 0
   check.equal(layer:forward(x), evaluated)
   layer.dropout = 0.5
   checkGradients(layer, x)
   local single = cudnn.GRU(2, 2, 1, false, 0.5):double()
   check.equal(single:forward(x):clone(), single:forward(x))
end)

check.case('settings changed after the constructor, and a skipped input', function()
   local layer, x = cudnn.RNN(2, 2, 1):double(), torch.randn(3, 2, 2)
   layer.inputMode, layer.bidirectional = 'CUDNN_SKIP_INPUT', 'CUDNN_BIDIRECTIONAL'
   layer.mode, layer.numDirections = 'CUDNN_RNN_TANH', 2
   check.raises('call reset()', layer.forward, layer, x)
   layer:reset()
   layer.weight:zero()
   check.near(layer:forward(x), torch.cat(x, x, 3):tanh())
   layer:reset()
   checkGradients(layer, x)
end)

check.case('packing and padding are inverses', function()
   local padded = torch.CudaIntTensor{{{1}, {2}, {3}}, {{4}, {5}, {0}}, {{6}, {0}, {0}}}
   local packed = cudnn.RNN:packPaddedSequence(padded, {3, 2, 1})
   check.equal(packed, {{{1}, {2}, {3}, {4}, {5}, {6}}, {3, 2, 1}})
   check.equal({cudnn.RNN:padPackedSequence(packed)}, {padded, {3, 2, 1}})
   check.raises('decreasing', cudnn.RNN.packPaddedSequence, cudnn.RNN, padded, {1, 2, 3})
end)

check.case('mistakes are named', function()
   local layer, x = cudnn.LSTM(3, 4, 1), randn(2, 2, 3)
   check.raises('3 features', layer.forward, layer, randn(2, 2, 5))
   check.raises('5 packed rows', layer.forward, layer, {randn(4, 3), {3, 2}})
   check.raises('needs a forward pass', layer.backward, layer, x, randn(2, 2, 4))
   layer.hiddenInput = randn(1, 3, 4)
   check.raises('hiddenInput of size 1x2x4', layer.forward, layer, x)
   check.raises('numLayers', cudnn.GRU, 3, 4)
end)

check.case('a forward pass can be recorded', function()
   local layer, other = cudnn.BLSTM(3, 4, 2, true):float(), torch.randn(2, 5, 3):float()
   local recording = recorder.record(function(x) return layer:forward(x) end, other:clone():zero())
   check.near(replay(recording, other), layer:forward(other), 1e-6)
end)

check.case("cuDNN's queries find a gate's parameters", function()
   local rnn, at = cudnn.LSTM(3, 2, 2), require('ffi').new('void *[1]')
   local filter, rank, sizes = rnn:createFilterDescriptors(1)[0], {}, {}
   cudnn.errcheck('cudnnGetRNNLinLayerMatrixParams', cudnn.getHandle(), rnn.rnnDesc[0], 0,
                  rnn.xDescs[0], rnn.wDesc[0], rnn.weight:data(), 5, filter, at)
   cudnn.errcheck('cudnnGetFilterNdDescriptor', filter, 3, nil, nil, rank, sizes)
   check.truthy(at[0] == rnn.weight:data() + 4 * 6 + 4)
   check.equal(sizes[0] * sizes[1] * sizes[2], 4)
end)

check.done()
