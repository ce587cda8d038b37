-- Distributions, as single numbers and as fills. A fill draws what a loop over the elements in
-- row-major order would, a block at a time. Nothing here checks its parameters.
local copy = require '_ops.copy'
local generate = require '_host.generate'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local map = require '_ops.map'
local mkl = require '_backend.mkl'
local tensor = require '_tensor'
local twister = require '_ops.twister'
local uniform, pointer, view = twister.uniform, tensor.pointer, tensor.view
local cos, sin, sqrt, log, exp = math.cos, math.sin, math.sqrt, math.log, math.exp
local min, max, floor, TURN = math.min, math.max, math.floor, 2 * math.pi

local sampling = {}

local BLOCK, FORMULAS_FROM, VML_FROM = 16384, 256, 8192
local scratch = lazy(function() return tensor.new(kinds.Double, layouts.of(BLOCK)) end)

local function line(t, first, length, step)
   return view(t, layouts.prepend(length, step, layouts.POINT), first)
end

-- Calls `transform(part, uniforms, a, b)` for each block of a range of `t`'s elements.
local function inBlocks(transform, t, first, count, state, a, b)
   local step, uniforms = t._layout.step, scratch.uniforms
   for start = first, first + count - 1, BLOCK do
      local length = min(BLOCK, first + count - start)
      twister.fill(state, pointer(uniforms), length)
      transform(line(t, start * step, length, step), line(uniforms, 0, length, 1), a, b)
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

local ONE = 'return function(u, a, b) return $value end'
local ONE_EACH = [[
return function(t, uniforms, a, b)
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

---@class Distribution
---@field one fun(state: Twister, a?: number, b?: number): number
---@field fill fun(t: Tensor, state: Twister, a?: number, b?: number)

-- `value` is Lua that turns the uniform `u` and the parameters `a` and `b` into a sample.
-- A `formula` must give the same bits, which rules out the functions that VML would compute.
local function distribution(value, formula)
   local kernel, transform = formula and map('u; a, b', formula), nil
   local loops = lazy(function(kind)
      -- Through 64 bits, so that a value too large for the element wraps.
      local stored = kind.integer and '0LL + (' .. value .. ')' or value
      return generate.run('sampling', ONE_EACH, NAMES, {value = stored})
   end)
   return {
      fill = anyLayout(function(t, state, a, b)
         local count = t._layout.count
         local method = count >= FORMULAS_FROM and kernel or loops[t._kind]
         inBlocks(method, t, 0, count, state, a, b or 0)
      end),
      one = function(state, a, b)
         transform = transform or generate.run('sampling', ONE, NAMES, {value = value})
         return transform(uniform(state), a, b)
      end,
   }
end

---`a` consecutive whole numbers, starting at `b`.
sampling.integer = distribution('u * 2 ^ 32 % a + b')
sampling.uniform = distribution('u * (b - a) + a', 'u * (b - a) + a')
sampling.bernoulli = distribution('u <= a and 1 or 0', 'le(u, a)')
sampling.exponential = distribution('-1 / a * log(1 - u)')
sampling.cauchy = distribution('a + b * tan(pi * (u - 0.5))')
sampling.geometric = distribution('floor(log(1 - u) / log(a)) + 1')

local atMost = map('u, p', 'le(u, p)')

---Bernoulli trials with a probability for each element.
---@param t Tensor
---@param state Twister
---@param probabilities Tensor
function sampling.trials(t, state, probabilities)
   local Double = kinds.Double
   local draws = tensor.blank(Double, t._layout)
   twister.fill(state, pointer(draws), t._layout.count)
   if probabilities._kind ~= Double then probabilities = copy.clone(probabilities, Double) end
   atMost(t, draws, probabilities)
end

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

local radiiOf = map('u', 'sqrt(-2 * log(1 - u))')
local cosines = map('u, r; turn, mean, deviation', 'r * cos(turn * u) * deviation + mean')
local sines = map('u, r; turn, mean, deviation', 'r * sin(turn * u) * deviation + mean')

-- VML may differ from libm in a double's last bit, which rounding to a float hides.
local function normalFloats(t, uniforms, mean, deviation)
   local half, step = t._layout.count / 2, t._layout.pitch
   local angles, radii = line(uniforms, 0, half, 2), line(scratch.radii, 0, half, 1)
   radiiOf(radii, line(uniforms, 1, half, 2))
   cosines(line(t, 0, half, 2 * step), angles, radii, TURN, mean, deviation)
   sines(line(t, step, half, 2 * step), angles, radii, TURN, mean, deviation)
end

local function gaussian(one, finish, forFloats)
   local loops = lazy(function()
      return generate.run('sampling', PAIRS, NAMES, {finish = finish})
   end)
   return {one = one, fill = anyLayout(function(t, state, mean, deviation)
      local data, step, count, done = pointer(t), t._layout.step, t._layout.count, 0
      if state.hasSpare ~= 0 and count > 0 then data[0], done = one(state, mean, deviation), 1 end
      -- The last pair is drawn singly, because the state records it.
      local paired = max(0, 2 * floor((count - done - 1) / 2))
      local isBulk = forFloats and count >= VML_FROM and t._kind == kinds.Float and mkl.available()
      inBlocks(isBulk and forFloats or loops[t._kind], t, done, paired, state, mean, deviation)
      done = done + paired
      if done < count then data[done * step] = one(state, mean, deviation) end
      if done + 1 < count then data[(done + 1) * step] = one(state, mean, deviation) end
   end)}
end

sampling.normal = gaussian(normal, '', normalFloats)
sampling.logNormal = gaussian(function(state, a, b) return exp(normal(state, a, b)) end, 'exp')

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
---@param t Tensor
---@param state Twister
function sampling.permutation(t, state)
   shuffles[t._kind](t, state)
end

return sampling
