-- Local response normalisation across planes. Tensors are contiguous and share a floating type.
local copy = require '_ops.copy'
local generate = require '_host.generate'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local view = require('_tensor').view
local floor, min, unpack = math.floor, math.min, unpack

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

local MOST_TERMS = 7
local sums = lazy(function(terms)
   return map(generate.each('x@', 1, terms, ', '), generate.each('x@', 1, terms, ' + '))
end)
local square, ratio = map('x', 'x * x'), map('g, y, scale', 'g * y / scale')
local affine = map('x; gain, k', 'x * gain + k')
local normalise = withPower('x, scale; beta', 'x / POWER')
local gradient = withPower('sums, g, x, scale; beta, gain', 'g / POWER - gain * x * sums')
local paddedBuffer = scratch()

-- Returns room for a sample between planes of zeros, and that room moved by each number of planes.
local function padded(d, kind)
   local count, margin = d.planes * d.area, floor(d.size / 2) * d.area
   local whole, neighbours = paddedBuffer(kind, layouts.of(count + 2 * margin)), {}
   if margin > 0 then
      copy.zero(view(whole, layouts.prepend(2, margin + count, layouts.of(margin))))
   end
   for k = 1, d.size do neighbours[k] = view(whole, layouts.of(count), (k - 1) * d.area) end
   return view(whole, layouts.of(count), margin), neighbours
end

local function sum(result, terms)
   local done = min(#terms, MOST_TERMS)
   sums[done](result, unpack(terms, 1, done))
   while done < #terms do
      local more = min(#terms - done, MOST_TERMS - 1)
      sums[more + 1](result, result, unpack(terms, done + 1, done + more))
      done = done + more
   end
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
