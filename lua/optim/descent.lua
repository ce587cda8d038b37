-- Stochastic gradient descent and its relatives. Each call takes one step, and returns `x` and a
-- list of the value before it.
local map = require '_ops.map'
local method = require 'optim.method'
local fail = require('_host.errors').fail
local buffer, evaluate, perParameter = method.buffer, method.evaluate, method.perParameter
local max = math.max

local descent = {}

local blend = map('a, b; p, q', 'p * a + q * b')

local function advance(target, rate, gradient, rates)
   if rates then return target:addcmul(-rate, rates, gradient) end
   return target:add(-rate, gradient)
end

---Gradient descent with momentum. `learningRates` scales, and `weightDecays` decays, each
---parameter separately. `dampening` is the momentum unless given.
descent.sgd = method.define('sgd', {
   learningRate = 1e-3, learningRateDecay = 0, weightDecay = 0, momentum = 0, dampening = false,
   nesterov = false, learningRates = false, weightDecays = false,
}, function(objective, x, options, state)
   local momentum, dampening = options.momentum, options.dampening or options.momentum
   if options.nesterov and not (momentum > 0 and dampening == 0) then
      fail('optim.sgd: Nesterov momentum requires a momentum and zero dampening')
   end
   local rates = options.learningRates and perParameter(options.learningRates, 'learningRates', x)
   state.evalCounter = state.evalCounter or 0
   local rate = options.learningRate / (1 + state.evalCounter * options.learningRateDecay)

   local value, gradient = evaluate(objective, x, options.weightDecay)
   if options.weightDecays and options.weightDecay == 0 then
      gradient:addcmul(perParameter(options.weightDecays, 'weightDecays', x), x)
   end
   if momentum ~= 0 then
      if state.dfdx then
         blend(buffer(state, 'dfdx', x), state.dfdx, gradient, momentum, 1 - dampening)
      else
         state.dfdx = gradient:clone()
      end
      gradient = options.nesterov and gradient:add(momentum, state.dfdx) or state.dfdx
   end
   advance(x, rate, gradient, rates)
   state.evalCounter = state.evalCounter + 1
   return x, {value}
end)

---Nesterov's accelerated gradient, in the form of Sutskever et al., ICML 2013.
descent.nag = method.define('nag', {
   learningRate = 1e-3, learningRateDecay = 0, weightDecay = 0, momentum = 0.9,
   learningRates = false,
}, function(objective, x, options, state)
   if options.momentum <= 0 then
      fail('optim.nag: Momentum must be positive, got %s', options.momentum)
   end
   local rates = options.learningRates and perParameter(options.learningRates, 'learningRates', x)
   state.evalCounter = state.evalCounter or 0
   local rate = options.learningRate / (1 + state.evalCounter * options.learningRateDecay)

   local velocity = buffer(state, 'dfdx', x)
   x:add(options.momentum, velocity)
   local value, gradient = evaluate(objective, x, options.weightDecay)
   advance(x, rate, gradient, rates)
   advance(velocity:mul(options.momentum), rate, gradient, rates)
   state.evalCounter = state.evalCounter + 1
   return x, {value}
end)

local approach = map('average, x; share', 'average + (x - average) * share')

---Averaged SGD (Polyak and Juditsky, 1992), with Bottou's schedule. It also returns the mean of
---the iterates since step `t0`.
descent.asgd = method.define('asgd', {
   eta0 = 1e-4, lambda = 1e-4, alpha = 0.75, t0 = 1e6,
}, function(objective, x, options, state)
   local rate, share, steps = state.eta_t or options.eta0, state.mu_t or 1, (state.t or 0) + 1
   local average, value, gradient = buffer(state, 'ax', x), evaluate(objective, x)
   blend(x, x, gradient, 1 - options.lambda * rate, -rate)
   if share == 1 then average:copy(x) else approach(average, average, x, share) end
   state.t, state.mu_t = steps, 1 / max(1, steps - options.t0)
   state.eta_t = options.eta0 / (1 + options.lambda * options.eta0 * steps) ^ options.alpha
   return x, {value}, average
end)

return descent
