-- Runs the pieces of a plan on the OpenMP threads that MKL and oneDNN use too, or on OpenBLAS's.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local mkl = require '_backend.mkl'
local openblas = require '_backend.openblas'
local system = require '_host.system'
local target = require '_backend.simd.target'
local at, min = target.at, math.min

local queue = ffi.new[[struct {
   int64_t next, threads, count, pieceBytes;
   const int64_t *pieces, *arguments;
   void *kernel;
}]]

-- Each thread takes a number, then the next piece until none is left.
local function compileWorker()
   local code = target.assembler()
   local shared, thread = unpack(target.saved)
   local piece, arguments, number = unpack(target.arguments)
   local function field(name) return at(shared, ffi.offsetof(queue, name)) end
   code:enter{shared, thread}
   code:reserve()(0)
   code:load(shared, target.arguments[1])
   code:set(thread, 1)
   code:fetchAndAdd(field('threads'), thread)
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
   code:leave()
   return code:finish('parallel-worker', 'void (*)(void *)')
end

local worker, fork = compileWorker(), nil

---Calls `kernel(piece, arguments, thread)` on each piece. Threads are numbered from 0.
---@param plan Plan
---@param arguments ffi.cdata*
local function parallel(plan, arguments)
   queue.next, queue.threads, queue.count, queue.pieceBytes = 0, 0, plan.pieces, plan.pieceBytes
   queue.pieces, queue.arguments, queue.kernel = plan.words, arguments, plan.kernel
   local threads = min(plan.threads or backend.threads(), plan.pieces)
   if threads > 1 and mkl.available() then
      fork = fork or system.threadStarter(mkl.bindOpenmp)
      fork(worker, queue, threads)
   elseif threads > 1 and openblas.available() then
      openblas.fork(worker, queue, threads)
   else
      worker(queue)
   end
end

return parallel
