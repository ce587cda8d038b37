-- The covariance matrix adaptation evolution strategy, which needs no gradient: Hansen,
-- "The CMA Evolution Strategy: A Tutorial", arXiv:1604.00772, whose symbols are used here.
local method = require 'optim.method'
local torch = require 'torch'
local fail = require('_host.errors').fail
local exp, floor, log, min, sqrt = math.exp, math.floor, math.log, math.min, math.sqrt
local ipairs, tonumber, format = ipairs, tonumber, string.format

-- The weights of the parents, and the learning rates that follow from them.
local function strategy(x, n, lambda)
   local weights = torch.DoubleTensor(floor(lambda / 2))
   for rank = 1, weights:size(1) do weights[rank] = log(lambda / 2 + 0.5) - log(rank) end
   local mueff = 1 / weights:div(weights:sum()):dot(weights)
   local cs, c1 = (mueff + 2) / (n + mueff + 5), 2 / ((n + 1.3) ^ 2 + mueff)
   return {
      n = n, lambda = lambda, weights = weights:typeAs(x), mueff = mueff, cs = cs, c1 = c1,
      cc = (4 + mueff / n) / (n + 4 + 2 * mueff / n), damping = 2 * mueff / lambda + 0.3 + cs,
      cmu = min(1 - c1, 2 * (mueff - 2 + 1 / mueff) / ((n + 2) ^ 2 + mueff)),
   }
end

-- The search distribution has the covariance sigma^2 C, where C = B diag(D)^2 B'.
local function distribution(x, n, sigma)
   local identity = x.new():eye(n)
   return {
      mean = x:clone():view(n), sigma = sigma, C = identity:clone(), B = identity,
      D = x.new(n):fill(1), pc = x.new(n):zero(), ps = x.new(n):zero(),
      generation = 0, decomposed = 0,
   }
end

local function sample(search, rates, candidates)
   -- The decomposition is the costly part, so it is allowed to lag.
   if search.generation - search.decomposed > 1 / (rates.c1 + rates.cmu) / rates.n / 10 then
      search.D, search.B = torch.symeig(search.C, 'V')
      search.D, search.decomposed = search.D:sqrt(), search.generation
   end
   local noise = candidates.new(rates.n)
   for k = 1, rates.lambda do
      noise:normal(0, 1):cmul(search.D)
      candidates[k]:copy(search.mean):addmv(search.sigma, search.B, noise)
   end
end

local function accumulate(path, rate, step, mueff)
   return path:mul(1 - rate):add(sqrt(rate * (2 - rate) * mueff), step)
end

-- `parents` holds the best candidates, in order.
local function adapt(search, rates, parents)
   local n, cs, cc, weights = rates.n, rates.cs, rates.cc, rates.weights
   local steps = (parents - search.mean:view(1, n):expandAs(parents)):div(search.sigma)
   local step = steps:t() * weights
   search.mean, search.generation = parents:t() * weights, search.generation + 1

   local whitened = search.B * (search.B:t() * step):cdiv(search.D)
   local spread = accumulate(search.ps, cs, whitened, rates.mueff):dot(search.ps) / n
   local stalls = spread / (1 - (1 - cs) ^ (2 * search.generation)) >= 2 + 4 / (n + 1)
   accumulate(search.pc, cc, step, stalls and 0 or rates.mueff)

   local kept = 1 - rates.cmu - rates.c1 * (stalls and 1 - cc * (2 - cc) or 1)
   local weighted = torch.cmul(steps, weights:view(-1, 1):expandAs(steps))
   search.C:mul(kept):addr(rates.c1, search.pc, search.pc):addmm(rates.cmu, steps:t(), weighted)
   search.sigma = search.sigma * exp(min(0.6, cs / rates.damping * (spread - 1) / 2))
end

-- Each is a name, the limit, and whether it was reached.
local function limits(search, values, evaluations, options)
   local longest, shortest = search.D:max(), search.D:min()
   return {
      {'evals', options.maxEval, evaluations >= options.maxEval},
      {'ftarget', options.ftarget, options.ftarget and values[1] <= options.ftarget},
      {'condition', 1e7, longest > 1e7 * shortest},
      {'tolfun', 1e-12, values[values:size(1)] - values[1] < 1e-12},
      {'tolx', 1e-11, search.sigma * longest < 1e-11},
   }
end

local function reportProgress(search, value, evaluations, every)
   local generation = search.generation
   if generation == 1 or generation % (10 * every) == 0 then
      _G.print('evals:\t ax-ratio max(std)   f-value')
   end
   if generation <= 2 or generation % every == 0 then
      _G.print(format('%d:  %6.1f %8.1e %s', evaluations, search.D:max() / search.D:min(),
                      search.sigma * sqrt(search.C:diag():max()), value))
   end
end

local function reportResult(reached, best, generations)
   local print = _G.print
   for _, limit in ipairs(reached) do print('termination by', limit[1], '=', limit[2]) end
   print('best f-value =', best.value)
   print('solution = ')
   print(best.x)
   print('best found at iteration: ', best.generation, ' , total iterations: ', generations)
end

local cmaes = method.define('cmaes', {
   sigma = method.REQUIRED, ftarget = false, maxEval = false, popsize = false, verb_disp = 0,
   min_iterations = 1,
}, function(objective, x, options)
   local n = x:nElement()
   local lambda = options.popsize or 4 + floor(3 * log(n))
   if lambda < 2 then fail('optim.cmaes: popsize must be at least 2, got %s', lambda) end
   options.maxEval = tonumber(options.maxEval) or 1000 * n * n
   local rates, search = strategy(x, n, lambda), distribution(x, n, options.sigma)
   local candidates, history = x.new(lambda, n), {(objective(x))}
   local best, reached, evaluations
   repeat
      sample(search, rates, candidates)
      local scores = torch.DoubleTensor(lambda)
      for k = 1, lambda do scores[k] = objective(candidates[k]:viewAs(x)) end
      local values, order = scores:sort()
      local parents = candidates:index(1, order:narrow(1, 1, rates.weights:size(1)))
      adapt(search, rates, parents)
      history[#history + 1], evaluations, reached = values[1], search.generation * lambda, {}
      if not best or values[1] < best.value then
         best = {x = parents[1]:clone(), value = values[1], generation = search.generation}
      end
      if options.verb_disp > 0 then
         reportProgress(search, values[1], evaluations, options.verb_disp)
      end
      for _, limit in ipairs(limits(search, values, evaluations, options)) do
         if limit[3] then reached[#reached + 1] = limit end
      end
   until reached[1] and search.generation >= options.min_iterations
   if options.verb_disp > 0 then reportResult(reached, best, search.generation) end
   history[#history + 1] = best.value
   return best.x, history, evaluations
end)

---`sigma` is the first spread. It stops at `ftarget`, after `maxEval` evaluations, or on
---convergence, and reports every `verb_disp` generations. Returns the best point as a new vector,
---the best value of each generation, and the number of evaluations.
---As in Torch7, the options come from the state when there is one.
---@type Method
return function(objective, x, config, state) return cmaes(objective, x, state or config) end
