local check = require 'check'
local ffi = require 'ffi'
local system = require '_host.system'

if not (system.hasPthreads and require('_backend.simd').available()) then
   return check.skip('it needs POSIX threads and generated code')
end

-- Gives a function that runs a call, in which each thread waits for `quorum` of them to arrive,
-- and returns how many arrived and left. It has no upvalues, so that other states can make one.
local function newMeeting()
   local helpers, target = require '_backend.simd.helpers', require '_backend.simd.target'
   local code, value, counts = target.assembler(), target.scratch[1], target.arguments[1]
   local function add(index, amount)
      code:set(value, amount)
      code:fetchAndAdd(target.at(counts, 8 * index), value)
   end
   code:enter{}
   add(0, 1)
   local wait = code:here()
   add(0, 0)
   code:compare(value, target.at(counts, 16))
   code:jumpIf('less', wait)
   add(1, 1)
   code:leave()
   local meet = code:finish(nil, 'void (*)(void *)')
   return function(threads, quorum)
      local cells = require('ffi').new('int64_t[3]', 0, 0, quorum)
      helpers.recruit(threads)
      helpers.fork(meet, cells, threads)
      return tonumber(cells[0]), tonumber(cells[1])
   end
end

local meet = newMeeting()

-- Helpers that end just as a call begins would never arrive, so this lets them end first.
local function everyone(threads)
   sys.sleep(0.3)
   return meet(threads, threads)
end

check.case('as many threads as are asked for take part', function()
   for _, threads in ipairs{3, 1, 2} do check.equal({everyone(threads)}, {threads, threads}) end
end)

check.case('a call ends after all who joined it, and they are never too many', function()
   local faults = 0
   for i = 1, 200000 do
      local threads = 2 + i % 3
      local arrived, left = meet(threads, 1)
      if arrived ~= left or arrived < 1 or arrived > threads then faults = faults + 1 end
   end
   check.equal(faults, 0)
end)

local function inAChild()
   ffi.cdef 'int fork(void); int waitpid(int, int *, int); void _exit(int);'
   meet(2, 1)
   local child, status = ffi.C.fork(), ffi.new('int[1]', -1)
   if child == 0 then ffi.C._exit((everyone(2))) end
   ffi.C.waitpid(child, status, 0)
   check.equal(status[0], 2 * 256)
end

-- qemu itself aborts when the child of a process with threads makes one.
if not os.getenv('QEMU_CPU') then check.case('a forked child makes its own', inAChild) end

check.case('a state may close while its helpers are looking for work', function()
   local calls = 0
   for _ = 1, 5 do
      local pool = require('threads').Threads(1)
      pool:addjob(function() return newMeeting()(3, 1) end, function() calls = calls + 1 end)
      pool:terminate()
      collectgarbage()
   end
   check.equal(calls, 5)
end)

check.done()
