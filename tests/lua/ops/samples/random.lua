-- The twister's step is compiled once it has been used enough.
torch.rand(20000)

return {
   {'twister.advance', 'simd loop', function() torch.rand(700) end},
   {'sampling.uniform', 'formula loop', function()
      torch.Tensor(20, 30):t():uniform(-2, 3)
   end, tolerance = 0},
   {'sampling.uniform', 'loop', function() torch.rand(5) end},
   {'sampling.bernoulli', 'formula loop', function() torch.ByteTensor(300):bernoulli(0.3) end},
   {'sampling.normal', 'formula loop', function() torch.FloatTensor(300001):normal(1, 2) end},
   {'sampling.normal', 'loop', function() torch.randn(901) end},
   {'sampling.normal', 'simd loop', function() torch.randn(9001) end, tolerance = 0},
   {'sampling.normal', 'simd loop', function()
      torch.Tensor(40001, 2):select(2, 2):normal(0.1, 3)
   end, tolerance = 0},
}
