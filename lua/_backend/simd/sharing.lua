-- How threads share the pieces of one call, and the clock by which their work is counted.
local ffi = require 'ffi'
local system = require '_host.system'
local target = require '_backend.simd.target'
local words = require '_backend.simd.words'
local ceil, min, tonumber = math.ceil, math.min, tonumber

local sharing = {}

-- Further threads share them. Each entry of the backlog has room for so many counts.
local MOST_RANGES = 16

---The pieces lie in `ranges` of `share` each, and `taken` counts those begun in each range.
---`threadNumber` is a C function or nil; without it, threads are numbered as they arrive.
sharing.Call = ffi.typeof([[struct {
   int64_t count, ranges, share, pieceBytes;
   const int64_t *pieces, *arguments;
   void *kernel, *threadNumber;
   int64_t threads, busy, taken[$];
}]], MOST_RANGES)

---Gives each thread a range of the pieces. It then has the same part of a tensor in one call as in
---the last, and finds that in its own cache.
---@param call ffi.cdata*
---@param count integer of the pieces
---@param threads integer
function sharing.divide(call, count, threads)
   local ranges = min(threads, MOST_RANGES)
   call.count, call.ranges, call.share = count, ranges, ceil(count / ranges)
   call.threads, call.busy = 0, 0
   ffi.fill(call.taken, 8 * ranges)
end

local ROUTINE = 'void (*)(void *)'
local CALL, THREAD, STARTED, RANGE, RANGES_LEFT = unpack(target.saved)
local field = words.places(sharing.Call, CALL)

local function emitRange(code)
   local piece, arguments, number = unpack(target.arguments)
   local top = code:here()
   code:lea(number, target.at(CALL, ffi.offsetof(sharing.Call, 'taken'), RANGE, 8))
   -- Every thread ends by looking at every range, and looks do not wait for each other as adds do.
   code:load(piece, target.at(number))
   code:compare(piece, field('share'))
   local isEmpty = code:jumpIf('notLess')
   code:set(piece, 1)
   code:fetchAndAdd(target.at(number), piece)
   code:compare(piece, field('share'))
   local isPastRange = code:jumpIf('notLess')
   code:load(number, RANGE)
   code:multiply(number, field('share'))
   code:add(piece, number)
   code:compare(piece, field('count'))
   local isPastAll = code:jumpIf('notLess')
   code:multiply(piece, field('pieceBytes'))
   code:add(piece, field('pieces'))
   code:load(arguments, field('arguments'))
   code:load(number, THREAD)
   code:callC(field('kernel'))
   code:jumpIf('always', top)
   isEmpty()
   isPastRange()
   isPastAll()
end

local function compileWorker()
   local code = target.assembler()
   local call = words.fields(code, sharing.Call, CALL)
   code:enter{CALL, THREAD, STARTED, RANGE, RANGES_LEFT}
   code:reserve()(0)
   code:load(CALL, target.arguments[1])
   code:set(THREAD, 1)
   code:fetchAndAdd(field('threads'), THREAD)
   words.ifLess(code, 0, call.threadNumber, function()
      code:callC(field('threadNumber'))
      code:set(THREAD, 2 ^ 31 - 1)
      code:mask(THREAD, target.result)
   end)
   code:readTicks(STARTED)
   code:load(RANGE, THREAD)
   code:load(RANGES_LEFT, field('ranges'))
   code:repeating(RANGES_LEFT, function()
      words.whileLess(code, call.ranges, words.inRegister(RANGE) + 1, function()
         code:subtract(RANGE, field('ranges'))
      end)
      emitRange(code)
      code:subtractConstant(RANGE, -1)
   end)
   code:readTicks(THREAD)
   code:subtract(THREAD, STARTED)
   code:fetchAndAdd(field('busy'), THREAD)
   code:leave()
   return code:finish('sharing-worker', ROUTINE)
end

---Given a Call, each thread takes a number, the pieces of that range and then those left in the
---others, and adds its time to `busy`.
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
