-- Runs the pieces of a plan on the OpenMP threads that MKL and oneDNN use too, on OpenBLAS's, or
-- else on our own.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local crowding = require '_backend.simd.crowding'
local mkl = require '_backend.mkl'
local openblas = require '_backend.openblas'
local system = require '_host.system'
local target = require '_backend.simd.target'
local teamwork = require '_backend.simd.teamwork'
local words = require '_backend.simd.words'
local min, tonumber = math.min, tonumber

local queue = ffi.new[[struct {
   int64_t next, threads, count, pieceBytes, busy, ticks;
   const int64_t *pieces, *arguments;
   void *kernel;
}]]

local WORKER = 'void (*)(void *)'

-- Each thread takes a number, then the next piece until none is left, and adds its time to `busy`.
local function compileWorker()
   local code = target.assembler()
   local shared, thread, started = unpack(target.saved)
   local piece, arguments, number = unpack(target.arguments)
   local field = words.places(queue, shared)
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
   return code:finish('parallel-worker', WORKER)
end

local function compileClock()
   local code = target.assembler()
   local shared, reading = unpack(target.saved)
   code:enter{shared, reading}
   code:load(shared, target.arguments[1])
   code:readTicks(reading)
   code:store(words.places(queue, shared)('ticks'), reading)
   code:leave()
   return code:finish('parallel-clock', WORKER)
end

local worker, clock = compileWorker(), compileClock()

local function ticks()
   clock(queue)
   return queue.ticks
end

local firstSecond, firstTick = system.monotonic(), ticks()

local function secondsPerTick()
   return (system.monotonic() - firstSecond) / tonumber(ticks() - firstTick + 1)
end

local function alone(work, argument) work(argument) end

-- It allocates nothing, so no finaliser can use the queue meanwhile.
local function run(launch, plan, arguments, first, count, threads)
   queue.next, queue.count, queue.threads, queue.busy = first, count, 0, 0
   queue.pieces, queue.pieceBytes = plan.words, plan.pieceBytes
   queue.kernel, queue.arguments = plan.kernel, arguments
   launch(worker, queue, threads)
end

-- A rest may end during a long call, whose other pieces then go to the team.
local function piecesDoneAlone(plan, arguments)
   for piece = 0, plan.pieces - 1 do
      if not crowding.isResting() then return piece end
      run(alone, plan, arguments, piece, piece + 1)
   end
   return plan.pieces
end

-- The work of about half a millisecond, and of the time that it takes to make threads.
local BRIEF, STARTING = 2 ^ 26, 2 ^ 30
local fork, recruit, workSoFar = nil, nil, 0

local function findThreads()
   if mkl.hasOpenmp() then return system.threadStarter(mkl.bindOpenmp) end
   if openblas.lendsThreads() then return openblas.fork end
   if not system.hasPthreads then return alone end
   local helpers = require '_backend.simd.helpers'
   return helpers.fork, helpers.recruit
end

-- The first call makes the threads, which says nothing of how they will do.
local function start(plan, arguments, threads)
   workSoFar = workSoFar + (plan.work or STARTING)
   if workSoFar >= STARTING then fork, recruit = findThreads() end
   if recruit then recruit(threads) end
   run(fork or alone, plan, arguments, 0, plan.pieces, threads)
end

---Calls `kernel(piece, arguments, thread)` on each piece. Threads are numbered from 0.
---@param plan Plan
---@param arguments ffi.cdata*
local function parallel(plan, arguments)
   local count = plan.pieces
   local threads = min(plan.threads or backend.threads(), count)
   if threads < 2 then return run(alone, plan, arguments, 0, count) end
   if not fork then return start(plan, arguments, threads) end
   local work = plan.work or BRIEF
   if work < BRIEF and teamwork.staysAlone(work) then
      return run(alone, plan, arguments, 0, count)
   end
   local first = crowding.isResting() and piecesDoneAlone(plan, arguments) or 0
   if first == count then return end
   if recruit then recruit(threads) end
   local before = ticks()
   run(fork, plan, arguments, first, count, threads)
   crowding.note(tonumber(queue.busy), tonumber(ticks() - before), secondsPerTick)
end

return parallel
