local backend = require '_backend.settings'
local check = require 'check'
local strided = require 'strided'
local lanes, T, NAN = strided.lanes, torch.Tensor, 0 / 0

local function sumOf(list, term)
   local total = 0
   for _, value in ipairs(list) do total = total + term(value) end
   return total
end

local function same(value) return value end

check.case('sums, products and scans agree with loops', function()
   strided.each(10, 6, 0, 2, function(x, dim, type, sizes)
      local result = strided.random(type, strided.resized(sizes, dim, 1), 0, 9)
      local sums, products = lanes(result:sum(x, dim), dim), lanes(x:prod(dim), dim)
      local runningSums, runningProducts = lanes(x:cumsum(dim), dim), lanes(x:cumprod(dim), dim)
      for row, lane in ipairs(lanes(x, dim)) do
         local sum, product = 0, 1
         for i, value in ipairs(lane) do
            sum, product = sum + value, product * value
            check.equal({runningSums[row][i], runningProducts[row][i]}, {sum, product})
         end
         check.equal({sums[row][1], products[row][1]}, {sum, product})
      end
      check.equal(x:sum(), sumOf(strided.elements(x), same))
   end)
end)

local function firstExtreme(lane, sign)
   local place = 1
   for i, value in ipairs(lane) do
      if value ~= value then return {value, i} end
      if sign * value > sign * lane[place] then place = i end
   end
   return {lane[place], place}
end

check.case('the first NaN, or else the first extreme, wins on every path', function()
   local usual = backend.numpyFrom
   for _, numpyFrom in ipairs{usual, 0} do
      backend.numpyFrom = numpyFrom
      strided.each(15, 80, 0, 30, function(x, dim, type)
         if type == 'Float' then x[x:eq(7)] = NAN end
         for name, sign in pairs{max = 1, min = -1} do
            local values, indices = torch[name](x, dim)
            values, indices = lanes(values, dim), lanes(indices, dim)
            for row, lane in ipairs(lanes(x, dim)) do
               check.equal({values[row][1], indices[row][1]}, firstExtreme(lane, sign))
            end
            check.equal(x[name](x), firstExtreme(strided.elements(x), sign)[1])
         end
      end)
   end
   backend.numpyFrom = usual
end)

check.case('means, variances and norms agree with loops', function()
   for _ = 1, 40 do
      local sizes = strided.sizes(40)
      local x, dim = strided.random('Double', sizes, -9, 9), math.random(#sizes)
      local got = {x:mean(dim), x:var(dim, true), x:std(dim), x:norm(1, dim), x:norm(3, dim)}
      for i, result in ipairs(got) do got[i] = lanes(result, dim) end
      for row, lane in ipairs(lanes(x, dim)) do
         local mean = sumOf(lane, same) / #lane
         local squares = sumOf(lane, function(v) return (v - mean) ^ 2 end)
         local cubes = sumOf(lane, function(v) return math.abs(v) ^ 3 end)
         local wanted = {mean, squares / #lane, math.sqrt(squares / (#lane - 1)),
                         sumOf(lane, math.abs), cubes ^ (1 / 3)}
         for i, value in ipairs(wanted) do check.near(got[i][row][1], value) end
      end
   end
end)

check.case('norms of every order', function()
   local x = T{3, 0, -4}
   check.equal({x:norm(), x:norm(0), x:norm(1), x:norm(math.huge), x:norm(-math.huge)},
               {5, 2, 7, 4, 0})
   check.equal(T{{1, -5}}:norm(math.huge, 2), {{5}})
   check.equal({x:dist(T{0, 0, 0}), x:dist(T{3, 1, 2}, math.huge), x:dist(x, 0)}, {5, 6, 0})
   check.raises('inconsistent tensor size', torch.dist, x, T{1})
end)

check.case('floats are squared in double', function()
   for _, count in ipairs{4, 10000} do
      local x = torch.FloatTensor(count):fill(2 ^ 70)
      check.equal(x:norm(), 2 ^ 70 * math.sqrt(count))
   end
end)

check.case('a large mean does not swallow the variance', function()
   local x = T{1e9 + 1, 1e9 + 2, 1e9 + 3}
   check.equal({x:var(), x:var(1), x:std(1), x:var(true)}, {1, {1}, {1}, 2 / 3})
end)

check.case('the spread of many doubles is that of the same floats', function()
   local x = strided.random('Double', {17, 30, 21}, -9, 9)
   check.near((x + 1e9):var(), x:float():var(), 1e-9)
   for dim = 1, 3 do
      check.near((x + 1e9):var(dim, true), x:float():var(dim, true), 1e-6)
      check.near(x:std(dim), x:float():std(dim), 1e-6)
   end
end)

check.case('a result may be the operand', function()
   local function matrix() return T{{1, 2}, {3, 5}} end
   for _, name in ipairs{'sum', 'prod', 'mean', 'var', 'max', 'min', 'cumsum', 'histc'} do
      local x = matrix()
      check.equal(x[name](x, x, 2), torch[name](matrix(), 2), name)
   end
end)

check.case('renorm scales only the slices that are too long', function()
   local x = T{{3, 4}, {0.3, 0.4}}
   check.near(torch.renorm(x:t(), 2, 2, 1), {{0.6, 0.3}, {0.8, 0.4}}, 1e-7)
   x:renorm(math.huge, 1, 2)
   check.near(x, {{1.5, 2}, {0.3, 0.4}}, 1e-7)
   check.raises('p must be positive', x.renorm, x, 0, 1, 1)
   check.raises('at least 2 dimensions', torch.renorm, T{1}, 2, 1, 1)
end)

check.case('histograms', function()
   check.equal(T{2, 4, 2, 2, 5, 4, NAN, 9}:histc(5, 1, 5), {0, 3, 0, 2, 1})
   check.equal(T{7, 7}:histc(3), {0, 2, 0})
   check.equal(T{{1, 1, 4}, {2, 3, 4}}:bhistc(3), {{2, 0, 1}, {0, 1, 2}})
   check.raises('at least 1', torch.histc, T{1}, 0)
   check.raises('cannot divide the range', torch.histc, T{1, math.huge})
end)

check.case('all, any and equal', function()
   local B = torch.ByteTensor
   check.equal({B{2, 1}:all(), B{2, 0}:all(), B{0, 2}:any(), B{0}:any()},
               {true, false, true, false})
   local x, huge = T{1, 2}, torch.LongTensor{2 ^ 60}
   check.equal({x:equal(T{1, 2}), x:equal(T{{1, 2}}), T{NAN}:equal(T{NAN}), T():equal(T())},
               {true, false, false, true})
   check.equal(huge:equal(huge + 1), false)
end)

check.case('empty tensors and bad dimensions', function()
   check.equal({T():sum(), T():prod(), T():norm(), T():norm(math.huge)}, {0, 1, 0, 0})
   for _, name in ipairs{'mean', 'var', 'max', 'min', 'histc'} do
      check.raises(name .. ': the tensor is empty', torch[name], T())
   end
   local result = T{1, 2, 3}
   check.raises('sum: dimension 2 out of range', torch.sum, result, T{1}, 2)
   check.equal(result, {1, 2, 3})
end)

check.case('large tensors that differ only at one end are not equal', function()
   for _, place in ipairs{1, 3000} do
      local x, y = torch.zeros(3000), torch.zeros(3000)
      y[place] = 1
      check.truthy(x:equal(x:clone()) and not x:equal(y))
   end
end)

check.case('strided rows of any length are summed and compared', function()
   for _, length in ipairs{1, 7, 8, 9, 3001} do
      for _, type in ipairs{'float', 'double', 'int'} do
         local both = torch.range(1, 2 * length):view(length, 2)
         local odd = both[type](both):select(2, 1)
         check.equal({odd:sum(), odd:max(), odd:min()}, {length ^ 2, 2 * length - 1, 1})
         local other = odd:clone()
         check.truthy(odd:equal(other))
         other[length] = 0
         check.truthy(not odd:equal(other))
      end
   end
end)

check.done()
