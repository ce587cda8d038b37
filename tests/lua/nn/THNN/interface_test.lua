-- The module nn.THNN, the tables of routines, and the routines whose calls are unlike the rest.
local check = require 'check'
local nn = require 'nn'
local torch = require 'torch'

check.case('no routine is loaded with nn', function()
   check.equal(package.loaded['nn.THNN.routines'], nil)
end)

local THNN = require 'nn.THNN'

local function call(name, ...)
   local values, count = {...}, select('#', ...)
   for i = 1, count do
      if torch.isTensor(values[i]) then values[i] = values[i]:cdata() end
   end
   THNN.runKernel(name, 'torch.DoubleTensor', table.unpack(values, 1, count))
end

local function new() return torch.Tensor() end

check.case('the module has the tables and helpers of Torch7', function()
   local x, y = torch.FloatTensor{-2}, torch.FloatTensor()
   check.truthy(THNN.kernels['torch.FloatTensor'] == x.THNN)
   check.truthy(THNN.optionalTensor(nil) == THNN.NULL and THNN.optionalTensor(x) == x:cdata())
   THNN.bind(THNN.C, {'Abs_updateOutput'}, 'Float', THNN.getState).Abs_updateOutput(x:cdata(),
                                                                                    y:cdata())
   check.equal(y[1], 2)
   check.raises('Unsupported tensor type', THNN.runKernel, 'Abs_updateOutput', 'torch.IntTensor')
   check.raises("'Abs_class' not found", call, 'Abs_class')
end)

check.case('each type has its own tables, to which extensions add', function()
   local float, double = torch.FloatTensor(), torch.DoubleTensor()
   float.nn.Mine_updateOutput, float.THNN.Mine_updateOutput = print, print
   check.truthy(torch.FloatTensor(2).nn.Mine_updateOutput == print)
   check.truthy(not (double.nn.Mine_updateOutput or double.THNN.Mine_updateOutput))
end)

check.case('a bad argument is named', function()
   local t = torch.ones(1)
   check.raises('cdata() as argument 2 (output)', t.THNN.Abs_updateOutput, t:cdata(), t)
   check.raises('a number as argument 3 (lambda)', call, 'HardShrink_updateOutput', t, t)
   check.raises('expected 2 arguments, got 3', call, 'Abs_updateOutput', t, t, 1)
   check.raises('THNN.Abs: expected a torch.FloatTensor', call, 'Abs_updateOutput', t, t:float())
   check.raises('only on GPUs', call, 'LSTMFused_updateOutput')
   check.raises('a module as argument 1', t.nn.Abs_updateOutput, t)
   check.raises('its field weight', t.nn.PReLU_updateOutput, nn.Identity(), t)
end)

check.case('a routine works in place', function()
   local input, output = torch.Tensor{-1, 2}, new()
   call('Threshold_updateOutput', input, output, 0, 0, true)
   check.equal(input, torch.Tensor{0, 2})
   check.truthy(output:isSetTo(input))
end)

check.case("a class's own method can be replaced by one that calls the routine", function()
   local original = nn.Square.updateOutput
   function nn.Square:updateOutput(input)
      call('Square_updateOutput', input, self.output)
      return self.output:add(1)
   end
   check.equal(nn.Square():forward(torch.Tensor{3})[1], 10)
   nn.Square.updateOutput = original
end)

check.case('a call keeps no tensor alive', function()
   local held = setmetatable({}, {__mode = 'v'})
   local function run(input, output)
      held.input, held.output = input, output
      call('Abs_updateOutput', input, output)
   end
   run(torch.ones(2), new())
   for _ = 1, 4 do collectgarbage() end
   check.equal(next(held), nil)
end)

check.case("finput holds the windows, and gives the weight's gradient", function()
   local input, finput, gradWeight = torch.range(1, 6):view(1, 2, 3), new(), torch.zeros(1, 4)
   call('SpatialConvolutionMM_updateOutput', input, new(), torch.ones(1, 4), nil, finput, new(),
        2, 2, 1, 1, 0, 0)
   check.equal(finput, torch.Tensor{{1, 2}, {2, 3}, {4, 5}, {5, 6}})
   call('SpatialConvolutionMM_accGradParameters', input * 0, torch.ones(1, 1, 2), gradWeight, nil,
        finput, new(), 2, 2, 1, 1, 0, 0, 1)
   check.equal(gradWeight, torch.Tensor{{3, 5, 9, 11}})
   call('SpatialConvolutionMM_accGradParameters', input, torch.ones(1, 1, 2), gradWeight, nil,
        torch.zeros(4, 2), new(), 2, 2, 1, 1, 0, 0, 1)
   check.equal(gradWeight, torch.Tensor{{6, 10, 18, 22}}, 'with columns from elsewhere')
   local columns, sums = torch.zeros(4, 2), torch.zeros(1, 2, 3)
   call('unfolded_copy', columns, input, 2, 2, 1, 1, 0, 0, 1, 3, 2, 2, 1)
   call('unfolded_acc', columns, sums, 2, 2, 1, 1, 0, 0, 1, 3, 2, 2, 1)
   check.equal(sums, torch.Tensor{{{1, 4, 3}, {4, 10, 6}}})
end)

check.case('one bias serves all the planes of a connection table', function()
   local output = new()
   call('SpatialConvolutionMap_updateOutput', torch.ones(2, 1, 1), output, torch.ones(2, 1, 1),
        torch.Tensor{3}, nn.tables.oneToOne(2), 2, 2, 1, 1)
   check.equal(output:view(2), torch.Tensor{4, 4})
end)

check.case('batch normalisation, with both lists of arguments', function()
   local layer, input, gradOutput = nn.BatchNormalization(3), torch.randn(4, 3), torch.randn(4, 3)
   local m, mean, std, gradInput = layer:clone(), new(), new(), new()
   call('BatchNormalization_updateOutput', input, m.output, m.weight, m.bias, m.running_mean,
        m.running_var, mean, std, true, 0.1, 1e-5)
   check.near({m.output, m.running_var}, {layer:forward(input), layer.running_var})
   call('BatchNormalization_backward', input, gradOutput, m.gradInput, m.gradWeight, m.gradBias,
        m.weight, m.running_mean, m.running_var, mean, std, true, 1, 1e-5)
   call('SpatialBatchNormalization_backward', input, gradOutput, gradInput, nil, nil, m.weight,
        mean, std, 1)
   layer:backward(input, gradOutput)
   check.near({m.gradInput, gradInput, m.gradWeight},
              {layer.gradInput, layer.gradInput, layer.gradWeight})
end)

check.case('look-up tables, with three lists of arguments', function()
   local input, gradOutput, sums = torch.LongTensor{2, 2}, torch.ones(2, 1), torch.zeros(2, 1)
   local count, name = torch.IntTensor(), 'LookupTable_accGradParameters'
   call(name, input, gradOutput, sums, count, nil, nil, false, 0, 1)
   call(name, input, gradOutput, sums, count, nil, nil, true, 10)
   call(name, input, gradOutput, sums, 100, false, count, nil, nil)
   check.equal(sums, torch.Tensor{{0}, {212}})
   call('LookupTable_renorm', input, sums, 2, 2)
   check.near(sums[2][1], 2, 1e-6)
end)

check.case('unpooling reads the indices of pooling', function()
   local pool, output = nn.SpatialMaxPooling(2, 2), new()
   call('SpatialMaxUnpooling_updateOutput', pool:forward(torch.Tensor{{{1, 4}, {3, 2}}}), output,
        pool.indices:double(), 2, 2)
   check.equal(output, torch.Tensor{{{0, 4}, {0, 0}}})
end)

check.case('interpolation is told its sizes, or finds them in its result', function()
   for _, sizes in ipairs{{3, 2}, {}} do
      local output, gradInput = torch.zeros(1, 1, 3, 2), torch.zeros(1, 1, 2, 1)
      call('SpatialUpSamplingBilinear_updateOutput', torch.Tensor{{{{2}, {4}}}}, output,
           table.unpack(sizes))
      check.equal(output[1][1], torch.Tensor{{2, 2}, {3, 3}, {4, 4}})
      call('SpatialUpSamplingBilinear_updateGradInput', output, gradInput,
           table.unpack(sizes[1] and {1, 1, 2, 1, 3, 2} or {}))
      check.equal(gradInput:view(2), torch.Tensor{7, 11})
   end
end)

check.case('the grid sampler takes x first', function()
   local input, grid = torch.Tensor{{{{1, 2}, {5, 6}}}}, torch.Tensor{{{{0, -0.5}}}}
   local output, gradInput, gradGrid = new(), new(), new()
   call('SpatialGridSamplerBilinear_updateOutput', input, grid, output)
   call('SpatialGridSamplerBilinear_updateGradInput', input, gradInput, grid, gradGrid,
        torch.ones(1, 1, 1, 1))
   check.near({output:view(1), gradInput:view(4), gradGrid:view(2)},
              {torch.Tensor{2.5}, torch.Tensor{3, 3, 1, 1} / 8, torch.Tensor{0.5, 2}})
end)

check.case('SparseLinear takes rows of sample, index and value', function()
   local entries, weight = torch.Tensor{{3, 1, 2}, {1, 2, 5}}, torch.Tensor{{10, 100}}
   local output, bias = torch.zeros(3, 1), torch.ones(1)
   local gradWeight, gradBias = torch.zeros(1, 2), torch.zeros(1)
   call('SparseLinear_updateOutput', entries, output, weight, bias)
   check.equal(output, torch.Tensor{{501}, {1}, {21}})
   call('SparseLinear_accGradParameters', entries, torch.ones(3, 1), gradWeight, gradBias, weight,
        bias, 0, 1)
   call('SparseLinear_updateParameters', weight, bias, gradWeight, gradBias, entries, 1)
   call('SparseLinear_zeroGradParameters', gradWeight, gradBias, entries)
   check.equal({weight[1], bias[1], gradWeight:sum()}, {torch.Tensor{8, 95}, -2, 0})
end)

check.case('IndexLinear', function()
   local keys, values, sizes = torch.LongTensor{2, 1}, torch.Tensor{5, 2}, torch.LongTensor{1, 1}
   local weight, bias, output = torch.Tensor{{10}, {100}}, torch.ones(1), new()
   local gradWeight, gradBias, sums = new(), torch.zeros(1), sizes:cumsum()
   call('IndexLinear_updateOutput', keys, -1, values, sizes, sums, output, weight, bias, new(), 1)
   check.equal(output, torch.Tensor{{501}, {21}})
   call('IndexLinear_accGradParameters', keys, -1, values, sizes, sums, torch.ones(2, 1),
        gradWeight, gradBias, weight, bias, new(), 0, 1)
   call('IndexLinear_updateParameters', gradWeight, gradBias, weight, bias, keys, sums, -1, 0, 1)
   check.equal({weight, bias[1]}, {torch.Tensor{{8}, {95}}, -1})
end)

check.case('early routines read early fields, or take no module', function()
   local input, loss, total = torch.Tensor{{1, 5, 2}}, torch.zeros(1), torch.zeros(1)
   local module = {dimension = 2, output = new(), gradInput = new(), indices = new()}
   check.equal(input.nn.Max_updateOutput(module, input), torch.Tensor{5})
   check.equal(input.nn.Max_updateGradInput(module, input, torch.Tensor{7}),
               torch.Tensor{{0, 7, 0}})
   module = {kW = 3, kH = 1, dW = 1, dH = 1, output = new()}
   check.near(input.nn.SpatialAveragePooling_updateOutput(module, input:view(1, 1, 3)):sum(), 8)
   module = {nInputPlane = 1, nOutputPlane = 1, kW = 2, kH = 1, weight = torch.Tensor{{1, 10}},
             bias = torch.zeros(1), output = new(), finput = new()}
   check.equal(input.nn.SpatialConvolutionMM_updateOutput(module, input:view(1, 1, 3)),
               torch.Tensor{{{51, 25}}})
   input.nn.ClassNLLCriterion_updateOutput(input, torch.LongTensor{3}, nil, true, loss, total)
   check.equal({loss[1], total[1]}, {-2, 1})
end)

check.done()
