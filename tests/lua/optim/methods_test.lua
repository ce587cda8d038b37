local check = require 'check'
local problems, recorded = require 'optim.problems', require 'optim.recorded'

for label, run in pairs(problems) do
   check.case(label .. ' follows Torch7', function() check.near(run(), recorded[label], 1e-8) end)
end

local function bowl(x) return x:dot(x), x * 2 end

check.case('long float vectors move as short double ones do', function()
   for name in ('sgd asgd nag adagrad adadelta adam adamax rmsprop rprop'):gmatch('%S+') do
      local short = torch.randn(4)
      local long = short:float():repeatTensor(10000)
      for _, x in ipairs{short, long} do
         local state = {momentum = 0.5, weightDecay = 0.1}
         for _ = 1, 3 do optim[name](bowl, x, state) end
      end
      check.near(long:sub(-4, -1), short, 1e-5, name)
   end
end)

check.case('the state has the fields that Torch7 saves, apart from the config', function()
   local config, state = {beta1 = 0.5, beta2 = 0.75}, {}
   optim.adam(bowl, torch.Tensor{1, 2}, config, state)
   check.equal(state, {t = 1, m = {1, 2}, v = {1, 4}, denom = {0, 0}})
   check.equal(config, {beta1 = 0.5, beta2 = 0.75})
end)

check.case('asgd returns the mean of the iterates', function()
   local x, state, seen, mean = torch.Tensor{1}, {eta0 = 0.1, t0 = 0}, {}, nil
   for i = 1, 3 do
      mean = select(3, optim.asgd(bowl, x, state))
      seen[i] = x[1]
   end
   check.near(mean, {(seen[2] + seen[3]) / 2})
end)

check.case('the searches find a minimum', function()
   check.near(optim.cmaes(bowl, torch.ones(5), {sigma = 1, ftarget = 1e-8}):norm(), 0, 1e-3)
   local config = {scaleFactor = 0.7, crossoverRate = 0.9, maxFEs = 1005}
   check.near(optim.de(bowl, torch.ones(2), config):norm(), 0, 1e-3)
end)

check.case('cg stops on a function with no minimum', function()
   local function ramp(x) return x:sum(), torch.ones(2) end
   check.equal(optim.cg(ramp, torch.zeros(2), {maxIter = 2}), {0, 0})
end)

check.case('checkgrad tells right gradients from wrong', function()
   local x = torch.randn(2, 3):t()
   local before = x:clone()
   check.truthy(optim.checkgrad(bowl, x) < 1e-7)
   check.near(optim.checkgrad(function(v) return v:dot(v), v * 6 end, x), 0.5, 1e-6)
   check.equal(x, before)
end)

check.case('bad input is named and changes nothing', function()
   local x = torch.ones(2)
   check.raises('the option learningRate must be a number', optim.sgd, bowl, x, {learningRate = {}})
   check.raises('the option sigma must be a number, got nil', optim.cmaes, bowl, x)
   check.raises('Nesterov momentum requires', optim.sgd, bowl, x, {nesterov = true})
   check.raises('the gradient that the function returns', optim.adam, function() return 1 end, x)
   check.raises('state.m must match the parameters', optim.adam, bowl, x, {m = torch.ones(3)})
   check.raises('optim.rmsprop: expected a function', optim.rmsprop, x, bowl)
   check.equal(x, {1, 1})
end)

check.done()
