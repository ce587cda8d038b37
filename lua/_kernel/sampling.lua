-- Distributions, as single numbers and as fills. A fill draws what a loop over the elements in
-- row-major order would, a block of words at a time. Nothing here checks its parameters.
local ffi = require 'ffi'
local copy = require '_kernel.copy'
local generate = require '_kernel.generate'
local kinds = require '_kernel.kinds'
local layouts = require '_kernel.layout'
local map = require '_kernel.map'
local mkl = require '_kernel.mkl'
local tensor = require '_kernel.tensor'
local twister = require '_kernel.twister'
local variants = require '_kernel.variants'
local word, pointer, lazy = twister.word, tensor.pointer, variants.lazy
local cos, sin, sqrt, log, exp = math.cos, math.sin, math.sqrt, math.log, math.exp
local min, floor, TURN = math.min, math.floor, 2 * math.pi

local sampling = {}

local BLOCK, FORMULAS_FROM, UNIT = 16384, 8192, 2 ^ -32
local words = ffi.new('uint32_t[?]', BLOCK)

-- Lets a fill assume one constant stride.
local function anyLayout(fill)
   return function(t, state, a, b)
      if t._layout.step then return fill(t, state, a, b) end
      local flat = tensor.blank(t._kind, t._layout)
      fill(flat, state, a, b)
      copy.into(t, flat)
   end
end

local ONE_WORD_EACH = [[
return function(t, state, a, b)
   local data, step, count = pointer(t), t._layout.step, t._layout.count
   for first = 0, count - 1, BLOCK do
      local length, block = min(BLOCK, count - first), data + first * step
      draw(state, words, length)
      for i = 0, length - 1 do
         local word = words[i]
         block[i * step] = $value
      end
   end
end]]

local NAMES = {
   pointer = pointer, draw = twister.fill, words = words, BLOCK = BLOCK, UNIT = UNIT, pi = math.pi,
   min = min, max = math.max, floor = floor, log = log, tan = math.tan,
}

-- `value` turns `word` and the parameters `a` and `b` into a sample.
local function oneWordEach(value)
   local byKind = lazy(function(kind)
      -- Through 64 bits, so that a value too large for the element wraps.
      local stored = kind.integer and '0LL + (' .. value .. ')' or value
      return generate.run('sampling', ONE_WORD_EACH, NAMES, {value = stored})
   end)
   return anyLayout(function(t, state, a, b) return byKind[t._kind](t, state, a, b) end)
end

---@class Distribution
---@field one fun(state: Twister, a?: number, b?: number): number
---@field fill fun(t: Tensor, state: Twister, a?: number|Tensor, b?: number)

local function distribution(value)
   local transform
   return {
      fill = oneWordEach(value),
      one = function(state, a, b)
         transform = transform or generate.run(
            'sampling', 'return function(word, a, b) return ' .. value .. ' end', NAMES)
         return transform(word(state), a, b)
      end,
   }
end

---`a` consecutive whole numbers, starting at `b`.
sampling.integer = distribution 'word % a + b'
sampling.uniform = distribution 'word * UNIT * (b - a) + a'
sampling.exponential = distribution '-1 / a * log(1 - word * UNIT)'
sampling.cauchy = distribution 'a + b * tan(pi * (word * UNIT - 0.5))'
sampling.geometric = distribution 'floor(log(1 - word * UNIT) / log(a)) + 1'
-- `word * UNIT <= a`, without a branch that no processor could predict.
sampling.bernoulli = distribution 'max(0, min(1, floor(a / UNIT) + 1 - word))'

local atMost = map('u, p', 'le(u, p)')

---Bernoulli trials with a probability for each element.
---@param t Tensor
---@param state Twister
---@param probabilities Tensor
function sampling.trials(t, state, probabilities)
   local Double = kinds.Double
   local draws = tensor.blank(Double, t._layout)
   sampling.uniform.fill(draws, state, 0, 1)
   atMost(t, draws, probabilities._kind == Double and probabilities or copy.clone(probabilities, Double))
end

-- Box and Muller's method: two uniform numbers give two normal ones, the cosine first.
local function normal(state, mean, deviation)
   if state.hasSpare ~= 0 then
      state.hasSpare = 0
      return state.radius * sin(TURN * state.angle) * deviation + mean
   end
   local angle = word(state) * UNIT
   local level = word(state) * UNIT
   local radius = sqrt(-2 * log(1 - level))
   state.angle, state.level, state.radius, state.hasSpare = angle, level, radius, 1
   return radius * cos(TURN * angle) * deviation + mean
end

local PAIRS = [[
return function(data, step, count, mean, deviation)
   for i = 0, count - 1, 2 do
      local angle, radius = TURN * (words[i] * UNIT), sqrt(-2 * log(1 - words[i + 1] * UNIT))
      data[i * step] = $finish(radius * cos(angle) * deviation + mean)
      data[(i + 1) * step] = $finish(radius * sin(angle) * deviation + mean)
   end
end]]

local logarithm, cosine, sine = map('x', 'sqrt(-2 * log(x))'), map('x', 'cos(x)'), map('x', 'sin(x)')
local scratch = lazy(function() return tensor.new(kinds.Double, layouts.of(BLOCK / 2)) end)

-- Vector functions may differ from libm's in a double's last bit, which a float does not show.
local function normalFloats(data, step, count, mean, deviation)
   local half = layouts.of(count / 2)
   local radii, angles = tensor.view(scratch[1], half), tensor.view(scratch[2], half)
   local cosines = tensor.view(scratch[3], half)
   local r, s, c = pointer(radii), pointer(angles), pointer(cosines)
   for i = 0, count / 2 - 1 do
      s[i], r[i] = TURN * (words[2 * i] * UNIT), 1 - words[2 * i + 1] * UNIT
   end
   logarithm(radii, radii)
   cosine(cosines, angles)
   sine(angles, angles)
   for i = 0, count / 2 - 1 do
      data[2 * i * step] = r[i] * c[i] * deviation + mean
      data[(2 * i + 1) * step] = r[i] * s[i] * deviation + mean
   end
end

local function gaussian(one, finish, bulkFloats)
   local byKind = lazy(function()
      return generate.run('sampling', PAIRS, {
         words = words, UNIT = UNIT, TURN = TURN, sqrt = sqrt, log = log, cos = cos, sin = sin, exp = exp,
      }, {finish = finish})
   end)
   return {one = one, fill = anyLayout(function(t, state, mean, deviation)
      local data, step, count, done = pointer(t), t._layout.step, t._layout.count, 0
      if state.hasSpare ~= 0 and count > 0 then data[0], done = one(state, mean, deviation), 1 end
      -- The last pair is drawn singly, because the state records it.
      local paired = done + 2 * floor((count - done - 1) / 2)
      local transform = count >= FORMULAS_FROM and t._kind == kinds.Float and bulkFloats
      transform = transform and mkl.available() and transform or byKind[t._kind]
      while done < paired do
         local length = min(BLOCK, paired - done)
         twister.fill(state, words, length)
         transform(data + done * step, step, length, mean, deviation)
         done = done + length
      end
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
      local here, there = i * step, (i + word(state) % (count - i)) * step
      data[here], data[there] = data[there], data[here]
   end
end]]
local shuffles = lazy(function() return generate.run('sampling', SHUFFLE, {pointer = pointer, word = word}) end)

---Fills a vector with the numbers from 1, in random order.
---@param t Tensor
---@param state Twister
function sampling.permutation(t, state)
   shuffles[t._kind](t, state)
end

return sampling
