-- Batch normalisation. A batch is any view whose first dimension is the sample and whose
-- row-major order is sample, channel, rest; the channels may span several dimensions, as blocks
-- do. Everything else is a contiguous vector of the batch's type with an element per channel.
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local tensor = require '_tensor'
local prepend, POINT, view = layouts.prepend, layouts.POINT, tensor.view

local batchnorm = {}

local function behindChannels(batch, rest, channels)
   if channels <= 1 then return prepend(batch.length, batch.pitch, rest) end
   return prepend(rest.length, rest.pitch, behindChannels(batch, rest.tail, channels / rest.length))
end

-- The batch in the order channel, sample, rest, which is how `fold` groups it.
local function byChannel(batch, vector)
   local layout = batch._layout
   return view(batch, behindChannels(layout, layout.tail, vector._layout.count))
end

-- A vector repeated over `byChannel(batch)`.
local function grouped(vector, batch)
   local channels = vector._layout.count
   return view(vector, prepend(channels, 1, prepend(batch._layout.count / channels, 0, POINT)))
end

-- A vector repeated over the batch.
local function spread(vector, batch)
   local channels, layout = vector._layout.count, batch._layout
   local sample = prepend(channels, 1, prepend(layout.tail.count / channels, 0, POINT))
   return view(vector, prepend(layout.length, 0, sample))
end

local function vectorLike(vector) return tensor.blank(vector._kind, vector._layout) end

local function perChannel(batch, vector) return batch._layout.count / vector._layout.count end

local total = fold('x', 'x', 'sum')
local totalSquares = fold('x, mean', '(x - mean) * (x - mean)', 'sum')
local totalProducts = fold('x, mean, g', '(x - mean) * g', 'sum')
local divide, multiply = map('x; n', 'x / n'), map('x, y', 'x * y')

---Each channel's mean and biased variance. Deviations are taken from the mean in a second pass,
---so a large mean does not cancel the variance away.
---@param mean Tensor
---@param variance Tensor
---@param input Tensor
function batchnorm.moments(mean, variance, input)
   local channels, n = byChannel(input, mean), perChannel(input, mean)
   total(mean, channels)
   divide(mean, mean, n)
   totalSquares(variance, channels, grouped(mean, input))
   divide(variance, variance, n)
end

---`kernel(result, variance, eps)`: 1 / sqrt(variance + eps), or 0 if both are 0.
batchnorm.inverseDeviation = map('v; eps', 'where(eq(v + eps, 0), 0, 1 / sqrt(v + eps))')

local function gainOf(inverse, weight)
   if not weight then return inverse end
   local gain = vectorLike(inverse)
   multiply(gain, inverse, weight)
   return gain
end

local rescale = map('x, mean, gain', '(x - mean) * gain')
local rescaleAndShift = map('x, mean, gain, bias', '(x - mean) * gain + bias')

---output = (input - mean) * inverse * weight + bias
---@param output Tensor
---@param input Tensor
---@param mean Tensor
---@param inverse Tensor
---@param weight? Tensor
---@param bias? Tensor
function batchnorm.normalise(output, input, mean, inverse, weight, bias)
   local centre, gain = spread(mean, input), spread(gainOf(inverse, weight), input)
   if not bias then return rescale(output, input, centre, gain) end
   rescaleAndShift(output, input, centre, gain, spread(bias, input))
end

---The gradients of the weight and the bias, in new vectors.
---@param input Tensor
---@param gradOutput Tensor
---@param mean Tensor
---@param inverse Tensor
---@return Tensor byWeight
---@return Tensor byBias
function batchnorm.parameterGradients(input, gradOutput, mean, inverse)
   local byWeight, byBias = vectorLike(mean), vectorLike(mean)
   local gradient = byChannel(gradOutput, mean)
   total(byBias, gradient)
   totalProducts(byWeight, byChannel(input, mean), grouped(mean, input), gradient)
   multiply(byWeight, byWeight, inverse)
   return byWeight, byBias
end

---The input's gradient when the statistics are constants.
---@param gradInput Tensor
---@param gradOutput Tensor
---@param inverse Tensor
---@param weight? Tensor
function batchnorm.frozenGradient(gradInput, gradOutput, inverse, weight)
   multiply(gradInput, gradOutput, spread(gainOf(inverse, weight), gradOutput))
end

local slopeOf = map('byWeight, inverse; n', 'byWeight * inverse / n')
local project = map('x, g, mean, slope, drift, gain', '(g - drift - (x - mean) * slope) * gain')

---The input's gradient when the statistics are the batch's own.
---@param gradInput Tensor
---@param input Tensor
---@param gradOutput Tensor
---@param mean Tensor
---@param inverse Tensor
---@param weight? Tensor
---@param byWeight Tensor from `parameterGradients`
---@param byBias Tensor
function batchnorm.gradient(gradInput, input, gradOutput, mean, inverse, weight, byWeight, byBias)
   local slope, drift, n = vectorLike(mean), vectorLike(mean), perChannel(input, mean)
   slopeOf(slope, byWeight, inverse, n)
   divide(drift, byBias, n)
   project(gradInput, input, gradOutput, spread(mean, input), spread(slope, input),
           spread(drift, input), spread(gainOf(inverse, weight), input))
end

return batchnorm
