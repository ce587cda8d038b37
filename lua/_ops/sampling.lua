-- Distributions, as single numbers and as fills. A fill draws what a loop over the elements in
-- row-major order would, a block at a time. Only `trials` checks its parameters.
--
-- `sampling.normal(t, state, mean, deviation)` fills, and `sampling.one.normal(state, mean,
-- deviation)` returns a number, which a recording therefore refuses. The others are alike.
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local generate = require '_host.generate'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local map = require '_ops.map'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local twister = require '_ops.twister'
local define = require('_ops').define
local fail = require('_host.errors').fail
local uniform, pointer, view = twister.uniform, tensor.pointer, tensor.view
local cos, sin, sqrt, log, exp = math.cos, math.sin, math.sqrt, math.log, math.exp
local min, max, floor, TURN = math.min, math.max, math.floor, 2 * math.pi

local sampling = {one = {}}

local BLOCK, FORMULAS_FROM, SHARED_FROM = 16384, 32, 4096
-- `gaussian.lua` reads past both ends.
local MARGIN = 8
local scratch = lazy(function()
   return view(tensor.new(kinds.Double, layouts.of(BLOCK + 2 * MARGIN)), layouts.of(BLOCK), MARGIN)
end)

local function line(t, first, length, step)
   return view(t, layouts.prepend(length, step, layouts.POINT), first)
end

local function fillBlock(transform, t, start, length, state, a, b)
   local step, uniforms = t._layout.step, scratch.uniforms
   twister.fill(state, pointer(uniforms), length)
   transform(line(t, start * step, length, step), line(uniforms, 0, length, 1), a, b)
end

-- Calls `transform(part, uniforms, a, b)` for each block of a range of `t`'s elements. The first is
-- outside the loop, which would keep a short fill from compiling into its caller's.
local function inBlocks(transform, t, first, count, state, a, b)
   if count > 0 then fillBlock(transform, t, first, min(BLOCK, count), state, a, b) end
   for start = first + BLOCK, first + count - 1, BLOCK do
      fillBlock(transform, t, start, min(BLOCK, first + count - start), state, a, b)
   end
end

-- Lets a fill assume one constant stride.
local function anyLayout(fill)
   return function(t, state, a, b)
      if t._layout.step then return fill(t, state, a, b) end
      local flat = tensor.blank(t._kind, t._layout)
      fill(flat, state, a, b)
      copy.into(t, flat)
   end
end

local ONE = 'return function(state, $parameters) local u = uniform(state) return ($value) end'
local ONE_EACH = [[
return function(t, uniforms, $parameters)
   local data, step, source = pointer(t), t._layout.pitch, pointer(uniforms)
   for i = 0, t._layout.count - 1 do
      local u = source[i]
      data[i * step] = $value
   end
end]]

local NAMES = {
   pointer = pointer, uniform = uniform, pi = math.pi, TURN = TURN, floor = floor, sqrt = sqrt,
   log = log, exp = exp, cos = cos, sin = sin, tan = math.tan,
}

local function declare(name, parameters, one, backEnds)
   sampling[name] = define('sampling.' .. name, 't:write, state:draw, ' .. parameters, backEnds)
   sampling.one[name] = define('sampling.' .. name .. 'Number', 'state:draw, ' .. parameters, one)
end

local function isLong(t) return t._layout.count >= FORMULAS_FROM end

-- `value` is Lua that turns the uniform `u` and the parameters into a sample.
-- A `formula` must give the same bits, which rules out the functions that VML would compute.
local function distribution(name, parameters, value, formula)
   local loops = lazy(function(kind)
      -- Through 64 bits, so that a value too large for the element wraps.
      local stored = kind.integer and '0LL + (' .. value .. ')' or value
      return generate.run('sampling', ONE_EACH, NAMES, {value = stored, parameters = parameters})
   end)
   local kernel = formula and map('u; ' .. parameters, formula)
   local byFormula = {name = 'formula', suits = isLong, run = anyLayout(function(t, state, a, b)
      inBlocks(kernel, t, 0, t._layout.count, state, a, b)
   end)}
   local byLoop = {name = 'loop', run = anyLayout(function(t, state, a, b)
      inBlocks(loops[t._kind], t, 0, t._layout.count, state, a, b)
   end)}
   local one = generate.run('sampling', ONE, NAMES, {value = value, parameters = parameters})
   declare(name, parameters, one, formula and {byFormula, byLoop} or {byLoop})
end

distribution('integer', 'count, low', 'u * 2 ^ 32 % count + low')
distribution('uniform', 'low, high', 'u * (high - low) + low', 'u * (high - low) + low')
distribution('bernoulli', 'p', 'u <= p and 1 or 0', 'le(u, p)')
distribution('exponential', 'rate', '-1 / rate * log(1 - u)')
distribution('cauchy', 'median, scale', 'median + scale * tan(pi * (u - 0.5))')
distribution('geometric', 'p', 'floor(log(1 - u) / log(p)) + 1')

---@param p number
---@return number p
function sampling.checkProbability(p)
   if p >= 0 and p <= 1 then return p end
   fail('the probability must be >= 0 and <= 1, got %.14g', p)
end

local least, greatest = fold('x', 'x', 'min'), fold('x', 'x', 'max')
local atMost = map('u, p', 'le(u, p)')

---Bernoulli trials with a probability for each element.
---@type fun(t: Tensor, state: Twister, p: Tensor)
sampling.trials = define('sampling.trials', 't:write, state:draw, p', function(t, state, p)
   sampling.checkProbability(least(false, p))
   sampling.checkProbability(greatest(false, p))
   local draws = tensor.blank(kinds.Double, t._layout)
   twister.fill(state, pointer(draws), t._layout.count)
   atMost(t, draws, p._kind == kinds.Double and p or copy.clone(p, kinds.Double))
end)

-- Box and Muller's method: two uniform numbers give two normal ones, the cosine first.
local function normal(state, mean, deviation)
   if state.hasSpare ~= 0 then
      state.hasSpare = 0
      return state.radius * sin(TURN * state.angle) * deviation + mean
   end
   local angle = uniform(state)
   local level = uniform(state)
   local radius = sqrt(-2 * log(1 - level))
   state.angle, state.level, state.radius, state.hasSpare = angle, level, radius, 1
   return radius * cos(TURN * angle) * deviation + mean
end

local PAIRS = [[
return function(t, uniforms, mean, deviation)
   local data, step, u = pointer(t), t._layout.pitch, pointer(uniforms)
   for i = 0, t._layout.count - 1, 2 do
      local angle, radius = TURN * u[i], sqrt(-2 * log(1 - u[i + 1]))
      data[i * step] = $finish(radius * cos(angle) * deviation + mean)
      data[(i + 1) * step] = $finish(radius * sin(angle) * deviation + mean)
   end
end]]

-- `one` draws a single number, and `transforms[kind]` a block of pairs.
local function inPairs(one, transforms)
   return anyLayout(function(t, state, mean, deviation)
      local data, step, count, done = pointer(t), t._layout.step, t._layout.count, 0
      if state.hasSpare ~= 0 and count > 0 then data[0], done = one(state, mean, deviation), 1 end
      -- The last pair is drawn singly, because the state records it.
      local paired = max(0, 2 * floor((count - done - 1) / 2))
      inBlocks(transforms[t._kind], t, done, paired, state, mean, deviation)
      done = done + paired
      if done < count then data[done * step] = one(state, mean, deviation) end
      if done + 1 < count then data[(done + 1) * step] = one(state, mean, deviation) end
   end)
end

local function pairLoop(one, finish)
   local loops = lazy(function()
      return generate.run('sampling', PAIRS, NAMES, {finish = finish})
   end)
   return {name = 'loop', run = inPairs(one, loops)}
end

local function logNormal(state, mean, deviation) return exp(normal(state, mean, deviation)) end

-- Compiling the formula costs as much as drawing so many in a loop.
local REPAID_FROM = 2 ^ 18
local floatsDrawn = 0

local function suitsFormula(t)
   if not (t._kind == kinds.Float and isLong(t)) then return false end
   floatsDrawn = floatsDrawn + t._layout.count
   return floatsDrawn >= REPAID_FROM and simd.available()
end

-- Threads may write an expanded tensor's one element in any order.
local function suitsThreads(t)
   local layout = t._layout
   return layout.count >= SHARED_FROM and t._kind == kinds.Double and layout.step ~= 0
      and simd.available()
end

local formulaPairs = lazy(function() return require '_ops.gaussian' end)
local generatedPairs = lazy(function() return require '_backend.simd.normals' end)

declare('normal', 'mean, deviation', normal, {
   {name = 'formula', suits = suitsFormula, run = inPairs(normal, formulaPairs)},
   {name = 'simd', suits = suitsThreads, run = inPairs(normal, generatedPairs)},
   pairLoop(normal, ''),
})
declare('logNormal', 'mean, deviation', logNormal, {pairLoop(logNormal, 'exp')})

local SHUFFLE = [[
return function(t, state)
   local data, step, count = pointer(t), t._layout.step, t._layout.count
   for i = 0, count - 1 do data[i * step] = i + 1 end
   for i = 0, count - 2 do
      local here, there = i * step, (i + uniform(state) * 2 ^ 32 % (count - i)) * step
      data[here], data[there] = data[there], data[here]
   end
end]]
local shuffles = lazy(function() return generate.run('sampling', SHUFFLE, NAMES) end)

---Fills a vector with the numbers from 1, in random order.
---@type fun(t: Tensor, state: Twister)
sampling.permutation = define('sampling.permutation', 't:write, state:draw', function(t, state)
   shuffles[t._kind](t, state)
end)

return sampling
