-- Threads of our own, for the backlog, and for when no library has any to lend.
--
-- A helper looks for a call to join, yielding its core now and then, and ends after some
-- milliseconds without one. So none needs waking, and a call waits only for those that joined it.
local ffi = require 'ffi'
local system = require '_host.system'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'

---@class Helpers
---@field hearsOfForks boolean whether something sets the team's `ended` in a forked child. Asking
---the system instead takes as long as a small product.
local helpers = {hearsOfForks = false}

-- The first two are in looks, of about a tenth of a microsecond each.
local PATIENCE, LOOKS_PER_YIELD, PAUSES, CLOSED = 100000, 64, 4, -2 ^ 30
-- In ticks. A longer rest went to another thread. A new helper may lose the second before the
-- system has found it a core.
local LONGEST_REST, SETTLING = 2 ^ 19, 2 ^ 25

-- What seldom changes has its own line of the cache. The first helper calls `errand`, if there is
-- one, at each look.
local team = ffi.new[[struct {
   int64_t calls __attribute__((aligned(64))), wanted, tickets, inside; void *work, *argument;
   int64_t begun __attribute__((aligned(64))), ended, patience, lost;
   void *yield, *sleep, *errand;
}]]
team.yield, team.sleep = system.restFunctions()
helpers.team = team

local shared, counter, seen, number, started = unpack(target.saved)
local value, zero = unpack(target.scratch, 3)
local field = words.places(team, shared)

-- Leaves the old number in `value`. Each is also a barrier to the others.
local function add(code, name, amount)
   code:set(value, amount)
   code:fetchAndAdd(field(name), value)
end

local function skipUnlessPositive(code)
   code:set(zero, 0)
   code:compare(zero, value)
   return code:jumpIf('notLess')
end

---Emits the rest between two looks. A yield takes long, but whoever is awaited may need the core.
---@param code Assembler
---@param looks integer a saved register, which counts them
---@param yield Place of the team's field
function helpers.emitRest(code, looks, yield)
   code:subtractConstant(looks, -1)
   code:set(value, LOOKS_PER_YIELD - 1)
   code:mask(value, looks)
   words.ifLess(code, words.inRegister(value), 1, function() code:callC(yield) end)
   for _ = 1, PAUSES do code:pause() end
end

local function work(code)
   code:load(target.arguments[1], field('argument'))
   code:callC(field('work'))
end

local function begin(saved)
   local code = target.assembler()
   code:enter(saved)
   code:reserve()(0)
   code:load(shared, target.arguments[1])
   return code
end

local function joinAnyCall(code)
   code:load(value, field('tickets'))
   local noCall = skipUnlessPositive(code)
   add(code, 'inside', 1)
   add(code, 'tickets', -1)
   local tooLate = skipUnlessPositive(code)
   work(code)
   tooLate()
   add(code, 'inside', -1)
   noCall()
end

local function compileJoin()
   local code = begin{shared}
   joinAnyCall(code)
   code:leave()
   return code:finish('helpers-join', 'void (*)(void *)')
end

local function compileHelper()
   local code = begin{shared, counter, seen, number, started}
   add(code, 'begun', 1)
   code:load(number, value)
   local refresh = code:here()
   code:load(seen, field('calls'))
   code:set(counter, 0)
   local look = code:here()
   joinAnyCall(code)
   words.ifLess(code, words.inRegister(number), 1, function()
      words.ifLess(code, 0, field('errand'), function() code:callC(field('errand')) end)
   end)
   code:readTicks(started)
   helpers.emitRest(code, counter, field('yield'))
   code:readTicks(value)
   code:subtract(value, started)
   words.ifLess(code, LONGEST_REST, words.inRegister(value), function()
      code:fetchAndAdd(field('lost'), value)
      -- On waking it gets an idle core, if there is one.
      code:set(target.arguments[1], 1)
      code:callC(field('sleep'))
   end)
   code:compare(seen, field('calls'))
   code:jumpIf('notZero', refresh)
   code:compare(counter, field('patience'))
   code:jumpIf('less', look)
   add(code, 'ended', 1)
   code:leave()
   return code:finish('helpers-helper', 'void (*)(void *)')
end

-- This is not Lua, where Ctrl-C could raise an error while helpers were still at work.
local function compileCall()
   local code = begin{shared, counter}
   code:set(counter, 0)
   -- The second barrier keeps the tickets from being seen before the work.
   add(code, 'calls', 1)
   add(code, 'calls', 1)
   code:load(value, field('wanted'))
   code:store(field('tickets'), value)
   work(code)
   add(code, 'tickets', CLOSED)
   local wait = code:here()
   add(code, 'inside', 0)
   local isOver = skipUnlessPositive(code)
   helpers.emitRest(code, counter, field('yield'))
   code:jumpIf('always', wait)
   isOver()
   code:leave()
   return code:finish('helpers-call', 'void (*)(void *)')
end

local helper, call = compileHelper(), compileCall()

---For native code, and given the team: `fork` once its fields are set, and one look for a call.
helpers.call, helpers.join = call, compileJoin()

local handles, process, asked, counted, isOpen = {}, system.processId(), 0, 0, true

local function dismiss()
   -- A forked child has none of the threads.
   if process ~= system.processId() then handles, process = {}, system.processId() end
   team.patience = 0
   while handles[1] do system.joinThread(table.remove(handles)) end
   team.inside, team.begun, team.ended, team.patience, asked = 0, 0, 0, PATIENCE, 0
end
dismiss()

---Ends the threads; `recruit` makes new ones.
helpers.dismiss = dismiss

-- Their code goes when the state closes, and other finalisers may still run kernels.
debug.getregistry()[team] = ffi.gc(ffi.new 'char[1]', function()
   isOpen = false
   dismiss()
end)

---Makes the threads that `fork` will want, unless the system refuses.
---@param threads integer counting the caller's
function helpers.recruit(threads)
   if team.ended > 0 or not helpers.hearsOfForks and process ~= system.processId() then
      dismiss()
   end
   while isOpen and asked < threads - 1 do
      local handle = system.startThread(helper, team)
      asked, handles[#handles + 1] = asked + 1, handle
      counted = tonumber(team.lost) + asked * SETTLING
   end
end

---A call does not wait for a helper that has no core, so only this shows that cores are short.
---@return number ticks for which helpers had none, since this was last asked
function helpers.newLoss()
   local before = counted
   counted = math.max(tonumber(team.lost), counted)
   return counted - before
end

---Calls `action(argument)` on this thread, and at most `threads - 1` more times on others.
---@param action ffi.cdata*
---@param argument ffi.cdata*
---@param threads integer
function helpers.fork(action, argument, threads)
   team.wanted, team.work, team.argument = threads - 1, action, argument
   call(team)
end

return helpers
