local check = require 'check'
local ffi = require 'ffi'
local openblas = require '_backend.openblas'
local products = require '_backend.openblas.products'
local target = require '_backend.simd.target'

if not openblas.available() then return check.skip(openblas.obstacle()) end

for _, name in ipairs{'FloatTensor', 'DoubleTensor'} do
   local function filled(value, ...) return torch[name](...):fill(value) end

   check.case('with beta = 0 the result is not read, in a ' .. name, function()
      for _, n in ipairs{5, 70} do
         local a = filled(1, n, n)
         for _, factor in ipairs{a, a:t()} do
            local vector, matrix = filled(0 / 0, n), filled(0 / 0, n, n)
            products.gemv.run(vector, 0, 2, factor, a[1])
            products.gemm.run(matrix, 0, 2, factor, a)
            check.equal(vector:sum(), 2 * n ^ 2)
            check.equal(matrix:sum(), 2 * n ^ 3)
         end
      end
   end)

   check.case('a batch may share a factor, in a ' .. name, function()
      local a = torch.range(1, 3):type('torch.' .. name):view(3, 1, 1):repeatTensor(1, 4, 5)
      local c = filled(1, 3, 4, 2)
      products.batchGemm.run(c, 1, 1, a, filled(1, 1, 5, 2):expand(3, 5, 2))
      for i = 1, 3 do check.equal(c[i]:mean(), 1 + 5 * i) end
   end)
end

check.case('its threads each run a function once, and follow setnumthreads', function()
   if not (target.runsHere and openblas.lendsThreads()) or os.getenv('OPENBLAS_NUM_THREADS') then
      return check.truthy(openblas.version():find('^%d'))
   end
   local code, one = target.assembler(), target.scratch[1]
   code:enter{}
   code:set(one, 1)
   code:fetchAndAdd(target.at(target.arguments[1]), one)
   code:leave()
   local count = code:finish(nil, 'void (*)(void *)')
   for _, threads in ipairs{3, 1, 2} do
      torch.setnumthreads(threads)
      local calls = ffi.new('int64_t[1]')
      openblas.fork(count, calls, 4)
      check.equal(tonumber(calls[0]), torch.getnumthreads())
   end
end)

check.case('a call on one thread leaves the number of threads as it was', function()
   torch.setnumthreads(2)
   local threads = openblas.bind('openblas_get_num_threads', 'int(void)')
   local before = threads()
   check.equal(openblas.onOneThread(function(more) return threads() + more end, 10), 11)
   check.equal(threads(), before)
end)

check.done()
