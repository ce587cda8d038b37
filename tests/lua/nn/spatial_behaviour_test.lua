-- Conventions that programs and saved models rely on, and errors.
local check = require 'check'
local nn = require 'nn'

local NAN, FLOAT_LOWEST = 0 / 0, -3.4028234663852886e38

check.case('max pooling takes the first of equals and passes over NaN', function()
   local pool = nn.SpatialMaxPooling(2, 2):float()
   local input = torch.FloatTensor{{{1, 7, NAN, 2, NAN, NAN}, {7, 7, 3, NAN, NAN, -math.huge}}}
   check.equal(pool:forward(input), {{{7, 3, FLOAT_LOWEST}}})
   check.equal(pool.indices, {{{2, 9, 0}}})
   check.equal(pool:backward(input, torch.FloatTensor{{{1, 2, 3}}}),
               {{{0, 1, 0, 0, 0, 0}, {0, 0, 2, 0, 0, 0}}})
   local adaptive = nn.SpatialAdaptiveMaxPooling(3, 1):float()
   check.equal(adaptive:forward(input), pool.output)
   check.equal(adaptive.indices, {{{{1, 2, 1}}}, {{{2, 1, 0}}}})
   check.equal(adaptive:backward(input, torch.FloatTensor{{{1, 2, 3}}}), pool.gradInput)
end)

check.case('NaN is passed over in many windows and in wide ones too', function()
   for _, sizes in ipairs{{200, 1, 3}, {3, 1, 2000}} do
      local input, pool = torch.Tensor(unpack(sizes)):fill(NAN), nn.SpatialMaxPooling(sizes[3], 1)
      input[1][1]:narrow(1, 2, 2):fill(-5)
      check.equal(pool:float():forward(input:float()):view(-1):narrow(1, 1, 2), {-5, FLOAT_LOWEST})
      check.equal(pool.indices:view(-1):narrow(1, 1, 2), {2, 0})
   end
end)

check.case('a long sequence may have windows without a maximum, but no stray index', function()
   local pool, input = nn.TemporalMaxPooling(2), torch.rand(400, 50)
   input[{{1, 2}}] = -math.huge
   local ones = pool:forward(input):clone():fill(1)
   check.equal(pool:backward(input, ones):sum(), 199 * 50)
   pool.indices[7][7] = 2
   check.raises('pooling index 2 is outside its window', pool.backward, pool, input, ones)
end)

check.case('temporal and volumetric indices count within the window', function()
   local temporal = nn.TemporalMaxPooling(2)
   temporal:forward(torch.Tensor{{1, 4}, {2, 3}, {6, 0}, {5, 1}})
   check.equal(temporal.indices, {{1, 0}, {0, 1}})
   local volumetric, input = nn.VolumetricMaxPooling(2, 3, 2), torch.zeros(1, 2, 2, 3)
   input[1][2][1][3] = 1
   volumetric:forward(input)
   check.equal(volumetric.indices, {{{{1 + 2 * 65536}}}})
   volumetric.indices:add(5 * 2 ^ 32)
   check.equal(volumetric:backward(input, torch.ones(1, 1, 1, 1)), input)
end)

check.case('ceil mode keeps a last window, unless it starts in the padding', function()
   local input = torch.ones(1, 5, 5)
   check.equal(nn.SpatialMaxPooling(2, 2):ceil():forward(input):size(2), 3)
   check.equal(nn.SpatialMaxPooling(2, 2, 2, 2, 1, 1):ceil():forward(input):size(2), 3)
   check.equal(nn.SpatialAveragePooling(2, 2, 2, 2):ceil():forward(input), torch.ones(1, 3, 3))
end)

check.case('fields and weights may change between calls', function()
   local module, input = nn.SpatialConvolution(2, 3, 3, 3), torch.ones(2, 5, 5)
   module:forward(input)
   module.padW, module.dH = 1.5, 2
   check.equal(module:forward(input):size(), {3, 2, 5})
   module.weight, module.bias = torch.ones(1, 2, 3, 3), torch.zeros(1)
   check.equal(module:forward(input)[1][1], {12, 18, 18, 18, 12})
   local map = nn.SpatialConvolutionMap(nn.tables.oneToOne(2), 1, 1)
   map.weight:fill(1)
   map.bias:zero()
   check.equal(map:forward(torch.Tensor{{{NAN}}, {{2}}}), {{{NAN}}, {{2}}})
   map.connTable[1][1] = 2
   check.equal(map:forward(torch.Tensor{{{NAN}}, {{2}}}), {{{2}}, {{2}}})
end)

check.case('a layer may be fed its own output, or write into a view', function()
   local module, input = nn.SpatialConvolution(2, 2, 3, 3, 1, 1, 1, 1), torch.randn(2, 4, 4)
   local once = module:forward(input):clone()
   local twice = module:clone():forward(once)
   check.near(module:forward(module.output), twice)
   local wide = torch.zeros(2, 4, 8)
   module.output = wide:narrow(3, 5, 4)
   module:forward(input)
   check.near(wide, torch.cat(torch.zeros(2, 4, 4), once, 3))
end)

check.case('non-contiguous parameters are read and updated in place', function()
   local module, input = nn.SpatialConvolution(2, 3, 2, 2), torch.randn(2, 3, 3)
   local other = module:clone()
   other.weight = other.weight:transpose(1, 2):contiguous():transpose(1, 2)
   for _, each in ipairs{module, other} do
      each:accUpdateGradParameters(input, each:forward(input), 0.1)
   end
   check.near(other.weight, module.weight)
end)

check.case('a transposed convolution can take its size from a target', function()
   local module, input = nn.SpatialFullConvolution(1, 1, 3, 3, 2, 2), torch.randn(1, 3, 3)
   for _, sizes in ipairs{{1, 8, 7}, {1, 7, 8}} do
      local target = torch.ones(unpack(sizes))
      check.equal(module:forward{input, target}:size(), sizes)
      local gradients = module:backward({input, target}, target)
      check.equal({gradients[1]:size(), gradients[2]}, {input:size(), target * 0})
   end
   check.equal(module:backward(input, module:forward(input)):size(), input:size())
end)

check.case('old models run', function()
   local module, input = nn.SpatialConvolution(2, 3, 3, 3, 1, 1, 1, 1), torch.randn(2, 4, 4)
   local wanted = module:forward(input):clone()
   module.weight, module.padding, module.padW, module.padH = module.weight:view(3, -1), 1, nil, nil
   check.equal({module:forward(input), module.weight:dim(), module.padH}, {wanted, 4, 1})

   local pool = nn.SpatialMaxPooling(2, 2)
   wanted = pool:forward(input):clone()
   pool.padW, pool.padH, pool.ceil_mode, pool.indices = nil, nil, nil, torch.Tensor(2, 2)
   check.equal(pool:forward(input), wanted)

   local sum = nn.SpatialAveragePooling(2, 2)
   sum.divide, sum.ceil_mode, sum.count_include_pad = nil, nil, nil
   check.equal(sum:forward(torch.ones(1, 2, 2)), {{{4}}})

   local full = nn.VolumetricFullConvolution(2, 3, 1, 1, 1)
   input = input:view(2, 1, 4, 4)
   wanted = full:forward(input):clone()
   full.weight, full.gradWeight = full.weight:transpose(1, 2), full.gradWeight:transpose(1, 2)
   full.adjW, full.padW, full.pW = nil, nil, 0
   check.near(full:forward(input), wanted)
end)

check.case('gradInput = nil turns the backward pass off', function()
   local module, input = nn.SpatialConvolution(1, 1, 2, 2), torch.ones(1, 2, 2)
   module.gradInput = nil
   module:zeroGradParameters()
   check.equal(module:backward(input, torch.ones(1, 1, 1)), nil)
   check.equal(module.gradBias, {1})
end)

check.case('padding and shuffling take integers', function()
   local padding = nn.SpatialZeroPadding(1, 0, 0, 0):type('torch.ByteTensor')
   check.equal(padding:forward(torch.ByteTensor{{{200}}}), {{{0, 200}}})
   local shuffle = nn.PixelShuffle(2):type('torch.LongTensor')
   check.equal(shuffle:forward(torch.range(1, 4):long():view(4, 1, 1)), {{{1, 2}, {3, 4}}})
end)

check.case('divisive normalisation follows a change of batch size', function()
   local module, input = nn.SpatialDivisiveNormalization(1, torch.ones(3)), torch.rand(3, 1, 4, 4)
   local wanted = module:forward(input):narrow(1, 1, 2):clone()
   check.near(module:forward(input:narrow(1, 1, 2)), wanted)
end)

check.case('connection tables', function()
   check.equal(nn.tables.full(2, 2), {{1, 1}, {2, 1}, {1, 2}, {2, 2}})
   check.equal(nn.tables.oneToOne(2), {{1, 1}, {2, 2}})
   check.raises('cannot choose 3 of 2', nn.tables.random, 2, 2, 3)
   check.raises('nn.tables.full: expected a whole number', nn.tables.full, 2, 0)
end)

check.case('bad inputs are named, and change nothing', function()
   local image = torch.ones(2, 4, 4)
   local function refuses(phrase, module, input)
      local message = check.raises(phrase, module.forward, module, input)
      check.truthy(message:find(torch.type(module), 1, true), message)
      check.equal(module.output:nElement(), 0)
   end
   refuses('expected 3 input planes, got 2', nn.SpatialConvolution(3, 1, 1, 1), image)
   refuses('expected 3 input planes, got 2', nn.SpatialFullConvolution(3, 1, 1, 1), image)
   refuses('2x4x4 is too small', nn.SpatialConvolution(2, 1, 5, 1, 2, 2), image)
   refuses('got a FloatTensor', nn.SpatialConvolution(2, 1, 1, 1), image:float())
   refuses('a FloatTensor or a DoubleTensor', nn.SpatialMaxPooling(2, 2):type('torch.IntTensor'),
           image:int())
   refuses('expected a tensor', nn.SpatialMaxPooling(2, 2), {image})
   refuses('4D or 5D', nn.VolumetricMaxPooling(1, 1, 1), image)
   refuses('at least 1 as dW', nn.SpatialMaxPooling(2, 2, 0, 1), image)
   refuses('at most half of kH', nn.SpatialAveragePooling(2, 2, 1, 1, 0, 2), image)
   refuses('frames of size 3, got 4', nn.TemporalConvolution(3, 1, 1), image)
   refuses('cannot keep 5 of the 4', nn.TemporalDynamicKMaxPooling(5), image)
   refuses('cannot reflect 4', nn.SpatialReflectionPadding(4), image)
   refuses('too small', nn.SpatialZeroPadding(-2), image)
   refuses('too small', nn.SpatialFractionalMaxPooling(2, 2, 3, 3), image)
   refuses('a multiple of 4', nn.PixelShuffle(2), image)
   refuses('an odd size', nn.SpatialCrossMapLRN(4), image)
   refuses('input of size 2x5x4', nn.SpatialConvolutionLocal(2, 1, 4, 5, 1, 1), image)
   refuses('has not run yet', nn.SpatialMaxUnpooling(nn.SpatialMaxPooling(2, 2)), image)
   refuses('at least 3 input planes', nn.SpatialConvolutionMap(nn.tables.full(3, 1), 1, 1), image)
end)

check.case('bad gradients and stale indices are refused', function()
   local pool, image = nn.SpatialMaxPooling(2, 2), torch.ones(1, 4, 4)
   check.raises('pool this input first', pool.backward, pool, image, torch.ones(1, 2, 2))
   pool:forward(image)
   check.raises('expected gradOutput of size 1x2x2', pool.backward, pool, image, image)
   pool.indices:fill(17)
   check.raises('outside a plane of 16', pool.backward, pool, image, pool.output)
   local lrn = nn.SpatialCrossMapLRN(3)
   check.raises('forward pass', lrn.backward, lrn, image, image)
end)

check.case('bad constructor arguments are refused', function()
   check.raises('a number as kH', nn.SpatialConvolution, 1, 1, 3)
   check.raises('at least 1 as a size of the weight', nn.SpatialConvolution, 0, 1, 3, 3)
   check.raises('smaller than the stride', nn.SpatialFullConvolution, 1, 1, 3, 3, 2, 2, 0, 0, 2)
   check.raises('must be equal', nn.SpatialMaxUnpooling, nn.SpatialMaxPooling(3, 3, 2, 2))
   check.raises('a nn.SpatialMaxPooling', nn.SpatialMaxUnpooling, nn.Identity())
   check.raises('scale_factor', nn.SpatialUpSamplingNearest, 1.5)
   check.raises('as the mode', nn.UpSampling, 2, 'cubic')
   check.raises('odd sizes', nn.SpatialSubtractiveNormalization, 1, torch.ones(2))
   check.raises('between 0 and 1', nn.SpatialFractionalMaxPooling, 2, 2, 0.5, 3)
   check.raises('from 2 to 16', nn.FeatureLPPooling, 1, 1, 2, true)
end)

check.case('LRN sums the neighbours of a window of any size', function()
   local x = torch.randn(2, 20, 3, 2)
   for _, size in ipairs{1, 7, 9, 15, 61} do
      local wanted, reach = x:clone(), (size - 1) / 2
      for plane = 1, 20 do
         local near = x[{{}, {math.max(plane - reach, 1), math.min(plane + reach, 20)}}]
         local scale = torch.pow(near, 2):sum(2):mul(0.5 / size):add(2)
         wanted:narrow(2, plane, 1):cdiv(scale:pow(0.75))
      end
      check.near(nn.SpatialCrossMapLRN(size, 0.5, 0.75, 2):forward(x), wanted)
   end
end)

check.done()
