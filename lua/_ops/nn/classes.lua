-- Losses over class labels. Tensors are contiguous, labels are an IntTensor in which 0 stands for
-- none, and `weights` has an element for each class or is nil.
local define = require('_ops').define
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local pointer, keep, floor, type = tensor.pointer, tensor.keep, math.floor, type

local classes = {}

local function label(value, position, count, spare, owner)
   if value == spare then return 0 end
   if not (value >= 1 and value < count + 1) then
      fail('%s: target out of range: target %d is %s, but the classes are 1 to %d',
           owner, position, value, count)
   end
   return floor(value)
end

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
      local values, load = pointer(target), target._kind.load
      for i = 1, labels._layout.count do
         to[i - 1] = label(load(values, i - 1), i, count, spare, owner)
      end
      keep(labels, target)
   end)

-- The negative log-likelihood. Scores are samples x count x area, and labels samples x area -------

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
      local score, chosen, weightOf = pointer(scores), pointer(labels), weights and pointer(weights)
      local sum, total, start, place = 0, 0, -area, 0
      for i = 0, labels._layout.count - 1 do
         local class = chosen[i]
         if class > 0 then
            local weight = weights and weightOf[class - 1] or 1
            sum, total = sum - weight * score[start + class * area + place], total + weight
         end
         place = place + 1
         if place == area then start, place = start + count * area, 0 end
      end
      local results = pointer(totals)
      results[0], results[1] = sum, total
      keep(scores, labels, weights)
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
      local slope, chosen, weightOf = pointer(slopes), pointer(labels), weights and pointer(weights)
      local start, place = -area, 0
      for i = 0, labels._layout.count - 1 do
         local class = chosen[i]
         if class > 0 then
            slope[start + class * area + place] = -(weights and weightOf[class - 1] or 1) / divisor
         end
         place = place + 1
         if place == area then start, place = start + count * area, 0 end
      end
      keep(slopes, labels, weights)
   end)

-- Hinge losses. Scores are samples x count. A sample has one label, or a row that ends at a zero --

-- One right class against its rivals in the row at `start`. `right` is 1-based, and `exempt` holds
-- the classes that are no rivals. Returns the scaled loss, and adds its gradient to `slopes`.
local function contest(scores, slopes, start, count, right, exempt, margin, squared, scale)
   local loss, pull, bar = 0, 0, margin - scores[start + right - 1]
   for class = 1, count do
      local excess = bar + scores[start + class - 1]
      if excess > 0 and class ~= right and not exempt[class] then
         loss = loss + (squared and excess * excess or excess)
         if slopes then
            local push = squared and 2 * scale * excess or scale
            slopes[start + class - 1], pull = slopes[start + class - 1] + push, pull + push
         end
      end
   end
   if slopes then slopes[start + right - 1] = slopes[start + right - 1] - pull end
   return loss * scale
end

local NONE = {}

local function hinge(slopes, scores, labels, weights, count, margin, squared, scale)
   local score, chosen, weightOf = pointer(scores), pointer(labels), weights and pointer(weights)
   local samples, slope, loss = scores._layout.count / count, slopes and pointer(slopes), 0
   local width = labels._layout.count / samples
   for sample = 0, samples - 1 do
      local first, listed = sample * width, width > 1 and {} or NONE
      local last = first
      while last < first + width and chosen[last] > 0 do
         if width > 1 then listed[chosen[last]] = true end
         last = last + 1
      end
      for i = first, last - 1 do
         loss = loss + contest(score, slope, sample * count, count, chosen[i], listed, margin,
                               squared, scale * (weights and weightOf[chosen[i] - 1] or 1))
      end
   end
   keep(slopes, scores, labels, weights)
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
