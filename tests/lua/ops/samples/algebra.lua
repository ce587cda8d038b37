local function positive(n)
   local a = torch.randn(n, n)
   return a * a:t() + torch.eye(n)
end
local function tall() return torch.randn(7, 4) end
local function both(name, call) return {'lapack.' .. name, 'mkl openblas numpy', call} end
local function unsigned(name, call)
   return {'lapack.' .. name, 'mkl openblas numpy', call, anySign = true}
end

return {
   both('gesv', function() torch.gesv(tall(), torch.randn(7, 7)) end),
   both('trtrs', function() torch.trtrs(tall(), positive(7), 'L', 'T') end),
   both('potrs', function() torch.potrs(tall(), torch.potrf(positive(7))) end),
   both('gels', function() torch.gels(torch.randn(7, 2), tall()) end),
   both('getri', function() torch.inverse(positive(5)) end),
   both('potri', function() torch.potri(torch.potrf(positive(5))) end),
   both('potrf', function() torch.potrf(positive(5), 'L') end),
   both('pstrf', function() torch.pstrf(positive(5)) end),
   both('geqrf', function() torch.geqrf(tall()) end),
   both('orgqr', function() torch.qr(tall()) end),
   both('ormqr', function()
      local reflectors, scales = torch.geqrf(tall())
      torch.ormqr(reflectors, scales, tall())
   end),
   unsigned('syev', function() torch.symeig(positive(26), 'V') end),
   {'lapack.syev', 'openblas numpy', function() torch.symeig(positive(25), 'V') end},
   unsigned('geev', function() torch.eig(torch.randn(5, 5):triu(), 'V') end),
   unsigned('gesvd', function() torch.svd(tall()) end),

   {'correlation.correlate', 'simd loop', function()
      torch.conv2(torch.randn(2, 20, 21), torch.randn(3, 2, 3, 4), 'F')
   end},
   {'correlation.correlate', 'simd loop', function()
      torch.xcorr2(torch.randn(20, 120), torch.randn(3, 4))
   end},
   {'correlation.correlate', 'loop', function() torch.conv2(tall():int(), tall():int()) end},
}
