local check = require 'check'
local strided = require 'strided'

local function random(type, ...) return strided.random(type, {...}, 0, 0):uniform(-1, 1) end
local function identity(like, n) return torch.eye(n):typeAs(like) end

-- `body(a, near, type)` for tall, wide and square views.
local function forMatrices(body)
   for _, type in ipairs{'Float', 'Double'} do
      local tolerance = type == 'Float' and 2e-3 or 1e-10
      local function near(got, wanted) check.near(got, wanted, tolerance) end
      for _, size in ipairs{{1, 1}, {1, 4}, {5, 1}, {3, 3}, {7, 4}, {4, 7}, {20, 33}} do
         body(random(type, size[1], size[2]), near, type)
      end
   end
end

local function positiveDefinite(a) return a * a:t() + identity(a, a:size(1)) end
local function triangleOf(a, which) return which == 'U' and torch.triu(a) or torch.tril(a) end

check.case('square systems are solved', function()
   forMatrices(function(b, near, type)
      local n = b:size(1)
      local a = random(type, n, n)
      near(a * torch.gesv(b, a), b)
      near(a * torch.inverse(a), identity(a, n))
      a:add(4, identity(a, n))
      for _, which in ipairs{'U', 'L'} do
         local part = triangleOf(a, which)
         near(part * torch.trtrs(b, a, which), b)
         near(part:t() * torch.trtrs(b, a, which, 'T'), b)
         for i = 1, n do part[i][i] = 1 end
         near(part * torch.trtrs(b, a, which, 'N', 'U'), b)
      end
   end)
   local x, lu = torch.gesv(torch.Tensor{5, 14}, torch.Tensor{{1, 2}, {4, 5}})
   check.near({x, lu}, {{{1}, {2}}, {{4, 5}, {0.25, 0.75}}})
end)

check.case('gels gives the least-squares or the least-norm solution', function()
   forMatrices(function(a, near, type)
      local b = random(type, a:size(1), 2)
      local isTall = a:size(1) >= a:size(2)
      local pseudo = isTall and torch.inverse(a:t() * a) * a:t() or a:t() * torch.inverse(a * a:t())
      near(torch.gels(b, a), pseudo * b)
   end)
end)

check.case('Cholesky factors rebuild, solve and invert', function()
   forMatrices(function(b, near)
      local a = positiveDefinite(b)
      for _, which in ipairs{'U', 'L'} do
         local function rebuilt(f) return which == 'U' and f:t() * f or f * f:t() end
         local factor = torch.potrf(triangleOf(a, which), which)
         near(rebuilt(factor), a)
         near(a * torch.potrs(b, factor, which), b)
         near(torch.potri(factor, which), torch.inverse(a))
         local pivoted, order = torch.pstrf(triangleOf(a, which), which)
         near(rebuilt(pivoted), a:index(1, order:long()):index(2, order:long()))
      end
   end)
end)

check.case('eigenvectors and singular vectors rebuild the matrix', function()
   forMatrices(function(a, near)
      local symmetric = positiveDefinite(a)
      for _, which in ipairs{'U', 'L'} do
         local values, vectors = torch.symeig(triangleOf(symmetric, which), 'V', which)
         near(vectors * values:diag() * vectors:t(), symmetric)
         near(torch.symeig(symmetric), values)
      end
      local u, s, v = torch.svd(a)
      near(u * s:diag() * v:t(), a)
      u, s, v = torch.svd(a, 'A')
      near(u * u:t(), identity(a, a:size(1)))
      near(u:narrow(2, 1, s:size(1)) * s:diag() * v:narrow(2, 1, s:size(1)):t(), a)
   end)
end)

check.case("small eigenvectors have Torch7's signs", function()
   local _, vectors = torch.symeig(torch.randn(9, 9), 'V')
   check.equal(vectors[1]:sign(), {-1, -1, 1, 1, 1, 1, -1, -1, -1})
end)

local function wave(n)
   local a = torch.range(1, n * n):view(n, n)
   return a:cmul(a):sin()
end
local function firstSigns(vectors) return table.concat(vectors[1]:gt(0):totable()) end

if require('_backend.openblas').available() then
   check.case("so do those of the sizes at which MKL's differ", function()
      check.equal(firstSigns(select(2, torch.symeig(wave(30), 'V'))),
                  '110111001011001111011010111101')
      for n, signs in pairs{[2] = '00', [3] = '001', [4] = '1111', [5] = '11110'} do
         check.equal(firstSigns(torch.svd(wave(n))), signs)
      end
      check.equal(firstSigns(select(2, torch.eig(wave(5), 'V'))), '10110')
   end)

   check.case('and the leading eigenvectors of large matrices', function()
      local function leading(a, which)
         return firstSigns(select(2, torch.symeig(a, 'V', which)):narrow(2, 121, 30))
      end
      local x = wave(150):cdiv(torch.range(1, 150):view(1, 150):expand(150, 150)) * wave(150)
      check.equal(leading(x:t() * x, 'U'), '010101101011000000001001111110')
      check.equal(leading(x:t() * x, 'L'), '100101101110010110111100101101')
      local path = torch.eye(150) * 2
      path:sub(2, 150, 1, 149):csub(torch.eye(149))
      check.equal(leading(path, 'L'), '101001101110001110011011001010')
      check.equal(select(2, torch.symeig(torch.eye(150), 'V')), torch.eye(150))
      check.raises('overflow', torch.symeig, wave(150) * 1e308, 'V')
   end)
end

check.case('large matrices, which go to other routines, are rebuilt too', function()
   for type, tolerance in pairs{Float = 2e-3, Double = 1e-10} do
      local a = random(type, 260, 260)
      local symmetric = a + a:t()
      local values, vectors = torch.symeig(torch.tril(symmetric), 'V', 'L')
      check.near(vectors * values:diag() * vectors:t(), symmetric, tolerance)
      check.near(torch.symeig(symmetric), values, tolerance)
      local u, s, v = torch.svd(a)
      check.near(u * s:diag() * v:t(), a, tolerance)
   end
end)

check.case("eig packs a conjugate pair as a vector's two parts", function()
   local a = torch.Tensor{{1, -4}, {1, 1}}
   local values, vectors = torch.eig(a, 'V')
   check.near(values, {{1, 2}, {1, -2}})
   check.near(a * vectors, vectors * torch.Tensor{{1, 2}, {-2, 1}})
   check.near(vectors:norm(), 1)
   check.equal(select(2, torch.eig(a)):dim(), 0)
end)

check.case('QR factors, whole or as reflectors', function()
   forMatrices(function(a, near)
      local q, r = torch.qr(a)
      local m, k = q:size(1), q:size(2)
      near({q * r, q:t() * q, r}, {a, identity(a, k), torch.triu(r)})
      local reflectors, tau = torch.geqrf(a)
      near(torch.orgqr(reflectors, tau):narrow(2, 1, k), q)
      local whole = torch.ormqr(reflectors:contiguous(), tau, identity(a, m))
      near(whole:narrow(2, 1, k), q)
      near(torch.ormqr(reflectors, tau, a, 'L', 'T'), whole:t() * a)
      near(torch.ormqr(reflectors, tau, a:t(), 'R'), a:t() * whole)
      near(torch.ormqr(reflectors, tau, a:t(), 'R', 'T'), a:t() * whole:t())
   end)
end)

check.case("results have Torch7's strides, and may be views or operands", function()
   local a = torch.rand(3, 3)
   local u, _, v = torch.svd(torch.rand(5, 3))
   check.equal({u:stride(), v:stride()}, {{1, 5}, {3, 1}})
   check.equal(torch.gels(torch.rand(5, 2), torch.rand(5, 3)):stride(), {1, 5})
   check.equal(torch.inverse(torch.Tensor(3, 3), a):stride(), {1, 3})
   local wanted, outer = torch.inverse(a), torch.zeros(3, 2, 3)
   torch.inverse(outer:select(2, 2), a)
   check.equal({outer:select(2, 2), outer:select(2, 1):norm()}, {wanted, 0})
   check.equal({torch.inverse(a, a), a:stride()}, {wanted, {3, 1}})
end)

check.case('a failure names its cause and changes nothing', function()
   local a, b, x = torch.Tensor{{1, 2}, {2, 4}}, torch.ones(2, 1), torch.ones(3)
   check.raises('U(2,2) is zero, singular', torch.gesv, b, a, b, a)
   check.raises('singular', torch.inverse, x, a)
   check.raises('singular', torch.trtrs, b, torch.zeros(2, 2))
   check.raises('full rank', torch.gels, b, torch.Tensor{{1, 0}, {0, 0}})
   check.raises('minor of order 2', torch.potrf, a, a)
   check.raises('rank deficient', torch.pstrf, a)
   check.raises('cannot be factorized', torch.potri, torch.zeros(2, 2))
   check.raises('should be square', torch.inverse, b)
   check.raises('2 dimensional', torch.qr, x)
   check.raises('size incompatible', torch.gesv, x, a)
   check.raises('tau should be', torch.orgqr, a, x)
   check.raises('size mismatch', torch.ormqr, a, b[1], b, 'R')
   check.raises('invalid arguments', torch.gesv, x, b, a)
   for _, name in ipairs{'svd', 'eig', 'symeig'} do
      check.raises('NaN or infinity', torch[name], torch.Tensor{{1, 0 / 0}, {0, 1}})
   end
   check.equal({a, b, x}, {{{1, 2}, {2, 4}}, {{1}, {1}}, {1, 1, 1}})
end)

check.done()
