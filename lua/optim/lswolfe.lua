-- A line search for the strong Wolfe conditions: Nocedal and Wright, Numerical Optimization,
-- algorithms 3.5 and 3.6. A point on the line has a `step`, `value`, `gradient` and `slope`.
local method = require 'optim.method'
local polyinterp = require 'optim.polyinterp'
local torch = require 'torch'
local abs, max, min = math.abs, math.max, math.min

local readOptions = method.options('lswolfe', {
   c1 = 1e-4, c2 = 0.9, tolX = 1e-9, maxIter = 20, verbose = false,
})

local function interpolate(a, b, low, high)
   local points = torch.DoubleTensor{{a.step, a.value, a.slope}, {b.step, b.value, b.slope}}
   return (polyinterp(points, low, high))
end

-- Lengthens the step until one point is acceptable, or two enclose one that is.
local function bracket(line, step)
   local previous, point = line.start, line.probe(step)
   while line.hasBudget() do
      if line.isTooHigh(point) or line.evaluations > 2 and point.value >= previous.value then
         return previous, point
      end
      if line.isFlat(point) then return point end
      if point.slope >= 0 then return previous, point end
      local least = point.step + 0.01 * (point.step - previous.step)
      previous, point = point, line.probe(interpolate(previous, point, least, point.step * 10))
   end
   return line.start, point
end

-- A step in the outer tenth of the bracket is allowed once; the next is moved in.
local function keepInside(step, a, b, wasNearEnd)
   local left, right = min(a.step, b.step), max(a.step, b.step)
   local room, margin = min(right - step, step - left), 0.1 * (right - left)
   if room >= margin then return step, false end
   if room > 0 and not wasNearEnd then return step, true end
   return abs(step - right) < abs(step - left) and right - margin or left + margin, false
end

local function lower(ends) return ends[2].value < ends[1].value and 2 or 1 end

local function zoom(line, ends, tolerance)
   local step, nearEnd
   while line.hasBudget() do
      step, nearEnd = keepInside(interpolate(ends[1], ends[2]), ends[1], ends[2], nearEnd)
      local point, low = line.probe(step), lower(ends)
      local best, high = ends[low], 3 - low
      if line.isTooHigh(point) or point.value >= best.value then
         ends[high] = point
      elseif line.isFlat(point) then
         return point
      else
         if point.slope * (ends[high].step - best.step) >= 0 then ends[high] = best end
         ends[low] = point
      end
      if abs((ends[1].step - ends[2].step) * point.slope) < tolerance then break end
   end
   return ends[lower(ends)]
end

---Moves `x` along `direction`, trying `step` first.
---@param objective Objective
---@param x Tensor
---@param step number
---@param direction Tensor
---@param value number at `x`
---@param gradient Tensor at `x`
---@param slope number the gradient times the direction
---@param config? table `c1` is for sufficient decrease, and `c2` for curvature
---@return number value
---@return Tensor gradient
---@return Tensor x
---@return number step
---@return integer evaluations
local function lswolfe(objective, x, step, direction, value, gradient, slope, config)
   local options, origin = readOptions(config or {}), x:clone()
   local line = {
      start = {step = 0, value = value, gradient = gradient:clone(), slope = slope},
      evaluations = 0,
   }
   function line.probe(length)
      local height, slopes = method.evaluate(objective, x:add(origin, length, direction))
      line.evaluations = line.evaluations + 1
      slopes = slopes:clone()
      return {step = length, value = height, gradient = slopes, slope = slopes:dot(direction)}
   end
   function line.hasBudget() return line.evaluations <= options.maxIter end
   function line.isTooHigh(point) return point.value > value + options.c1 * point.step * slope end
   function line.isFlat(point) return abs(point.slope) <= -options.c2 * slope end

   local found, other = bracket(line, step)
   -- Torch7 reads the first slope again here, from a tensor that the function may have reused.
   -- That only moves the next trial point, so its iterates are followed.
   if found == line.start then found.slope = gradient:dot(direction) end
   if other then found = zoom(line, {found, other}, options.tolX) end
   if options.verbose and not line.hasBudget() then
      _G.print('<optim.lswolfe> ', 'reached max number of iterations')
   end
   x:add(origin, found.step, direction)
   return found.value, found.gradient, x, found.step, line.evaluations
end

return lswolfe
