-- Every back end of `map` and `fold`, against the same formula written as a Lua function.
local check = require 'check'
local backend = require '_backend.settings'
local fold = require '_ops.fold'
local map = require '_ops.map'
local random = math.random

local function indicator(truth) return truth and 1 or 0 end

local FORMULAS = {
   {'x', function(x) return x end},
   {'x + s * y', function(x, y, s) return x + s * y end},
   {'-abs(x) / (1 + y * y)', function(x, y) return -math.abs(x) / (1 + y * y) end},
   {'where(gt(x, 0), y, s * y)', function(x, y, s) return x > 0 and y or s * y end},
   {'where(floor(x), ceil(y), trunc(s))', function(x, y)
      return math.floor(x) ~= 0 and math.ceil(y) or 1
   end},
   {'min(x, s) + max(y, 0.25)', function(x, y, s) return math.min(x, s) + math.max(y, 0.25) end},
   {'le(x, y)', function(x, y) return indicator(x <= y) end, 'Byte'},
   {'exp(x)', math.exp},
   {'tanh(x * y) + 1 / (1 + exp(-x))', function(x, y)
      return math.tanh(x * y) + 1 / (1 + math.exp(-x))
   end},
   {'sqrt(abs(x)) ^ s', function(x, _, s) return math.sqrt(math.abs(x)) ^ s end},
   {'local d = x - y return d * d + d', function(x, y) return (x - y) * (x - y) + (x - y) end},
}

local function randomSizes(large)
   local sizes = {}
   for d = 1, random(1, 4) do sizes[d] = random(1, 5) end
   local long = random(#sizes)
   sizes[long] = 1
   sizes[long] = large and math.ceil(40000 / torch.Tensor(unpack(sizes)):nElement())
      or random(1, 40)
   return sizes
end

-- A tensor of these sizes that may be narrowed, stepped, transposed or (if allowed) expanded.
local function randomView(name, sizes, mayExpand)
   local strides, span, order = {}, random() < 0.2 and 2 or 1, {}
   for d = 1, #sizes do order[d] = #sizes + 1 - d end
   if random() < 0.3 then table.insert(order, 1, table.remove(order, random(#order))) end
   for _, d in ipairs(order) do
      strides[d] = mayExpand and random() < 0.15 and 0 or span
      if strides[d] > 0 then span = span * sizes[d] + (random() < 0.3 and 3 or 0) end
   end
   local storage = torch[name .. 'Storage'](span + 1)
   for i = 1, span + 1 do storage[i] = random(-32, 32) / 16 end
   return torch[name .. 'Tensor'](storage, 2, torch.LongStorage(sizes), torch.LongStorage(strides))
end

local function elements(t)
   local list = {}
   t:apply(function(value) list[#list + 1] = value end)
   return list
end

local function eachCase(body)
   for _, entry in ipairs(FORMULAS) do
      for trial = 1, 24 do
         backend.numpyFrom = trial % 2 == 0 and 1 or 8192
         local name, sizes = trial % 4 < 2 and 'Float' or 'Double', randomSizes(trial > 22)
         local x, y = randomView(name, sizes, true), randomView(name, sizes, true)
         if trial % 6 == 0 then y = y:contiguous():view(-1) end
         local xs, ys, values = elements(x), elements(y), {}
         for i = 1, #xs do values[i] = entry[2](xs[i], ys[i], 1.5) end
         body(entry, name, sizes, x, y, values,
              ('%s on %s %s'):format(entry[1], name, table.concat(sizes, 'x')))
      end
   end
end

check.case('map agrees with a plain loop on any views', function()
   eachCase(function(entry, name, sizes, x, y, values, label)
      local result = randomView(entry[3] or random() < 0.7 and name or random() < 0.5 and 'Float'
         or 'Double', sizes)
      local before = torch[torch.type(result):sub(7)](result:storage()):clone()
      map('x, y; s', entry[1])(result, x, y, 1.5)
      check.near(elements(result), values, 1e-5, label)
      local original = before.new(before:storage(), 2, result:size(), result:stride())
      result:copy(original)
      check.equal(result:storage(), before, label .. ', outside the result,')
   end)
end)

local REDUCERS = {sum = function(a, b) return a + b end, max = math.max, min = math.min}

check.case('fold agrees with a plain loop, over all and by groups', function()
   eachCase(function(entry, name, sizes, x, y, values, label)
      local reducer, groups = ({'sum', 'sum', 'max', 'min'})[random(4)], 1
      for d = 1, random(0, #sizes) do groups = groups * sizes[d] end
      local wanted, each = {}, #values / groups
      for i, value in ipairs(values) do
         local group = math.ceil(i / each)
         wanted[group] = wanted[group] and REDUCERS[reducer](wanted[group], value) or value
      end
      local kernel, result = fold('x, y; s', entry[1], reducer), randomView(name, {groups})
      kernel(result, x, y, 1.5)
      check.near(result, wanted, 1e-5 + each * 1e-7, reducer .. ' of ' .. label)
      if groups == 1 then
         check.near(kernel(false, x, y, 1.5), wanted[1], 1e-5 + each * 1e-7, label)
      end
   end)
end)

check.case('a NaN anywhere reaches a maximum or minimum', function()
   for _, count in ipairs{1, 7, 8, 9, 35} do
      for position = 1, count do
         local x = torch.FloatTensor(count):fill(1)
         x[position] = 0 / 0
         check.equal({fold('x', 'x', 'max')(false, x), fold('x', 'x', 'min')(false, x:double())},
                     {0 / 0, 0 / 0})
      end
   end
end)

check.case('threads that share out rows join their totals', function()
   for _, columns in ipairs{5, 512, 513, 2048, 2049} do
      local x = torch.FloatTensor(math.ceil(2 ^ 18 / columns), columns):random(99)
      x[{-1, 2}] = 0 / 0
      for _, reducer in ipairs{'sum', 'max'} do
         local kernel = fold('x', 'x', reducer)
         local got, wanted = torch.ones(columns), torch.ones(columns)
         kernel(got, x:t())
         kernel(wanted, x:t():contiguous())
         check.equal(got, wanted)
      end
   end
end)

check.case('threads that would write side by side agree with those that do not', function()
   local orders = {{1, 3, 2}, {2, 1, 3}, {2, 3, 1}, {3, 1, 2}, {3, 2, 1}}
   for _, sizes in ipairs{{2000, 4, 20}, {8, 40, 500}, {4, 16, 2048}, {8, 6000, 3}} do
      for _, name in ipairs{'Float', 'Double', 'Int'} do
         local cube = torch[name .. 'Tensor'](unpack(sizes)):random(-99, 99)
         for _, order in ipairs(orders) do
            local x = cube:permute(unpack(order))
            local plain = x:contiguous()
            check.equal(torch.add(plain, x), plain * 2)
            for _, groups in ipairs{x:size(1), x:size(1) * x:size(2)} do
               for _, kernel in ipairs{fold('x', 'x', 'sum'), fold('x', 'x', 'min')} do
                  local got, wanted = torch.ones(groups), torch.ones(groups)
                  kernel(got, x)
                  kernel(wanted, plain)
                  check.equal(got, wanted)
               end
            end
         end
      end
   end
end)

check.case('floats are summed in double', function()
   check.equal(fold('x', 'x', 'sum')(false, torch.FloatTensor(100001):fill(16777215)),
               16777215 * 100001)
   check.equal(fold('x', 'x', 'prod')(false, torch.FloatTensor(200):fill(2)), 2 ^ 200)
end)

check.case('many operands, and more live values than there are registers', function()
   local names, operands, nested = {}, {}, '0'
   for i = 1, 20 do
      names[i], operands[i] = 'x' .. i, torch.Tensor(19):fill(i)
      nested = ('(x%d * 2) + (%s)'):format(i, nested)
   end
   for _, text in ipairs{'2 * (' .. table.concat(names, ' + ') .. ')', nested} do
      local result = torch.Tensor(19)
      map(table.concat(names, ', '), text)(result, unpack(operands))
      check.equal(result, torch.Tensor(19):fill(420))
   end
end)

check.case('a partial overlap runs in order at every size', function()
   for _, count in ipairs{4, 100, 100000} do
      local x = torch.ones(count + 1)
      x:narrow(1, 2, count):add(x:narrow(1, 1, count))
      check.equal(x[count + 1], count + 1)
      local cell = torch.zeros(1)
      cell:expand(count):add(1)
      check.equal(cell[1], count)
   end
end)

check.case('operands of another count or type are refused', function()
   local kernel = map('x, y', 'x + y')
   check.raises('inconsistent tensor size', kernel, torch.ones(2), torch.ones(2), torch.ones(3))
   check.raises('got a torch.FloatTensor', kernel, torch.ones(2), torch.ones(2),
                torch.ones(2):float())
   check.raises('cannot reduce', fold('x', 'x', 'sum'), torch.ones(2), torch.ones(3))
   check.raises('exp is not defined for a torch.IntTensor', map('x', 'exp(x)'), torch.IntTensor(1),
                torch.IntTensor(1))
end)

check.case('powers of zeros, negatives and infinities are those of C', function()
   local values = {0, -1 / math.huge, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 2 ^ 24 - 1, -2 ^ 60,
                   2 ^ -24 - 1, math.huge, -math.huge, 0 / 0}
   for _, class in ipairs{torch.FloatTensor, torch.DoubleTensor} do
      local row, n = class{values}, #values
      local bases, exponents = row:expand(n, n):contiguous(), row:t():expand(n, n)
      for _, got in ipairs{torch.cpow(bases, exponents), torch.cpow(exponents, bases):t()} do
         for i = 1, n do
            for j = 1, n do
               -- One element is too few for vector code.
               local wanted = class{values[j]}:cpow(class{values[i]})[1]
               local isSame = got[i][j] == wanted and 1 / got[i][j] == 1 / wanted
               check.truthy(isSame or math.abs(got[i][j] / wanted - 1) < 1e-6
                               or wanted ~= wanted and got[i][j] ~= got[i][j], i .. ', ' .. j)
            end
         end
      end
   end
end)

check.case('integers compare rightly at the ends of their range, in rows of any length', function()
   for class, limit in pairs{[torch.LongTensor] = 2 ^ 63, [torch.IntTensor] = 2 ^ 31} do
      local ends = class{-limit, -limit / 2, -1, 0, 1, limit / 2, limit - limit / 2 ^ 30}
      for _, width in ipairs{3, 32, 101} do
         local function drawn()
            local picks = torch.LongTensor(100 * (width + 1)):random(7)
            return ends:index(1, picks):view(100, -1):narrow(2, 1, width)
         end
         local x, y = drawn(), drawn()
         for _, name in ipairs{'lt', 'le', 'gt', 'ge', 'eq', 'ne', 'cmin', 'cmax'} do
            local wanted = torch[name](x:double(), y:double())
            check.truthy(torch[name](x, y):double():equal(wanted:double()), name)
         end
         check.equal(x:gt(0):sum(2):double(), x:gt(0):double():sum(2))
      end
   end
end)

check.done()
