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
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local pointer, keep, floor, type = tensor.pointer, tensor.keep, math.floor, type
local of, prepend, POINT, max = layouts.of, layouts.prepend, layouts.POINT, math.max

local classes = {}

local NAN = 0 / 0

local function label(value, position, count, spare, owner)
   if value == spare then return 0 end
   if not (value >= 1 and value < count + 1) then
      fail('%s: target out of range: target %d is %s, but the classes are 1 to %d',
           owner, position, value, count)
   end
   return floor(value)
end

local labelAll = loop.typed([[
function(to, values, load, length, count, spare, owner)
   for i = 0, length - 1 do
      local value = load(values, i)
      if value >= 1 and value < count + 1 and value ~= spare then
         to[i] = value
      else
         to[i] = label(value, i + 1, count, spare, owner)
      end
   end
end]], {label = label})

---Fills `labels` from the start of a target of any type, dropping fractions. Each must be one of
---`count` classes, or `spare`, which becomes 0. `owner` heads the error.
---@param labels Tensor
---@param target Tensor|number
---@param count integer
---@param spare number?
---@param owner string
classes.label = define('nn.classes.label', 'labels:write, target, count, spare, owner',
   function(labels, target, count, spare, owner)
      local to = pointer(labels)
      if type(target) == 'number' then
         to[0] = label(target, 1, count, spare, owner)
         return
      end
      local kind = target._kind
      labelAll[kind](to, pointer(target), kind.load, labels._layout.count, count, spare or NAN,
                     owner)
      keep(labels, target)
   end)

-- The negative log-likelihood. Scores are samples x count x area, and labels samples x area -------

-- A picture has many labels, so its loop is compiled apart from that of samples, and for each type.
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

---Sets the two doubles of `totals` to the weighted loss and to the sum of the labels' weights.
---@param totals Tensor
---@param scores Tensor
---@param labels Tensor
---@param weights Tensor?
---@param count integer
---@param area integer
classes.likelihood = define('nn.classes.likelihood',
   'totals:write, scores, labels, weights, count, area',
   function(totals, scores, labels, weights, count, area)
      local results = pointer(totals)
      results[0], results[1] = sumLosses(scores, labels, weights, count, area)
      keep(totals)
   end)

---Sets the slope of each labelled score to minus its weight over `divisor`, and leaves the others.
---@param slopes Tensor
---@param labels Tensor
---@param weights Tensor?
---@param count integer
---@param area integer
---@param divisor number
classes.likelihoodSlopes = define('nn.classes.likelihoodSlopes',
   'slopes:update, labels, weights, count, area, divisor',
   function(slopes, labels, weights, count, area, divisor)
      setSlopes(slopes, labels, weights, count, area, divisor)
   end)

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
