-- `libextracunn`, the GPU half of the rock extracunn, on which convolutional LSTMs are built.
require 'cunn'

local Float = require('_tensor.kinds').Float.Tensor
local unsupported = require '_app.cuda.unsupported'
local routines = Float.nn

for pass in ('updateOutput updateGradInput accGradParameters'):gmatch('%S+') do
   routines['SpatialConvolutionMMNoBias_' .. pass] = routines['SpatialConvolutionMM_' .. pass]
end

function Float:Huber(threshold) return self:clamp(-threshold, threshold) end

-- The loss is minus half the square of this, which makes a squared error indifferent to a shift.
local function meanDifference(input, target) return (input - target):mean() end

function routines.MSSECriterion_updateOutput(criterion, input, target)
   criterion.output = -meanDifference(input, target) ^ 2 / 2
   return criterion.output
end

function routines.MSSECriterion_updateGradInput(criterion, input, target)
   return criterion.gradInput:resizeAs(input):fill(-meanDifference(input, target) / input:numel())
end

for layer in ('Skew Unskew MirrorDiagonal MirrorHorizontal MirrorVertical'):gmatch('%S+') do
   routines['Spatial' .. layer .. '_updateOutput'] = unsupported('nn.Spatial' .. layer)
end

return {}
