-- Blocks that are used again, and shapes that are forgotten.
local check = require 'check'

check.case('a block that is used again reads as zeros, also when its storage grows', function()
   for size = 5000, 9000, 97 do
      torch.DoubleTensor(size):fill(1)
      if size % 5 == 0 then collectgarbage() end
      local t = torch.DoubleTensor(size - 300)
      check.equal(t:sum(), 0)
      check.equal(t:resize(size):sum(), 0)
   end
end)

check.case('blocks in use are not handed out', function()
   local held = {}
   for i = 1, 600 do
      held[i % 23 + 1] = torch.FloatTensor(2000 + i * 37 % 5000):fill(i % 23)
      if i % 40 == 0 then collectgarbage() end
   end
   for i, t in ipairs(held) do check.equal({t:min(), t:max()}, {i - 1, i - 1}) end
end)

check.case('a very large block is used again once its size recurs, but not as zeros', function()
   local source, addresses = torch.ByteTensor(70 * 2 ^ 20):fill(3), {}
   for round = 1, 4 do
      addresses[round] = (function() return source:clone():storage()._address end)()
      collectgarbage()
   end
   check.equal(addresses[4], addresses[3])
   check.equal(torch.ByteTensor(source:size()):max(), 0)
end)

check.case('new sizes leave nothing behind for good', function()
   jit.off() -- compiled traces live in the same heap
   local x, peaks = torch.zeros(300, 300), {0, 0}
   for rows = 1, 300 do
      for columns = 1, 100 do x:sub(1, rows, 1, columns):add(1):sum(1) end
      if rows % 10 == 0 then
         collectgarbage()
         local half = rows <= 150 and 1 or 2
         peaks[half] = math.max(peaks[half], collectgarbage('count'))
      end
   end
   jit.on()
   check.equal(x[1][1], 30000)
   check.truthy(peaks[2] < peaks[1] + 4096)
end)

check.case("a memory file's spare room never shows what was there before", function()
   local function written(piece)
      for size = 1e5, 2e6, 5e4 do torch.CharTensor(size):fill(7) end
      require('_tensor.blocks').collect()
      local storage = torch.CharStorage(1)
      local file = torch.MemoryFile(storage):binary()
      file:writeString(piece)
      return file, storage
   end
   local function total(storage) return torch.CharTensor(storage):sum() end
   local ones = ('\1'):rep(100000)
   local file, storage = written(ones)
   check.equal(total(storage), #ones)
   check.equal(total(file:storage():resize(140000)), #ones)
   file, storage = written(ones)
   storage:resize(10)
   file:writeString(ones)
   check.equal(total(storage), 10 + #ones)
end)

check.done()
