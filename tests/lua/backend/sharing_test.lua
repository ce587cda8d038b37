local check = require 'check'
local ffi = require 'ffi'
if not require('_backend.simd').available() then return check.skip('no generated kernels') end
local sharing = require '_backend.simd.sharing'

-- Compiled code must not call a C function that calls back.
jit.off()

local order, threadSeen
local note = ffi.cast('void (*)(intptr_t, void *, int64_t)', function(piece, _, thread)
   order[#order + 1], threadSeen = tonumber(piece), tonumber(thread)
end)

-- The pieces that one thread takes when the others never come.
local function takenAlone(count, threads, prepare)
   local call = sharing.Call{pieceBytes = 1, kernel = note}
   sharing.divide(call, count, threads)
   prepare(call)
   order = {}
   sharing.worker(call)
   return order
end

local function arrivingAs(thread) return function(call) call.threads = thread end end

check.case("a thread takes its own range, and then the others'", function()
   check.equal(takenAlone(8, 2, arrivingAs(0)), {0, 1, 2, 3, 4, 5, 6, 7})
   check.equal(takenAlone(8, 2, arrivingAs(1)), {4, 5, 6, 7, 0, 1, 2, 3})
   check.equal(takenAlone(7, 3, arrivingAs(2)), {6, 0, 1, 2, 3, 4, 5})
end)

check.case('every piece is taken once, whichever thread comes', function()
   for _, threads in ipairs{1, 2, 3, 16, 17, 35} do
      for count = 1, 25 do
         for thread = 0, threads - 1 do
            local taken = takenAlone(count, threads, arrivingAs(thread))
            table.sort(taken)
            check.equal(taken, torch.range(0, count - 1):totable())
            check.equal(threadSeen, thread)
         end
      end
   end
end)

check.case("a library's number for the thread counts, rather than its arrival", function()
   local number = ffi.cast('int (*)(void)', function() return 2 end)
   check.equal(takenAlone(4, 4, function(call) call.threadNumber = number end), {2, 3, 0, 1})
   check.equal(threadSeen, 2)
end)

check.done()
