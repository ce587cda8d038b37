-- Local response normalisation across planes. Tensors are contiguous and share a floating type.
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local view = require('_tensor').view
local floor, prepend = math.floor, layouts.prepend

---@class Neighbourhood
---@field batch integer
---@field planes integer
---@field area integer
---@field size integer odd: how many planes each sum covers
---@field alpha number
---@field beta number
---@field k number

local lrn = {}

-- The usual exponent, 3/4, is two square roots, which are far cheaper than a power.
local function withPower(parameters, text)
   local usual = map(parameters, (text:gsub('POWER', 'sqrt(scale * sqrt(scale))')))
   local general = map(parameters, (text:gsub('POWER', 'pow(scale, beta)')))
   return function(beta) return beta == 0.75 and usual or general end
end

local sum = fold('x', 'x', 'sum')
local square, ratio = map('x', 'x * x'), map('g, y, scale', 'g * y / scale')
local affine = map('x; gain, k', 'x * gain + k')
local normalise = withPower('x, scale; beta', 'x / POWER')
local gradient = withPower('sums, g, x, scale; beta, gain', 'g / POWER - gain * x * sums')
local paddedBuffer = scratch()

-- Returns room for a sample between planes of zeros, and each of its elements' neighbours.
local function padded(d, kind)
   local count, margin = d.planes * d.area, floor(d.size / 2) * d.area
   local whole = copy.zero(paddedBuffer(kind, layouts.of(count + 2 * margin)))
   return view(whole, layouts.of(count), margin),
          view(whole, prepend(count, 1, prepend(d.size, d.area, layouts.POINT)))
end

local function sampleOf(t, layout, index)
   return view(t, layout, index * layout.count)
end

---output = input / scale ^ beta, where scale = k + alpha * the mean square of the neighbours.
---@param d Neighbourhood
---@param output Tensor overwritten
---@param scale Tensor overwritten
---@param input Tensor
function lrn.forward(d, output, scale, input)
   local middle, neighbours = padded(d, input._kind)
   local layout = middle._layout
   for i = 0, d.batch - 1 do
      local x, s = sampleOf(input, layout, i), sampleOf(scale, layout, i)
      square(middle, x)
      sum(s, neighbours)
      affine(s, s, d.alpha / d.size, d.k)
      normalise(d.beta)(sampleOf(output, layout, i), x, s, d.beta)
   end
end

---@param d Neighbourhood
---@param gradInput Tensor overwritten
---@param gradOutput Tensor
---@param input Tensor
---@param output Tensor as `forward` left it
---@param scale Tensor as `forward` left it
function lrn.backward(d, gradInput, gradOutput, input, output, scale)
   local middle, neighbours = padded(d, input._kind)
   local layout = middle._layout
   for i = 0, d.batch - 1 do
      local g, s = sampleOf(gradOutput, layout, i), sampleOf(scale, layout, i)
      local result = sampleOf(gradInput, layout, i)
      ratio(middle, g, sampleOf(output, layout, i), s)
      sum(result, neighbours)
      gradient(d.beta)(result, result, g, sampleOf(input, layout, i), s, d.beta,
                       2 * d.alpha * d.beta / d.size)
   end
end

return lrn
