-- The kernels that work in general registers, against one short lane at a time, which is a loop.
local check = require 'check'
require 'nn'
torch.setnumthreads(2)

local INTEGERS = {'Byte', 'Char', 'Short', 'Int', 'Long'}

-- Each remainder of the unrolling, several runs of lanes, and enough for threads.
local function eachShape(types, body)
   for _, name in ipairs(types) do
      for _, sizes in ipairs{{600, 1, 1}, {300, 1, 2}, {9, 20, 3}, {9, 20, 4}, {2, 17, 18},
                             {3, 11, 19}, {1, 900, 40}} do
         local x = torch.LongTensor(unpack(sizes)):random(-2 ^ 31, 2 ^ 31 - 2):mul(2 ^ 20 + 1)
         body(x:type('torch.' .. name .. 'Tensor'))
         body(x:transpose(1, 3):contiguous():type('torch.' .. name .. 'Tensor'):transpose(1, 3))
      end
   end
end

local function eachLane(x, visit)
   for i = 1, x:size(1) do
      for j = 1, x:size(2), 7 do visit(function(t) return t[i][j] end) end
   end
end

local function same(got, wanted) check.truthy(got:equal(wanted)) end

check.case('running totals wrap, and the first of equal extremes wins', function()
   eachShape(INTEGERS, function(x)
      for _, values in ipairs{x, torch.remainder(x, 5):add(1)} do
         for _, name in ipairs{'cumsum', 'cumprod', 'max', 'min'} do
            local results, places = torch[name](values, 3)
            eachLane(x, function(lane)
               local result, place = torch[name](lane(values), 1)
               same(lane(results), result)
               if place then same(lane(places), place) end
            end)
         end
      end
   end)
end)

check.case('gather and scatter move every type, and the last of equal indices wins', function()
   eachShape({'Float', 'Double', unpack(INTEGERS)}, function(x)
      local index = torch.LongTensor(x:size(1), x:size(2), x:size(3) + 2):random(x:size(3))
      local source = torch.LongTensor(x:size(1), x:size(2), x:size(3) + 3):random(99):typeAs(x)
      local gathered, scattered = x:gather(3, index), x:clone():scatter(3, index, source)
      eachLane(x, function(lane)
         same(lane(gathered), lane(x):gather(1, lane(index)))
         same(lane(scattered), lane(x):clone():scatter(1, lane(index), lane(source)))
      end)
   end)
end)

check.case('lanes are found in any order of dimensions, however threads share them', function()
   for _, sizes in ipairs{{700, 3, 8, 2}, {3, 2, 5000, 2}, {5, 7, 6, 4}, {2, 3, 2, 3000}} do
      for _ = 1, 6 do
         local dim, order = math.random(4), torch.randperm(4):totable()
         local whole = torch.LongTensor(sizes[1], sizes[2] + math.random(0, 1), unpack(sizes, 3))
         local x = whole:random(99):narrow(2, 1, sizes[2]):permute(unpack(order))
         local index = x:clone():random(x:size(dim))
         local function inRows(t) return t:transpose(dim, 4):contiguous() end
         same(inRows(x:cumsum(dim)), inRows(x):cumsum(4))
         same(inRows(x:gather(dim, index)), inRows(x):gather(4, inRows(index)))
         for _, source in ipairs{x * 2, -7} do
            local wanted = inRows(x):clone()
            wanted:scatter(4, inRows(index), source == -7 and source or inRows(source))
            same(inRows(x:scatter(dim, index, source)), wanted)
         end
      end
   end
end)

check.case('lanes that share their memory are written in order', function()
   local row, source = torch.zeros(1, 4), torch.range(1, 80000):view(20000, 4)
   local index = torch.LongTensor{{1, 2, 3, 4}}:expand(20000, 4)
   same(row:expand(20000, 4):scatter(2, index, source)[1], source[20000])
end)

check.case('one bad index or label among many is named', function()
   for _, bad in ipairs{0, -1, 6, -2 ^ 63, 2 ^ 32 + 1} do
      local index = torch.LongTensor(1, 50, 50):fill(5)
      index[1][40][3] = bad
      check.raises('index out of range', function() torch.zeros(1, 50, 5):gather(3, index) end)
      check.raises('target 1953 is', function()
         nn.SpatialClassNLLCriterion():forward(torch.zeros(1, 5, 50, 50), index)
      end)
   end
   local target = torch.ones(1, 50, 50)
   target[1][1][2] = 0 / 0
   check.raises('target 2 is', function()
      nn.SpatialClassNLLCriterion():forward(torch.zeros(1, 5, 50, 50), target)
   end)
end)

check.case("the number of threads changes no bit of a picture's loss", function()
   local scores, target = torch.randn(2, 3, 200, 200), torch.ByteTensor(2, 200, 200):random(3)
   local shared = nn.SpatialClassNLLCriterion():forward(scores, target)
   torch.setnumthreads(1)
   check.equal(nn.SpatialClassNLLCriterion():forward(scores, target), shared)
   check.near(shared, -scores:gather(2, target:long():view(2, 1, 200, 200)):mean(), 1e-12)
end)

check.done()
