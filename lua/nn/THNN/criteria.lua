-- The routines of the criteria, which write their loss into a tensor.
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local checks = require 'nn.checks'
local ipairs = ipairs

local function flat(t) return tensor.view(copy.contiguous(t), layouts.of(t._layout.count)) end

local function storingLoss(self, run)
   self.gradInput = self.gradInput or tensor.empty(self.input._kind)
   local holder, result = self.loss, run(self)
   if not holder then return result end
   if holder._layout.count == 0 then checks.expected(self, holder, 'a tensor to hold the loss') end
   holder:view(-1)[1] = result
   return result
end

-- The routine has a weight for each element, where the criterion has one for each column.
local function weighingElements(self, run, pass)
   if not self.weights then return storingLoss(self, run) end
   local layout, gradInput = self.input._layout.packed, self.gradInput
   self.input, self.target, self.weights = flat(self.input), flat(self.target), flat(self.weights)
   local result = storingLoss(self, run)
   if pass == 'updateGradInput' then tensor.setLayout(gradInput, layout) end
   return result
end

-- `isTarget` has a one for each class that a row of the target lists before its first zero.
local function markingTargets(self, run, pass)
   local result, marks = storingLoss(self, run), self.isTarget
   if marks and pass == 'updateOutput' then
      local sizes = self.input._layout.size
      local classes = sizes[#sizes]
      local labels = self.target:long():contiguous():view(-1, classes)
      local columns = labels:gt(0):long():cumprod(2):cmul(labels):add(1)
      local wider = tensor.new(marks._kind, layouts.of(labels:size(1), classes + 1))
      copy.into(tensor.prepare(marks, self.input._layout),
                wider:scatter(2, columns, 1):narrow(2, 2, classes))
   end
   return result
end

-- Each of `endings` is what follows the loss or the gradient in one list of arguments.
local function criterion(names, endings, around)
   local forward, backward = {}, {}
   for i, ending in ipairs(endings) do
      forward[i], backward[i] = 'input target loss ' .. ending, 'input target gradInput ' .. ending
   end
   return {names, updateOutput = table.concat(forward, '|'), around = around or storingLoss,
           updateGradInput = table.concat(backward, '|')}
end

local WEIGHTED = 'sizeAverage weights? total_weight_tensor'

---@type Family[]
return {
   criterion('AbsCriterion MSECriterion SmoothL1Criterion DistKLDivCriterion SoftMarginCriterion',
             {'sizeAverage'}),
   criterion('BCECriterion', {'sizeAverage weights?'}, weighingElements),
   criterion('MarginCriterion', {'sizeAverage margin'}),
   criterion('ClassNLLCriterion', {WEIGHTED .. ' ignoreIndex', WEIGHTED}),
   criterion('SpatialClassNLLCriterion', {WEIGHTED}),
   criterion('MultiLabelMarginCriterion', {'isTarget sizeAverage', 'sizeAverage'}, markingTargets),
   criterion('MultiMarginCriterion',
             {'sizeAverage p weights? margin', 'sizeAverage p weights?', 'sizeAverage p'}),
   {'L1Cost', updateOutput = 'input loss', updateGradInput = 'input _ gradInput',
    around = storingLoss},
}
