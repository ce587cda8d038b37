-- Changing shapes and a full heap. Plain Torch7 code, so it runs under either `th`.
-- Prints the processor time of a step, and resident memory after each fifth of the run.
-- Usage: th long_runs.lua [PATTERN]
require 'nn'
torch.manualSeed(1)

local function residentMegabytes()
   local file = assert(io.open('/proc/self/status'))
   local kilobytes = file:read('*a'):match('VmRSS:%s*(%d+)')
   file:close()
   return kilobytes / 1024
end

local function run(name, steps, setup)
   if not name:find(arg[1] or '') then return end
   local step, memory = setup(), {}
   local start = os.clock()
   for fifth = 1, 5 do
      for i = 1, steps / 5 do step((fifth - 1) * steps / 5 + i) end
      memory[fifth] = ('%.0f'):format(residentMegabytes())
   end
   print(('%-22s %8.2f us   MB: %s'):format(name, (os.clock() - start) / steps * 1e6,
                                            table.concat(memory, ' ')))
   collectgarbage()
end

run('new_sizes', 500000, function()
   local x = torch.zeros(4, 500000)
   return function(i) x:narrow(2, 1, i):narrow(1, 1, 2):narrow(2, i, 1):add(1) end
end)

run('sentences', 5000, function()
   local net = nn.Sequential():add(nn.LookupTable(1000, 32)):add(nn.TemporalConvolution(32, 32, 3))
      :add(nn.Tanh()):add(nn.Mean(2)):add(nn.Linear(32, 5))
   return function()
      local words = torch.LongTensor(torch.random(8), torch.random(3, 200)):random(1000)
      net:backward(words, net:forward(words))
   end
end)

local function pictures()
   local picture = torch.FloatTensor(3, torch.random(100, 500), torch.random(100, 500)):fill(1)
   return (picture - 0.5) * 2
end

run('pictures', 2500, function() return pictures end)

for name, entry in pairs{
   tensors = function(i) return torch.IntTensor(10 + i % 20) end,
   strings = function(i) return {'word' .. i, 'phrase' .. i, 'sentence' .. i, 'text' .. i} end,
} do
   run('pictures_with_' .. name, 2500, function()
      local held = {}
      for i = 1, 250000 do held[i] = entry(i) end
      return function() return pictures(), held end
   end)
end
