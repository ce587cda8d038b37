-- The backlog's ring of calls, and the native code that runs them in order.
--
-- Whichever thread holds the lock conducts: it runs each call, with the helpers if it has several
-- pieces. That is the first helper, or else a thread that is waiting, so no call depends on any
-- other thread being there. The ring has no barriers, and needs stores to be seen in their order.
local ffi = require 'ffi'
local backlog = require '_tensor.backlog'
local helpers = require '_backend.simd.helpers'
local sharing = require '_backend.simd.sharing'
local system = require '_host.system'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'
local addressOf = require('_tensor.bytes').addressOf
local copy, tonumber = ffi.copy, tonumber
local word, ifLess, whileLess = words.inRegister, words.ifLess, words.whileLess

local conveyor = {}

local LENGTH, ARGUMENT_BYTES, WORD_BYTES, LINE = backlog.LENGTH, 384, 1088, 64
-- A brief call that takes more ticks than this was put aside by the system, and that is no work.
local MOST_TICKS = 2 ^ 21

local Entry = ffi.typeof([[struct __attribute__((aligned(64))) {
   $ call;
   int64_t argumentRoom[$], helpers, wordRoom[$];
}]], sharing.Call, ARGUMENT_BYTES / 8, WORD_BYTES / 8)

-- These are kept apart in the cache: what the adder publishes, what only it uses, what the
-- conductor writes, and the lock. `head` and `tail` count the calls added and done.
local belt = ffi.typeof([[struct {
   int64_t head __attribute__((aligned(128)));
   $ *free __attribute__((aligned(128))); int64_t knownTail, waited, saved;
   int64_t tail __attribute__((aligned(128))), busy;
   int64_t lock __attribute__((aligned(128)));
   $ entries[$];
}]], Entry, Entry, LENGTH)()
belt.free = belt.entries
for i = 0, LENGTH - 1 do belt.entries[i].call.arguments = belt.entries[i].argumentRoom end

local BELT, TEAM, GOAL, ENTRY, STARTED, LOOKS = unpack(target.saved)
local VALUE, OTHER = unpack(target.scratch, 3)
local FIRST, SECOND = unpack(target.arguments)

-- Compiles a function whose argument, if it has one, is the goal: a value for the tail to reach.
local function routine(name, emit)
   local code = target.assembler()
   code:enter(target.saved)
   code:reserve()(0)
   code:load(GOAL, FIRST)
   code:set(BELT, addressOf(belt))
   code:set(TEAM, addressOf(helpers.team))
   emit(code, words.fields(code, belt, BELT), words.fields(code, helpers.team, TEAM))
   code:leave()
   return assert(code:finish('conveyor-' .. name, 'void (*)(int64_t)'), 'no memory for a kernel')
end

local function call(code, address, argument)
   if argument then code:load(FIRST, argument) end
   code:set(VALUE, addressOf(address))
   code:callC(VALUE)
end

local function findEntry(code, number)
   code:set(ENTRY, LENGTH - 1)
   code:mask(ENTRY, number)
   code:set(VALUE, ffi.sizeof(Entry))
   code:multiply(ENTRY, VALUE)
   code:lea(ENTRY, target.at(BELT, ffi.offsetof(belt, 'entries'), ENTRY))
end

-- Another core touched it last, so the lines that most calls use are asked for together.
local function fetchEntry(code, how)
   for offset = 0, ffi.offsetof(Entry, 'wordRoom') + LINE, LINE do
      code[how](code, target.at(ENTRY, offset))
   end
end

local function ticksSinceStarted(code)
   code:readTicks(VALUE)
   code:subtract(VALUE, STARTED)
   return word(VALUE)
end

local function runEntry(code, b, team)
   local c, e = words.fields(code, sharing.Call, ENTRY), words.fields(code, Entry, ENTRY)
   local done
   findEntry(code, b.tail)
   fetchEntry(code, 'prefetch')
   ifLess(code, 1, c.count, function()
      team.work, team.argument, team.wanted = addressOf(sharing.worker), word(ENTRY), e.helpers
      call(code, helpers.call, TEAM)
      b.busy = b.busy + words.min(c.busy, MOST_TICKS)
      done = code:jumpIf('always')
   end)
   code:readTicks(STARTED)
   code:load(FIRST, c.pieces)
   code:load(SECOND, c.arguments)
   code:clear(target.arguments[3])
   code:callC(c.kernel)
   b.busy = b.busy + words.min(ticksSinceStarted(code), MOST_TICKS)
   done()
   b.tail = b.tail + 1
end

-- Runs the calls before the goal, unless another thread is doing so.
local conduct = routine('conduct', function(code, b, team)
   local function addTo(place, amount)
      code:set(OTHER, amount)
      code:fetchAndAdd(place, OTHER)
      return word(OTHER)
   end
   local last = words.min(b.head, word(GOAL))
   ifLess(code, b.tail, last, function()
      ifLess(code, b.lock, 1, function()
         ifLess(code, addTo(b.lock, 1), 1, function()
            whileLess(code, b.tail, last, function() runEntry(code, b, team) end)
            addTo(team.calls, 1) -- which keeps the helpers from ending
         end)
         addTo(b.lock, -1)
      end)
   end)
end)

local function helpUntilGoal(code, b, team)
   code:set(LOOKS, 0)
   whileLess(code, b.tail, word(GOAL), function()
      call(code, conduct, GOAL)
      call(code, helpers.join, TEAM)
      ifLess(code, b.tail, word(GOAL), function() helpers.emitRest(code, LOOKS, team.yield) end)
   end)
end

local waitUntil = routine('wait', function(code, b, team)
   code:readTicks(STARTED)
   helpUntilGoal(code, b, team)
   b.waited = b.waited + ticksSinceStarted(code)
   b.knownTail, b.saved = word(GOAL), b.busy - b.waited
end)

-- Hands over the free entry, and finds the next.
local advance = routine('advance', function(code, b)
   b.head = b.head + 1
   ifLess(code, b.knownTail + (LENGTH - 1), b.head, function()
      code:load(GOAL, b.head)
      code:subtractConstant(GOAL, LENGTH / 2)
      call(code, waitUntil, GOAL)
   end)
   findEntry(code, b.head)
   b.free = word(ENTRY)
   fetchEntry(code, 'prefetchToWrite')
end)

local errand = routine('errand', function(code)
   code:set(GOAL, 2 ^ 62)
   call(code, conduct, GOAL)
end)

-- Any thread may fork, and its child has no other to finish a call or to let go of the lock.
local beforeFork = routine('before-fork', function(code, b, team)
   code:load(GOAL, b.head)
   helpUntilGoal(code, b, team)
end)
local inChild = routine('in-child', function(_, b, team)
   b.lock, team.inside, team.ended = 0, 0, 1
end)

---Call it once, before the rest.
---@return boolean isReady
function conveyor.start()
   if not system.aroundForks(beforeFork, inChild) then return false end
   helpers.team.errand, helpers.hearsOfForks = errand, true
   return true
end

---Copies a call into the ring, if it fits.
---@param plan Plan
---@param arguments ffi.cdata*
---@param argumentBytes integer
---@param threads integer
---@return boolean
function conveyor.add(plan, arguments, argumentBytes, threads)
   local wordBytes = plan.words and plan.pieces * plan.pieceBytes or 0
   if wordBytes > WORD_BYTES or argumentBytes > ARGUMENT_BYTES then return false end
   local entry = belt.free
   local shared = entry.call
   shared.kernel, shared.count, shared.pieceBytes = plan.kernel, plan.pieces, plan.pieceBytes
   if plan.pieces > 1 then sharing.divide(shared, plan.pieces, threads) end
   shared.pieces, entry.helpers = plan.words and entry.wordRoom or nil, threads - 1
   copy(entry.argumentRoom, arguments, argumentBytes)
   if plan.words then copy(entry.wordRoom, plan.words, wordBytes) end
   advance(0)
   return true
end

function conveyor.wait() waitUntil(belt.head) end

---@return number ticks that the calls had taken at the latest wait, less those spent waiting
function conveyor.saved() return (tonumber(belt.saved)) end

return conveyor
