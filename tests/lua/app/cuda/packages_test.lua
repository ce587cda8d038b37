-- Checkpoints of other GPU packages' layers, each against a network that computes its formula.
local check = require 'check'
local gpu = require 'gpu'
local inert = require 'torch.t7.inert'
local load = require 'torch.t7.load'
local nn = require 'nn'
local records = require 'torch.t7.records'

torch.setdefaulttensortype('torch.FloatTensor')
torch.manualSeed(1)
local randn = torch.randn

local function saved(class, fields)
   fields.output, fields.gradInput, fields.train = torch.Tensor(), torch.Tensor(), false
   for name, gradient in pairs{weight = 'gradWeight', bias = 'gradBias'} do
      fields[gradient] = fields[name] and fields[name]:clone():zero()
   end
   return gpu.serialize(records.new('object', {class = class, version = 1, fields = fields}))
end

local function converted(bytes, upgrade)
   return load.fromString(bytes, {policy = inert{upgrade = upgrade}})
end

local function equals(class, fields, network, input, suffix)
   local bytes = saved(class, fields)
   local title = class .. (suffix or '')
   check.case(title .. ' equals its nn network, loaded and converted', function()
      network:evaluate()
      local wanted, forTorch7 = {gpu.run(network, input)}, torch.serialize(converted(bytes, true))
      check.equal(forTorch7:find(class, 1, true), nil)
      check.near({gpu.run(torch.deserialize(bytes), input)}, wanted, 1e-4)
      check.near({gpu.run(torch.deserialize(forTorch7), input)}, wanted, 1e-4)
   end)
end

local function chain(...)
   local network = nn.Sequential()
   for _, module in ipairs{...} do network:add(module) end
   return network
end

local function batchLast(...)
   return chain(nn.Transpose({4, 3}, {3, 2}, {2, 1}), chain(...),
                nn.Transpose({1, 2}, {2, 3}, {3, 4}))
end

local images, lastImages = randn(2, 4, 6, 6), randn(4, 6, 6, 2)
local unbiased = nn.SpatialConvolution(4, 3, 3, 2, 1, 2, 1, 0):noBias()
equals('nn.SpatialConvolutionNoBias', {
   weight = unbiased.weight, nInputPlane = 4, nOutputPlane = 3, kW = 3, kH = 2, dW = 1, dH = 2,
   padW = 1, padH = 0,
}, unbiased, images)

local normaliser = nn.SpatialCrossMapLRN(3, 0.6, 0.75, 1)

equals('inn.SpatialMaxPooling', {kW = 3, kH = 3, dW = 2, dH = 2},
       nn.SpatialMaxPooling(3, 3, 2, 2):ceil(), images)
equals('inn.SpatialAveragePooling', {kW = 3, kH = 3, dW = 2, dH = 2},
       nn.SpatialAveragePooling(3, 3, 2, 2):ceil(), images)
equals('inn.SpatialCrossResponseNormalization', {size = 3, alpha = 0.6, beta = 0.75},
       normaliser, images)
equals('inn.SpatialSameResponseNormalization', {_modules = chain(nn.Square())}, nn.Square(), images)
equals('inn.LocalResponseNormalization', {modules = chain(nn.Square())}, nn.Square(), images)

for _, input in ipairs{images, randn(3, 4)} do
   local scale, shift, affine = randn(4), randn(4), nn.SpatialConvolution(4, 4, 1, 1)
   if input:dim() == 2 then affine = nn.Linear(4, 4) end
   affine.weight:copy(torch.diag(scale))
   affine.bias:copy(shift)
   local suffix = input:dim() == 2 and ' on rows'
   equals('inn.ConstAffine', {a = scale, b = shift}, affine, input, suffix)
end

local centring = nn.Add(4 * 6 * 6)
equals('inn.MeanSubtraction', {mean = (-centring.bias):view(1, 4, 6, 6):expand(5, 4, 6, 6)},
       centring, images)

local planesFirst = nn.SpatialConvolution(6, 8, 2, 2)
equals('nn.SpatialConvolutionMM_BHWD', {
   nInputPlane = 6, nOutputPlane = 8, kW = 2, kH = 2, dW = 1, dH = 1, padding = 0,
   weight = planesFirst.weight:view(8, -1), bias = planesFirst.bias,
}, chain(nn.Transpose({3, 4}, {2, 3}), planesFirst, nn.Transpose({2, 3}, {3, 4})), images)

local function level(size)
   return chain(nn.SpatialAdaptiveMaxPooling(size, size), nn.View(-1):setNumInputDims(3))
end
equals('inn.SpatialPyramidPooling', {modules = {level(1), level(2)}},
       nn.Concat(2):add(level(1)):add(level(2)), images)

local convolution = nn.SpatialConvolution(4, 6, 3, 3, 2, 2)
local columns = convolution.weight:view(6, -1):t():contiguous()
equals('ccn2.SpatialConvolution', {
   nInputPlane = 4, nOutputPlane = 6, kH = 3, dH = 2, padding = 1, weight = columns,
   bias = convolution.bias,
}, batchLast(nn.SpatialZeroPadding(1, 2, 1, 2), convolution), lastImages)
equals('nn.SpatialConvolutionCUDA', {
   nInputPlane = 4, nOutputPlane = 6, kW = 3, kH = 3, dW = 2, dH = 2, padding = 3,
   weight = columns:view(4, 3, 3, 6), bias = convolution.bias,
}, batchLast(nn.SpatialZeroPadding(1, 2, 1, 2), convolution), lastImages)

local blocks = nn.SpatialConvolution(4, 2, 1, 1)
blocks.weight:copy(torch.Tensor{{1, 2, 0, 0}, {0, 0, 3, 4}})
equals('ccn2.SpatialConvolution', {
   nInputPlane = 4, nOutputPlane = 2, kH = 1, dH = 1, groups = 2, bias = blocks.bias,
   weight = torch.Tensor{{1, 3}, {2, 4}},
}, batchLast(blocks), lastImages)

equals('ccn2.SpatialMaxPooling', {kW = 3, dW = 2},
       batchLast(nn.SpatialMaxPooling(3, 3, 2, 2):ceil()), lastImages)
equals('ccn2.SpatialAvgPooling', {kW = 3, dW = 2},
       batchLast(nn.SpatialAveragePooling(3, 3, 2, 2):ceil()), lastImages)
equals('nn.SpatialMaxPoolingCUDA', {kW = 3, kH = 3, dW = 2, dH = 2},
       batchLast(nn.SpatialMaxPooling(3, 3, 2, 2)), lastImages)
equals('ccn2.SpatialCrossResponseNormalization',
       {size = 3, addScale = 0.2, powScale = 0.75, minDiv = 1}, batchLast(normaliser), lastImages)

local padded = nn.SpatialConvolution(4, 2, 3, 2, 1, 1, 1, 0)
equals('nn.SpatialConvolutionFBFFT', {
   nInputPlane = 4, nOutputPlane = 2, kW = 3, kH = 2, dW = 1, dH = 1, padLeft = 1, padUp = 0,
   weight = padded.weight, bias = padded.bias,
}, padded, images)

local temporal, linear = nn.TemporalConvolution(3, 2, 2), nn.Linear(3, 2, false)
equals('nn.TemporalConvolutionFB', {
   inputFrameSize = 3, outputFrameSize = 2, kW = 2, dW = 1, weight = temporal.weight:view(2, 2, 3),
   bias = temporal.bias,
}, temporal, randn(2, 5, 3))
equals('nn.LinearNB', {weight = linear.weight}, linear, randn(2, 3))
equals('nn.CrossMapNormalization', {size = 3, scale = 0.6, power = 0.75}, normaliser, images)
equals('fbnn.Dropout', {p = 0.25}, nn.MulConstant(0.75), images)
equals('fbnn.LeakyReLU', {weight = torch.Tensor{0.25}}, nn.LeakyReLU(0.25), images)
equals('nn.ModelParallel', {dimension = 2, modules = {nn.Tanh(), nn.Abs()}},
       nn.Concat(2):add(nn.Tanh()):add(nn.Abs()), images)
equals('nn.TransferGPU', {}, nn.Identity(), images)
equals('cudnn.ReLUInPlace', {}, nn.ReLU(), images)

check.case("fbnn's batch normalisation keeps an inverse deviation, and empty weights", function()
   local layer = torch.deserialize(saved('fbnn.BatchNormalization', {
      eps = 1e-5, momentum = 0.1, affine = false, weight = torch.Tensor(), bias = torch.Tensor(),
      running_mean = torch.Tensor{1}, running_std = torch.Tensor{0.5},
   }))
   check.near(layer:forward(torch.Tensor{{5}}), {{2}}, 1e-5)
end)

check.case('LookupTableGPU can put its features second', function()
   local fields = {weight = torch.Tensor{{1, 2}, {3, 4}}, featuresInDim2 = true}
   local layer = torch.deserialize(saved('nn.LookupTableGPU', fields))
   local words = torch.Tensor{{2, 1, 2}}
   check.equal(gpu.run(layer, words), {{{3, 1, 3}, {4, 2, 4}}})
end)

check.case('settings that have no equal are refused by name, but can be read', function()
   local bytes = saved('ccn2.SpatialCrossResponseNormalization', {size = 3, blocked = true})
   check.raises('normalises in blocks', torch.deserialize, bytes)
   check.equal(converted(bytes, 'data').class, 'ccn2.SpatialCrossResponseNormalization')
   check.raises('do not fit', torch.deserialize, saved('ccn2.SpatialConvolution',
      {nInputPlane = 4, nOutputPlane = 6, kH = 2, dH = 1, weight = columns}))
end)

check.done()
