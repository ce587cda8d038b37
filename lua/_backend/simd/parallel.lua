-- Runs the pieces of a plan on the OpenMP threads that MKL and oneDNN use too, on OpenBLAS's, or
-- else on our own.
local backend = require '_backend.settings'
local backlog = require '_tensor.backlog'
local crowding = require('_backend.simd.crowding').ofTeam
local mkl = require '_backend.mkl'
local openblas = require '_backend.openblas'
local sharing = require '_backend.simd.sharing'
local system = require '_host.system'
local teamwork = require '_backend.simd.teamwork'
local min, tonumber, worker, ticks = math.min, tonumber, sharing.worker, sharing.ticks

local parallel = {}

local queue = sharing.Call()

local function alone(work, argument) work(argument) end

-- For the launchers whose threads have lasting numbers, the C function that gives them.
local threadNumbers = {}

-- It allocates nothing, so no finaliser can use the queue meanwhile.
local function run(launch, plan, arguments, first, count, threads)
   sharing.divide(queue, count, first == 0 and threads or 1)
   queue.taken[0], queue.threadNumber = first, threadNumbers[launch]
   queue.pieces, queue.pieceBytes = plan.words, plan.pieceBytes
   queue.kernel, queue.arguments = plan.kernel, arguments
   launch(worker, queue, threads)
end

-- A rest may end during a long call, whose other pieces then go to the team.
local function piecesDoneAlone(plan, arguments)
   for piece = 0, plan.pieces - 1 do
      if not crowding:isResting() then return piece end
      run(alone, plan, arguments, piece, piece + 1)
   end
   return plan.pieces
end

-- The work of about half a millisecond, and of the time that it takes to make threads.
local BRIEF, STARTING = 2 ^ 26, 2 ^ 30
local fork, helpers, workSoFar = nil, nil, 0
parallel.BRIEF = BRIEF

---From now on, uses threads of our own rather than a library's.
---@return table helpers
function parallel.useHelpers()
   helpers = require '_backend.simd.helpers'
   fork = helpers.fork
   mkl.leaveCores()
   return helpers
end

local function findThreads()
   if mkl.hasOpenmp() then
      local starter = system.threadStarter(mkl.bindOpenmp)
      threadNumbers[starter] = mkl.bindOpenmp('omp_get_thread_num', 'int(void)')
      return starter
   end
   if openblas.lendsThreads() then return openblas.fork end
   if not system.hasPthreads then return alone end
   return parallel.useHelpers().fork
end

-- The first call makes the threads, which says nothing of how they will do.
local function start(plan, arguments, threads)
   workSoFar = workSoFar + (plan.work or STARTING)
   if workSoFar >= STARTING then fork = findThreads() end
   if helpers then helpers.recruit(threads) end
   run(fork or alone, plan, arguments, 0, plan.pieces, threads)
end

---Calls `kernel(piece, arguments, thread)` on each piece. Threads are numbered from 0.
---@param plan Plan
---@param arguments ffi.cdata*
function parallel.run(plan, arguments)
   backlog.settle()
   local count = plan.pieces
   local threads = min(plan.threads or backend.threads(), count)
   if threads < 2 then return run(alone, plan, arguments, 0, count) end
   if not fork then return start(plan, arguments, threads) end
   local work = plan.work or BRIEF
   if work < BRIEF and teamwork.staysAlone(work) then
      return run(alone, plan, arguments, 0, count)
   end
   local first = crowding:isResting() and piecesDoneAlone(plan, arguments) or 0
   if first == count then return end
   if helpers then helpers.recruit(threads) end
   local before = ticks()
   run(fork, plan, arguments, first, count, threads)
   local elapsed = tonumber(ticks() - before) + (helpers and helpers.newLoss() or 0)
   crowding:note(tonumber(queue.busy), elapsed, sharing.secondsPerTick)
end

return parallel
