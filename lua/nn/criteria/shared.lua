-- What the criteria have in common: options, class labels and the gradient's tensor.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local torch = require 'torch'
local Int = require('_tensor.kinds').Int
local label = require('_ops.nn.labels').list
local type = type

local Criterion = torch.getmetatable('nn.Criterion')

local shared = {}

---The constructor of a criterion that averages unless told not to.
---@param criterion table
---@param sizeAverage? boolean
---@param weights? Tensor one for each class
function shared.init(criterion, sizeAverage, weights)
   Criterion.__init(criterion)
   criterion.sizeAverage = sizeAverage == nil or sizeAverage
   if weights then
      checks.dimensions(criterion, weights, 1, 1, 'weights')
      criterion.weights = weights
   end
end

---Torch7's C routines take a `sizeAverage` of 0 for false. A class that it tests in Lua says so
---with `_isInLua`.
---@param criterion table
---@param count number
---@return number divisor `count`, or 1 if the criterion sums
function shared.divisor(criterion, count)
   local flag = criterion.sizeAverage
   return (flag == false or flag == 0 and not criterion._isInLua) and 1 or count
end

---Checks the input's type, and gives a gradient its sizes.
---@param criterion table
---@param input any
---@param gradient? Tensor `criterion.gradInput` by default
---@return Tensor gradient
function shared.gradInput(criterion, input, gradient)
   gradient = gradient or criterion.gradInput
   return tensor.prepare(gradient, checks.typed(criterion, input, gradient))
end

---`gradInput`, contiguous and zero, for a loop to write.
---@param criterion table
---@param input any
---@return Tensor
function shared.zeroGradInput(criterion, input)
   local layout = checks.typed(criterion, input, criterion.gradInput)
   return copy.zero(tensor.setLayout(criterion.gradInput, layout.packed))
end

---@param criterion table
---@param input Tensor
---@param classes integer
---@return Tensor? weights contiguous; nil if the criterion has none
function shared.classWeights(criterion, input, classes)
   local weights = criterion.weights
   if not weights then return nil end
   if checks.typed(criterion, weights, input, 'weights').count ~= classes then
      checks.expected(criterion, weights, 'a weight for each of the %d classes', classes)
   end
   return copy.contiguous(weights)
end

local labels = tensor.empty(Int)

---Checks class labels and lists them. As in Torch7, a fraction is dropped.
---@param criterion table
---@param target any a number, or a tensor of any type
---@param count integer how many there must be
---@param classes integer
---@param spare? number a value that is allowed although it is no class; it is listed as 0
---@param mayBeLonger? boolean whether further labels are ignored
---@return Tensor labels of Int, valid until the next call
function shared.labels(criterion, target, count, classes, spare, mayBeLonger)
   if type(target) ~= 'number' or count ~= 1 then
      local given = tensor.kindOf(target) and target._layout.count or -1
      if given < count or given > count and not mayBeLonger then
         checks.fail(criterion, 'size mismatch: expected a target of %d class label%s, got %s',
                     count, count == 1 and '' or 's', checks.describe(target))
      end
      target = copy.contiguous(target)
   end
   label(tensor.setLayout(labels, layouts.of(count)), target, classes, spare, torch.type(criterion))
   return labels
end

---@param criterion table
---@param input any scores: a vector, or a matrix with a row for each sample
---@return integer samples
---@return integer classes
function shared.scoreSizes(criterion, input)
   local layout = checks.dimensions(criterion, input, 1, 2)
   if not input._kind.floating then checks.expected(criterion, input, 'float or double scores') end
   local classes = layout.size[layout.dim]
   return layout.count / classes, classes
end

return shared
