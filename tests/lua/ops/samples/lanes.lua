local index = torch.LongTensor{3, 1, 3, 2}

-- Rounding gives both zeros, too.
local function tied(rows, columns) return torch.randn(rows, columns):mul(4):round() end

local samples = {
   {'indexed.readSlices', 'rows lanes slices', function() torch.randn(5, 4):index(1, index) end},
   {'indexed.readSlices', 'slices', function() torch.randn(3, 5, 4):index(2, index) end},
   {'indexed.writeSlices', 'lanes slices', function()
      torch.randn(9, 5):indexCopy(2, index, torch.randn(9, 4))
   end},
   {'indexed.addSlices', 'lanes slices', function()
      torch.randn(5, 3):indexAdd(1, index, torch.randn(4, 3))
   end},
   {'indexed.fillSlices', 'lanes slices', function() torch.randn(5, 3):indexFill(1, index, 2) end},

   {'reduce.variance', 'formula loop', function() torch.randn(70, 80):std(1) end},
   {'reduce.variance', 'widened loop', function() torch.randn(300, 250):float():std(1) end},
   {'reduce.variance', 'widened loop', function() torch.randn(300, 250):float():var(2) end},
   {'reduce.cumsum', 'rows loop', function() torch.randn(7, 50):cumsum(2) end},
   {'reduce.cumsum', 'unrolled loop', function() torch.randn(300, 7):cumsum(2) end},
   {'reduce.cumprod', 'unrolled loop', function() torch.randn(1100, 1):cumprod(2) end},
   {'reduce.cumprod', 'rows loop', function() torch.randn(3, 3, 50):float():cumprod(3) end},
   {'reduce.variance', 'loop', function() torch.randn(7, 8):var(2) end},
   {'reduce.sumOfSquares', 'formula loop', function() torch.randn(50):norm() end},
   {'reduce.sumOfSquares', 'mkl loop', function() torch.randn(70, 80):float():t():norm() end},

   {'rank.sort', 'radix simd loop', function() torch.randn(3, 100):sort(2, true) end},
   {'rank.sort', 'radix simd loop', function() tied(20, 700):sort(2) end},
   {'rank.sort', 'simd loop', function() tied(11, 100):sort(1) end},
   {'rank.sort', 'simd loop', function() tied(2, 3000):int():sort(2, true) end},
   {'rank.sort', 'loop', function() torch.randn(3, 10):sort(1) end},
   {'rank.topk', 'simd loop', function() tied(30, 90):topk(40, 2, true, true) end},
   {'rank.topk', 'simd loop', function() tied(30, 90):topk(7, 2) end},
   {'rank.kthvalue', 'simd loop', function() tied(30, 90):kthvalue(31, 2) end},
   {'rank.mode', 'simd loop', function() tied(30, 90):mode(2) end},
}

for _, name in ipairs{'max', 'min'} do
   for backEnds, dim in pairs{['rows loop'] = 1, ['numpy loop'] = 2} do
      table.insert(samples, {'reduce.' .. name, backEnds, function()
         torch[name](torch.rand(512, 512), dim)
      end})
   end
end

return samples
