-- Copies between tensors whose contiguous dimensions differ, against a copy through another type.
local check = require 'check'
local random = math.random

-- A view of these sizes in a random order of memory, inside a larger tensor.
local function permuted(name, sizes)
   local order, stored, back = torch.randperm(#sizes):totable(), {}, {}
   for d, source in ipairs(order) do stored[d], back[source] = sizes[source] + random(0, 1), d end
   local whole = torch[name .. 'Tensor'](unpack(stored)):random(1000)
   local view = whole:permute(unpack(back))
   for d, size in ipairs(sizes) do view = view:narrow(d, 1, size) end
   return view, whole
end

check.case('any sizes, batches and threads, and nothing is written outside', function()
   for trial = 1, 150 do
      torch.setnumthreads(random(3))
      local name = ({'Float', 'Double', 'Int', 'Long'})[random(4)]
      local most = trial % 10 == 0 and 500 or 70
      local sizes = {random(most), random(most), trial % 3 == 0 and random(7) or nil}
      local source, destination, whole = permuted(name, sizes), permuted(name, sizes)
      local outside = whole:sum() - destination:sum()
      destination:copy(source)
      check.truthy(destination:short():equal(source:short()), table.concat(sizes, 'x'))
      check.equal(whole:sum() - destination:sum(), outside)
   end
end)

check.case('a change of type gives what it would without transposing', function()
   local names = {'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double'}
   for _, from in ipairs(names) do
      for _, to in ipairs(names) do
         for _, sizes in ipairs{{1, 256, random(64, 300)}, {9, 41, 47}, {2, 250, 301}} do
            local source = torch[from .. 'Tensor'](sizes[1], sizes[3], 256):random(1000)
            local whole = torch[to .. 'Tensor'](sizes[1], sizes[2], sizes[3] + 1):random(9)
            local destination = whole:narrow(3, 1, sizes[3])
            source = source:transpose(2, 3):narrow(2, 1, sizes[2])
            if from == 'Long' or from == 'Int' then source:mul(1000003) end
            local wanted = whole:clone()
            local inside = wanted.new(wanted:storage(), 1, destination:size(), destination:stride())
            local flat = source.new(source:nElement())
            local count = 0
            source:apply(function(value) count = count + 1; flat[count] = value end)
            flat, count = flat:typeAs(wanted), 0
            inside:apply(function() count = count + 1; return flat[count] end)
            destination:copy(source)
            check.truthy(whole:equal(wanted), from .. ' to ' .. to)
         end
      end
   end
end)

check.case('a column that is repeated is not taken for a transposed matrix', function()
   local loops = require('_backend.simd.transpose').loops
   for _, name in ipairs{'Byte', 'Float'} do
      local column = torch[name .. 'Tensor'](128, 1):random(100)
      local wide = column.new(128, 256)
      check.equal(loops(wide, column:expandAs(wide), 4), nil)
      check.equal(wide:copy(column:expandAs(wide)):narrow(2, 256, 1), column)
   end
end)

check.case('integers that read as NaN keep their bits', function()
   local source = torch.IntTensor(40, 50):random(1000):add(0x7f800000)
   check.equal(source:t():contiguous():t():contiguous(), source)
end)

check.case('long rows that cross those of an operand go in strips, if they divide', function()
   for _, length in ipairs{640, 1000, 1009} do
      local count = 2 * length * 520
      local x = torch.range(1, count):view(2, length, 520):transpose(2, 3)
      local wanted = x:contiguous()
      check.truthy(x:int():equal(wanted:int()), 'a cast')
      check.truthy(wanted:clone():add(x):equal(wanted * 2), 'an operand')
      local crossed = torch.Tensor(2, length, 520):transpose(2, 3)
      check.truthy(crossed:add(wanted):equal(wanted), 'the result')
   end
end)

check.case('reals become the low bits of their whole parts', function()
   local reals = torch.range(-300, 300, 0.75)
   for _, name in ipairs{'byte', 'int'} do
      local wanted = torch.Tensor(reals:size())
      for i = 1, reals:size(1) do
         local whole = math.modf(reals[i])
         wanted[i] = name == 'byte' and whole % 256 or whole
      end
      for _, x in ipairs{reals, reals:float(), reals:repeatTensor(2, 1):t():clone():select(2, 1)} do
         check.truthy(x[name](x):double():equal(wanted), name)
      end
   end
end)

check.done()
