local index = torch.LongTensor{3, 1, 3, 2}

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
   {'reduce.variance', 'loop', function() torch.randn(7, 8):var(2) end},
   {'reduce.sumOfSquares', 'formula loop', function() torch.randn(50):norm() end},
   {'reduce.sumOfSquares', 'mkl loop', function() torch.randn(70, 80):float():t():norm() end},

   {'rank.sort', 'radix loop', function() torch.randn(3, 100):sort(2, true) end},
   {'rank.sort', 'loop', function() torch.randn(3, 100):sort(1) end},
}

for _, name in ipairs{'max', 'min'} do
   for backEnds, dim in pairs{['rows loop'] = 1, ['numpy loop'] = 2} do
      table.insert(samples, {'reduce.' .. name, backEnds, function()
         torch[name](torch.rand(512, 512), dim)
      end})
   end
end

return samples
