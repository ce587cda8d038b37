-- How threads share the pieces of one call, and the clock by which their work is counted.
local ffi = require 'ffi'
local system = require '_host.system'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'
local tonumber = tonumber

local sharing = {}

---`next`, `threads` and `busy` start at zero.
sharing.Call = ffi.typeof[[struct {
   int64_t next, threads, busy, count, pieceBytes;
   const int64_t *pieces, *arguments;
   void *kernel;
}]]

local ROUTINE = 'void (*)(void *)'

local function compileWorker()
   local code = target.assembler()
   local shared, thread, started = unpack(target.saved)
   local piece, arguments, number = unpack(target.arguments)
   local field = words.places(sharing.Call, shared)
   code:enter{shared, thread, started}
   code:reserve()(0)
   code:load(shared, target.arguments[1])
   code:set(thread, 1)
   code:fetchAndAdd(field('threads'), thread)
   code:readTicks(started)
   local top = code:here()
   code:set(piece, 1)
   code:fetchAndAdd(field('next'), piece)
   code:compare(piece, field('count'))
   local done = code:jumpIf('notLess')
   code:multiply(piece, field('pieceBytes'))
   code:add(piece, field('pieces'))
   code:load(arguments, field('arguments'))
   code:load(number, thread)
   code:callC(field('kernel'))
   code:jumpIf('always', top)
   done()
   code:readTicks(thread)
   code:subtract(thread, started)
   code:fetchAndAdd(field('busy'), thread)
   code:leave()
   return code:finish('sharing-worker', ROUTINE)
end

---Given a Call, each thread takes a number, then the next piece until none is left, and adds its
---time to `busy`.
sharing.worker = compileWorker()

local function compileClock()
   local code = target.assembler()
   local result, reading = unpack(target.saved)
   code:enter{result, reading}
   code:load(result, target.arguments[1])
   code:readTicks(reading)
   code:store(target.at(result), reading)
   code:leave()
   return code:finish('sharing-clock', ROUTINE)
end

local clock, reading = compileClock(), ffi.new 'int64_t[1]'

---@return ffi.cdata*
function sharing.ticks()
   clock(reading)
   return reading[0]
end

local firstSecond, firstTick = system.monotonic(), sharing.ticks()

---@return number
function sharing.secondsPerTick()
   return (system.monotonic() - firstSecond) / tonumber(sharing.ticks() - firstTick + 1)
end

return sharing
