-- The Mersenne Twister MT19937 of Matsumoto and Nishimura, with its 2002 seeding.
local ffi = require 'ffi'
local define = require('_ops').define
local fail = require('_host.errors').fail
local band, bor, bxor, lshift, rshift = bit.band, bit.bor, bit.bxor, bit.lshift, bit.rshift
local arshift, tobit, min, require = bit.arshift, bit.tobit, math.min, require

local twister = {}

local WORDS, LAG, MATRIX = 624, 397, tobit(0x9908b0df)
local MASK_B, MASK_C = tobit(0x9d2c5680), tobit(0xefc60000)
-- Positions past the last word, so that one test on each draw finds all three cases.
local JUST_SEEDED, UNSEEDED = WORDS + 1, WORDS + 2
-- Compiling the vector step costs as much as this many plain ones.
local PLAIN_STEPS = 16
twister.WORDS, twister.JUST_SEEDED = WORDS, JUST_SEEDED

---@class Twister
---@field words ffi.cdata* the state, then room for the next one
---@field uniforms ffi.cdata* the numbers that the words give
---@field position integer the next word to use
---@field seed ffi.cdata*
---@field angle number with the next three, the last pair of normal numbers; in turns
---@field level number the uniform number behind the radius
---@field radius number
---@field hasSpare integer 1 while the pair's second number is unused

local State = ffi.typeof [[struct {
   int32_t words[2 * 624], position, hasSpare;
   int64_t seed;
   double uniforms[624], angle, level, radius;
}]]
local int64 = ffi.typeof('int64_t')

---A generator that takes a seed from the system when it is first used.
---@return Twister
function twister.new()
   local state = State()
   state.position = UNSEEDED
   return state
end

local function sow(state, seed)
   ffi.fill(state, ffi.sizeof(State))
   state.seed, state.position = seed, JUST_SEEDED
   local words = state.words
   words[0] = state.seed
   for i = 1, WORDS - 1 do
      words[i] = int64(bxor(words[i - 1], rshift(words[i - 1], 30))) * 1812433253 + i
   end
end

---The seed's low 32 bits decide the stream.
---@type fun(state: Twister, seed: number)
twister.seed = define('twister.seed', 'state:draw, seed', sow)

---The seed has 32 bits, so a Lua number holds it exactly and can replay the stream.
---@param state Twister
function twister.seedFromSystem(state)
   local word, problem = require('_host.system').randomWord()
   sow(state, word or fail('cannot seed the random generator: %s', problem))
end

---@param state Twister
---@return Twister state
function twister.seeded(state)
   if state.position == UNSEEDED then twister.seedFromSystem(state) end
   return state
end

local function uniformOf(word)
   word = bxor(word, rshift(word, 11))
   word = bxor(word, band(lshift(word, 7), MASK_B))
   word = bxor(word, band(lshift(word, 15), MASK_C))
   return bxor(word, rshift(word, 18), -0x80000000) * 2 ^ -32 + 0.5
end

---Completes a state whose words were set from outside.
---@param state Twister
function twister.refresh(state)
   for i = 0, WORDS - 1 do state.uniforms[i] = uniformOf(state.words[i]) end
end

local function plainStep(words, uniforms)
   for i = 0, WORDS - 1 do
      local following = words[i + 1]
      local joined = bor(band(words[i], -0x80000000), band(following, 0x7fffffff))
      local ifOdd = arshift(lshift(joined, 31), 31)
      local word = bxor(words[i + LAG], rshift(joined, 1), band(ifOdd, MATRIX))
      words[WORDS + i], uniforms[i] = word, uniformOf(word)
   end
end

local function turn(state, step)
   step(twister.seeded(state).words, state.uniforms)
   ffi.copy(state.words, state.words + WORDS, 4 * WORDS)
   state.position = 0
end

local plainSteps, vectorStep = 0, nil

local function compiledStep()
   if plainSteps >= PLAIN_STEPS and vectorStep == nil then
      vectorStep = require('_backend.simd').available() and require '_backend.simd.twister' {
         words = WORDS, lag = LAG, matrix = MATRIX, maskB = MASK_B, maskC = MASK_C,
      } or false
   end
   return vectorStep
end

-- Makes the next 624 words.
local advance = define('twister.advance', 'state:draw', {
   {name = 'simd', suits = compiledStep, run = turn},
   {name = 'loop', run = function(state)
      plainSteps = plainSteps + 1
      turn(state, plainStep)
   end},
})

---For use within an operation, as is `twister.fill`.
---@param state Twister
---@return number the next word / 2^32
function twister.uniform(state)
   if state.position >= WORDS then advance(state) end
   local position = state.position
   state.position = position + 1
   return state.uniforms[position]
end

-- Draws up to the state's last word, and returns how many.
local function take(state, output, most)
   if state.position >= WORDS then advance(state) end
   local position = state.position
   local length = min(most, WORDS - position)
   ffi.copy(output, state.uniforms + position, 8 * length)
   state.position = position + length
   return length
end

---Draws what `count` calls of `twister.uniform` would.
---@param state Twister
---@param output ffi.cdata* a pointer to doubles
---@param count integer
function twister.fill(state, output, count)
   -- A short fill enters no loop, so that it compiles into its caller's.
   local done = count > 0 and take(state, output, count) or 0
   while done < count do done = done + take(state, output + done, count - done) end
end

return twister
