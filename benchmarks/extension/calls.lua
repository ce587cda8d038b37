-- Prints, for each kind of call: its name, nanoseconds of CPU, and the growth of the process in kB
-- over the last half of the calls. Runs under Torch7 too.
local ffi = require 'ffi'
local module = require 'libcalls'
ffi.cdef 'void calls_twice(THFloatTensor *, THFloatTensor *);'
local library = ffi.load(package.searchpath('libcalls', package.cpath))

local ROUNDS, CALLS = 10, tonumber(arg[1]) / 10
local x, y, matrix = torch.rand(16):float(), torch.rand(16):float(), torch.rand(16, 16):float()
local layer = {output = torch.FloatTensor()}
local sizes = {torch.rand(16):float(), torch.rand(4, 3):float()}

local function resident()
   collectgarbage()
   collectgarbage()
   local file = assert(io.open('/proc/self/status'))
   local kilobytes = file:read('*a'):match('VmRSS:%s*(%d+)')
   file:close()
   return tonumber(kilobytes)
end

for _, case in ipairs{
   {'a layer through luaT', 'module.layer(layer, x)'},
   {'through the FFI', 'library.calls_twice(y:cdata(), x:cdata())'},
   {'resizing, read by Lua', 'module.layer(layer, sizes[i % 2 + 1]):size(1)'},
   {'a new view as argument', 'module.layer(layer, matrix[i % 16 + 1])'},
   {'a new tensor as argument', 'module.layer(layer, x:clone())'},
   {'a new tensor as result', 'module.make(x):size(1)'},
   {'with cadd in C', 'module.add(y, x)'},
   {'with tanh in C', 'module.squash(y, x)'},
   {'with addmv in C', 'module.product(y, matrix, x)'},
} do
   local loop = loadstring(('local module, library, layer, x, y, matrix, sizes, count = ... '
      .. 'for i = 1, count do %s end'):format(case[2]))
   local best, halfway = math.huge, nil
   for round = 1, ROUNDS do
      local start = os.clock()
      loop(module, library, layer, x, y, matrix, sizes, CALLS)
      best = math.min(best, os.clock() - start)
      if round == ROUNDS / 2 then halfway = resident() end
   end
   io.write(('%s\t%.0f\t%d\n'):format(case[1], 1e9 * best / CALLS, resident() - halfway))
end
