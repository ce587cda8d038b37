local function random(m, n) return torch.randn(m, n):float() end
local function positive(n)
   local a = random(n, n)
   return a * a:t() + torch.eye(n):float()
end
local function tall() return random(7, 4) end
local ALL = 'reference mkl openblas numpy'
local function everywhere(name, call) return {'lapack.' .. name, ALL, call, tolerance = 1e-4} end
local function unsigned(name, backEnds, call)
   return {'lapack.' .. name, backEnds, call, anySign = true}
end

return {
   everywhere('gesv', function() torch.gesv(tall(), positive(7)) end),
   everywhere('trtrs', function() torch.trtrs(tall(), positive(7), 'L', 'T') end),
   everywhere('potrs', function() torch.potrs(tall(), torch.potrf(positive(7))) end),
   everywhere('gels', function() torch.gels(random(7, 2), tall()) end),
   everywhere('getri', function() torch.inverse(positive(5)) end),
   everywhere('potri', function() torch.potri(torch.potrf(positive(5))) end),
   everywhere('potrf', function() torch.potrf(positive(5), 'L') end),
   everywhere('pstrf', function() torch.pstrf(positive(5)) end),
   everywhere('geqrf', function() torch.geqrf(tall()) end),
   everywhere('orgqr', function() torch.qr(tall()) end),
   everywhere('ormqr', function()
      local reflectors, scales = torch.geqrf(tall())
      torch.ormqr(reflectors, scales, tall())
   end),
   {'lapack.gesv', 'mkl openblas numpy', function() torch.gesv(random(7, 1e4), positive(7)) end,
    tolerance = 1e-4},
   unsigned('syev', ALL, function() torch.symeig(positive(26):double(), 'V') end),
   unsigned('syev', 'mkl openblas numpy', function() torch.symeig(torch.randn(130, 130), 'V') end),
   unsigned('geev', ALL, function() torch.eig(torch.randn(5, 5):triu(), 'V') end),
   unsigned('gesvd', ALL, function() torch.svd(torch.randn(7, 4)) end),

   {'correlation.correlate', 'simd loop', function()
      torch.conv2(torch.randn(2, 20, 21), torch.randn(3, 2, 3, 4), 'F')
   end},
   {'correlation.correlate', 'simd loop', function()
      torch.xcorr2(torch.randn(20, 120), torch.randn(3, 4))
   end},
   {'correlation.correlate', 'loop', function() torch.conv2(tall():int(), tall():int()) end},
}
