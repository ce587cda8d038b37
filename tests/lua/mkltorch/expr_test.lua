local check = require 'check'
local E = require('mkltorch').expr

check.case('every mode agrees with the unfused calls', function()
   for _, size in ipairs{3, 300} do
      local a, b = torch.rand(size, size), torch.rand(size, size):t()
      local value = torch.cmul(a, b):exp():add(1)
      for mode, method in pairs{['='] = 'copy', ['+='] = 'add', ['-='] = 'csub', ['*='] = 'cmul',
                                ['/='] = 'cdiv'} do
         local result, wanted = a + 1, a + 1
         E.assign(result, E.exp(E(a) * b) + 1, mode)
         check.near(result:dist(wanted[method](wanted, value)), 0, 1e-10, mode)
      end
   end
end)

check.case('tensors and numbers may stand on either side', function()
   local a = torch.FloatTensor{1, 2, 4}
   check.equal(E.assign(a.new(), a * E(a) - 8 / E(a) + (-E(a)) ^ 2), {-6, 4, 30})
   check.equal(E.assign(a.new(), E.where(E.gt(a, 1), E.clamp(a, 0, 3), -1)), {-1, 2, 3})
   check.equal(E.assign(a, 5), {5, 5, 5})
end)

check.case('reduce keeps one dimension', function()
   local x = torch.range(1, 24):view(2, 3, 4)
   check.equal(E.reduce(x.new(), E(x) * 2, 2, 'sum', 0.25), {34, 50, 66})
   check.equal(E.reduce(torch.zeros(1, 4), -E(x), 3, 'max'), {{-1, -2, -3, -4}})
   check.equal(E.reduce(x[{{}, 1, 1}], x, 1), {78, 222})
end)

check.case('nothing is written when the shapes or types are wrong', function()
   local result, a = torch.zeros(2, 3), torch.ones(2, 3)
   check.raises('size mismatch, 2x3 and 3x2', E.assign, result, E(a) + a:t())
   check.raises('the destination is 2x3', E.assign, result, torch.ones(6))
   check.raises('got a FloatTensor', E.assign, result, E(a) + a:float())
   check.raises('the mode is %=', E.assign, result, a, '%=')
   check.raises('dimension 3 out of range', E.reduce, result, a, 3)
   check.raises('the destination is 2x3', E.reduce, result, a, 1)
   check.raises("can be 'sum' or 'max'", E.reduce, result, a, 1, 'mean')
   check.raises('float and double', E.assign, a:int(), a:int())
   check.raises('th()', E, a:mkl())
   check.equal(result, torch.zeros(2, 3))
end)

check.case('the largest expression runs, and a larger one is refused', function()
   local expression, wanted = E(torch.zeros(20)), 0
   for _ = 1, 15 do
      expression, wanted = E.sigmoid(expression + torch.ones(20)), 1 / (1 + math.exp(-wanted - 1))
   end
   expression = E.clamp(expression, 0, 1) * 2
   check.near(E.assign(torch.Tensor(), expression)[7], 2 * wanted)
   check.raises('at most 32 operations', E.assign, torch.Tensor(), expression + 1)
end)

check.case('a destination that overlaps an operand gets the mathematical value', function()
   for _, n in ipairs{3, 40, 130} do
      local square = torch.range(1, n * n):view(n, n)
      local wanted = square + square:t()
      check.equal(E.assign(square, E(square) + square:t()), wanted)
      local row = torch.range(1, n * n)
      local head, tail = row:narrow(1, 1, n * n - 1), row:narrow(1, 2, n * n - 1)
      wanted = head + tail
      check.equal(E.assign(tail, head, '+='), wanted)
      wanted = square - square:narrow(1, 1, 1):expand(n, n)
      check.equal(E.assign(square, square:narrow(1, 1, 1):expand(n, n), '-='), wanted)
   end
   check.equal(E.assign(torch.ones(1):expand(4), 1, '+='), torch.Tensor(4):fill(2))
end)

check.case('a plain tensor can be raised to an expression, but not to a number', function()
   check.equal(E.assign(torch.Tensor(), torch.Tensor{2} ^ E(torch.Tensor{3})), torch.Tensor{8})
   check.raises('cannot compute', function() return torch.Tensor{2} ^ 3 end)
end)

check.done()
