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

check.case('integers that read as NaN keep their bits', function()
   local source = torch.IntTensor(40, 50):random(1000):add(0x7f800000)
   check.equal(source:t():contiguous():t():contiguous(), source)
end)

check.done()
