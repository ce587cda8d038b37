-- Times one workload, and prints its line: name, best seconds, checksum.

-- Weighted by position, so that the right values in the wrong order do not pass.
local function checksum(result)
   if type(result) == 'number' then return result end
   return torch.DoubleTensor():range(1, result:nElement()):sin():dot(result:double())
end

---@param name string
---@param run fun(): number|Tensor
return function(name, run)
   local sum = checksum(run())
   local best, runs, total = math.huge, 0, torch.Timer()
   while runs < 3 or total:time().real < 0.3 do
      local timer = torch.Timer()
      run()
      best, runs = math.min(best, timer:time().real), runs + 1
   end
   io.write(string.format('%s %.6f %.8g\n', name, best, sum))
   collectgarbage()
end
