-- Help for optim, in the format of `torch.lua`.
return [=[
optim.sgd(f, x, [config, state]) -- One step of gradient descent on x, in place. f(x) gives the loss
   and its gradient. Returns x and {loss}. The state is kept in config unless given. Config:
   learningRate = 1e-3, learningRateDecay = 0, weightDecay = 0, momentum = 0, dampening = momentum,
   nesterov, and the tensors learningRates and weightDecays.
optim.adam(f, x, [config, state]) -- One step of Adam, called as optim.sgd is. Config: learningRate
   = 1e-3, learningRateDecay = 0, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8, weightDecay = 0.
optim.adamax(f, x, [config, state]) -- One step of Adam with the infinity norm, called as optim.sgd
   is. Config: learningRate = 2e-3, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-38, weightDecay = 0.
optim.adagrad(f, x, [config, state]) -- One step of AdaGrad, called as optim.sgd is. Config:
   learningRate = 1e-3, learningRateDecay = 0, weightDecay = 0.
optim.adadelta(f, x, [config, state]) -- One step of AdaDelta, called as optim.sgd is. Config: rho =
   0.9, eps = 1e-6, weightDecay = 0.
optim.rmsprop(f, x, [config, state]) -- One step of RMSProp, called as optim.sgd is. Config:
   learningRate = 1e-2, alpha = 0.99, epsilon = 1e-8, weightDecay = 0, initialMean = 0.
optim.nag(f, x, [config, state]) -- One step of Nesterov's accelerated gradient, called as optim.sgd
   is. Config: learningRate = 1e-3, learningRateDecay = 0, weightDecay = 0, momentum = 0.9, and the
   tensor learningRates.
optim.asgd(f, x, [config, state]) -- One step of averaged SGD, called as optim.sgd is. Also returns
   the mean of x since step t0. Config: eta0 = 1e-4, lambda = 1e-4, alpha = 0.75, t0 = 1e6.
optim.rprop(f, x, [config, state]) -- Resilient propagation, which uses only the gradient's signs.
   Returns x and the losses. Config: stepsize = 0.1, etaplus = 1.2, etaminus = 0.5, stepsizemax =
   50, stepsizemin = 1e-6, niter = 1.
optim.lbfgs(f, x, [config, state]) -- Minimises f by L-BFGS. Returns x, the losses and the number of
   evaluations. Config: maxIter = 20, maxEval = 1.25 maxIter, tolFun = 1e-5, tolX = 1e-9,
   nCorrection = 100, learningRate = 1, lineSearch (such as optim.lswolfe), lineSearchOptions,
   verbose.
optim.cg(f, x, [config, state]) -- Minimises f by conjugate gradients. Returns x, the losses and the
   number of evaluations. Config: maxIter = 20, maxEval = 1.25 maxIter, rho = 0.01, sig = 0.5, int =
   0.1, ext = 3, ratio = 100.
optim.cmaes(f, x, config, [state]) -- Minimises f without gradients, by CMA-ES. Returns the best
   point, each generation's best value and the number of evaluations. Config: sigma (the first
   spread; required), ftarget, maxEval, popsize, verb_disp = 0, min_iterations = 1.
optim.de(f, x, config, [state]) -- Minimises f without gradients, by differential evolution. Returns
   the best point and every value computed. Config: scaleFactor, crossoverRate and maxFEs (all
   required), popsize, minRegion = -30, maxRegion = 30.
optim.FistaLS(smooth, rough, shrink, x, [params]) -- Minimises smooth(x) + rough(x) by FISTA.
   smooth(x, 'dx') also gives the gradient, and shrink(x, L) is the proximal step. Returns the
   solution and a history. Params: L = 0.1, Lstep = 1.5, maxiter = 50, maxline = 20, errthres =
   1e-4, doFistaUpdate, verbose.
optim.lswolfe(f, x, step, direction, value, gradient, slope, [config]) -- A line search to the Wolfe
   conditions. Returns the value, the gradient, x, the step and the number of evaluations. Config:
   c1 = 1e-4, c2 = 0.9, tolX = 1e-9, maxIter = 20, verbose.
optim.polyinterp(points, [low, high]) -- Where the polynomial through some points is least. Each row
   is a position, a value and a slope.
optim.checkgrad(f, x, [step = 1e-7]) -- Compares f's gradient with finite differences. Returns the
   relative error, the gradient and the estimate.
optim.ConfusionMatrix(count, [names]) | optim.ConfusionMatrix(names) -- Counts predictions against
   targets, by add(prediction, target) or batchAdd. updateValids() sets totalValid, the accuracy.
optim.Logger([path, timestamp]) -- Writes rows of numbers to a file, by setNames(names) and
   add(row), and plots them.
]=]
