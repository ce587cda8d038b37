local index = torch.LongTensor{3, 1, 3, 2}

-- Rounding gives both zeros, too.
local function tied(rows, columns) return torch.randn(rows, columns):mul(4):round() end
local function rising(rows, columns) return torch.rand(rows, columns):add(1):cumsum(2) end

-- Next to the least long or, wrapping round, the greatest.
local function extremeLongs() return tied(5, 300):long():add(-2 ^ 63) end

local samples = {
   {'indexed.readSlices', 'simd rows lanes slices', function()
      torch.randn(5, 3):index(1, index:repeatTensor(5))
   end},
   {'indexed.readSlices', 'rows lanes slices', function() torch.randn(5, 4):index(1, index) end},
   {'indexed.readSlices', 'slices', function() torch.randn(3, 5, 4):index(2, index) end},
   {'indexed.readSlices', 'turned lanes slices', function()
      torch.randn(130, 5):t():index(1, index:repeatTensor(33))
   end},
   {'indexed.readSlices', 'turned slices', function()
      torch.randn(5, 140):t():narrow(1, 3, 131):index(2, index:repeatTensor(33))
   end},
   {'indexed.gather', 'rows lanes', function()
      torch.randn(2, 5, 30):narrow(3, 2, 27):gather(2, torch.LongTensor(2, 7, 27):random(5))
   end},
   {'indexed.scatter', 'rows lanes', function()
      torch.randn(3, 2, 17):scatter(1, torch.LongTensor(4, 2, 17):random(3), torch.randn(6, 2, 17))
   end},
   {'indexed.gather', 'serial rows lanes', function()
      torch.randn(2, 5, 90):narrow(3, 2, 87):gather(2, torch.LongTensor(2, 7, 87):random(5))
   end},
   {'indexed.scatter', 'serial rows lanes', function()
      local places = torch.LongTensor(900, 50):random(3)
      torch.randn(3, 50):float():scatter(1, places, torch.randn(999, 50):float())
   end},
   {'indexed.scatterValue', 'serial lanes', function()
      torch.randn(300, 5, 3):scatter(2, torch.LongTensor(300, 2, 3):random(5), 0.1)
   end},
   {'indexed.scatterValue', 'serial lanes', function()
      torch.LongTensor(40, 5, 20):zero():scatter(2, torch.LongTensor(40, 1, 20):random(5), -2 ^ 40)
   end},
   {'indexed.scatterValue', 'serial lanes', function()
      torch.randn(900, 70):indexFill(2, torch.LongTensor(40):random(70), 3)
   end},
   {'indexed.check', 'formula loop', function()
      torch.randn(5, 4):index(1, index:repeatTensor(200))
   end},
   {'indexed.writeSlices', 'lanes slices', function()
      torch.randn(9, 5):indexCopy(2, index, torch.randn(9, 4))
   end},
   {'indexed.addSlices', 'lanes slices', function()
      torch.randn(5, 3):indexAdd(1, index, torch.randn(4, 3))
   end},
   {'indexed.scatterAdd', 'serial lanes', tolerance = 0, function()
      torch.randn(9000, 5):float():indexAdd(2, index:repeatTensor(2), torch.randn(9000, 8):float())
   end},
   {'indexed.scatterAdd', 'serial lanes', tolerance = 0, function()
      torch.randn(5, 3):indexAdd(1, index:repeatTensor(300), torch.randn(3, 1200):t())
   end},
   {'indexed.fillSlices', 'lanes slices', function() torch.randn(5, 3):indexFill(1, index, 2) end},

   {'reduce.variance', 'formula along simd loop', function() torch.randn(400, 400):std(2) end},
   {'reduce.variance', 'along simd loop', function() torch.randn(30, 250):float():var(2) end},
   {'reduce.variance', 'simd loop', function() torch.randn(70, 80):std(1) end},
   {'reduce.variance', 'simd loop', function() torch.randn(90, 60):float():std(1) end},
   {'reduce.variance', 'simd loop', function() torch.randn(7, 8):var(2) end},
   {'reduce.cumsum', 'simd loop', function() torch.randn(7, 50):cumsum(2) end},
   {'reduce.cumsum', 'simd loop', function() torch.randn(9, 5, 37):transpose(1, 3):cumsum(2) end},
   {'reduce.variance', 'simd loop', function() torch.randn(6, 9, 40):transpose(1, 3):var(3) end},
   {'reduce.cumprod', 'simd loop', function() torch.randn(3, 3, 50):float():cumprod(2) end},
   {'reduce.cumsum', 'slices serial loop', function()
      torch.ByteTensor(9, 140):random(99):cumsum(1)
   end},
   {'reduce.cumprod', 'slices serial loop', function()
      torch.IntTensor(9, 133):random(7):cumprod(1)
   end},
   {'reduce.product', 'simd loop', function() torch.randn(30, 7):prod(2) end},
   {'reduce.product', 'formula loop', function() torch.IntTensor(30, 7):random(-5, 5):prod(1) end},
   {'reduce.sumOfSquares', 'formula loop', function() torch.randn(50):norm() end},
   {'reduce.sumOfSquares', 'along loop', function() torch.randn(70, 80):float():t():norm() end},

   {'rank.sort', 'radix simd loop', function() torch.randn(3, 100):sort(2, true) end},
   {'rank.sort', 'radix simd loop', function() tied(20, 700):sort(2) end},
   {'rank.sort', 'counting simd loop', function() tied(11, 100):sort(1) end},
   {'rank.sort', 'counting simd loop', function() torch.randn(7, 13, 101):sort(2, true) end},
   {'rank.sort', 'counting simd loop', function() torch.randn(999, 5):float():t():sort(1) end},
   {'rank.sort', 'simd loop', function() tied(2, 3000):int():sort(2, true) end},
   {'rank.sort', 'simd loop', function() extremeLongs():sort(2, true) end},
   {'rank.topk', 'simd loop', function() extremeLongs():topk(120, 2) end},
   {'rank.mode', 'simd loop', function() extremeLongs():mode(2) end},
   {'rank.sort', 'loop', function() torch.randn(3, 2):sort(1) end},
   {'rank.sort', 'monotonic simd loop', function() rising(2, 400):int():sort(2, true) end},
   {'rank.sort', 'monotonic counting simd loop', function() (-rising(200, 2)):t():sort(1) end},
   {'rank.topk', 'monotonic simd loop', function() rising(3, 200):topk(150, 2, true, true) end},
   {'rank.kthvalue', 'monotonic simd loop', function() (-rising(3, 200)):kthvalue(7) end},
   {'rank.topk', 'simd loop', function() tied(30, 90):topk(40, 2, true, true) end},
   {'rank.topk', 'simd loop', function() tied(30, 90):topk(7, 2) end},
   {'rank.topk', 'shortlist simd loop', function() torch.randn(90, 30):topk(3, 1, true, true) end},
   {'rank.topk', 'shortlist simd loop', function()
      local x = torch.randn(200, 300):float()
      x[7]:floor()
      x:topk(6, 2, false, true)
   end},
   {'rank.topk', 'counting simd loop', function() torch.randn(700, 9):topk(5, 2, true, true) end},
   {'rank.topk', 'counting simd loop', function() torch.randn(10, 33):float():topk(1, 1) end},
   {'rank.kthvalue', 'counting simd loop', function() torch.randn(3, 50, 60, 9):median() end},
   {'rank.kthvalue', 'counting simd loop', function()
      torch.randn(5000, 9):mul(2000):floor():float():kthvalue(3)
   end},
   {'rank.kthvalue', 'simd loop', function() tied(30, 90):kthvalue(31, 2) end},
   {'rank.mode', 'simd loop', function() tied(30, 90):mode(2) end},
}

for _, name in ipairs{'max', 'min'} do
   for backEnds, dim in pairs{['simd loop'] = 1, ['numpy along simd loop'] = 2} do
      table.insert(samples, {'reduce.' .. name, backEnds, function()
         torch[name](torch.rand(dim == 1 and 30 or 512, 512), dim)
      end})
   end
   table.insert(samples, {'reduce.' .. name, 'serial simd loop', function()
      torch[name](torch.ShortTensor(30, 50):random(-20, 20), 2)
   end})
end

return samples
