local check = require 'check'
local strided = require 'strided'
local T = torch.Tensor

check.case('cat joins the lanes of views', function()
   strided.each(8, 10, 0, 99, function(x, dim, type, sizes)
      local y = strided.random(type, strided.resized(sizes, dim, math.random(4)), 0, 99)
      local wanted, tails = strided.lanes(x, dim), strided.lanes(y, dim)
      for row, lane in ipairs(wanted) do
         for _, value in ipairs(tails[row]) do table.insert(lane, value) end
      end
      check.equal(strided.lanes(torch.cat(x, y, dim), dim), wanted)
      check.equal(strided.lanes(torch.cat({x, x.new(), y}, dim), dim), wanted)
   end)
end)

check.case('cat adds missing dimensions and skips empty tensors', function()
   check.equal(torch.cat(T{1, 2}, T{3, 4}, 2), {{1, 3}, {2, 4}})
   check.equal(torch.cat{T{1, 2}, T{{3, 4}, {5, 6}}}, {{1, 3, 4}, {2, 5, 6}})
   check.equal(torch.cat(T(), T{1}), {1})
   check.equal(torch.cat(T(), T()):dim(), 0)
end)

check.case('cat checks before it writes, and may grow an operand', function()
   local x = T{{1}, {2}}
   check.raises('cannot join 2x1 and 3', torch.cat, x, x, T{1, 2, 3}, 2)
   check.raises('invalid dimension 0', torch.cat, x, x, 0)
   check.equal(x:cat(x, x + 2, 2), {{1, 3}, {2, 4}})
end)

check.case('diagonals and triangles agree with loops', function()
   for _, type in ipairs(strided.TYPES) do
      for k = -2, 3 do
         local x = strided.random(type, {3, 4}, 1, 9)
         local lower, upper, diagonal = x:totable(), x:totable(), {}
         for i = 1, 3 do
            for j = 1, 4 do
               if j - i > k then lower[i][j] = 0 end
               if j - i < k then upper[i][j] = 0 end
               if j - i == k then table.insert(diagonal, x[i][j]) end
            end
         end
         check.equal({x:tril(k), x:triu(k), x:diag(k)}, {lower, upper, diagonal})
         check.equal(x:trace(), x[1][1] + x[2][2] + x[3][3])
         check.equal(x:tril(x, k), lower)
      end
   end
end)

check.case('diag builds a matrix from a vector', function()
   local x = T{1, 2}
   check.equal(x:diag(x, -1), {{0, 0, 0}, {1, 0, 0}, {0, 2, 0}})
   check.raises('has no diagonal 3', torch.diag, x, 3)
   check.raises('expected a matrix or a vector', torch.diag, T(1, 1, 1))
end)

check.case('cross products', function()
   local x, y = T{{1, 2, 3}, {1, 0, 0}}, T{{4, 5, 6}, {0, 1, 0}}
   check.equal(torch.cross(x:t(), y:t(), 1):t(), {{-3, 6, -3}, {0, 0, 1}})
   check.equal(x:cross(x, y), {{-3, 6, -3}, {0, 0, 1}})
   check.raises('does not have size 3', torch.cross, x, y, 1)
   check.raises('no dimension of size 3', torch.cross, T{1}, T{1})
   check.raises('inconsistent tensor sizes', torch.cross, x, y:t())
end)

check.case('triangles at every diagonal, in place and between any strides', function()
   for _, sizes in ipairs{{3, 7}, {7, 3}} do
      for k = -8, 8 do
         local x = strided.random('Float', sizes, 1, 9)
         local lower = x:clone()
         for row = 1, sizes[1] do
            for column = math.max(row + k + 1, 1), sizes[2] do lower[row][column] = 0 end
         end
         check.equal(torch.tril(strided.random('Float', sizes, 1, 9), x, k), lower)
         check.equal(torch.triu(x, k + 1), x - lower)
         check.equal(torch.tril(x, x, k), lower)
      end
   end
end)

check.done()
