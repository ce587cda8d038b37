-- The Mersenne Twister MT19937 of Matsumoto and Nishimura, with its 2002 seeding.
local bit = require 'bit'
local ffi = require 'ffi'
local mkl = require '_kernel.mkl'
local fail = require('_host.errors').fail
local band, bor, bxor, lshift, rshift = bit.band, bit.bor, bit.bxor, bit.lshift, bit.rshift
local tobit, min, open, cast = bit.tobit, math.min, io.open, ffi.cast

local twister = {}

local WORDS, LAG, MATRIX = 624, 397, tobit(0x9908b0df)
local MASK_B, MASK_C = tobit(0x9d2c5680), tobit(0xefc60000)
-- Positions past the last word, so that one test on each draw finds all three cases.
local JUST_SEEDED, UNSEEDED = WORDS + 1, WORDS + 2
local MKL_FROM = 8192
twister.WORDS, twister.JUST_SEEDED = WORDS, JUST_SEEDED

---@class Twister
---@field words ffi.cdata*
---@field position integer the next word to use
---@field seed ffi.cdata*
---@field angle number with the next three, the last pair of normal numbers; in turns
---@field level number the uniform number behind the radius
---@field radius number
---@field hasSpare integer 1 while the pair's second number is unused

local State = ffi.typeof [[struct {
   int32_t words[624], position, hasSpare;
   int64_t seed;
   double angle, level, radius;
}]]
local int32s, int64 = ffi.typeof('int32_t *'), ffi.typeof('int64_t')

---A generator that takes a seed from the system when it is first used.
---@return Twister
function twister.new()
   local state = State()
   state.position = UNSEEDED
   return state
end

---@param state Twister
---@param seed number|ffi.cdata* its low 32 bits decide the stream
function twister.seed(state, seed)
   ffi.fill(state, ffi.sizeof(State))
   state.seed, state.position = seed, JUST_SEEDED
   local words = state.words
   words[0] = state.seed
   for i = 1, WORDS - 1 do
      words[i] = int64(bxor(words[i - 1], rshift(words[i - 1], 30))) * 1812433253 + i
   end
end

---The seed has 32 bits, so a Lua number holds it exactly and can replay the stream.
---@param state Twister
function twister.seedFromSystem(state)
   local source, problem = open('/dev/urandom', 'rb')
   if not source then fail('cannot seed the random generator: %s', problem) end
   source:setvbuf('no')
   local a, b, c, d = source:read(4):byte(1, 4)
   source:close()
   twister.seed(state, ((a * 256 + b) * 256 + c) * 256 + d)
end

---@param state Twister
---@return Twister state
function twister.seeded(state)
   if state.position == UNSEEDED then twister.seedFromSystem(state) end
   return state
end

local function mixed(word, following, distant)
   local joined = bor(band(word, -0x80000000), band(following, 0x7fffffff))
   return bxor(distant, rshift(joined, 1), band(tobit(-band(following, 1)), MATRIX))
end

local function advance(state)
   local words = twister.seeded(state).words
   for i = 0, WORDS - LAG - 1 do words[i] = mixed(words[i], words[i + 1], words[i + LAG]) end
   for i = WORDS - LAG, WORDS - 2 do
      words[i] = mixed(words[i], words[i + 1], words[i + (LAG - WORDS)])
   end
   words[WORDS - 1] = mixed(words[WORDS - 1], words[0], words[LAG - 1])
   state.position = 0
end

local function tempered(word)
   word = bxor(word, rshift(word, 11))
   word = bxor(word, band(lshift(word, 7), MASK_B))
   word = bxor(word, band(lshift(word, 15), MASK_C))
   return bxor(word, rshift(word, 18))
end

---@param state Twister
---@return integer word from 0 to 2^32 - 1
function twister.word(state)
   if state.position >= WORDS then advance(state) end
   local position = state.position
   state.position = position + 1
   return bxor(tempered(state.words[position]), -0x80000000) + 2 ^ 31
end

local function fillByLoop(state, output, count)
   local words = state.words
   output = cast(int32s, output)
   while count > 0 do
      if state.position >= WORDS then advance(state) end
      local position = state.position
      local length, source = min(count, WORDS - position), words + position
      for i = 0, length - 1 do output[i] = tempered(source[i]) end
      state.position, output, count = position + length, output + length, count - length
   end
end

-- MKL's generator gives the same words once our state is written into a saved stream of its own.
local function bindMkl()
   local MT19937, SAVED_WORDS_AT = 8 * 2 ^ 20, 5
   local create = mkl.bind('vslNewStream', 'int(void **, int64_t, uint64_t)')
   local delete = mkl.bind('vslDeleteStream', 'int(void **)')
   local sizeOf = mkl.bind('vslGetStreamSize', 'int(void *)')
   local save = mkl.bind('vslSaveStreamM', 'int(void *, void *)')
   local restore = mkl.bind('vslLoadStreamM', 'int(void **, const void *)')
   local draw = mkl.bind('viRngUniformBits', 'int(int64_t, void *, int64_t, void *)')
   local stream = ffi.new('void *[1]')
   if create(stream, MT19937, 1) ~= 0 then return false end
   local saved = ffi.new('int32_t[?]', sizeOf(stream[0]) + SAVED_WORDS_AT + WORDS + 1)
   save(stream[0], saved)
   delete(stream)
   return function(state, output, count)
      local words = saved + SAVED_WORDS_AT
      ffi.copy(words, twister.seeded(state).words, 4 * WORDS)
      words[WORDS] = min(state.position, WORDS)
      if restore(stream, saved) ~= 0 then return fillByLoop(state, output, count) end
      draw(0, stream[0], count, output)
      save(stream[0], saved)
      delete(stream)
      ffi.copy(state.words, words, 4 * WORDS)
      state.position = words[WORDS]
   end
end

-- The layout of a saved stream is undocumented, so it is trusted only after a trial.
local function agreesWithLoop(fill)
   local function trial(candidate)
      local state, output, record = State(), ffi.new('uint32_t[?]', 2 * WORDS), ''
      twister.seed(state, 5489)
      for _, count in ipairs{WORDS + 77, 2 * WORDS - 77, 5} do
         candidate(state, output, count)
         record = record .. ffi.string(output, 4 * count) .. ffi.string(state, ffi.sizeof(State))
      end
      return record
   end
   return trial(fill) == trial(fillByLoop)
end

local bulkFill

---Draws the next words.
---@param state Twister
---@param output ffi.cdata* room for `count` of uint32_t
---@param count integer below 2^31
function twister.fill(state, output, count)
   if count < MKL_FROM then return fillByLoop(state, output, count) end
   if not bulkFill then
      local fill = mkl.available() and bindMkl()
      bulkFill = fill and agreesWithLoop(fill) and fill or fillByLoop
   end
   return bulkFill(state, output, count)
end

return twister
