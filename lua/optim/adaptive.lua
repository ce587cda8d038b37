-- Methods that adapt the step of each parameter. Each returns `x` and a list of the values seen.
-- The formulas need no scratch tensors, but Torch7 looks for them in a saved state, so empty
-- ones are left there.
local map = require '_ops.map'
local method = require 'optim.method'
local torch = require 'torch'
local buffer, evaluate, ipairs, sqrt = method.buffer, method.evaluate, ipairs, math.sqrt

local adaptive = {}

local mean = map('m, g; keep, take', 'keep * m + take * g')
local meanSquare = map('v, g; keep, take', 'keep * v + take * g * g')
local normalisedStep = map('x, g, v; rate, epsilon', 'x - rate * g / (sqrt(v) + epsilon)')

---AdaGrad: Duchi, Hazan and Singer, JMLR 2011.
adaptive.adagrad = method.define('adagrad', {
   learningRate = 1e-3, learningRateDecay = 0, weightDecay = 0,
}, function(objective, x, options, state)
   local value, gradient = evaluate(objective, x, options.weightDecay)
   local steps = state.evalCounter or 0
   local squares = buffer(state, 'paramVariance', gradient):addcmul(gradient, gradient)
   local rate = options.learningRate / (1 + steps * options.learningRateDecay)
   normalisedStep(x, x, gradient, squares, rate, 1e-10)
   state.evalCounter, state.paramStd = steps + 1, state.paramStd or x.new()
   return x, {value}
end)

---RMSProp: Tieleman and Hinton, 2012.
adaptive.rmsprop = method.define('rmsprop', {
   learningRate = 1e-2, alpha = 0.99, epsilon = 1e-8, weightDecay = 0, initialMean = 0,
}, function(objective, x, options, state)
   local value, gradient = evaluate(objective, x, options.weightDecay)
   local squares = buffer(state, 'm', gradient, options.initialMean)
   meanSquare(squares, squares, gradient, options.alpha, 1 - options.alpha)
   normalisedStep(x, x, gradient, squares, options.learningRate, options.epsilon)
   state.tmp = state.tmp or x.new()
   return x, {value}
end)

local scaledGradient = map('g, v, u; epsilon', 'sqrt(u + epsilon) / sqrt(v + epsilon) * g')

---AdaDelta: Zeiler, arXiv:1212.5701.
adaptive.adadelta = method.define('adadelta', {
   rho = 0.9, eps = 1e-6, weightDecay = 0,
}, function(objective, x, options, state)
   local rho, value, gradient = options.rho, evaluate(objective, x, options.weightDecay)
   local squares = buffer(state, 'paramVariance', gradient)
   local delta, steps = buffer(state, 'delta', gradient), buffer(state, 'accDelta', gradient)
   meanSquare(squares, squares, gradient, rho, 1 - rho)
   scaledGradient(delta, gradient, squares, steps, options.eps)
   meanSquare(steps, steps, delta, rho, 1 - rho)
   state.evalCounter, state.paramStd = (state.evalCounter or 0) + 1, state.paramStd or x.new()
   return x:add(-1, delta), {value}
end)

---Adam: Kingma and Ba, arXiv:1412.6980.
adaptive.adam = method.define('adam', {
   learningRate = 1e-3, learningRateDecay = 0, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8,
   weightDecay = 0,
}, function(objective, x, options, state)
   local value, gradient = evaluate(objective, x, options.weightDecay)
   local first, second = buffer(state, 'm', gradient), buffer(state, 'v', gradient)
   local beta1, beta2, steps = options.beta1, options.beta2, state.t or 0
   local rate = options.learningRate / (1 + steps * options.learningRateDecay)
   -- Scripts cast `denom` with the others, and Torch7 needs it whole. Unwritten, it takes no pages.
   state.t, state.denom = steps + 1, state.denom or second.new(second:size())
   mean(first, first, gradient, beta1, 1 - beta1)
   meanSquare(second, second, gradient, beta2, 1 - beta2)
   normalisedStep(x, x, first, second, rate * sqrt(1 - beta2 ^ state.t) / (1 - beta1 ^ state.t),
                  options.epsilon)
   return x, {value}
end)

local decayingPeak = map('u, g; keep, epsilon', 'max(keep * u, abs(g) + epsilon)')

---AdaMax: Adam with the infinity norm, from the same paper.
adaptive.adamax = method.define('adamax', {
   learningRate = 2e-3, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-38, weightDecay = 0,
}, function(objective, x, options, state)
   local value, gradient = evaluate(objective, x, options.weightDecay)
   local first, peak = buffer(state, 'm', gradient), buffer(state, 'u', gradient)
   state.t = (state.t or 0) + 1
   mean(first, first, gradient, options.beta1, 1 - options.beta1)
   decayingPeak(peak, peak, gradient, options.beta2, options.epsilon)
   return x:addcdiv(-options.learningRate / (1 - options.beta1 ^ state.t), first, peak), {value}
end)

local adaptStep = map('step, g, last; up, down, least, most', [[
   local factor = where(gt(g * last, 0), up, where(lt(g * last, 0), down, 1))
   return max(least, min(most, step * factor))]])
local unlessReversed = map('g, last', 'where(lt(g * last, 0), 0, g)')
local signedStep = map('x, g, step', 'x - (gt(g, 0) - lt(g, 0)) * step')

---Resilient propagation (Riedmiller and Braun, 1993), in Igel and Huesken's iRprop- form.
---`stepsize`, 0.1 by default, is the first step; the state keeps the current ones under that name.
adaptive.rprop = method.define('rprop', {
   stepsize = false, etaplus = 1.2, etaminus = 0.5, stepsizemax = 50, stepsizemin = 1e-6, niter = 1,
}, function(objective, x, options, state)
   local values = {}
   for _ = 1, options.niter do
      local value, gradient = evaluate(objective, x)
      if not state.delta then
         state.sign, state.stepsize = x.new(), gradient:clone():fill(options.stepsize or 0.1)
         for _, key in ipairs{'psign', 'nsign', 'zsign', 'dminmax'} do
            state[key] = torch.type(x) == 'torch.CudaTensor' and x.new() or torch.ByteTensor()
         end
      end
      local last, steps = buffer(state, 'delta', gradient), buffer(state, 'stepsize', gradient)
      adaptStep(steps, steps, gradient, last, options.etaplus, options.etaminus,
                options.stepsizemin, options.stepsizemax)
      unlessReversed(gradient, gradient, last)
      signedStep(x, x, last:copy(gradient), steps)
      values[#values + 1] = value
   end
   return x, values
end)

return adaptive
