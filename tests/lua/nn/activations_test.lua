local check = require 'check'
local layers = require 'layers'
local softmax = require '_ops.softmax'

local NAN = 0 / 0

local function maker(call) return loadstring('return nn.' .. call) end

local function verifyEach(calls, input, options)
   for call in calls:gmatch('%S+') do
      check.case(call, function() layers.verify(maker(call), input(), options) end)
   end
end

verifyEach([[
   Abs() Exp() Square() Sigmoid() Tanh() SoftSign() LogSigmoid() TanhShrink() Threshold(0.2,-1)
   ReLU() ReLU(true) ReLU6() HardTanh() HardTanh(-1,0.5,true) Clamp(0,1) ELU() ELU(0.3,true)
   LeakyReLU() LeakyReLU(0.2,true) HardShrink() SoftShrink(0.3) SoftPlus(2) AddConstant(2)
   AddConstant(2,true) MulConstant(3) MulConstant(3,true) SoftMax() LogSoftMax() SoftMin()
   SpatialSoftMax() SpatialLogSoftMax() PReLU() PReLU(4) RReLU() RReLU(0.1,0.4,true) CReLU(3)
   GatedLinearUnit() GatedLinearUnit(2) Dropout() Dropout(0.3,true) Dropout(0.3,false,true)
   SpatialDropout() VolumetricDropout() WhiteNoise()
]], function() return torch.randn(2, 4, 3, 2) end)
verifyEach('SoftMax() LogSoftMax() PReLU(4) CReLU(1) AddConstant(torch.range(1,4))',
           function() return torch.randn(4) end)
verifyEach('Log() Sqrt() Power(1.5)', function() return torch.rand(5, 4) + 0.5 end)
verifyEach('PReLU(3)', function() return torch.randn(3, 4, 2) end)

check.case('PReLU takes three dimensions as a picture, unless they fit a batch', function()
   local layer = nn.PReLU(2)
   layer.weight:range(1, 2)
   check.equal(layer:forward(-torch.ones(2, 1, 1)), {{{-1}}, {{-2}}})
   check.equal(layer:forward(-torch.ones(2, 2, 1)), {{{-1}, {-2}}, {{-1}, {-2}}})
end)

check.case('values and slopes at the corners', function()
   local x = torch.Tensor{-2, -1, 0, 0.5, 6}
   for call, wanted in pairs{
      ['ReLU()'] = {{0, 0, 0, 0.5, 6}, {0, 0, 0, 1, 1}},
      ['ReLU6()'] = {{0, 0, 0, 0.5, 6}, {0, 0, 0, 1, 0}},
      ['Abs()'] = {{2, 1, 0, 0.5, 6}, {-1, -1, 1, 1, 1}},
      ['HardTanh()'] = {{-1, -1, 0, 0.5, 1}, {0, 0, 1, 1, 0}},
      ['LeakyReLU(0.5)'] = {{-1, -0.5, 0, 0.5, 6}, {0.5, 0.5, 0.5, 1, 1}},
      ['PReLU()'] = {{-0.5, -0.25, 0, 0.5, 6}, {0.25, 0.25, 0.25, 1, 1}},
      ['HardShrink()'] = {{-2, -1, 0, 0, 6}, {1, 1, 0, 0, 1}},
      ['SoftShrink(1)'] = {{-1, 0, 0, 0, 5}, {1, 0, 0, 0, 1}},
      ['L1Penalty(2)'] = {{-2, -1, 0, 0.5, 6}, {-1, -1, 1, 3, 3}},
   } do
      local layer = maker(call)()
      check.equal({layer:forward(x), layer:backward(x, torch.ones(5))}, wanted, call)
   end
end)

check.case('smooth layers agree with their definitions', function()
   local x, exp, log = torch.linspace(-4, 4, 40), math.exp, math.log
   for name, definition in pairs{
      Sigmoid = function(v) return 1 / (1 + exp(-v)) end,
      LogSigmoid = function(v) return -log(1 + exp(-v)) end,
      SoftPlus = function(v) return log(1 + exp(v)) end,
      SoftSign = function(v) return v / (1 + math.abs(v)) end,
      TanhShrink = function(v) return v - math.tanh(v) end,
      ELU = function(v) return v > 0 and v or exp(v) - 1 end,
   } do
      check.near(nn[name]():forward(x), x:clone():apply(definition), 1e-12, name)
   end
end)

check.case('huge inputs do not overflow', function()
   local x = torch.FloatTensor{1000, -1000}:repeatTensor(10, 1)
   for name, wanted in pairs{
      SoftMax = {1, 0}, LogSoftMax = {0, -2000}, SoftMin = {0, 1}, Sigmoid = {1, 0},
      LogSigmoid = {0, -1000}, SoftPlus = {1000, 0}, ELU = {1000, -1},
   } do
      local layer = nn[name]():float()
      check.equal(layer:forward(x)[10], wanted, name)
      check.truthy(layer:backward(x, x):norm() < math.huge, name)
   end
end)

check.case('NaN fares as in Torch7', function()
   for call, wanted in pairs{
      ['ReLU()'] = 0, ['ReLU(true)'] = NAN, ['HardTanh()'] = 1, ['Tanh()'] = NAN, ['ELU()'] = NAN,
      ['SoftPlus()'] = NAN, ['LeakyReLU()'] = NAN, ['HardShrink()'] = 0, ['LogSoftMax()'] = NAN,
   } do
      check.equal(maker(call)():forward(torch.Tensor(2, 20):fill(NAN))[2][20], wanted, call)
   end
end)

check.case('in-place layers write their arguments', function()
   local relu, x, gradient = nn.ReLU(true), torch.Tensor{-1, 2}, torch.Tensor{3, 4}
   check.truthy(relu:forward(x):isSetTo(x) and relu:backward(x, gradient):isSetTo(gradient))
   check.equal({x, gradient}, {{0, 2}, {0, 4}})
   local double = nn.MulConstant(2, true)
   check.equal(double:forward(x), {0, 4})
   double:backward(x, gradient)
   check.equal(x, {0, 2}, 'the restored input')
end)

check.case('softmax runs along any dimension, and in place', function()
   for _, x in ipairs{torch.randn(3, 4, 5), torch.randn(3, 4, 50)} do
      for dim = 1, 3 do
         local wanted, same = torch.exp(x):cdiv(torch.exp(x):sum(dim):expandAs(x)), x:clone()
         check.near(softmax.forward(torch.Tensor(), x, dim), wanted)
         check.near(softmax.logForward(same, same, dim), wanted:log())
      end
   end
end)

check.case('noise follows the seed', function()
   local x, mask = torch.ones(2, 3, 2, 2), torch.Tensor(24):bernoulli(0.75)
   torch.manualSeed(1)
   check.equal(nn.Dropout(0.25):forward(x):view(24), mask / 0.75)
   torch.manualSeed(1)
   check.equal(nn.SpatialDropout(0.25):forward(x):view(6, 4):sum(2):view(6), mask:sub(1, 6) * 4)
   torch.manualSeed(1)
   local first, second = torch.uniform(1 / 8, 1 / 3), torch.uniform(1 / 8, 1 / 3)
   torch.manualSeed(1)
   check.near(nn.RReLU():forward(torch.Tensor{-1, 5, -1}), {-first, 5, -second})
end)

check.case('evaluation has no noise', function()
   for call, wanted in pairs{
      ['Dropout(0.25)'] = -4, ['Dropout(0.25,true)'] = -3, ['SpatialDropout(0.25)'] = -3,
      ['RReLU(0,0.5)'] = -1, ['WhiteNoise(1)'] = -3,
   } do
      local layer = maker(call)()
      layer:evaluate()
      check.equal(layer:forward(torch.Tensor{{{-4}}}), {{{wanted}}}, call)
   end
end)

check.case('old models with fields missing run', function()
   local clip, relu = nn.HardTanh(), nn.ReLU()
   clip.min_val, clip.max_val, clip.inplace, relu.inplace = nil, nil, nil, nil
   check.equal(relu:forward(clip:forward(torch.Tensor{-3, 3})), {0, 1})
end)

check.case('errors name the layer and the cause', function()
   local function refuses(phrase, layer, ...) check.raises(phrase, layer, ...) end
   refuses('nn.Tanh: expected a torch.DoubleTensor as input', nn.Tanh(), torch.FloatTensor(2))
   refuses('nn.Sigmoid: expected a tensor as input, got a table', nn.Sigmoid(), {})
   refuses('nn.ReLU: size mismatch', nn.ReLU(), torch.ones(2), torch.ones(3))
   refuses('nn.SoftMax: expected a 1D to 4D tensor', nn.SoftMax(), torch.ones(1, 1, 1, 1, 1))
   refuses('nn.PReLU: expected 3 input planes', nn.PReLU(3), torch.ones(2, 4))
   refuses('dimension 1 has an even size', nn.GatedLinearUnit(), torch.ones(3))
   refuses('nn.SpatialDropout: expected a 3D or 4D', nn.SpatialDropout(), torch.ones(3))
   refuses('in-place processing requires', nn.Threshold, 0, 1, true)
   refuses('must be 0 <= p < 1', nn.Dropout, 1)
   local dropout = nn.Dropout()
   refuses('must follow a training forward', dropout.backward, dropout, nil, torch.ones(2))
end)

check.done()
