-- Nonlinear conjugate gradients with Polak-Ribiere directions, and Rasmussen's line search, which
-- fits quadratics and cubics until the Wolfe-Powell conditions hold.
local method = require 'optim.method'
local abs, huge, max, min, sqrt = math.abs, math.huge, math.max, math.min, math.sqrt

local function isFinite(number) return abs(number) < huge end

-- `here` and `other` have a value and a slope, and `other.gap` is its distance from `here`.
-- The cubic through them has a and b as its leading terms, up to scale.
local function cubic(here, other)
   local gap = other.gap
   local a = 6 * (here.value - other.value) / gap + 3 * (here.slope + other.slope)
   local b = 3 * (other.value - here.value) - gap * (other.slope + 2 * here.slope)
   return a, b, sqrt(b * b - a * here.slope * gap * gap)
end

local function retreat(start, here, other, options)
   local gap = other.gap
   local move
   if here.value > start.value then
      move = gap - 0.5 * other.slope * gap * gap / (other.slope * gap + here.value - other.value)
   else
      local a, b, root = cubic(here, other)
      move = (root - b) / a
   end
   return max(min(isFinite(move) and move or gap / 2, options.int * gap), (1 - options.int) * gap)
end

-- `limit` is the least distance known to be too far, if there is one.
local function extend(here, other, limit, options)
   local _, b, root = cubic(here, other)
   local move = -here.slope * other.gap * other.gap / (b + root)
   local overshoots = move + here.distance > (limit or here.distance * options.ext)
   if not isFinite(move) or move < 0 or overshoots then
      return limit and (limit - here.distance) / 2 or here.distance * (options.ext - 1)
   end
   if move < -other.gap * options.int then return -other.gap * options.int end
   return limit and max(move, (limit - here.distance) * (1 - options.int)) or move
end

-- `probe(move)` goes further along the line and returns the value and slope there; after the
-- first, `budget()` more probes are allowed. Returns the accepted point, if any.
local function search(probe, start, distance, budget, options)
   local here, limit = {distance = 0}, nil
   local function go(move)
      here.distance, here.value, here.slope = here.distance + move, probe(move)
   end
   go(distance)
   local other, left = {value = start.value, slope = start.slope, gap = -distance}, budget()
   while true do
      local tooFar = here.value > start.value + here.distance * options.rho * start.slope
         or here.slope > -options.sig * start.slope
      if not tooFar and here.slope > options.sig * start.slope then return here end
      -- As in Torch7, a fractional budget stops only a retreat; overflow ends the rest.
      if left == 0 or left < 0 and (tooFar or not isFinite(here.value + here.distance)) then
         return nil
      end
      local move
      if tooFar then
         move, limit = retreat(start, here, other, options), here.distance
         other.gap = other.gap - move
      else
         move = extend(here, other, limit, options)
         other = {value = here.value, slope = here.slope, gap = -move}
      end
      go(move)
      left = left - 1
   end
end

---`rho` and `sig` are the Wolfe-Powell constants. A probe stays `int` of the bracket from its ends,
---and goes at most `ext` times as far as the last. `maxIter` bounds the probes of one line search,
---and `maxEval`, by default a quarter more, all of them. `ratio` bounds the growth of first steps.
---Returns `x`, the values after each line search, and the number of evaluations.
return method.define('cg', {
   rho = 0.01, sig = 0.5, int = 0.1, ext = 3, maxIter = 20, ratio = 100, maxEval = false,
}, function(objective, x, options, state)
   local maxEval, evaluations = options.maxEval or options.maxIter * 1.25, 0
   local function scratch(key)
      state[key] = (state[key] or x.new()):resizeAs(x)
      return state[key]
   end
   local gradient, probed = scratch('df1'), scratch('df2')
   local direction, origin = scratch('s'), scratch('x0')

   local function evaluate(into)
      local value, slopes = method.evaluate(objective, x)
      evaluations = evaluations + 1
      into:copy(slopes)
      return value
   end
   local function probe(move)
      x:add(move, direction)
      return evaluate(probed), probed:dot(direction)
   end
   local function budget() return min(options.maxIter, maxEval - evaluations) end
   local function steepest() return -direction:neg(gradient):dot(direction) end

   local start = {value = evaluate(gradient), slope = steepest()}
   local values, distance = {start.value}, 1 / (1 - start.slope)
   while evaluations < abs(maxEval) do
      origin:copy(x)
      local found = search(probe, start, distance, budget, options)
      if not found then return x:copy(origin), values, evaluations end
      values[#values + 1] = found.value
      local carried = (probed:dot(probed) - probed:dot(gradient)) / gradient:dot(gradient)
      local slope = gradient:copy(probed):dot(direction:mul(carried):add(-1, probed))
      if slope > 0 then slope = steepest() end
      distance = found.distance * min(options.ratio, start.slope / (slope - 1e-320))
      start = {value = found.value, slope = slope}
   end
   return x, values, evaluations
end)
