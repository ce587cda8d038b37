local check = require 'check'
local optim, util = require 'optim', require 'fb.util'
local fbnn = require 'fbnn'

check.case('nn.Optim steps each parameter, and spares biases the decay', function()
   local model = nn.Sequential():add(nn.Linear(2, 1)):add(nn.Identity())
   local linear = model:get(1)
   linear.weight:fill(1)
   linear.bias:fill(1)
   local optimiser = nn.Optim(model, {learningRate = 1, weightDecay = 0.5})
   optimiser:setParameters{learningRate = 0.1}
   local loss = optimiser:optimize(optim.sgd, torch.ones(2), torch.zeros(1), nn.MSECriterion())
   check.near({loss, linear.weight, linear.bias}, {9, {{0.35, 0.35}}, {0.4}})
   check.equal(nn.Optim(model, nil, optimiser:save()).modulesToOptState[linear][1].evalCounter, 1)
   check.raises('another model', nn.Optim, nn.Linear(1, 1), nil, optimiser:save())
end)

check.case('gradients agree with differences', function()
   for _, case in ipairs{
      {nn.TemporalConvolutionTBC(3, 2, 3, 1), 4, 2, 3}, {fbnn.L2Normalize(), 2, 3},
      {nn.CrossMapNormalization(3, 0.5, 0.75), 2, 4, 2, 2}, {nn.LinearNB(3, 2), 2, 3},
      {fbnn.Constant(torch.ones(2)), 3, 1},
   } do
      local layer, input = case[1], torch.rand(unpack(case, 2))
      check.near(nn.Jacobian.testJacobian(layer, input), 0, 1e-6, torch.type(layer))
      for _, pair in ipairs(nn.Optim.weight_bias_parameters(layer)) do
         check.near(nn.Jacobian.testJacobianParameters(layer, input, unpack(pair)), 0, 1e-6)
      end
   end
end)

check.case('time x batch x channels is a temporal convolution', function()
   local layer, plain = nn.TemporalConvolutionTBC(3, 2, 2), nn.TemporalConvolution(3, 2, 2)
   plain.weight:copy(layer.weight:permute(3, 1, 2))
   plain.bias:copy(layer.bias)
   local input = torch.rand(5, 4, 3)
   check.near(layer:forward(input), plain:forward(input:transpose(1, 2)):transpose(1, 2))
end)

check.case('the small layers', function()
   local x = torch.Tensor{-3, 4}
   check.near(fbnn.L2Normalize():forward(x), {-0.6, 0.8})
   check.near(fbnn.LeakyReLU(0.1):forward(x), {-0.3, 4})
   local dropout = fbnn.Dropout(0.25)
   dropout:evaluate()
   check.near(dropout:forward(x), {-2.25, 3})
   check.equal(nn.LinearNoBackprop(2, 2):updateGradInput(x, x), {0, 0})
   local unit = fbnn.NormalizedLinearNoBias(2, 2)
   unit:training()
   unit:zeroGradParameters()
   unit:backward(x, unit:forward(x))
   check.near({unit.weight:norm() ^ 2, unit.gradBias}, {2, {0, 0}})
   local lookup = nn.WeightedLookupTable(3, 2)
   lookup:zeroGradParameters()
   local input = torch.Tensor{{2, 0.5}}
   check.near(lookup:forward(input)[1], lookup.weight[2] / 2)
   lookup:backward(input, torch.ones(1, 2))
   check.equal(lookup.gradWeight, {{0, 0}, {0.5, 0.5}, {0, 0}})
end)

check.case('a softmax before TrueNLLCriterion is the cross entropy', function()
   local linear = nn.Linear(4, 3)
   local chain = nn.SequentialCriterion(nn.Sequential():add(linear):add(nn.SoftMax()),
                                        nn.TrueNLLCriterion())
   local input, target, plain = torch.rand(2, 4), torch.Tensor{3, 1}, nn.CrossEntropyCriterion()
   check.near(chain:forward(input, target), plain:forward(linear.output, target), 1e-6)
   local gradient = plain:backward(linear.output, target)
   check.near(chain:backward(input, target), gradient * linear.weight, 1e-6)
   chain:zeroGradParameters()
   chain:accGradParameters(input, target, 1)
   check.near(select(2, chain:parameters())[2], gradient:sum(1)[1], 1e-6)
end)

check.case('helpers', function()
   check.equal(require 'fbtorch', torch)
   local queue = util.Deque{2, 3}
   queue:push_front(1)
   queue:push_back(4)
   check.equal({#queue, queue[1], queue:pop_front(2), queue:pop_back(), #queue}, {4, 1, 2, 4, 1})
   local lists = util.defaultdict(function() return {} end)
   table.insert(lists.a, 1)
   check.equal(lists, {a = {1}})
   check.equal(util.indent_lines('a\n\nb\n', '>'), '>a\n>\n>b\n')
   check.equal(util.longest_common_prefix{'torch', 'tore'}, 'tor')
   check.equal(util.find(torch.ByteTensor{0, 1, 1}), {2, 3})
   check.equal({util.is_list{1, 2}, util.is_list{1, a = 2}}, {true, false})
   check.truthy(paths.rmdir(util.create_temp_dir()))
   local cleaned
   local finally = require('fb.util.error').finally
   check.raises('bad', finally, error, function() cleaned = true end, 'bad')
   check.truthy(cleaned)
   check.raises('lost 2', require('fb.util.logging').fatalf, 'lost %d', 2)
end)

check.case('the rest raises by name', function()
   check.raises('nn.KMaxPooling is not supported', nn.KMaxPooling)
   check.raises('fbnn.Probe is not supported', fbnn.Probe)
   check.raises('fb.util.trace.trace is not supported', require('fb.util.trace').trace)
end)

check.case('HSM is two softmaxes, and its gradients are those of its loss', function()
   local layer = nn.HSM({{2, 2}, {1, 1}, {2, 1}, {2, 3}, {1, 2}}, 4)
   local x, target, mass = torch.randn(3, 4), torch.LongTensor{4, 5, 1}, 0
   for class = 1, 5 do mass = mass + math.exp(-layer:forward(x[1], torch.LongTensor{class})) end
   check.near(mass, 1)
   local function logChance(weight, bias, place)
      return nn.LogSoftMax():forward(weight * x[1] + bias)[place]
   end
   check.near({layer:forward(x:sub(1, 1), target:sub(1, 1))},
              {-logChance(layer.cluster_weight, layer.cluster_bias, 2)
               - logChance(layer.class_weight:sub(3, 5), layer.class_bias:sub(3, 5), 3), 1})

   local parameters, gradients = layer:getParameters()
   layer:forward(x, target)
   for values, slopes in pairs{[x] = layer:backward(x, target), [parameters] = gradients} do
      local step = torch.randn(values:size()) * 1e-6
      values:add(step)
      local above = layer:forward(x, target)
      values:add(-2, step)
      check.near((above - layer:forward(x, target)) * 1e6, 2e6 * slopes:dot(step), 1e-6)
      values:add(step)
   end
   local wanted = parameters - gradients / 2
   layer:forward(x, target)
   layer:accGradParameters(x, target, -0.5, true)
   check.near(parameters, wanted)
   check.raises('not a class', layer.forward, layer, x, target + 1)
   check.raises('bad mapping', nn.HSM, {{1, 1}, {1, 1}}, 4)
   check.raises('bad mapping', nn.HSM, {{2, 1}}, 4)
end)

check.case('a vector grows by one, and holds what its type can', function()
   local ffivector = require 'fb.ffivector'
   local lines, bytes, seen = ffivector.new_string(), ffivector.new_unsigned_char(8), {}
   lines[1] = 'a'
   lines:resize(2)
   lines[#lines + 1] = 'c'
   for i, line in ipairs(lines) do seen[i] = line end
   check.equal(seen, {'a', '', 'c'})
   bytes[1] = 258
   check.equal({bytes[1], #bytes, bytes:capacity()}, {2, 1, 8})
   bytes:resize(0)
   bytes:resize(1)
   check.equal(bytes[1], 0)
   check.raises('Index out of range', function() lines[5] = 'e' end)
   check.raises('Index out of range', function() return lines[0] end)
end)

check.done()
