-- What third-party libraries rely on when they build on nn.
local check = require 'check'
local nn = require 'nn'
local THNN = require 'nn.THNN'
local torch = require 'torch'
local unpack = table.unpack

check.case('a container without dimensions gathers parameters, but does not run', function()
   for _, name in ipairs{'Parallel', 'Concat', 'DepthConcat'} do
      local holder = nn[name]():add(nn.Linear(2, 3)):add(nn.Linear(1, 1))
      check.equal(holder:getParameters():nElement(), 11)
      check.raises('dimension, got nil', holder.forward, holder, torch.ones(2, 2))
      check.raises('a whole number', nn[name], 0.5)
   end
end)

check.case("classes are listed in Lua's registry, and can be defined again once removed", function()
   local registry, home = debug.getregistry(), {}
   check.equal(registry[getmetatable(nn.Linear)], 'nn.Linear')
   check.truthy(registry['torch.FloatTensor'] == getmetatable(torch.FloatTensor()))
   torch.class('Redefined', 'nn.Module', home)
   local old = home.Redefined()
   check.raises('already assigned', torch.class, 'Redefined', 'nn.Module', home)
   registry.Redefined = nil
   torch.class('Redefined', 'nn.Identity', home)
   check.truthy(torch.isTypeOf(home.Redefined(), 'nn.Identity'))
   check.equal(torch.type(old), 'Redefined')
end)

check.case('sizes may be fractions or numerals, as in Torch7', function()
   local input = torch.Tensor{1, 2}
   check.equal(nn.Replicate(5 / 2):forward(input), torch.Tensor{{1, 2}, {1, 2}})
   check.equal(nn.Padding(1, 3 / 2):forward(input), torch.Tensor{1, 2, 0})
   check.equal(nn.Padding(1, -3 / 2):forward(input), torch.Tensor{0, 1, 2})
   check.equal(nn.Reshape('2', '1'):forward(input), torch.Tensor{{1}, {2}})
   check.equal(nn.View('2', '1'):forward(input), torch.Tensor{{1}, {2}})
end)

-- A layer, the routine's settings, and whether its backward pass is given the output.
local ROUTINES = {
   {nn.Abs(), {}}, {nn.Square(), {}}, {nn.Sigmoid(), {}, true}, {nn.Tanh(), {}, true},
   {nn.SoftMax(), {}, true}, {nn.LogSoftMax(), {}, true}, {nn.ELU(0.3), {0.3, false}, true},
   {nn.SoftPlus(2), {2, 20}, true}, {nn.HardShrink(0.2), {0.2}}, {nn.SoftShrink(0.2), {0.2}},
   {nn.LeakyReLU(0.2), {0.2, false}}, {nn.HardTanh(-0.3, 0.4), {-0.3, 0.4, false}},
   {nn.Threshold(0.1, -2), {0.1, -2, false}},
   {nn.SpatialAveragePooling(3, 2, 2, 1, 1, 0):ceil():setCountExcludePad(),
    {3, 2, 2, 1, 1, 0, true, false}},
}

check.case("THNN's routines compute what the layers do", function()
   local input = torch.linspace(-1, 1, 24):view(2, 3, 4)
   for _, entry in ipairs(ROUTINES) do
      local layer, settings = entry[1], {unpack(entry[2])}
      local name, output, gradInput = torch.type(layer):sub(4), torch.Tensor(), torch.Tensor()
      input.THNN[name .. '_updateOutput'](input:cdata(), output:cdata(), unpack(settings))
      check.equal(output, layer:forward(input), name)
      local gradOutput = torch.cos(output)
      if entry[3] then table.insert(settings, 1, output:cdata()) end
      input.THNN[name .. '_updateGradInput'](input:cdata(), gradOutput:cdata(), gradInput:cdata(),
                                             unpack(settings))
      check.equal(gradInput, layer:backward(input, gradOutput), name)
   end
end)

check.case("THNN's criteria write their loss into a tensor", function()
   local input, target = torch.FloatTensor{0.5, 3}, torch.FloatTensor{1, 0.25}
   for _, name in ipairs{'Abs', 'MSE', 'SmoothL1', 'DistKLDiv'} do
      local criterion, loss, gradient = nn[name .. 'Criterion']():float(), input.new(1), input.new()
      criterion.sizeAverage = false
      THNN.runKernel(name .. 'Criterion_updateOutput', input:type(), input:cdata(), target:cdata(),
                     THNN.optionalTensor(loss), false)
      check.equal(loss[1], criterion:forward(input, target), name)
      input.THNN[name .. 'Criterion_updateGradInput'](input:cdata(), target:cdata(),
                                                      gradient:cdata(), false)
      check.equal(gradient, criterion:backward(input, target), name)
   end
end)

check.case('THNN works in place', function()
   local input, output = torch.Tensor{-1, 2}, torch.Tensor()
   input.THNN.Threshold_updateOutput(input:cdata(), output:cdata(), 0, 0, true)
   check.equal(input, torch.Tensor{0, 2})
   check.truthy(output:isSetTo(input))
end)

check.case('THNN names a bad argument, and a routine that it lacks', function()
   local t = torch.ones(1)
   check.raises("cdata() as argument 2 (output)", t.THNN.Abs_updateOutput, t:cdata(), t)
   check.raises('a number as argument 3 (lambda)', t.THNN.HardShrink_updateOutput, t:cdata(),
                t:cdata())
   check.raises("THNN.PReLU_updateOutput: this part of Torch7's C interface is not supported",
                t.THNN.PReLU_updateOutput)
end)

check.case('what Torch7 tolerates is tolerated', function()
   local scores = torch.Tensor{-1, -2, -3}
   check.equal(nn.ClassNLLCriterion():forward(scores, torch.Tensor{2, 3}), 2)
   local layer = nn.SpatialConvolution(1, 2, '3', '3', '2', '2')
   check.equal(layer:forward(torch.ones(1, 5, 5)):size(), {2, 2, 2})
end)

check.done()
