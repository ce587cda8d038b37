-- Each mklnn layer against its nn parent, with operands in every layout.
local check = require 'check'
local hasOneDnn = require('_backend.dnnl.library').available()
local mklnn = require 'mklnn'
local nn = require 'nn'
local operands = require 'mklnn.operands'

torch.setdefaulttensortype('torch.FloatTensor')

local function inBlocks(t, block)
   return operands.wrap(t:clone(), t:size(2) % block == 0 and block or 1):copy(t)
end

local function checkClose(got, wanted, label)
   check.equal(got:size(), wanted:size(), label)
   local error = (got - wanted):abs():max() / math.max(wanted:clone():abs():max(), 1)
   check.near(error, 0, 1e-4, label)
end

local function step(module, input, gradOutput)
   torch.manualSeed(2)
   module:zeroGradParameters()
   local output = module:forward(input):clone()
   return output, gradOutput and module:backward(input, gradOutput, 0.5)
end

local function compare(make)
   torch.manualSeed(1)
   local stock = make(nn)
   torch.manualSeed(1)
   local layer, x = make(mklnn), torch.randn(4, 16, 14, 13)
   local dy = torch.randn(step(stock:clone(), x:clone()):size())
   local y, dx = step(stock, x:clone(), dy:clone())
   for _, blocks in ipairs{{1, 1}, {8, 8}, {8, 1}, {1, 8}, {16, 8}} do
      local label = ('%s in blocks of %d and %d'):format(layer, unpack(blocks))
      local output, gradInput = step(layer, inBlocks(x, blocks[1]), inBlocks(dy, blocks[2]))
      check.equal(output:type(), 'torch.MKLFloatTensor')
      checkClose(output:th(), y, label)
      checkClose(gradInput:th(), dx, label)
      for i, gradient in ipairs(select(2, layer:parameters()) or {}) do
         checkClose(gradient, select(2, stock:parameters())[i], label)
      end
   end
   local output, gradInput = step(layer, x:clone(), dy:clone())
   checkClose(output, y, 'a regular input')
   checkClose(gradInput, dx, 'a regular input')
   check.raises('mklnn.', layer.backward, layer, inBlocks(x, 8), inBlocks(dy:narrow(3, 1, 1), 8))
   check.raises('DoubleTensor', layer.forward, layer, x:double():mkl())
   checkClose(step(layer:double(), inBlocks(x:double(), 8)):th():float(), y, 'double')
end

local function branches(from, dimension, ...)
   local concat = from.Concat(dimension)
   for _, planes in ipairs{...} do
      concat:add(from.SpatialConvolution(16, planes, 4, 4, 1, 1, 1, 1))
   end
   return concat
end

local LAYERS = {
   convolution = function(from) return from.SpatialConvolution(16, 32, 4, 3, 1, 1, 1, 2) end,
   ['odd planes'] = function(from) return from.SpatialConvolution(16, 21, 4, 4):noBias() end,
   ['3x3'] = function(from) return from.SpatialConvolution(16, 64, 3, 3, 1, 1, 1, 1) end,
   max = function(from) return from.SpatialMaxPooling(3, 2, 2, 2, 1, 0) end,
   ['max, ceil'] = function(from) return from.SpatialMaxPooling(3, 3, 2, 2):ceil() end,
   average = function(from) return from.SpatialAveragePooling(3, 3, 2, 2, 1, 1) end,
   ['average, ceil'] = function(from)
      return from.SpatialAveragePooling(3, 3, 2, 2, 1, 1):ceil()
   end,
   ['average within'] = function(from)
      return from.SpatialAveragePooling(3, 3, 2, 2, 1, 1):ceil():setCountExcludePad()
   end,
   normalisation = function(from) return from.SpatialBatchNormalization(16) end,
   ['normalisation without gains'] = function(from)
      return from.SpatialBatchNormalization(16, 1e-3, 0.5, false)
   end,
   ['normalisation when evaluating'] = function(from)
      local layer = from.SpatialBatchNormalization(16)
      layer.running_mean:uniform()
      layer:evaluate()
      return layer
   end,
   LRN = function(from) return from.SpatialCrossMapLRN(5, 0.3) end,
   ReLU = function(from) return from.ReLU() end,
   ['ReLU in place'] = function(from) return from.ReLU(true) end,
   Threshold = function(from) return from.Threshold(0.5, -1) end,
   Dropout = function(from) return from.Dropout(0.3) end,
   ['Dropout in place'] = function(from) return from.Dropout(0.3, false, true) end,
   ['Concat of blocks'] = function(from) return branches(from, 2, 16, 32) end,
   ['Concat of a mixture'] = function(from) return branches(from, 2, 16, 5, 32) end,
   ['Concat of rows'] = function(from) return branches(from, 3, 16, 16) end,
}
for name, make in pairs(LAYERS) do check.case(name, function() compare(make) end) end

check.case('groups see only their own planes', function()
   local grouped = mklnn.SpatialConvolution(16, 32, 3, 3, 2, 2, 1, 1, 2)
   local x = torch.randn(8, 16, 24, 24)
   check.equal(grouped.weight:size(), {32, 8, 3, 3})
   local y = grouped:forward(x:mkl()):th()
   for group = 0, 1 do
      local single = nn.SpatialConvolution(8, 16, 3, 3, 2, 2, 1, 1)
      single.weight:copy(grouped.weight:narrow(1, 16 * group + 1, 16))
      single.bias:copy(grouped.bias:narrow(1, 16 * group + 1, 16))
      checkClose(y:narrow(2, 16 * group + 1, 16), single:forward(x:narrow(2, 8 * group + 1, 8)))
   end
   check.raises('3 groups do not divide', mklnn.SpatialConvolution, 16, 32, 3, 3, 1, 1, 0, 0, 3)
end)

check.case('a layout passes from layer to layer', function()
   local x = LAYERS.convolution(mklnn):forward(torch.randn(4, 16, 14, 13):mkl())
   for _, layer in ipairs{mklnn.SpatialBatchNormalization(32), mklnn.ReLU(), LAYERS.max(mklnn)} do
      x = layer:forward(x)
      check.equal(x:isSeamless(), not hasOneDnn)
      check.equal(x:isSeamless(), x:directTH():equal(x:th()))
   end
end)

check.case('NaN passes as it does in nn', function()
   local x = torch.randn(2, 16, 6, 6)
   x[{1, 3, 2, 2}], x[{2, 9, 1, 1}] = 0 / 0, 0 / 0
   for _, name in ipairs{'max', 'average', 'ReLU', 'ReLU in place', 'normalisation', 'LRN'} do
      torch.manualSeed(1)
      local wanted = LAYERS[name](nn):forward(x:clone())
      torch.manualSeed(1)
      check.near(LAYERS[name](mklnn):forward(inBlocks(x, 8)):th(), wanted, 1e-5, name)
   end
end)

check.case('oneDNN has kernels for normalising and pooling blocks', function()
   local x, pool = torch.Tensor(4, 16, 6, 6), LAYERS.max(mklnn)
   local g, normalises, pools = pool:_planFor(x).geometry, false, false
   for _, block in ipairs{8, 16} do
      normalises = normalises or require('_backend.dnnl.batchnorm').find(x._layout, block, 1e-5)
      pools = pools or require('_backend.dnnl.pooling').find(g, 'max', block)
   end
   check.equal({normalises ~= false, pools ~= false}, {hasOneDnn, hasOneDnn})
end)

check.case('running statistics are those of nn', function()
   local layer, stock = LAYERS.normalisation(mklnn), LAYERS.normalisation(nn)
   local x = torch.randn(4, 16, 5, 5):add(1000)
   layer:forward(inBlocks(x, 8))
   stock:forward(x)
   for _, name in ipairs{'running_mean', 'running_var', 'save_mean', 'save_std'} do
      check.near(layer[name], stock[name], 1e-4, name)
   end
end)

check.case('a clone of max pooling can go backward at once', function()
   local pool, x = LAYERS.max(mklnn), inBlocks(torch.randn(2, 16, 8, 8), 8)
   local y = pool:forward(x)
   check.equal(pool:clone():backward(x, y):th(), pool:backward(x, y):th())
end)

check.done()
