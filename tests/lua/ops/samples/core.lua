local function floats(...) return torch.randn(...):float() end
local function integers(...) return torch.IntTensor(...):random(-9, 9) end

local function hollow()
   return torch.zeros(32, 8000):indexCopy(2, torch.LongTensor{7, 8000, 4321}, torch.randn(32, 3))
end

return {
   {'map', 'simd numpy loop', function() floats(90, 101):t():cmul(floats(101, 90)) end},
   {'map', 'simd loop', function() torch.randn(37):clamp(-0.5, 0.5) end},
   {'map', 'numpy loop', function() integers(400, 400):long():float() end},
   {'map', 'loop', function() integers(400, 400):long():div(3) end},
   {'map', 'loop', function()
      local x = torch.randn(9000)
      x:sub(2, -1):add(x:sub(1, -2))
   end},
   {'fold', 'simd numpy loop', function() floats(90, 101):sum(1) end},
   {'fold', 'simd numpy loop', function() torch.randn(9000):max() end},
   {'fold', 'loop', function() integers(50):sum() end},

   {'copy.into', 'bytes formula', function() floats(5, 7):clone() end},
   {'copy.into', 'simd formula', function() floats(70, 90):t():contiguous() end},
   {'copy.into', 'staged formula', function() floats(270, 64):t():double() end},
   {'copy.zero', 'bytes formula', function() floats(5, 7):zero() end},
   {'copy.zero', 'formula', function() floats(5, 7):t():zero() end},

   {'blas.gemm', 'simd mkl openblas numpy loop', function()
      floats(33, 41):addmm(0.5, 2, floats(33, 29), floats(41, 29):t())
   end},
   {'blas.gemm', 'simd mkl openblas loop', function()
      return torch.randn(3, 5) * torch.randn(5, 4)
   end},
   {'blas.gemm', 'hollow simd mkl openblas numpy loop', function()
      torch.randn(32, 64):addmm(0.5, 2, hollow(), torch.randn(64, 8000):t())
   end},
   {'blas.gemm', 'hollow simd mkl openblas numpy loop', function()
      torch.randn(64, 8000):addmm(-2, torch.randn(32, 64):t(), hollow())
   end},
   {'blas.gemm', 'doubles loop', function() return integers(64, 70) * integers(70, 64) end},
   {'blas.batchGemm', 'simd mkl openblas numpy loop', function()
      torch.bmm(floats(5, 20, 9), floats(5, 9, 21))
   end},
   {'blas.batchGemm', 'simd slices loop', function()
      torch.bmm(floats(6, 5, 9):transpose(1, 2), floats(5, 9, 4))
   end},
   {'blas.gemv', 'simd mkl openblas numpy loop', function()
      return floats(130, 140):t() * floats(130)
   end},
   {'blas.batchGemm', 'doubles loop', function()
      torch.bmm(integers(5, 9, 20):transpose(2, 3):char(), integers(5, 9, 21):char())
   end},
   {'blas.gemv', 'formula loop', function() return integers(70, 64):t() * integers(70) end},
   {'blas.ger', 'formula loop', function()
      local strided = integers(30, 2):byte():select(2, 1)
      integers(200, 30):byte():t():addr(-3, strided, integers(200):byte())
   end},
   {'blas.ger', 'simd mkl openblas numpy loop', function()
      floats(130, 140):addr(floats(130), floats(140))
   end},
}
