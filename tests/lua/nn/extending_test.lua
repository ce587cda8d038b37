-- What third-party libraries rely on when they build on nn.
local check = require 'check'
local nn = require 'nn'
local torch = require 'torch'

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

check.case('what Torch7 tolerates is tolerated', function()
   local scores = torch.Tensor{-1, -2, -3}
   check.equal(nn.ClassNLLCriterion():forward(scores, torch.Tensor{2, 3}), 2)
   local layer = nn.SpatialConvolution(1, 2, '3', '3', '2', '2')
   check.equal(layer:forward(torch.ones(1, 5, 5)):size(), {2, 2, 2})
end)

check.done()
