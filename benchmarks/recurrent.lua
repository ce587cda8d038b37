-- Times cudnn's recurrent layers. Usage: th --cuda-on-cpu recurrent.lua
-- Prints the layer, steps x batch x width, and the best milliseconds forward and backward.
local cudnn = require 'cudnn'

local function best(run)
   local least, timer = math.huge, torch.Timer()
   for _ = 1, 7 do
      timer:reset()
      run()
      least = math.min(least, timer:time().real)
   end
   return 1000 * least
end

for _, sizes in ipairs{{50, 1, 128}, {35, 20, 200}, {30, 64, 512}} do
   for _, name in ipairs{'LSTM', 'GRU'} do
      local layer, x = cudnn[name](sizes[3], sizes[3], 2), torch.randn(unpack(sizes)):cuda()
      print(('%s %s %.2f %.2f'):format(name, table.concat(sizes, 'x'),
         best(function() layer:forward(x) end), best(function() layer:backward(x, x) end)))
   end
end
