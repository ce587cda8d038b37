-- Threads of our own, for when no library has any to lend.
--
-- A helper looks for a call to join, yielding its core meanwhile, and ends after some milliseconds
-- without one. So none ever sleeps, and a call waits only for those that have joined it.
local ffi = require 'ffi'
local system = require '_host.system'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'

local helpers = {}

-- The first is in looks, of a fraction of a microsecond each.
local PATIENCE, CLOSED = 30000, -2 ^ 30

local team = ffi.new[[struct {
   int64_t calls, wanted, tickets, inside, ended, patience;
   void *work, *argument, *yield;
}]]
team.yield = system.yieldFunction()

local shared, counter, seen = unpack(target.saved)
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

local function compileHelper()
   local code = begin{shared, counter, seen}
   local refresh = code:here()
   code:load(seen, field('calls'))
   code:set(counter, 0)
   local look = code:here()
   code:load(value, field('tickets'))
   local noCall = skipUnlessPositive(code)
   add(code, 'inside', 1)
   add(code, 'tickets', -1)
   local tooLate = skipUnlessPositive(code)
   work(code)
   tooLate()
   add(code, 'inside', -1)
   noCall()
   code:callC(field('yield'))
   code:compare(seen, field('calls'))
   code:jumpIf('notZero', refresh)
   code:subtractConstant(counter, -1)
   code:compare(counter, field('patience'))
   code:jumpIf('less', look)
   add(code, 'ended', 1)
   code:leave()
   return code:finish('helpers-helper', 'void (*)(void *)')
end

-- This is not Lua, where Ctrl-C could raise an error while helpers were still at work.
local function compileCall()
   local code = begin{shared}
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
   code:callC(field('yield'))
   code:jumpIf('always', wait)
   isOver()
   code:leave()
   return code:finish('helpers-call', 'void (*)(void *)')
end

local helper, call = compileHelper(), compileCall()
local handles, process, asked, isOpen = {}, system.processId(), 0, true

local function dismiss()
   -- A forked child has none of the threads.
   if process ~= system.processId() then handles, process = {}, system.processId() end
   team.patience = 0
   while handles[1] do system.joinThread(table.remove(handles)) end
   team.inside, team.ended, team.patience, asked = 0, 0, PATIENCE, 0
end
dismiss()

-- Their code goes when the state closes, and other finalisers may still run kernels.
debug.getregistry()[team] = ffi.gc(ffi.new 'char[1]', function()
   isOpen = false
   dismiss()
end)

---Makes the threads that `fork` will want, unless the system refuses.
---@param threads integer counting the caller's
function helpers.recruit(threads)
   if team.ended > 0 or process ~= system.processId() then dismiss() end
   while isOpen and asked < threads - 1 do
      local handle = system.startThread(helper, team)
      asked, handles[#handles + 1] = asked + 1, handle
   end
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
