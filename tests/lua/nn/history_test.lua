-- Programs and files from before nn's last commit.
local check = require 'check'
local layers = require 'layers'
require 'mklnn'

-- Loads a layer that was saved with these changes to its fields, false for absent, and perhaps
-- under another class name.
local function reloaded(layer, changes, name)
   for field, value in pairs(changes) do layer[field] = value or nil end
   local text, own = torch.serialize(layer, 'ascii'), torch.type(layer)
   name = name or own
   local first, last = text:find(#own .. '\n' .. own .. '\n', 1, true)
   text = text:sub(1, first - 1) .. #name .. '\n' .. name .. '\n' .. text:sub(last + 1)
   return torch.deserialize(text, 'ascii')
end

local function checkSame(old, new, input)
   check.near(old:forward(input), new:forward(input))
   local gradOutput = torch.randn(new.output:size())
   check.near(old:backward(input, gradOutput), new:backward(input, gradOutput))
   check.near(old:clone():float():forward(input:float()):double(), new.output, 1e-4)
end

check.case('a batch of one is normalised by its own statistics', function()
   for name, sizes in pairs{Spatial = {1, 2, 3, 4}, Volumetric = {1, 2, 2, 3, 2}} do
      local function make() return nn[name .. 'BatchNormalization'](2, 0, 0.5, false) end
      local input = torch.randn(unpack(sizes)):mul(5):add(9)
      local planes = make():forward(input):view(2, -1)
      check.near({planes:mean(2), planes:std(2, true)}, {{{0}, {0}}, {{1}, {1}}})
      layers.verify(make, input)
      local late = make()
      late.instanceNorm = false
      check.near(late:forward(input), input)
   end
end)

check.case('mklnn normalises a batch of one too', function()
   local net = nn.Sequential():add(nn.SpatialConvolution(16, 32, 1, 1))
      :add(nn.SpatialBatchNormalization(32)):float()
   local converted = mklnn.convert(net:clone(), 'mkl')
   local input, gradOutput = torch.randn(1, 16, 6, 6):float(), torch.randn(1, 32, 6, 6):float()
   check.near(converted:forward(input), net:forward(input), 1e-3)
   check.near(converted:backward(input, gradOutput), net:backward(input, gradOutput), 1e-3)
end)

check.case('batch normalisation of no stated size takes that of its first batch', function()
   local layer, input = nn.BatchNormalization(0), torch.randn(4, 3)
   layer:evaluate()
   check.raises('no running statistics', layer.forward, layer, input)
   layer:training()
   checkSame(layer, nn.BatchNormalization(3, nil, nil, false), input)
end)

check.case('a clone that shares running_std follows the variances', function()
   local net, input = nn.Sequential():add(nn.SpatialBatchNormalization(2)), torch.randn(3, 2, 4, 4)
   local saved = net:clone('weight', 'bias', 'running_mean', 'running_std')
   net:forward(input * 5)
   net:evaluate()
   saved:evaluate()
   check.equal(saved:forward(input), net:forward(input))
end)

check.case('layers that lack later fields compute what they did', function()
   checkSame(reloaded(nn.Mean(2), {sizeAverage = false}), nn.Mean(2), torch.randn(2, 3))
   local new = nn.SpatialConvolutionMM(2, 3, 2, 2)
   checkSame(reloaded(new:clone(), {dW = false, dH = false, padW = false, padH = false}), new,
             torch.randn(2, 4, 4))
end)

check.case('only an old Sqrt adds its eps', function()
   local old = reloaded(nn.Sqrt(5), {_type = false}):double():clone()
   check.equal(old:forward(torch.ones(1) * 4), {3})
   check.equal(reloaded(nn.Sqrt(5), {}):forward(torch.ones(1) * 4), {2})
end)

check.case('an old volumetric full convolution stays tied to its flat parameters', function()
   local new, input = nn.VolumetricFullConvolution(2, 3, 2, 2, 2), torch.randn(1, 2, 2, 2, 2)
   for _, name in ipairs{'nn.VolumetricFullConvolution', 'nn.VolumetricDeconvolution'} do
      local old = reloaded(new:clone(), {
         weight = new.weight:transpose(1, 2):clone(), gradWeight = torch.zeros(3, 2, 2, 2, 2),
         adjW = false, pT = 0, pW = 0, pH = 0,
      }, name)
      local flat = old:getParameters()
      checkSame(old, new, input)
      flat:zero()
      check.equal(old:forward(input):norm(), 0)
   end
end)

check.case('removed classes load as their equals', function()
   local new = nn.SpatialFullConvolution(2, 3, 3, 2, 2, 1)
   checkSame(reloaded(new:clone(), {weight = new.weight:view(2, -1), adjW = false},
                      'nn.SpatialDeconvolution'), new, torch.randn(2, 3, 3))
   checkSame(reloaded(nn.Identity(), {}, 'nn.L2Normalize'), nn.Normalize(2), torch.randn(2, 3))
   checkSame(reloaded(nn.SpatialCrossMapLRN(3, 1), {}, 'nn.SpatialCrossLRN'),
             nn.SpatialCrossMapLRN(3, 1), torch.randn(4, 2, 2))
   local second = reloaded(nn.SelectTable(2), {}, 'nn.ElementTable')
   check.equal(second:forward{torch.zeros(1), torch.ones(1)}, {1})
end)

check.case('an entry of a LookupTable may have several dimensions', function()
   local layer, input = nn.LookupTable(4, torch.LongStorage{3, 2}), torch.LongTensor{{4, 1, 4}}
   check.equal(layer:forward(input)[1], layer.weight:index(1, input[1]))
   layer:backward(input, torch.ones(1, 3, 3, 2))
   check.equal(layer.gradWeight:view(4, 6):sum(2):view(4), {6, 0, 0, 12})
end)

check.case('old criteria average as they did', function()
   local nll = reloaded(nn.ClassNLLCriterion(torch.Tensor{1, 3}), {total_weight_tensor = false})
   local scores, labels = torch.Tensor{{-1, -2}, {-3, -4}}, torch.Tensor{1, 2}
   check.equal(nll:forward(scores, labels), 6.5)
   check.equal(nll:clone():backward(scores, labels), {{-0.5, 0}, {0, -1.5}})

   local ranking = reloaded(nn.MarginRankingCriterion(), {sizeAverage = false})
   check.equal(ranking:backward({torch.zeros(2), torch.zeros(2)}, 1), {{-1, -1}, {1, 1}})

   local soft = reloaded(nn.MultiLabelSoftMarginCriterion(), {
      sigmoid = false, lsm = nn.Sigmoid(), nll = nn.BCECriterion(torch.Tensor{1, 3}, false),
   })
   check.near(soft:forward(torch.zeros(2), torch.ones(2)), 4 * math.log(2))

   check.equal(nn.MarginCriterion():forward(torch.Tensor{0.5}, -1), 1.5)
end)

check.case('an old MultiMarginCriterion says, once, that it now averages', function()
   local old
   local notes = check.stderr(function()
      old = reloaded(nn.MultiMarginCriterion(), {margin = false, p = false}):clone()
   end)
   check.equal(old:forward(torch.zeros(3, 4), torch.ones(3)), 3 / 4)
   check.equal(select(2, notes:gsub('another scale', '')), 1)
end)

check.case('dilations are swapped back when the saved sizes show that they were', function()
   local new = nn.SpatialDilatedConvolution(1, 2, 2, 2, 1, 1, 0, 0, 3, 1)
   local input = torch.randn(1, 7, 7)
   new:backward(input, new:forward(input))
   checkSame(reloaded(new:clone(), {dilationW = 1, dilationH = 3}), new, input)
   checkSame(reloaded(new:clone(), {}), new, input)
end)

check.case('an early View counted its size of -1', function()
   for _, sizes in ipairs{{-1}, {2, -1}} do
      local new = nn.View(unpack(sizes)):setNumInputDims(3)
      local old = reloaded(new:clone(), {numElements = -new.numElements})
      checkSame(old, new, torch.rand(3, 2, 2, 3))
   end
end)

check.case('an early bilinear layer put pixels only between the given ones', function()
   local function saved(height, width)
      return reloaded(nn.SpatialUpSamplingBilinear(2), {
         inputSize = torch.LongStorage{1, 1, 3, 4},
         outputSize = torch.LongStorage{1, 1, height, width},
      })
   end
   local row = torch.Tensor{{{1, 3, 7}}}
   check.equal(saved(5, 7):forward(row), {{{1, 2, 3, 5, 7}}})
   check.equal(saved(6, 8):forward(row):size(), {1, 2, 6})
   checkSame(saved(5, 7), nn.SpatialUpSamplingBilinear{oheight = 3, owidth = 9},
             torch.rand(2, 2, 5))
end)

check.case('a subclass of an old layer is repaired too', function()
   torch.class('nn.Average', 'nn.Mean')
   check.equal(reloaded(nn.Average(1), {sizeAverage = false}):forward(torch.Tensor{1, 3}), {2})
end)

check.case('buffers of another type than the weights are refused, and mended on loading', function()
   local net = nn.Sequential():add(nn.SpatialAveragePooling(2, 2, 2, 2))
      :add(nn.Concat(2):add(nn.SpatialBatchNormalization(2)):add(nn.CMul(2, 2, 2)))
      :add(nn.Tanh()):float()
   local input, emptied = torch.randn(3, 2, 4, 4):float(), net:clone()
   emptied:apply(function(m) m.output, m.gradInput = torch.Tensor(), torch.Tensor() end)
   for _, layer in ipairs(emptied:get(2).modules) do
      check.raises('FloatTensor as its output', layer.forward, layer, torch.FloatTensor(3, 2, 2, 2))
   end
   local loaded = torch.deserialize(torch.serialize{model = emptied}).model
   check.equal(loaded:forward(input), net:forward(input))
   check.equal(loaded:backward(input, net.output), net:backward(input, net.output))
end)

check.case('a network that mixes types on purpose loads as it was saved', function()
   local net = nn.ParallelTable():add(nn.Tanh())
      :add(nn.Sequential():add(nn.Abs()):add(nn.LookupTable(2, 2):float())
         :add(nn.Copy('torch.FloatTensor', 'torch.DoubleTensor')):add(nn.Tanh()))
   local input = {torch.ones(2), torch.ones(2)}
   check.equal(reloaded(net, {}):forward(input), net:forward(input))
end)

check.done()
