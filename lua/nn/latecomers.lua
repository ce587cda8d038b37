-- Programs defined layers such as nn.Squeeze for themselves before nn had one of that name.
local class = require 'torch.class'
local nn = require 'nn.namespace'

jit.off(true) -- compiling the loop below would take longer than running it

-- nn always had these, so no program that ever ran defines one.
local FOUNDERS = [[
   Abs AbsCriterion Add CAddTable CDivTable CMul CMulTable CSubTable ClassNLLCriterion Concat
   ConcatTable Copy CosineDistance CosineEmbeddingCriterion Criterion CriterionTable DotProduct
   Euclidean Exp HardShrink HardTanh HingeEmbeddingCriterion Identity JoinTable
   L1HingeEmbeddingCriterion Linear LogSigmoid LogSoftMax LookupTable MSECriterion MarginCriterion
   MarginRankingCriterion Max Mean Min Module Mul MultiCriterion MultiLabelMarginCriterion
   MultiMarginCriterion Narrow PairwiseDistance Parallel ParallelTable Power Replicate Reshape
   Select Sequential Sigmoid SoftMax SoftMin SoftPlus SoftShrink SoftSign SparseLinear
   SpatialConvolution SpatialConvolutionMap SpatialLPPooling SpatialMaxPooling SpatialSubSampling
   SpatialSubtractiveNormalization SpatialZeroPadding SplitTable Sqrt Square StochasticGradient Sum
   Tanh TemporalConvolution TemporalSubSampling Threshold VolumetricConvolution WeightedEuclidean
]]

local isFounder = {}
for name in FOUNDERS:gmatch('%S+') do isFounder[name] = true end
for name in next, nn do
   if not isFounder[name] and class.find('nn.' .. name) then class.yield('nn.' .. name) end
end
