local check = require 'check'
local gpu = require 'gpu'
local inert = require 'torch.t7.inert'
local load = require 'torch.t7.load'
local nn = require 'nn'

local cases = gpu.cases()
for _, case in pairs(cases) do case.bytes = gpu.serialize(case[1]) end

require('_app.cuda').enable()
local cudnn = require 'cudnn'

local CUDA = 'torch.CudaTensor'
local function randn(...) return torch.randn(...):cuda() end

for name, case in pairs(cases) do
   check.case(name .. ' loads on the device, and is saved as a GPU checkpoint', function()
      local network, input, target = torch.deserialize(case.bytes), case[3], case[4]
      local wanted = {gpu.run(case[2], input, target)}
      check.near({gpu.run(network:clone(), input:cuda(), target and target:cuda())}, wanted, 1e-5)
      local converted = load.fromString(torch.serialize(network), {policy = inert{upgrade = true}})
      converted = torch.deserialize(torch.serialize(converted))
      check.near({gpu.run(converted, input, target)}, wanted, 1e-5)
   end)
end

check.case('modules move with their sharing', function()
   local network = nn.Sequential():add(nn.Linear(2, 2))
   network:add(network:get(1):clone('weight', 'gradWeight')):cuda()
   check.truthy(network:get(1).weight:isSetTo(network:get(2).weight))
   check.equal({network:type(), network:getParameters():type(), network:clone():get(1).bias:type(),
                network:clearState():forward(randn(2)):type()}, {CUDA, CUDA, CUDA, CUDA})
   check.equal(network:float():get(1).weight:type(), 'torch.FloatTensor')
end)

check.case('an output brought to the host survives the next pass', function()
   local network = nn.Sequential():add(nn.ConcatTable():add(nn.Tanh()):add(nn.Abs())):cuda()
   local first = network:forward(torch.CudaTensor{-2})[2]:float()
   network:forward(torch.CudaTensor{3})
   check.equal(first, {2})
end)

check.case('float tensors serve as inputs that select, and as targets', function()
   local x = torch.CudaTensor{4, 5, 6}
   check.equal(nn.Index(1):cuda():forward{x, torch.CudaTensor{3}}, {6})
   check.equal(nn.MaskedSelect():cuda():forward{x, torch.CudaTensor{0, 1, 0}}, {5})
   check.equal(nn.ClassNLLCriterion():cuda():forward(x, torch.CudaTensor{2}), -5)
   local lookup = nn.LookupTable(6, 2):cuda()
   check.equal(lookup:forward(x)[1], lookup.weight[4])
end)

check.case('a criterion in a graph trains on the device', function()
   require 'nngraph'
   local x, y = nn.Identity()(), nn.Identity()()
   local graph = nn.gModule({x, y}, {nn.ClassNLLCriterion(){x, y}}):cuda()
   local input = {torch.CudaTensor{{-1, -2}}, torch.CudaTensor{2}}
   check.equal(graph:forward(input), {2})
   check.equal(graph:backward(input, torch.CudaTensor{1})[1], {{0, -1}})
end)

check.case("constructors have cudnn's defaults", function()
   local function shape(module, ...) return module:cuda():forward(randn(...)):size():totable() end
   local convolution = cudnn.SpatialConvolution(4, 6, 3, 3, 1, 1, 1, nil, 2):fastest()
   check.equal({convolution.weight:size(), shape(convolution, 4, 5, 5)}, {{6, 2, 3, 3}, {6, 3, 5}})
   check.equal(shape(cudnn.SpatialAveragePooling(2, 2), 1, 4, 4), {1, 2, 2})
   check.equal(shape(cudnn.VolumetricAveragePooling(2, 2, 2, 2, 2, 2, 1), 1, 2, 2, 2), {1, 2, 1, 1})
   check.equal(shape(cudnn.TemporalConvolution(3, 2, 3, 1, 1), 5, 3), {5, 2})
   check.equal(shape(cudnn.VolumetricSoftMax(), 2, 3, 4, 5), {2, 3, 4, 5})
   check.equal(cudnn.ClippedReLU(2):cuda():forward(torch.CudaTensor{-1, 3}), {0, 2})
   local loss = cudnn.SpatialCrossEntropyCriterion():cuda()
   loss.sizeAverage = false
   check.near(loss:forward(torch.CudaTensor(1, 2, 1, 3):zero(), torch.CudaTensor(1, 1, 3):fill(1)),
              3 * math.log(2), 1e-6)
   check.raises('cannot form 3 groups', cudnn.SpatialConvolution, 4, 6, 1, 1, 1, 1, 0, 0, 3)
   check.raises('is not supported', cudnn.SpatialDivisiveNormalization, 3)
end)

check.case('convert goes both ways and honours exclusions', function()
   local network = nn.Sequential():add(nn.SpatialConvolutionMM(1, 2, 2, 2)):add(nn.ReLU()):cuda()
   local x = randn(1, 3, 3)
   local wanted = network:forward(x):clone()
   cudnn.convert(network, cudnn, function(module) return torch.type(module) == 'nn.ReLU' end)
   check.equal({torch.type(network:get(1)), torch.type(network:get(2))},
               {'cudnn.SpatialConvolution', 'nn.ReLU'})
   check.near(network:forward(x), wanted, 1e-6)
   check.equal(torch.type(cudnn.convert(network, nn):get(1)), 'nn.SpatialConvolution')
end)

check.case('a DataParallelTable trains its first replica', function()
   local plain, x = nn.Linear(3, 2):cuda(), randn(4, 3)
   local parallel = nn.DataParallelTable(1, true, true):add(plain:clone(), {1, 2})
      :threads(function() end):cuda()
   check.near({gpu.run(parallel, x)}, {gpu.run(plain, x)}, 1e-5)
   parallel:syncParameters()
   check.near(select(2, parallel:getParameters()), select(2, plain:getParameters()), 1e-5)
end)

check.case('convert returns what replace does, and leaves the original its class', function()
   local layer = nn.Tanh()
   local holder = {replace = function(_, substitute) return substitute(layer) end}
   check.equal({torch.type(cudnn.convert(holder, cudnn)), torch.type(layer)},
               {'cudnn.Tanh', 'nn.Tanh'})
   check.equal(torch.type(cudnn.convert(nn.SpatialSoftMax(), cudnn)), 'nn.SpatialSoftMax')
   check.equal(cudnn.convert(cudnn.SpatialAveragePooling(3, 3), nn).count_include_pad, false)
end)

check.case('nn.Copy crosses between the host and the device', function()
   local FLOAT, x = 'torch.FloatTensor', torch.FloatTensor{1, 2}
   local network = nn.Sequential():add(nn.Copy(FLOAT, CUDA, false, true))
      :add(nn.MulConstant(2, true)):add(nn.Copy(CUDA, FLOAT, false, true)):cuda()
   for _ = 1, 2 do
      check.equal({network:forward(x), x}, {{2, 4}, {1, 2}})
      check.equal({network:get(1).output:type(), network.output:type(),
                   network:backward(x, x):type()}, {CUDA, FLOAT, FLOAT})
      network:clearState()
   end
   check.equal({nn.Identity():cuda():forward(x):type(), x:type()}, {FLOAT, FLOAT})
end)

check.case("weights are drawn once, from cudnn's ranges", function()
   local function drawn(create, bound)
      torch.manualSeed(1)
      local weight = create().weight
      torch.manualSeed(1)
      check.near(weight, weight:clone():uniform(-bound, bound), 1e-12)
   end
   drawn(function() return cudnn.SpatialConvolution(4, 6, 3, 3, 1, 1, 1, 1, 2) end, 1 / 6)
   drawn(function() return cudnn.TemporalConvolution(5, 2, 3) end, 1 / 5)
end)

check.case('SoftMax normalises a whole image, on the device and once converted', function()
   for _, name in ipairs{'SoftMax', 'LogSoftMax'} do
      for samples, x in ipairs{randn(3, 2, 4), randn(2, 3, 2, 4)} do
         local layer = cudnn[name]():cuda()
         local output, gradient = gpu.run(nn[name]():cuda(), x:view(samples, -1))
         local wanted = {output:viewAs(x), gradient:viewAs(x)}
         check.near({gpu.run(layer, x)}, wanted, 1e-5)
         local converted = load.fromString(torch.serialize(layer), {policy = inert{upgrade = true}})
         check.near({gpu.run(torch.deserialize(torch.serialize(converted)), x)}, wanted, 1e-5)
      end
   end
end)

check.case('gradients in tables are on the device', function()
   local x = randn(2)
   for _, layer in ipairs{nn.CAddTable(), nn.Sequential():add(nn.JoinTable(1))} do
      local output = layer:cuda():forward{x, x}
      check.equal(layer:backward({x, x}, output)[2]:type(), CUDA)
   end
end)

check.done()
