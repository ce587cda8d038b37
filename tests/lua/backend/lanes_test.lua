-- The kernels that take several lanes at once, against one lane at a time, which is a plain loop.
local check = require 'check'

local function eachShape(body)
   for _, type in ipairs{'torch.FloatTensor', 'torch.DoubleTensor'} do
      -- Each number of whole vectors and of single lanes that can be left over.
      for _, lanes in ipairs{2, 3, 5, 8, 14, 19, 28, 47} do
         for _, size in ipairs{1, 2, 9} do
            local x = torch.randn(lanes, size):mul(3):round():div(2):type(type)
            body(x, 2)
            body(x:t():contiguous(), 1)
         end
      end
   end
end

local function agrees(name, x, dim, tolerance)
   local values, indices = torch[name](x, dim)
   for lane = 1, x:size(3 - dim) do
      local value, index = torch[name](x:select(3 - dim, lane), 1)
      check.near(values:select(3 - dim, lane), value, tolerance, name)
      if index then check.equal(indices:select(3 - dim, lane), index, name) end
   end
end

check.case('products, running totals and spreads', function()
   eachShape(function(x, dim)
      for _, name in ipairs{'prod', 'cumsum', 'cumprod'} do agrees(name, x, dim, 0) end
      if x:size(dim) > 1 then agrees('var', x, dim, 1e-6) agrees('std', x, dim, 1e-6) end
   end)
end)

check.case('spreads and norms along one long lane, of every length and with gaps', function()
   for _, type in ipairs{'torch.FloatTensor', 'torch.DoubleTensor'} do
      for size = 256, 300 do
         local both = torch.range(1, 2 * size):add(1e6):type(type)
         for step, x in ipairs{both:narrow(1, 1, size), both:view(size, 2):select(2, 1)} do
            local variance = step ^ 2 * size * (size + 1) / 12
            check.near({x:var(), x:std()}, {variance, math.sqrt(variance)}, 1e-12)
            check.near(x:norm() ^ 2, (size - 1) * variance + size * x:mean() ^ 2, 1e-12)
         end
      end
   end
end)

check.case('extremes among ties, infinities and NaN', function()
   eachShape(function(x, dim)
      x[x:eq(1)], x[x:eq(-1)], x[x:eq(2)] = math.huge, -math.huge, 0 / 0
      agrees('max', x, dim, 0)
      agrees('min', x, dim, 0)
   end)
end)

check.case('extremes along long rows are those of the same lanes as columns', function()
   for _, type in ipairs{'torch.FloatTensor', 'torch.DoubleTensor'} do
      for size = 32, 75 do
         local x = torch.randn(8, size):mul(2):round():type(type)
         x[2]:fill(-math.huge)
         x[3]:fill(0 / 0)
         x[4][size], x[5][size], x[5][torch.random(size)] = 0 / 0, 0 / 0, 0 / 0
         x[6][size], x[6][size - 1], x[7][1] = math.huge, -math.huge, 0 / 0
         x[8]:zero()[1] = -1 / math.huge
         for _, seek in ipairs{torch.max, torch.min} do
            local values, indices = seek(x:t():contiguous(), 1)
            check.equal({seek(x, 2)}, {values:t(), indices:t()})
            check.equal(1 / seek(x, 2)[8][1], -math.huge)
         end
      end
   end
end)

check.case('a result may have gaps where the operand has none', function()
   local x = torch.randn(3, 5, 20)
   local values, indices = torch.zeros(3, 1, 20, 2), torch.LongTensor(20, 1, 3):transpose(1, 3)
   torch.max(values:select(4, 1), indices, x, 2)
   check.equal({values:select(4, 1), indices}, {x:max(2)})
   check.equal(values:select(4, 2):abs():max(), 0)
end)

check.case('a middle dimension before a short one is as the last would be', function()
   for _, type in ipairs{'torch.FloatTensor', 'torch.LongTensor'} do
      local x = torch.Tensor(70, 5, 4):random(9):type(type)
      for _, some in ipairs{x, x:narrow(3, 1, 3), x:narrow(1, 1, 1):expand(70, 5, 4),
                            x:view(35, 2, 5, 4):permute(4, 3, 1, 2)} do
         local rows = some:transpose(2, 3):contiguous()
         local values, indices = rows:max(3)
         check.equal({some:max(2)}, {values:transpose(2, 3), indices:transpose(2, 3)})
         check.equal(some:cumsum(2), rows:cumsum(3):transpose(2, 3))
         check.equal(some:gather(2, indices:transpose(2, 3)), values:transpose(2, 3))
      end
   end
end)

check.case('the extremes of 64-bit integers are exact', function()
   local x = torch.LongTensor{{2 ^ 60, 2 ^ 60}, {1, 2}}
   x:select(2, 2):add(1)
   check.equal(select(2, x:max(2)), {{2}, {2}})
end)

check.done()
