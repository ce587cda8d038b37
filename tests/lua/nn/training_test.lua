local check = require 'check'
local Toy = require 'toy'

check.case('Jacobian accepts right derivatives and exposes wrong ones', function()
   local toy, x, jacobian = Toy(3), torch.Tensor(3, 2):t(), nn.Jacobian
   check.near(jacobian.testJacobian(toy, x), 0, 1e-8)
   check.near(jacobian.testJacobianParameters(toy, x, toy.weight, toy.gradWeight), 0, 1e-8)
   check.near(jacobian.testJacobianUpdateParameters(toy, x, toy.bias), 0, 1e-8)
   check.equal({jacobian.testIO(toy, x)}, {0, 0})
   check.near(jacobian.forward(nn.Sum(), torch.ones(2)), {{1}, {1}}, 1e-8)
   check.near(jacobian.testJacobian(nn.GradientReversal(), x), 2, 1e-8)
end)

check.case('Jacobian checks diagonal Hessians', function()
   nn.hessian.enable()
   for _, part in ipairs{'Input', 'Weight', 'Bias'} do
      check.near(nn.Jacobian['testDiagHessian' .. part](nn.Linear(3, 2), torch.Tensor(3)), 0)
   end
end)

check.case('SparseJacobian varies the values and not the indices', function()
   local input = torch.Tensor{{1, 0}, {3, 0}}
   check.near(nn.SparseJacobian.testJacobian(nn.Select(2, 2), input), 0, 1e-8)
   check.equal(input:select(2, 1), {1, 3})
end)

check.case("StochasticGradient follows Torch7's losses", function()
   local dataset, losses, lines, print = {}, {}, {}, print
   for i = 1, 5 do dataset[i] = {torch.Tensor{i / 5}, torch.Tensor{i}} end
   function dataset.size() return 5 end
   local trainer = nn.StochasticGradient(Toy(1), nn.MSECriterion())
   trainer.maxIteration, trainer.learningRate, trainer.learningRateDecay = 3, 0.1, 0.5
   function trainer.hookIteration(_, epoch, loss) losses[epoch] = loss end
   _G.print = function(line) lines[#lines + 1] = line end
   trainer:train(dataset)
   _G.print = print
   check.near(losses, {10.167922047991, 3.7727286661033, 3.1265553624308})
   check.equal({#lines, lines[6]}, {6, '# training error = ' .. losses[3]})
   check.raises('a dataset with a size() method', trainer.train, trainer, {})
end)

check.done()
