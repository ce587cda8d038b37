-- Losses over class labels. Tensors are contiguous, labels are an IntTensor in which 0 stands for
-- none, and `weights` has an element for each class or is nil.
local copy = require '_ops.copy'
local define = require('_ops').define
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local loop = require '_backend.loop'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local pointer, keep = tensor.pointer, tensor.keep
local of, prepend, POINT, max = layouts.of, layouts.prepend, layouts.POINT, math.max

local classes = {}

local NAN = 0 / 0

-- The negative log-likelihood. Scores are samples x count x area, and labels samples x area -------

-- The loop over pictures is compiled apart from that over samples, and for each type.
local LABELLED = [[
function(values, labels, length, weights, step, count, area, divisor)
   local sum, total, start, place = 0, 0, -area, 0
   for i = 0, length - 1 do
      local class = labels[i]
      if class > 0 then
         local weight, at = weights[(class - 1) * step], start + class * area + place
         %s
      end
      place = place + 1
      if place == area then start, place = start + count * area, 0 end
   end
   return sum, total
end]]

local ones = lazy(function(kind) return copy.fill(tensor.blank(kind, of(1)), 1) end)

local generated

local function suitsGenerated(values, labels)
   return labels._layout.count >= simd.SERIAL_FROM and values._kind.floating and simd.available()
end

local function runGenerated(values, labels, weights, count, area, divisor)
   generated = generated or require '_backend.simd.likelihood'
   return generated(values, labels, weights or ones[values._kind], weights and 1 or 0, count, area,
                    divisor)
end

local function overLabels(statement)
   local byArea = {loop.typed(LABELLED:format(statement)), loop.typed(LABELLED:format(statement))}
   return function(values, labels, weights, count, area, divisor)
      local kind = values._kind
      local sum, total = byArea[area == 1 and 1 or 2][kind](
         pointer(values), pointer(labels), labels._layout.count, pointer(weights or ones[kind]),
         weights and 1 or 0, count, area, divisor)
      keep(values, labels, weights)
      return sum, total
   end
end

local sumLosses = overLabels('sum, total = sum - weight * values[at], total + weight')
local setSlopes = overLabels('values[at] = -weight / divisor')

local function settingTotals(sumUp)
   return function(totals, scores, labels, weights, count, area)
      local loss, weight = sumUp(scores, labels, weights, count, area)
      local results = pointer(totals)
      results[0], results[1] = loss, weight
      keep(totals)
   end
end

local function settingSlopes(set)
   return function(slopes, labels, weights, count, area, divisor)
      set(slopes, labels, weights, count, area, divisor)
   end
end

---Sets the two doubles of `totals` to the weighted loss and to the sum of the labels' weights.
---@param totals Tensor
---@param scores Tensor
---@param labels Tensor
---@param weights Tensor?
---@param count integer
---@param area integer
classes.likelihood = define('nn.classes.likelihood',
   'totals:write, scores, labels, weights, count, area', {
      {name = 'simd', suits = function(_, scores, labels) return suitsGenerated(scores, labels) end,
       run = settingTotals(runGenerated)},
      {name = 'loop', run = settingTotals(sumLosses)},
   })

---Sets the slope of each labelled score to minus its weight over `divisor`, and leaves the others.
---@param slopes Tensor
---@param labels Tensor
---@param weights Tensor?
---@param count integer
---@param area integer
---@param divisor number
classes.likelihoodSlopes = define('nn.classes.likelihoodSlopes',
   'slopes:update, labels, weights, count, area, divisor', {
      {name = 'simd', suits = suitsGenerated, run = settingSlopes(runGenerated)},
      {name = 'loop', run = settingSlopes(setSlopes)},
   })

-- Hinge losses. Scores are samples x count. A sample has one label, or a row that ends at a zero --

local rivalBuffer, barBuffer, gainBuffer, totalBuffer = scratch(), scratch(), scratch(), scratch()

-- By whether the loss is squared. NaN is no rival, and has none.
local LOSS = 'local e = bar + x return where(gt(e, 0), %s, 0)'
local lossOf = {[false] = fold('x, bar', LOSS:format('e'), 'sum'),
                [true] = fold('x, bar', LOSS:format('e * e'), 'sum')}
local pullOf = {[false] = fold('x, bar', LOSS:format('1'), 'sum'),
                [true] = fold('x, bar', LOSS:format('2 * e'), 'sum')}
local PUSH = 'local e = bar + x return slope + where(gt(e, 0), %s, 0)'
local push = {[false] = map('slope, x, bar, gain', PUSH:format('gain')),
              [true] = map('slope, x, bar, gain', PUSH:format('2 * gain * e'))}

-- The scores with NaN for the labelled classes, and the most labels that a sample has.
local function rivalsOf(scores, labels, samples, count)
   local rivals = copy.into(rivalBuffer(scores._kind, scores._layout), scores)
   local rival, chosen = pointer(rivals), pointer(labels)
   local width, most = labels._layout.count / samples, 0
   for sample = 0, samples - 1 do
      local i = 0
      while i < width and chosen[sample * width + i] > 0 do
         rival[sample * count + chosen[sample * width + i] - 1], i = NAN, i + 1
      end
      most = max(most, i)
   end
   return rivals, most
end

local function alongRows(vector, count)
   return tensor.view(vector, prepend(vector._layout.count, 1, prepend(count, 0, POINT)))
end

-- Each round takes the next label of every sample that has one more.
local function hinge(slopes, scores, labels, weights, count, margin, squared, scale)
   local kind, samples, loss = scores._kind, scores._layout.count / count, 0
   local score, chosen, weightOf = pointer(scores), pointer(labels), weights and pointer(weights)
   local width = labels._layout.count / samples
   local rivals, rounds = rivalsOf(scores, labels, samples, count)
   local bars, gains = barBuffer(kind, of(samples)), gainBuffer(kind, of(samples))
   local totals, ended = totalBuffer(kind, of(samples)), {}
   local bar, gain, total = pointer(bars), pointer(gains), pointer(totals)
   rivals = tensor.view(rivals, of(samples, count))
   for round = 0, rounds - 1 do
      for sample = 0, samples - 1 do
         local class = ended[sample] and 0 or chosen[sample * width + round]
         if class > 0 then
            bar[sample] = margin - score[sample * count + class - 1]
            gain[sample] = scale * (weights and weightOf[class - 1] or 1)
         else
            bar[sample], gain[sample], ended[sample] = NAN, 0, true
         end
      end
      local sumUp = (slopes and pullOf or lossOf)[squared]
      sumUp(totals, rivals, alongRows(bars, count))
      if slopes then
         push[squared](slopes, slopes, rivals, alongRows(bars, count), alongRows(gains, count))
         local slope = pointer(slopes)
         for sample = 0, samples - 1 do
            local at = sample * count + chosen[sample * width + round] - 1
            if not ended[sample] then slope[at] = slope[at] - gain[sample] * total[sample] end
         end
      else
         for sample = 0, samples - 1 do loss = loss + gain[sample] * total[sample] end
      end
   end
   keep(slopes, scores, labels, weights)
   keep(bars, gains, totals)
   return loss
end

local HINGE = 'scores, labels, weights, count, margin, squared, scale'

---How far the rivals of each label come within `margin` of it, summed and times `scale`.
---@param scores Tensor
---@param labels Tensor
---@param weights Tensor?
---@param count integer
---@param margin number
---@param squared boolean
---@param scale number
---@return number
classes.hinge = define('nn.classes.hinge', HINGE, function(...) return hinge(nil, ...) end)

---Adds the gradient of `hinge`, whose arguments follow, to `slopes`.
---@param slopes Tensor
---@param ... any
classes.hingeSlopes =
   define('nn.classes.hingeSlopes', 'slopes:update, ' .. HINGE, function(...) hinge(...) end)

return classes
