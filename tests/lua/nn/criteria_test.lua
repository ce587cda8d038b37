local check = require 'check'
local layers = require 'layers'

local function scores() return torch.randn(5, 4) end
local function signs(...) return torch.randn(...):sign() end
local function labels(...) return torch.Tensor(...):random(4) end

local DATA = {
   values = function() return scores(), scores() end,
   probabilities = function() return torch.rand(5, 4) * 0.8 + 0.1, torch.rand(5, 4) end,
   signs = function() return scores(), signs(5, 4) end,
   classes = function() return scores(), labels(5) end,
   class = function() return torch.randn(4), 2 end,
   squeezable = function() return torch.randn(5, 4, 1, 1), labels(5, 1) end,
   pixels = function() return torch.randn(2, 4, 3, 2), labels(2, 3, 2) end,
   lists = function() return scores(), labels(5, 4) - 1 end,
   rows = function() return {scores(), scores()}, signs(5) end,
   ranks = function() return {torch.randn(6), torch.randn(6)}, signs(6) end,
   unlike = function() return {torch.randn(4), torch.randn(4)}, -1 end,
}

-- A criterion, its data, and the loss that Torch7 gives. W holds class weights.
local RECORDED = {
   {'MSECriterion()', 'values', 3.264683733},
   {'MSECriterion(false)', 'values', 65.29367467},
   {'AbsCriterion()', 'values', 1.453301772},
   {'SmoothL1Criterion()', 'values', 1.039005686},
   {'L1Cost()', 'values', 24.06143557},
   {'WeightedMSECriterion(W)', 'values', 6.985097063},
   {'BCECriterion()', 'probabilities', 0.8161047431},
   {'BCECriterion(W, false)', 'probabilities', 28.19999407},
   {'MultiLabelSoftMarginCriterion(W)', 'probabilities', 1.180401716},
   {'DistKLDivCriterion()', 'probabilities', -0.5246836404},
   {'SoftMarginCriterion()', 'signs', 0.9214157818},
   {'MarginCriterion(0.5)', 'signs', 0.8537794929},
   {'HingeEmbeddingCriterion()', 'signs', 0.5959116956},
   {'ClassNLLCriterion()', 'classes', -0.06589413803},
   {'ClassNLLCriterion(W, true, 2)', 'classes', 0.1621391826},
   {'ClassNLLCriterion(W, false)', 'class', -3.413902127},
   {'CrossEntropyCriterion(W)', 'classes', 2.410019822},
   {'CrossEntropyCriterion()', 'class', 0.1360719219},
   {'CrossEntropyCriterion()', 'squeezable', 2.160509919},
   {'SpatialClassNLLCriterion(W)', 'pixels', 0.2098012624},
   {'ClassSimplexCriterion(4)', 'classes', 2.334506606},
   {'MultiMarginCriterion()', 'class', 0},
   {'MultiMarginCriterion(2, W, 0.7)', 'classes', 3.343898752},
   {'MultiLabelMarginCriterion()', 'lists', 2.232403703},
   {'CosineEmbeddingCriterion(0.1)', 'rows', 0.3131411569},
   {'MarginRankingCriterion(0.3)', 'ranks', 1.367795723},
   {'DistanceRatioCriterion()', 'ranks', 0.285679866},
   {'L1HingeEmbeddingCriterion(9)', 'unlike', 0},
   {'MultiCriterion():add(nn.MSECriterion(), 0.5):add(nn.AbsCriterion())', 'values', 3.085643638},
   {'ParallelCriterion(true):add(nn.MSECriterion(), 2):add(nn.AbsCriterion())',
    'ranks', 11.71072949},
   {'ModuleCriterion(nn.MSECriterion(), nn.Tanh(), nn.Abs())', 'values', 1.580886144},
}

for _, entry in ipairs(RECORDED) do
   check.case(entry[1] .. ' on ' .. entry[2], function()
      local make = loadstring('local W = torch.Tensor{1, 2, 0.5, 3} return nn.' .. entry[1])
      local input, target = DATA[entry[2]]()
      check.near(make():forward(input, target), entry[3], 1e-8)
      layers.verifyCriterion(make, input, target)
   end)
end

check.case('the target is cropped both ways', function()
   local input, target = torch.randn(2, 3, 2), torch.randn(2, 6, 4)
   check.near(nn.SpatialAutoCropMSECriterion():forward(input, target),
              nn.MSECriterion():forward(input, target[{{}, {2, 4}, {2, 3}}]))
   layers.verifyCriterion(nn.SpatialAutoCropMSECriterion, input, target)
end)

check.case('labels may have any type, and are never overwritten', function()
   local criterion, input = nn.ClassNLLCriterion(), torch.Tensor{{-1, -2}, {-3, -5}}
   for name in ('Byte Int Long Float'):gmatch('%S+') do
      local target = torch[name .. 'Tensor']{2, 1}
      check.equal({criterion:forward(input, target)}, {2.5, 2})
      check.equal(criterion:forward(input[1], 1), 1)
      check.equal(target, {2, 1})
   end
end)

check.case('a batch that is all ignored has no loss and no gradient', function()
   local criterion = nn.ClassNLLCriterion(nil, true, 0)
   check.equal({criterion(torch.ones(1, 2), torch.zeros(1))}, {0, {{0, 0}}})
end)

check.case('cross entropy heeds sizeAverage on itself or on its part', function()
   local input, target = torch.zeros(3, 2), torch.ones(3)
   local outer, inner = nn.CrossEntropyCriterion(), nn.CrossEntropyCriterion()
   outer.sizeAverage, inner.nll.sizeAverage = false, false
   check.near(outer:forward(input, target), 3 * math.log(2))
   check.near(inner:forward(input, target), 3 * math.log(2))
end)

check.case('certain answers and huge scores give finite losses', function()
   local certain, huge = torch.FloatTensor{0, 1}, torch.FloatTensor{1000, -1000}
   check.near(nn.BCECriterion():float():forward(certain, 1 - certain), -math.log(1e-12), 1e-6)
   check.near({nn.SoftMarginCriterion():float()(huge, -torch.sign(huge))}, {1000, {0.5, -0.5}})
end)

check.case('the simplex criterion predicts the nearest corner', function()
   local criterion = nn.ClassSimplexCriterion(4)
   check.equal(criterion:getTopPrediction(criterion.simplex), {1, 2, 3, 4})
end)

check.case('errors name the criterion and the cause', function()
   local input = torch.rand(2, 3)
   local function refuses(phrase, criterion, target)
      check.raises(phrase, criterion, input, target)
   end
   refuses('nn.MSECriterion: size mismatch', nn.MSECriterion(), torch.ones(5))
   refuses('expected a torch.DoubleTensor as target', nn.MSECriterion(), input:float())
   refuses('target 2 is 0, but the classes are 1 to 3', nn.ClassNLLCriterion(), torch.Tensor{1, 0})
   refuses('target out of range', nn.CrossEntropyCriterion(), torch.Tensor{1, 0 / 0})
   refuses('target out of range', nn.MultiMarginCriterion(), torch.LongTensor{2 ^ 32 + 1, 1})
   refuses('a target of 2 class labels', nn.ClassNLLCriterion(), 1)
   refuses('multi-target not supported', nn.ClassNLLCriterion(), torch.ones(2, 1))
   refuses('each of the 3 classes', nn.ClassNLLCriterion(torch.ones(2)), torch.ones(2))
   check.raises('a table of length at least 2', nn.CosineEmbeddingCriterion(), input[1], 1)
   check.raises('should be between 0~1', nn.BCECriterion(), input + 1, input)
end)

check.done()
