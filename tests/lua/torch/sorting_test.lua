local check = require 'check'
local strided = require 'strided'
local lanes, T = strided.lanes, torch.Tensor

local function sorted(list, descending)
   local copy = {unpack(list)}
   table.sort(copy, function(a, b) return descending and a > b or not descending and a < b end)
   return copy
end

local function indicesOf(_, indices) return indices end

local function checkSort(x, dim, descending)
   local values, indices = x:sort(dim, descending)
   check.equal(x:gather(dim, indices), values)
   values, indices = lanes(values, dim), lanes(indices, dim)
   for row, lane in ipairs(lanes(x, dim)) do
      check.equal(values[row], sorted(lane, descending))
      check.equal(sorted(indices[row]), torch.range(1, #lane))
   end
end

check.case('sort agrees with table.sort', function()
   strided.each(8, 100, 0, 50, function(x, dim) checkSort(x, dim, math.random(2) == 1) end)
end)

check.case('long lanes of any spread sort', function()
   local noise = torch.randn(3, 700)
   local withInfinities = noise:clone()
   withInfinities[{{}, 1}], withInfinities[{{}, 2}] = -math.huge, math.huge
   local skewed = (noise * 30):exp()
   for _, x in ipairs{noise, noise * 1e-12 + 1, noise * 1e300, skewed, withInfinities} do
      checkSort(x, 2, false)
      checkSort(x:float():t(), 1, true)
   end
end)

check.case('lanes that are in order sort, and so do those that only start so', function()
   for _, size in ipairs{2, 9, 300} do
      for _, sign in ipairs{1, -1} do
         local x = torch.range(1, 900):view(-1, size) * sign
         local row = x:size(1)
         for _, last in ipairs{x[row][size], x[row][size - 1], 0} do
            x[row][size] = last
            checkSort(x, 2, false)
            checkSort(x:long():t(), 1, true)
            check.equal(x:kthvalue(2), x:sort():narrow(2, 2, 1))
            check.equal(x:topk(2, 2, true, true), x:sort(true):narrow(2, 1, 2))
         end
      end
   end
end)

check.case('floats break ties as integers do', function()
   for _, spread in ipairs{5, 20000, 1e7} do
      local x = strided.random('Double', {4, 300}, -spread, spread)
      check.equal(indicesOf(x:float():sort()), indicesOf(x:int():sort()))
      check.equal(indicesOf(x:sort(true)), indicesOf(x:int():sort(true)))
   end
end)

check.case('order statistics agree with a full sort', function()
   strided.each(8, 60, 0, 20, function(x, dim)
      local size = x:size(dim)
      local k, up, down = math.random(size), x:sort(dim), x:sort(dim, true)
      local function agrees(wanted, values, indices)
         check.equal(values, wanted)
         check.equal(x:gather(dim, indices), wanted)
      end
      agrees(up:narrow(dim, k, 1), x:kthvalue(k, dim))
      agrees(up:narrow(dim, math.ceil(size / 2), 1), x:median(dim))
      agrees(up:narrow(dim, 1, k), x:topk(k, dim, false, true))
      agrees(down:narrow(dim, 1, k), x:topk(k, dim, true, true))
      check.equal(x:topk(k, dim, true):sort(dim, true), down:narrow(dim, 1, k))
   end)
end)

check.case('ties give the indices that Torch7 gives', function()
   local x = T(24)
   for i = 1, 24 do x[i] = i * i * 7 % 5 end
   check.equal(indicesOf(x:sort()),
      {10, 20, 5, 15, 24, 21, 19, 16, 14, 1, 11, 6, 9, 4, 18, 23, 22, 3, 2, 13, 17, 7, 8, 12})
   check.equal(indicesOf(x:sort(true)),
      {8, 7, 2, 17, 18, 13, 12, 22, 23, 3, 21, 19, 16, 1, 14, 11, 9, 6, 4, 24, 15, 10, 20, 5})
   check.equal(indicesOf(x:topk(6)), {15, 5, 10, 20, 21, 16})
   check.equal(indicesOf(x:topk(12, true, true)), {13, 23, 8, 7, 17, 12, 2, 3, 22, 18, 9, 6})
   check.equal(indicesOf(x:kthvalue(9)), {14})
   check.equal(indicesOf(x:median()), {4})
   check.equal(indicesOf(x:mode()), {4})
end)

check.case('the top few of a long row are the ones that the full method finds', function()
   local ramp, tied = torch.range(1, 500), torch.randperm(500):div(2):floor()
   local extreme = torch.randn(500)
   extreme[7], extreme[9] = math.huge, -math.huge
   for _, x in ipairs{torch.randn(500), ramp, -ramp, tied, extreme, T(500):fill(math.huge)} do
      for _, largest in ipairs{false, true} do
         for _, k in ipairs{1, 5, 22, 31} do
            local values, indices = x:topk(k, 1, largest, true)
            check.equal(values, x:sort(largest):narrow(1, 1, k))
            check.equal(x:index(1, indices), values)
            check.equal((indices:sort()), (select(2, x:topk(k, 1, largest)):sort()))
         end
      end
   end
end)

check.case('the top few of many rows, of which some have a tie or a near reversal', function()
   for _, kind in ipairs{'float', 'double'} do
      local x = torch.randn(3, 40, 400)
      x[1][2]:abs():mul(-1):narrow(1, 7, 2):copy(T{0, -1 / math.huge})
      x[1][9]:abs():narrow(1, 398, 2):copy(T{-1 / math.huge, 0})
      x[2][5]:range(1, 400):add(torch.randn(400))
      x[2][6]:copy(-x[2][5])
      x[3][1]:fill(-math.huge):narrow(1, 20, 3):normal()
      x[3][40]:mul(1e-42)
      x = x[kind](x)
      for dim, rows in pairs{[3] = x, [1] = x:transpose(1, 3):contiguous()} do
         for _, largest in ipairs{false, true} do
            for _, k in ipairs{1, 2, 20} do
               local values, indices = rows:topk(k, dim, largest, true)
               local _, unsorted = rows:topk(k, dim, largest)
               check.equal(values, rows:sort(dim, largest):narrow(dim, 1, k))
               check.equal(rows:gather(dim, indices), values)
               check.equal((indices:sort(dim)), (unsorted:sort(dim)))
            end
         end
      end
   end
end)

check.case('the mode is the least of the commonest', function()
   check.equal(T{{3, 1, 3, 1, 2}, {5, 4, 5, 5, 4}}:mode(), {{1}, {5}})
end)

check.case('longs beyond 2^53 keep their order', function()
   local x = torch.LongTensor{2, 3, 1, 0}:add(2 ^ 60)
   x[4] = -2 ^ 63
   check.equal(indicesOf(x:sort()), {4, 3, 1, 2})
   check.equal(indicesOf(x:sort(true)), {2, 1, 3, 4})
end)

check.case('NaN loses no element', function()
   local x = torch.randn(200)
   x[x:gt(1)] = 0 / 0
   check.equal(indicesOf(x:sort()):sort(), torch.range(1, 200))
end)

check.case('results may be the operand, or have strides of their own', function()
   local x, indices = T{{3, 1, 2}, {5, 6, 4}}, torch.LongTensor(3, 2):t()
   torch.sort(x, indices, x)
   check.equal({x, indices}, {{{1, 2, 3}, {4, 5, 6}}, {{2, 3, 1}, {3, 1, 2}}})
end)

check.case('bad arguments', function()
   check.raises('k = 3 is out of range', torch.topk, T{1, 2}, 3)
   check.raises('k = 0 is out of range', torch.kthvalue, T{1, 2}, 0)
   check.raises('sort: the tensor is empty', torch.sort, T())
   check.raises('dimension 2 out of range', torch.median, T{1}, 2)
end)

check.case('lanes in several blocks come out as they do alone', function()
   local x = torch.Tensor(2, 300, 13):random(6)
   for dim = 1, 3 do
      for _, call in ipairs{{'sort', true}, {'mode'}, {'median'}} do
         local values, indices = torch[call[1]](x, dim, call[2])
         for _ = 1, 10 do
            local place = {math.random(2), math.random(300), math.random(13)}
            place[dim] = {}
            check.equal({values[place], indices[place]}, {torch[call[1]](x[place], 1, call[2])})
         end
      end
   end
end)

check.done()
