-- Each routine, called as Torch7's layers called it, against our layer of that name.
local check = require 'check'
local nn = require 'nn'
local torch = require 'torch'

local P, V = 'kW kH dW dH padW padH', 'kT kW kH dT dW dH padT padW padH'
local STEPS, DILATION = 'dT dW dH padT padW padH', ' dilationT dilationW dilationH'
local IMAGES, VOLUMES, FRAMES, ROWS = {2, 3, 7, 6}, {2, 2, 5, 6, 7}, {2, 7, 3}, {3, 4}

-- The arguments after the usual tensors: forward, backward, and to accumulate.
local function plain(settings) return {settings, settings} end
local function givenOutput(settings) return {settings, 'output ' .. settings} end

local function filters(settings, forward, backward, accumulating)
   return {('weight bias %s %s'):format(forward, settings),
           ('weight %s %s'):format(backward, settings),
           ('gradWeight gradBias %s %s scale'):format(accumulating or forward, settings)}
end

local BOTH = 'finput fgradInput'
local TABLE = 'connTable nInputPlane nOutputPlane dW dH'

local CASES = {
   {nn.Abs(), ROWS, plain ''}, {nn.Square(), ROWS, plain ''},
   {nn.Sigmoid(), ROWS, givenOutput ''}, {nn.Tanh(), ROWS, givenOutput ''},
   {nn.SoftMax(), ROWS, givenOutput ''}, {nn.LogSoftMax(), ROWS, givenOutput ''},
   {nn.Sqrt(), ROWS, {'eps', 'output'}, positive = true}, {nn.LogSigmoid(), ROWS, plain 'buffer'},
   {nn.ELU(0.3), ROWS, givenOutput 'alpha inplace'}, {nn.ELU(0.3), ROWS, givenOutput 'alpha'},
   {nn.SoftPlus(2), ROWS, givenOutput 'beta threshold'},
   {nn.HardShrink(0.2), ROWS, plain 'lambda'}, {nn.SoftShrink(0.2), ROWS, plain 'lambda'},
   {nn.LeakyReLU(0.2), ROWS, plain 'negval inplace'},
   {nn.HardTanh(-0.3, 0.4), ROWS, plain 'min_val max_val inplace'},
   {nn.HardTanh(-0.3, 0.4), ROWS, plain 'min_val max_val'},
   {nn.Threshold(0.1, -2), ROWS, plain 'threshold val inplace'},
   {nn.Threshold(0.1, -2), ROWS, {'threshold val inplace', 'threshold inplace'}},
   {nn.GatedLinearUnit(2), ROWS, plain 'dim', name = 'GatedLinear'},
   {nn.RReLU(), ROWS, {'noise lower upper train inplace NULL', 'noise lower upper train inplace'}},
   {nn.PReLU(3), IMAGES, {'weight nOutputPlane', 'weight nOutputPlane',
                          'gradInput weight gradWeight buffer buffer nOutputPlane scale'}},
   {nn.Linear(4, 2), ROWS, {'weight bias addBuffer', 'weight',
                            'gradInput weight bias gradWeight gradBias addBuffer scale'}},

   {nn.SpatialConvolutionMM(3, 4, 3, 2, 2, 1, 1, 0), IMAGES, filters(P, BOTH, BOTH)},
   {nn.SpatialConvolutionMM(3, 4, 3, 2), {3, 5, 5}, filters(P, BOTH, 'bias ' .. BOTH)},
   {nn.SpatialDepthWiseConvolution(3, 2, 3, 2), IMAGES, filters(P, BOTH, BOTH)},
   {nn.SpatialDilatedConvolution(3, 2, 2, 3, 1, 1, 1, 0, 3, 2), IMAGES,
    filters(P .. ' dilationW dilationH', BOTH, 'finput')},
   {nn.SpatialFullConvolution(3, 2, 3, 2, 2, 3, 1, 0, 1, 2), IMAGES,
    filters(P .. ' adjW adjH', BOTH, 'finput')},
   {nn.SpatialFullConvolution(3, 2, 3, 2, 2, 3, 1, 0, 1, 2), IMAGES,
    filters(P .. ' 1 1 adjW adjH', BOTH, 'finput'), name = 'SpatialFullDilatedConvolution'},
   {nn.SpatialConvolutionLocal(3, 2, 6, 7, 3, 2), IMAGES, filters(P .. ' iW iH oW oH', BOTH, BOTH)},
   {nn.SpatialConvolutionMap(nn.tables.full(3, 2), 3, 2), IMAGES, filters(TABLE, '', 'bias')},
   {nn.SpatialFullConvolutionMap(nn.tables.full(3, 2), 3, 2), IMAGES, filters(TABLE, '', 'bias')},
   {nn.SpatialSubSampling(3, 3, 2, 2, 1), IMAGES, filters('kW kH dW dH', '', '')},
   {nn.VolumetricConvolution(2, 3, 2, 3, 4, 1, 2, 1, 0, 1, 1), VOLUMES,
    filters(STEPS, BOTH, 'finput')},
   {nn.VolumetricConvolution(2, 3, 2, 3, 4, 1, 2, 1, 0, 1, 1), VOLUMES,
    filters(V, 'finput', BOTH), name = 'VolumetricConvolutionMM'},
   {nn.VolumetricConvolution(2, 3, 2, 3, 4), VOLUMES, name = 'VolumetricConvolutionMM',
    {'weight bias finput ' .. V, 'weight finput fgradInput ' .. V,
     'gradWeight gradBias finput scale'}},
   {nn.VolumetricDilatedConvolution(2, 3, 2, 3, 2, 1, 1, 1, 0, 0, 0, 1, 2, 3), VOLUMES,
    filters(V .. DILATION, BOTH, 'finput')},
   {nn.VolumetricFullConvolution(2, 3, 2, 3, 1, 2, 2, 1, 0, 1, 0, 1, 0, 0), VOLUMES,
    filters(STEPS .. ' adjT adjW adjH', BOTH, BOTH)},
   {nn.VolumetricFullConvolution(2, 3, 2, 3, 1), VOLUMES, name = 'VolumetricFullDilatedConvolution',
    filters(STEPS .. ' 1 1 1 adjT adjW adjH', BOTH, BOTH)},
   {nn.TemporalConvolution(3, 4, 3, 2), FRAMES,
    {'weight bias kW dW inputFrameSize outputFrameSize', 'weight kW dW',
     'gradWeight gradBias kW dW scale'}},
   {nn.TemporalSubSampling(3, 3, 2), FRAMES, {'weight bias kW dW inputFrameSize', 'weight kW dW',
                                              'gradWeight gradBias kW dW scale'}},
   {nn.TemporalRowConvolution(3, 2, 2), FRAMES, filters('kW dW 0 featFirst', BOTH, BOTH)},

   {nn.TemporalMaxPooling(3, 2), FRAMES, plain 'indices kW dW'},
   {nn.SpatialMaxPooling(3, 2, 2, 2, 1, 0):ceil(), IMAGES, plain('indices ' .. P .. ' ceil_mode')},
   {nn.SpatialMaxPooling(3, 2), IMAGES, plain('realIndices ' .. P .. ' 1 1 ceil_mode')},
   {nn.SpatialDilatedMaxPooling(2, 2, 1, 1, 0, 0, 3, 2), IMAGES,
    plain('indices ' .. P .. ' dilationW dilationH ceil_mode')},
   {nn.VolumetricMaxPooling(2, 3, 2), VOLUMES, plain('indices ' .. V .. ' ceil_mode')},
   {nn.VolumetricMaxPooling(3, 3, 2, 2, 2, 1):ceil(), VOLUMES,
    {'realIndices ' .. V .. ' ceil_mode', 'realIndices ' .. STEPS}},
   {nn.VolumetricDilatedMaxPooling(2, 2, 2, 1, 1, 1, 0, 0, 0, 1, 3, 2), VOLUMES,
    plain('indices ' .. V .. DILATION .. ' ceil_mode')},
   {nn.SpatialAdaptiveMaxPooling(2, 3), IMAGES, {'indices W H', 'indices'}},
   {nn.SpatialAdaptiveAveragePooling(2, 3), IMAGES, {'W H', ''}},
   {nn.SpatialAveragePooling(3, 2, 2, 1, 1, 0):ceil():setCountExcludePad(), IMAGES,
    plain(P .. ' ceil_mode count_include_pad')},
   {nn.VolumetricAveragePooling(2, 3, 2), VOLUMES, plain 'kT kW kH dT dW dH 0 0 0 0 1'},
   {nn.VolumetricAveragePooling(2, 3, 2), VOLUMES, plain 'kT kW kH dT dW dH'},
   {nn.SpatialFractionalMaxPooling(2, 3, 3, 2), IMAGES,
    {'outW outH poolSizeW poolSizeH indices randomSamples',
     'outW outH poolSizeW poolSizeH indices'}},
   {nn.SpatialUpSamplingNearest(2), IMAGES, plain 'scale_factor'},
   {nn.UpSampling(2), VOLUMES, plain 'scale_factor', name = 'VolumetricUpSamplingNearest'},
   {nn.SpatialReflectionPadding(1, 2, 0, 3), IMAGES, plain 'pad_l pad_r pad_t pad_b'},
   {nn.SpatialReplicationPadding(1, 2, 0, 3), IMAGES, plain 'pad_l pad_r pad_t pad_b'},
   {nn.VolumetricReplicationPadding(1, 2, 0, 3, 1, 0), VOLUMES,
    plain 'pleft pright ptop pbottom pfront pback'},
}

local function call(routine, fields, names)
   local values, count = {}, 0
   for name in names:gmatch('%S+') do
      local value = tonumber(name) or fields[name]
      count = count + 1
      if torch.isTensor(value) then values[count] = value:cdata() else values[count] = value end
   end
   routine(table.unpack(values, 1, count))
end

-- Runs the layer, and gives a copy of it from before its backward pass, with empty results.
local function prepared(case)
   local layer, input = case[1], torch.randn(torch.LongStorage(case[2]))
   if case.positive then input:abs() end
   layer:zeroGradParameters()
   torch.manualSeed(3)
   local gradOutput = torch.cos(layer:forward(input))
   local fields = layer:clone()
   layer:backward(input, gradOutput, 0.5)
   for name in ('output gradInput finput fgradInput buffer realIndices'):gmatch('%S+') do
      fields[name] = torch.Tensor()
   end
   fields.indices = torch.LongTensor()
   torch.manualSeed(3)
   return layer, fields, input, gradOutput
end

local function compare(fields, layer)
   for _, result in ipairs{'output', 'gradInput', 'gradWeight', 'gradBias'} do
      if layer[result] then check.near(fields[result], layer[result], 1e-10, result) end
   end
end

for _, case in ipairs(CASES) do
   local name, lists = case.name or torch.type(case[1]):sub(4), case[3]
   check.case('THNN.' .. name .. ' ' .. lists[2], function()
      local layer, fields, input, gradOutput = prepared(case)
      fields.input, fields.gradOutput, fields.scale = input, gradOutput, 0.5
      call(input.THNN[name .. '_updateOutput'], fields, 'input output ' .. lists[1])
      call(input.THNN[name .. '_updateGradInput'], fields,
           'input gradOutput gradInput ' .. lists[2])
      if lists[3] then
         call(input.THNN[name .. '_accGradParameters'], fields, 'input gradOutput ' .. lists[3])
      end
      compare(fields, layer)
      if lists[1]:find('%f[%a]indices') then check.equal(fields.indices, layer.indices) end
   end)

   if not case.name then
      check.case('input.nn.' .. name, function()
         local layer, module, input, gradOutput = prepared(case)
         check.truthy(input.nn[name .. '_updateOutput'](module, input) == module.output)
         input.nn[name .. '_updateGradInput'](module, input, gradOutput)
         if lists[3] then input.nn[name .. '_accGradParameters'](module, input, gradOutput, 0.5) end
         compare(module, layer)
      end)
   end
end

local LABELS = torch.LongTensor{2, 4, 1}
local SIGNS = torch.Tensor{1, -1, -1, 1}:repeatTensor(3, 1)
local SHARES, WEIGHTS = torch.linspace(0.1, 0.9, 12):view(3, 4), torch.Tensor{1, 2, 3, 4}
local LISTS = torch.LongTensor{{2, 3, 0, 1}, {4, 0, 0, 0}, {1, 2, 3, 4}}

for _, case in ipairs{
   {nn.AbsCriterion(false), SIGNS, 'sizeAverage'}, {nn.MSECriterion(), SIGNS, 'sizeAverage'},
   {nn.SmoothL1Criterion(), SIGNS, 'sizeAverage'}, {nn.DistKLDivCriterion(), SHARES, 'sizeAverage'},
   {nn.SoftMarginCriterion(), SIGNS, 'sizeAverage'},
   {nn.MarginCriterion(0.5), SIGNS, 'sizeAverage margin'},
   {nn.BCECriterion(), SHARES, 'sizeAverage NULL'},
   {nn.BCECriterion(WEIGHTS), SHARES, 'sizeAverage expanded'},
   {nn.ClassNLLCriterion(WEIGHTS, true, 4), LABELS, 'sizeAverage weights total ignoreIndex'},
   {nn.ClassNLLCriterion(), LABELS, 'sizeAverage NULL total'},
   {nn.MultiMarginCriterion(2, WEIGHTS, 0.5), LABELS, 'sizeAverage p weights margin'},
   {nn.MultiMarginCriterion(), LABELS:double(), 'sizeAverage p'},
   {nn.MultiLabelMarginCriterion(), LISTS, 'isTarget sizeAverage',
    torch.Tensor{{0, 1, 1, 0}, {0, 0, 0, 1}, {1, 1, 1, 1}}},
} do
   local criterion, target, list, isTarget = table.unpack(case)
   local name = torch.type(criterion):sub(4)
   check.case(name .. ' ' .. list, function()
      local input, fields, module = torch.rand(3, 4), criterion:clone(), criterion:clone()
      fields.input, fields.target, fields.expanded = input, target, WEIGHTS:repeatTensor(3, 1)
      fields.loss, fields.total = torch.zeros(1), torch.zeros(1)
      call(input.THNN[name .. '_updateOutput'], fields, 'input target loss ' .. list)
      call(input.THNN[name .. '_updateGradInput'], fields, 'input target gradInput ' .. list)
      check.near(fields.loss[1], criterion:forward(input, target))
      check.near(fields.gradInput, criterion:backward(input, target))
      if isTarget then check.equal(fields.isTarget, isTarget) end
      if list:find('expanded') then return end
      check.near(input.nn[name .. '_updateOutput'](module, input, target), criterion.output)
      check.near(module.output, criterion.output)
      check.near(input.nn[name .. '_updateGradInput'](module, input, target), criterion.gradInput)
   end)
end

check.done()
