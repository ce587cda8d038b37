-- Seeded runs of every method. Each returns numbers, which `recorded.lua` has from Torch7.
require 'optim'

-- Like most objectives, it returns the same gradient tensor each time.
local gradient = torch.Tensor()

local function rosenbrock(x)
   local value = 0
   gradient:resizeAs(x):zero()
   for i = 1, x:size(1) - 1 do
      local valley, offset = x[i + 1] - x[i] ^ 2, 1 - x[i]
      value = value + 10 * valley ^ 2 + offset ^ 2
      gradient[i] = gradient[i] - 40 * x[i] * valley - 2 * offset
      gradient[i + 1] = 20 * valley
   end
   return value, gradient
end

local problems = {}

local function add(label, config, size)
   problems[label] = function()
      torch.manualSeed(1)
      local x, state = torch.randn(size or 3), {}
      local found, values
      for key, value in pairs(config) do state[key] = value end
      for _ = 1, 4 do
         found, values = optim[label:match('^%a+')](rosenbrock, x, state)
         state.lineSearch = nil
         state = torch.deserialize(torch.serialize(state))
         state.lineSearch = config.lineSearch
      end
      values = torch.isTensor(values) and values:totable() or values
      return {#values, values[#values], unpack(found:totable())}
   end
end

local EACH = torch.Tensor{0.5, 1, 2}

add('sgd', {learningRateDecay = 0.1})
add('sgd_momentum', {momentum = 0.9, weightDecay = 0.1})
add('sgd_nesterov', {
   momentum = 0.9, dampening = 0, nesterov = true, learningRates = EACH, weightDecays = EACH,
})
add('asgd', {eta0 = 1e-3, lambda = 0.1, t0 = 1})
add('nag', {weightDecay = 0.1, learningRates = EACH})
add('adagrad', {learningRate = 0.1, learningRateDecay = 0.1})
add('adadelta', {weightDecay = 0.1})
add('adam', {learningRate = 0.1, learningRateDecay = 0.1})
add('adamax', {learningRate = 0.1})
add('rmsprop', {initialMean = 1})
add('rprop', {niter = 3, stepsize = 0.2})
add('cg', {maxIter = 8})
add('cg_fractional_budget', {maxIter = 2})
add('lbfgs', {maxIter = 4, learningRate = 0.1, nCorrection = 3})
add('lbfgs_wolfe', {maxIter = 3, lineSearch = optim.lswolfe})
add('lbfgs_exact', {maxIter = 3, lineSearch = optim.lswolfe, lineSearchOptions = {c2 = 0.01}})
add('cmaes', {sigma = 0.5, maxEval = 90, popsize = 7, verb_disp = 0}, 2)
add('de', {scaleFactor = 0.5, crossoverRate = 0.8, maxFEs = 100, popsize = 10})

function problems.fista()
   local function shrink(x, L) x:cmul(torch.sign(x), torch.abs(x):add(-0.1 / L):cmax(0)) end
   local function smooth(x) return rosenbrock(x), gradient:clone() end
   local x, history = optim.FistaLS(smooth, function(x) return 0.1 * x:norm(1) end, shrink,
                                    torch.Tensor(3), {doFistaUpdate = true, maxiter = 20})
   return {#history, history[2].L, history[#history].F, unpack(x:totable())}
end

function problems.polyinterp()
   local points = torch.Tensor{{0, 1, -2}, {1, 0.5, 1}, {2, 3, 0}}
   local two = points:sub(1, 2)
   return {optim.polyinterp(two), optim.polyinterp(two, 0.9, 3), optim.polyinterp(points)}
end

return problems
