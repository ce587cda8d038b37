-- Limited-memory BFGS (Nocedal, 1980). The state remembers recent moves in `old_dirs`, and the
-- changes of gradient that they caused in `old_stps`.
local fold = require '_ops.fold'
local method = require 'optim.method'
local abs, min, remove, tonumber, type = math.abs, math.min, table.remove, tonumber, type

local sumAbs = fold('x', 'abs(x)', 'sum')
local curvature = fold('g, last, d; t', '(g - last) * (d * t)', 'sum')

-- The inner product of each remembered pair, by its move. A loaded state starts without them.
local curvatures = setmetatable({}, {__mode = 'k'})

local function remember(state, gradient, capacity)
   local moves, changes, length = state.old_dirs, state.old_stps, state.t or 0
   local product = curvature(false, gradient, state.g_old, state.d, length)
   if product <= 1e-10 or product ~= product then return end
   local isFull = #moves >= capacity
   local move = (isFull and remove(moves, 1) or gradient.new()):mul(state.d, length)
   local change = (isFull and remove(changes, 1) or gradient.new()):add(gradient, -1, state.g_old)
   moves[#moves + 1], changes[#changes + 1], curvatures[move] = move, change, product
   state.Hdiag = product / change:dot(change)
end

-- The two-loop recursion: the inverse Hessian's estimate times minus the gradient.
local function chooseDirection(state, gradient)
   local moves, changes, shares = state.old_dirs, state.old_stps, {}
   local direction = state.d:neg(gradient)
   for i = #moves, 1, -1 do
      curvatures[moves[i]] = curvatures[moves[i]] or changes[i]:dot(moves[i])
      shares[i] = moves[i]:dot(direction) / curvatures[moves[i]]
      direction:add(-shares[i], changes[i])
   end
   direction:mul(state.Hdiag)
   for i = 1, #moves do
      direction:add(shares[i] - changes[i]:dot(direction) / curvatures[moves[i]], moves[i])
   end
   return direction
end

local OPTIMAL = 'optimality condition below tolFun'

local function reasonToStop(state, options, value, gradient)
   if sumAbs(false, gradient) <= options.tolFun then return OPTIMAL end
   if sumAbs(false, state.d) * abs(state.t) <= options.tolX then return 'step size below tolX' end
   if abs(value - state.f_old) < options.tolX then
      return 'function value changing less than tolX'
   end
end

---Steps are `learningRate` long, unless `lineSearch` is a function such as `optim.lswolfe`, which
---is given `lineSearchOptions`. `maxEval` is a quarter more than `maxIter` by default.
---Returns `x`, the values seen, and the number of evaluations.
return method.define('lbfgs', {
   maxIter = 20, maxEval = false, tolFun = 1e-5, tolX = 1e-9, nCorrection = 100, learningRate = 1,
   lineSearch = false, lineSearchOptions = false, verbose = false,
}, function(objective, x, options, state)
   local maxEval, evaluations, values = tonumber(options.maxEval) or options.maxIter * 1.25, 0, {}
   state.funcEval, state.nIter = state.funcEval or 0, state.nIter or 0
   local function record(value, count)
      values[#values + 1] = value
      evaluations, state.funcEval = evaluations + count, state.funcEval + count
   end
   local function finish(reason)
      if reason and options.verbose then _G.print('<optim.lbfgs> ', reason) end
      return x, values, evaluations
   end

   local value, gradient = method.evaluate(objective, x)
   record(value, 1)
   if sumAbs(false, gradient) <= options.tolFun then return finish(OPTIMAL) end
   for iteration = 1, options.maxIter do
      local previous, length = method.buffer(state, 'g_old', gradient), options.learningRate
      state.nIter = state.nIter + 1
      if state.nIter == 1 then
         state.d, state.old_dirs, state.old_stps, state.Hdiag = gradient.new(), {}, {}, 1
         length = min(1, 1 / sumAbs(false, gradient)) * length
      else
         remember(state, gradient, options.nCorrection)
      end
      local direction = chooseDirection(state, gradient)
      local slope, isLast = previous:copy(gradient):dot(direction), iteration == options.maxIter
      state.f_old = value
      if slope > -options.tolX then break end

      if type(options.lineSearch) == 'function' then
         local count
         value, gradient, x, state.t, count = options.lineSearch(
            objective, x, length, direction, value, gradient, slope, options.lineSearchOptions)
         record(value, count)
      else
         state.t = length
         x:add(length, direction)
         if not isLast then
            value, gradient = method.evaluate(objective, x)
            record(value, 1)
         end
      end
      local reason = isLast and 'reached max number of iterations'
         or evaluations >= maxEval and 'max nb of function evals'
         or reasonToStop(state, options, value, gradient)
      if reason then return finish(reason) end
   end
   return finish()
end)
