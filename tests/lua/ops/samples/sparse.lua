local function lookUp(width)
   return function()
      local layer, input = nn.LookupTable(5, width), torch.LongTensor{2, 5, 2}
      layer:zeroGradParameters()
      layer:backward(input, layer:forward(input), 0.5)
   end
end

local function lookUpMany()
   local layer, input = nn.LookupTable(50, 301, 7):float(), torch.LongTensor(2000):random(50)
   layer:zeroGradParameters()
   layer:backward(input, layer:forward(input), 0.5)
end

local function sparseLinear(type, width)
   return function()
      local layer, input = nn.SparseLinear(40, width):type(type), torch.randn(20, 30, 2):type(type)
      input:select(3, 1):random(40)
      layer:zeroGradParameters()
      layer:backward(input, layer:forward(input), 0.5)
   end
end

local function indexLinear(decay)
   return function()
      local layer = nn.IndexLinear(9, 21)
      local input = {torch.LongTensor{4, 9, 4}, torch.randn(3)}
      layer:reset()
      layer.weightDecay = decay
      layer:backwardUpdate(input, layer:forward(input), 0.5)
   end
end

local function labelPixels(type, weights)
   return function()
      local criterion = nn.SpatialClassNLLCriterion(weights):type(type)
      local scores = torch.randn(3, 5, 70, 61):type(type)
      local target = torch.rand(3, 70, 61):mul(4.9):add(1)
      criterion:forward(scores, target)
      criterion:backward(scores, target)
   end
end

local function labelWords()
   local criterion = nn.ClassNLLCriterion(torch.rand(7), true, 3)
   local scores, target = torch.randn(2500, 7), torch.LongTensor(2500):random(7)
   criterion:forward(scores, target)
   criterion:backward(scores, target)
end

return {
   {'nn.labels.list', 'formula loop', labelPixels('torch.FloatTensor')},
   {'nn.labels.list', 'formula loop', labelWords},
   {'nn.classes.likelihood', 'simd loop', labelPixels('torch.FloatTensor', torch.rand(5))},
   {'nn.classes.likelihood', 'simd loop', labelPixels('torch.DoubleTensor')},
   {'nn.classes.likelihood', 'simd loop', labelWords},
   {'nn.classes.likelihoodSlopes', 'simd loop', labelPixels('torch.FloatTensor')},
   {'nn.classes.likelihoodSlopes', 'simd loop', labelPixels('torch.DoubleTensor', torch.rand(5))},
   {'nn.classes.likelihoodSlopes', 'simd loop', labelWords},
   {'nn.sparse.addRows', 'simd formula loop', lookUp(31)},
   {'nn.sparse.addRows', 'simd formula loop', lookUp(520)},
   {'nn.sparse.addRows', 'simd formula loop', lookUpMany},
   {'nn.sparse.addRows', 'simd loop', lookUp(3)},
   {'nn.sparse.addRows', 'loop', lookUp(1)},
   {'nn.sparse.addRows', 'simd formula loop', sparseLinear('torch.FloatTensor', 107)},
   {'nn.sparse.addRows', 'simd formula loop', sparseLinear('torch.DoubleTensor', 64)},
   {'nn.sparse.addRows', 'simd loop', sparseLinear('torch.DoubleTensor', 3)},
   {'nn.sparse.descend', 'rows loop', indexLinear(0)},
   {'nn.sparse.descend', 'loop', indexLinear(0.1)},
}
