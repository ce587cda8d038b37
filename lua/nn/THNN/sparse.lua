-- The routines of SparseLinear and IndexLinear.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local entries = require 'nn.parametric.entries'
local tensor = require '_tensor'

local function store(result, t) copy.into(tensor.prepare(result, t._layout), t) end

-- SparseLinear ----------------------------------------------------------------------------------

-- Since March 2016 a batch is a matrix with a row of {sample, index, value} for each entry. The
-- layer takes a matrix of {index, value} for each sample, in which a zero value counts for nothing.
local function batchOf(self, count)
   local input = self.input
   if input:dim() ~= 2 or input:size(2) ~= 3 then return input end
   local samples, order = input:select(2, 1):long():sort()
   local sorted, sizes, batch, done = input:index(1, order):narrow(2, 2, 2), {}, {}, 0
   for _, sample in ipairs(entries.checked(self, samples, count):totable()) do
      sizes[sample] = (sizes[sample] or 0) + 1
   end
   for i = 1, count do
      batch[i] = sizes[i] and sorted:narrow(1, done + 1, sizes[i]) or input.new(1, 2):zero()
      done = done + (sizes[i] or 0)
   end
   return batch
end

local function forward(self) self:updateOutput(batchOf(self, self.output._layout.length)) end

local function accumulate(self)
   local count = self.gradOutput:dim() == 1 and 1 or self.gradOutput:size(1)
   self:accGradParameters(batchOf(self, count), self.gradOutput, self.scale)
end

-- The gradient of early 2016 has only the input's entries.
local function backward(self)
   local input = self.input
   local batch = input:dim() == 2 and input:contiguous():view(1, -1, 2) or input
   checks.dimensions(self, batch, 3)
   local features = entries.checked(self, batch:select(3, 1):long(), self.weight:size(2))
   local dense = self.gradOutput:contiguous():view(batch:size(1), -1) * self.weight
   store(self.gradInput, input)
   self.gradInput:select(input:dim(), 2):copy(dense:gather(2, features))
end

local function update(self) self:updateParameters(self.rate) end

local function zero(self)
   self.weight, self.bias = self.gradWeight, self.gradBias
   self:zeroGradParameters()
end

local FORWARD = 'input output weight bias'
local ACCUMULATE = 'input gradOutput gradWeight gradBias weight bias weightDecay scale'
local ZERO = 'gradWeight gradBias lastInput'
local UPDATE = 'weight bias ' .. ZERO .. ' rate'

local SparseLinear = {
   'SparseLinear', defaults = {sparseUpdate = 1},
   updateOutput = FORWARD .. '|' .. FORWARD .. ' _ |' .. FORWARD .. ' _ _',
   updateGradInput = 'input gradOutput gradInput weight',
   accGradParameters = ACCUMULATE, updateParameters = UPDATE, zeroGradParameters = ZERO,
   legacyUpdateOutput = FORWARD, legacyAccGradParameters = ACCUMULATE,
   legacyUpdateParameters = UPDATE, legacyZeroGradParameters = ZERO,
   passes = {
      updateOutput = forward, updateGradInput = backward, accGradParameters = accumulate,
      updateParameters = update, zeroGradParameters = zero,
      legacyUpdateOutput = forward, legacyAccGradParameters = accumulate,
      legacyUpdateParameters = update, legacyZeroGradParameters = zero,
   },
}

-- IndexLinear -----------------------------------------------------------------------------------

local passes = {}

function passes.updateOutput(self)
   local given = self.normalizedValues
   self:updateOutput{self.keys, self.values, self.sizes}
   if self.normalizedValues ~= given then store(given, self.normalizedValues) end
end

function passes.accGradParameters(self)
   self.running = {keys = {}, gradWeight = {}, cumSumSizes = {}, counter = 1}
   self:accGradParameters(nil, self.gradOutput, self.scale)
   store(self.gradWeight, self.running.gradWeight[1])
end

function passes.accUpdateGradParameters(self)
   self:accUpdateGradParameters(nil, self.gradOutput, self.scale)
end

function passes.updateParameters(self)
   self.running = {keys = {self.keys}, gradWeight = {self.gradWeight}, counter = 2}
   self:updateParameters(self.rate)
end

local IndexLinear = {
   'IndexLinear', settings = 'keys offset values sizes _', passes = passes,
   updateOutput = '$ output weight bias normalizedValues train', updateGradInput = false,
   accGradParameters = '$ gradOutput gradWeight gradBias weight bias _ weightDecay scale',
   accUpdateGradParameters = '$ gradOutput weight bias weightDecay scale',
   updateParameters = 'gradWeight gradBias weight bias keys _ offset weightDecay rate',
   -- Going backward, the caller passes values that it has had normalised.
   around = function(self, run)
      local width = checks.dimensions(self, self.weight, 2, 2, 'weight').size[2]
      self.normalize = width - self.bias._layout.count
      self.normalizedValues = self.normalizedValues or self.values
      return run(self)
   end,
}

return {SparseLinear = SparseLinear, IndexLinear = IndexLinear}
