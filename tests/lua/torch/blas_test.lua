local check = require 'check'
local strided = require 'strided'

local SIZES = {1, 1, 2, 3, 7, 30}
local function size() return SIZES[math.random(#SIZES)] end

-- A view as `strided.random` makes, or one that repeats itself along a dimension.
local function operand(type, ...)
   local t = strided.random(type, {...}, -3, 3)
   if math.random(4) == 1 then return t:narrow(math.random(t:dim()), 1, 1):expandAs(t) end
   return t
end

-- beta * c + alpha * a * b, over tables.
local function reference(beta, c, alpha, a, b)
   c, a, b = c:totable(), a:totable(), b:totable()
   for i, row in ipairs(c) do
      for j = 1, #row do
         row[j] = beta * row[j]
         for k = 1, #b do row[j] = row[j] + alpha * a[i][k] * b[k][j] end
      end
   end
   return c
end

local function column(v) return v:contiguous():view(-1, 1) end

local function forRandomShapes(body)
   for _, type in ipairs{'Short', 'Long', 'Float', 'Double'} do
      for _ = 1, 30 do body(type, size(), size(), size(), math.random(0, 2), math.random(3)) end
   end
end

check.case('matrix products match plain loops', function()
   forRandomShapes(function(type, m, k, n, beta, alpha)
      local a, b, c = operand(type, m, k), operand(type, k, n), strided.random(type, {m, n}, -3, 3)
      local wanted = reference(beta, c, alpha, a, b)
      check.equal(torch.mm(a, b), reference(0, c, 1, a, b))
      check.equal(torch.addmm(beta, c, alpha, a, b), wanted)
      check.equal(c:addmm(beta, alpha, a, b), wanted)
   end)
end)

check.case('middling products match plain loops, whichever way each matrix lies', function()
   for _, type in ipairs{'Float', 'Double'} do
      for _ = 1, 40 do
         local m, k, n = math.random(8, 40), math.random(8, 40), math.random(8, 40)
         local a, b = operand(type, m, k), operand(type, k, n)
         local c, beta = strided.random(type, {m, n}, -3, 3), math.random(0, 2)
         local wanted = reference(beta, c, -2, a, b)
         check.equal(c:addmm(beta, -2, a, b), wanted)
      end
   end
end)

check.case('products with vectors match plain loops', function()
   forRandomShapes(function(type, m, n, _, beta, alpha)
      local a, x, y = operand(type, m, n), operand(type, n), operand(type, m)
      local wanted = reference(beta, column(y), alpha, a, column(x))
      check.equal(column(torch.addmv(beta, y, alpha, a, x)), wanted)
      check.equal(column(a * x), reference(0, column(y), 1, a, column(x)))
      local c = strided.random(type, {m, n}, -3, 3)
      check.equal(torch.ger(y, x), reference(0, c, 1, column(y), column(x):t()))
      check.equal(a:dot(c), reference(0, torch.zeros(1, 1), 1, column(a):t(), column(c))[1][1])
      wanted = reference(beta, c, alpha, column(y), column(x):t())
      check.equal(c:addr(beta, alpha, y, x), wanted)
   end)
end)

check.case('batched products match plain loops', function()
   forRandomShapes(function(type, m, k, n, beta, alpha)
      local batch = math.random(3)
      local a, b = operand(type, batch, m, k), operand(type, batch, k, n)
      local c, products = strided.random(type, {batch, m, n}, -3, 3), torch.bmm(a, b)
      check.equal(torch.addbmm(beta, c[1], alpha, a, b), c[1] * beta + products:sum(1) * alpha)
      local before = c:clone()
      c:baddbmm(beta, alpha, a, b)
      for i = 1, batch do
         check.equal(products[i], reference(0, before[i], 1, a[i], b[i]))
         check.equal(c[i], reference(beta, before[i], alpha, a[i], b[i]))
      end
   end)
end)

check.case('beta = 0 discards NaN', function()
   for _, n in ipairs{2, 9, 140} do
      local a, v = torch.ones(n, n), torch.ones(n)
      local function spoilt(...) return torch.Tensor(...):fill(0 / 0) end
      check.equal(spoilt(n, n):addmm(0, 1, a, a):sum(), n ^ 3)
      check.equal(spoilt(n):addmv(0, 1, a, v):sum(), n ^ 2)
      check.equal(spoilt(n, n):addr(0, 1, v, v):sum(), n ^ 2)
      check.equal(spoilt(1, n, n):bmm(a:view(1, n, n), a:view(1, n, n)):sum(), n ^ 3)
   end
end)

check.case('a result may be an operand', function()
   for _, n in ipairs{2, 30} do
      local a = strided.random('Double', {n, n}, -3, 3)
      local x, wanted = a:clone(), reference(0, a, 1, a, a)
      check.equal(x:mm(x, x), wanted)
      check.equal(x:copy(a):addmm(x, x), reference(1, a, 1, a, a))
      check.equal(torch.addmm(x:copy(a), 2, a, x, x:t()), reference(2, a, 1, a, a:t()))
      check.equal(x:copy(a)[1]:mv(x, x[1]), a * a[1])
      check.equal(x:copy(a):ger(x[1], x[2]), torch.ger(a[1], a[2]))
      check.equal(x:copy(a):addbmm(x:view(1, n, n), x:view(1, n, n)), reference(1, a, 1, a, a))
   end
end)

check.case('long integers stay exact, and a dot product does not wrap', function()
   local big = torch.LongTensor{{2 ^ 31 + 1}}
   check.equal(torch.mm(big, big):remainder(2 ^ 20), {{1}})
   check.equal(torch.ByteTensor{200, 200}:dot(torch.ByteTensor{2, 2}), 800)
end)

check.case('large integer products wrap and stay exact as small ones do', function()
   for type, most in pairs{Byte = 255, Short = 2 ^ 15 - 1, Int = 2 ^ 20, Long = 2 ^ 30} do
      local least = type == 'Byte' and 0 or -most
      local a = strided.random(type, {70, 65}, least, most)
      local b = strided.random(type, {65, 66}, least, most)
      local c = strided.random(type, {70, 66}, least, most)
      local byRows = c:clone()
      for i = 1, 70 do byRows[i]:addmv(3, 2, b:t(), a[i]) end
      check.truthy(c:addmm(3, 2, a, b):equal(byRows), type)
   end
end)

check.case('equal operands give equal bits, wherever they were allocated', function()
   local a = torch.randn(13, 13)
   local dot, u = a:dot(a), torch.svd(a)
   for i = 1, 20 do
      torch.ByteTensor(3 * i):fill(1) -- shifts the next allocation
      check.equal({a:clone():dot(a:clone()), (torch.svd(a))}, {dot, u})
   end
end)

check.case('match gives squared distances', function()
   local a, b = torch.Tensor{{0, 0}, {1, 2}}, torch.Tensor{{3, 1, 0}, {4, 2, 1}}:t()
   check.equal(torch.match(a, b, 2), {{50, 10, 2}, {16, 0, 4}})
   check.raises('same inner vector dim', torch.match, a, b:t())
end)

check.case('sizes and types that do not fit change nothing', function()
   local c, a, v = torch.ones(2, 2), torch.ones(2, 3), torch.ones(2)
   check.raises('size mismatch', c.mm, c, a, a)
   check.raises('size mismatch', c.addmm, c, a:t(), a)
   check.raises('size mismatch', c.addr, c, 0, 1, v, a[1])
   check.raises('size mismatch', torch.mv, a, v)
   check.raises('size mismatch', torch.bmm, torch.ones(2, 2, 2), torch.ones(3, 2, 2))
   check.raises('inconsistent tensor size', torch.dot, c, a)
   check.raises('invalid arguments', c.mm, c, a, a:t():float())
   check.raises('cannot multiply', require('_ops.blas').gemm, c, 0, 1, a, a:t():float())
   check.equal(c, {{1, 1}, {1, 1}})
end)

check.done()
