-- Runs the pieces of a plan on the OpenMP threads that MKL and oneDNN use too.
local ffi = require 'ffi'
local backend = require '_backend.settings'
local mkl = require '_backend.mkl'
local x86 = require '_backend.simd.x86'
local at, r, min = x86.at, x86.registers, math.min

local queue = ffi.new[[struct {
   int64_t next, count, pieceBytes;
   const int64_t *pieces, *arguments;
   void (*kernel)(const int64_t *, const int64_t *);
}]]

-- Each thread takes the next piece until none is left.
local function compileWorker()
   local code = x86.assembler()
   local function field(name) return at(r.rbx, ffi.offsetof(queue, name)) end
   code:push(r.rbx)
   code:load(r.rbx, r.rdi)
   local top = code:here()
   code:set(r.rdi, 1)
   code:fetchAndAdd(field('next'), r.rdi)
   code:compare(r.rdi, field('count'))
   local done = code:jumpIf('notLess')
   code:multiply(r.rdi, field('pieceBytes'))
   code:add(r.rdi, field('pieces'))
   code:load(r.rsi, field('arguments'))
   code:call(field('kernel'))
   code:jumpIf('always', top)
   done()
   code:pop(r.rbx)
   code:ret()
   return code:finish(ffi.typeof('void (*)(void *)'))
end

local worker, fork = compileWorker(), nil

---@param plan Plan
---@param arguments ffi.cdata*
local function parallel(plan, arguments)
   queue.next, queue.count, queue.pieceBytes = 0, plan.pieces, plan.pieceBytes
   queue.pieces, queue.arguments, queue.kernel = plan.words, arguments, plan.kernel
   local threads = min(plan.threads or backend.threads(), plan.pieces)
   if threads > 1 and mkl.available() then
      fork = fork or mkl.bindOpenmp('GOMP_parallel', 'void(void (*)(void *), void *, int, int)')
      fork(worker, queue, threads, 0)
   else
      worker(queue)
   end
end

return parallel
