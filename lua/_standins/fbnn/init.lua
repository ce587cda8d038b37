-- Facebook's additions to nn.
local nn = require 'nn'
local unsupported = require '_standins._unsupported'

local fbnn = rawget(_G, 'fbnn') or {}
_G.fbnn = fbnn

require '_standins.fbnn.HSM'
require '_standins.fbnn.Optim'
require '_standins.fbnn.layers'
require '_standins.fbnn.variants'

unsupported.add(nn, "fbnn's nn.", [[CachingLookupTable ClassHierarchicalNLLCriterion
   ClassNLLCriterionWithUNK DifferenceOfGaussian FasterLookup GroupKMaxPooling KMaxPooling
   LaplacianOfGaussian LocallyConnected SoftPlusLSECriterion SoftPlusLSEMinusLSECriterion
   SparseNLLCriterion SparseThreshold UnfoldedTemporalConvolution Upsample]])

return unsupported.add(fbnn, 'fbnn.', [[DataSetLabelMe IndividualDropout NestedDropout Probe
   ProjectiveGradientNormalization SegSparseLinear SparseLinear SpatialFoveaCuda]])
