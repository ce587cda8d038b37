-- `torch.Generator`, its seeds, and its state in the bytes that Torch7 saves.
local arguments = require 'torch.arguments'
local class = require 'torch.class'
local ffi = require 'ffi'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local torch = require 'torch.namespace'
local twister = require '_ops.twister'
local userdata = require '_host.userdata'
local fail = require('_host.errors').fail
local setmetatable, getmetatable, tonumber, abs = setmetatable, getmetatable, tonumber, math.abs
local bor = bit.bor

local WORDS, Byte, Double = twister.WORDS, kinds.Byte, kinds.Double

-- `left` is one more than the number of unused words.
local Saved = ffi.typeof [[struct {
   int64_t seed;
   int32_t left, seeded;
   uint64_t position;
   struct { int32_t low, high; } words[624];
   double angle, level, radius;
   int32_t hasSpare;
}]]
local SAVED_BYTES, SavedPointer = ffi.sizeof(Saved), ffi.typeof('$ *', Saved)

local Generator = {}

local function new()
   return setmetatable({_state = twister.new()}, Generator)
end

class.define{name = 'torch.Generator', new = new, factory = new, table = Generator}
userdata.mark(Generator)
torch._gen = new()

local function copyNormalPair(to, from)
   to.angle, to.level, to.radius, to.hasSpare = from.angle, from.level, from.radius, from.hasSpare
end

local function save(state, bytes)
   local position = twister.seeded(state).position
   local saved = ffi.cast(SavedPointer, tensor.pointer(bytes))
   ffi.fill(saved, SAVED_BYTES)
   saved.seed, saved.seeded, saved.left = state.seed, 1, 1
   if position ~= twister.JUST_SEEDED then
      saved.position, saved.left = position, WORDS + 1 - position
   end
   for i = 0, WORDS - 1 do saved.words[i].low = state.words[i] end
   copyNormalPair(saved, state)
   return bytes
end

local function damageIn(saved)
   local isFresh = saved.left == 1 and saved.position == 0
   if saved.seeded ~= 1 then return 'it is not seeded' end
   if saved.left < 1 or saved.left > WORDS
      or not isFresh and saved.position ~= WORDS + 1 - saved.left then
      return 'its position is out of range'
   end
   local low, high = 0, 0
   for i = 0, WORDS - 1 do
      low, high = bor(low, saved.words[i].low), bor(high, saved.words[i].high)
   end
   if high ~= 0 then return 'a word has more than 32 bits' end
   if low == 0 then return 'every word is zero' end
   -- Not every pattern of bits may be loaded as a number.
   local pair = ffi.cast(Double.pointer, saved.words + WORDS)
   require('torch.file.nans').makePlain(Double, pair, 3)
   local size = abs(pair[0]) + abs(pair[1]) + abs(pair[2])
   if size ~= size or size > 9 or saved.hasSpare ~= 0 and saved.hasSpare ~= 1 then
      return 'its spare normal number is out of range'
   end
end

local function restore(state, bytes)
   local saved = Saved()
   ffi.copy(saved, tensor.pointer(bytes), SAVED_BYTES)
   tensor.keep(bytes)
   local damage = damageIn(saved)
   if damage then fail('Invalid RNG state: %s', damage) end
   state.seed = saved.seed
   state.position = saved.position == 0 and twister.JUST_SEEDED or saved.position
   for i = 0, WORDS - 1 do state.words[i] = saved.words[i].low end
   twister.refresh(state)
   copyNormalPair(state, saved)
   return bytes
end

local function newBytes()
   return tensor.new(Byte, layouts.of(SAVED_BYTES))
end

-- Until April 2014 a state was a LongTensor of the words, the position and `left`.
local function fromLongs(longs)
   local saved, bytes = Saved(), newBytes()
   local words = ffi.cast(kinds.Long.pointer, saved.words)
   for i = 0, WORDS - 1 do words[i] = longs[i + 1] end
   saved.seeded, saved.left = 1, longs[WORDS + 2]
   -- Seeding left a stale position, which a `left` of 1 overrides.
   saved.position = saved.left == 1 and 0 or longs[WORDS + 1]
   ffi.copy(tensor.pointer(bytes), saved, SAVED_BYTES)
   return bytes
end

function Generator:write(file)
   file:writeByte(save(self._state, newBytes())._storage)
end

function Generator:read(file)
   local bytes = newBytes()
   file:readByte(bytes._storage)
   restore(self._state, bytes)
end

-- Defines `torch[name]([generator,] argument)`. `accepts` says whether the argument will do.
local function define(name, shown, accepts, body)
   torch[name] = function(...)
      local generator, argument, extra = ...
      if getmetatable(generator) ~= Generator then generator, argument, extra = torch._gen, ... end
      if extra ~= nil or not accepts(argument) then
         fail('%s: invalid arguments: %s\nexpected: torch.%s([generator: Generator]%s)',
              name, arguments.describeAll(...), name, shown)
      end
      return body(generator._state, argument)
   end
end

local function isNil(value) return value == nil end
local function isBytes(value) return tensor.kindOf(value) == Byte end
local function isLongs(value)
   return tensor.kindOf(value) == kinds.Long and value:dim() == 1 and value:size(1) == WORDS + 2
end
local function isState(value) return isBytes(value) or isLongs(value) end
local function isBytesOrNil(value) return value == nil or isBytes(value) end
local function isSeed(value) return tonumber(value) and tonumber(value) == tonumber(value) end

local function checkBytes(bytes, name)
   local layout = bytes._layout
   if layout.count ~= SAVED_BYTES then
      fail('%s: RNG state is wrong size: %d bytes, expected %d', name, layout.count, SAVED_BYTES)
   end
   if not layout.contiguous then fail('%s: RNG state needs to be contiguous', name) end
   return bytes
end

define('seed', '', isNil, function(state)
   twister.seedFromSystem(state)
   return tonumber(state.seed)
end)

define('initialSeed', '', isNil, function(state) return tonumber(twister.seeded(state).seed) end)

define('manualSeed', ', seed: integer', isSeed, function(state, seed)
   twister.seed(state, tonumber(seed))
end)

define('getRNGState', ', [result: ByteTensor]', isBytesOrNil, function(state, bytes)
   bytes = tensor.resize(bytes or tensor.empty(Byte), layouts.of(SAVED_BYTES))
   return save(state, checkBytes(bytes, 'getRNGState'))
end)

define('setRNGState', ', state: ByteTensor', isState, function(state, bytes)
   if isLongs(bytes) then bytes = fromLongs(bytes) end
   return restore(state, checkBytes(bytes, 'setRNGState'))
end)

return Generator
