-- nn.SparseLinear: a linear layer whose samples are matrices with a row of {index, value} for each
-- entry. A batch is a list of them, or one 3D tensor.
local checks = require 'nn.checks'
local entries = require 'nn.parametric.entries'
local map = require '_ops.map'
local parameters = require 'nn.parametric.parameters'
local sparse = require '_ops.nn.sparse'
local torch = require 'torch'
local ipairs = ipairs

-- Values of `sparseUpdate`. After one backward pass, only its columns need updating and zeroing.
local NO_PASS, ONE_PASS, MANY_PASSES = 0, 1, 2

local SparseLinear, Module = torch.class('nn.SparseLinear', 'nn.Module')
SparseLinear.reset = entries.reset

function SparseLinear:__init(inputSize, outputSize, doGradInput)
   Module.__init(self)
   if doGradInput and doGradInput ~= true then
      checks.expected(self, doGradInput, 'true or false as doGradInput')
   end
   parameters.create(self, 'weight', outputSize, inputSize)
   parameters.create(self, 'bias', outputSize)
   self.doGradInput, self.weightDecay, self.sparseUpdate = doGradInput or false, 0, NO_PASS
   self.output, self.gradInput = torch.Tensor(outputSize), {}
   self:reset()
end

-- Returns the batch, whether it was one, and whether it is a single tensor.
function SparseLinear:reshapeInput(input)
   if torch.type(input) == 'table' then return input, true, false end
   if checks.dimensions(self, input, 2, 3).dim == 2 then return {input}, false, false end
   return input, true, true
end

local function checkedPairs(self, t, dim)
   local layout = checks.typed(self, t, self.weight)
   if layout.dim ~= dim or layout.size[dim] ~= 2 then
      checks.expected(self, t, 'a %dD tensor whose rows are {index, value}', dim)
   end
   return layout.size[dim - 1]
end

-- The index of a zero may be anything, since batches are padded with them.
local usedIndex = map('index, value', 'where(eq(value, 0), 1, index)')

-- Gives the number of samples, and the sample, feature and value of each entry.
local function entriesOf(self, input)
   local batch, _, isTensor = self:reshapeInput(input)
   local sizes, all = {}
   if isTensor then
      local size = checkedPairs(self, batch, 3)
      for i = 1, batch:size(1) do sizes[i] = size end
      all = batch:contiguous():view(-1, 2)
   else
      checks.list(self, batch)
      for i, sample in ipairs(batch) do sizes[i] = checkedPairs(self, sample, 2) end
      all = self.weight.new():cat(batch, 1)
   end
   local values = all:select(2, 2):clone()
   local indices = values.new(values:size(1))
   usedIndex(indices, all:select(2, 1), values)
   local features = entries.checked(self, indices:long(), self.weight:size(2))
   return #sizes, entries.samples(sizes), features, values
end

local function isEmpty(input) return torch.type(input) == 'table' and #input == 0 end

function SparseLinear:updateOutput(input)
   if isEmpty(input) then return self.output:resizeAs(self.bias):copy(self.bias) end
   local count, samples, features, values = entriesOf(self, input)
   local _, isBatch = self:reshapeInput(input)
   if self.sparseUpdate == ONE_PASS then self.sparseUpdate = MANY_PASSES end
   return entries.forward(self, self.weight:t(), isBatch and count or nil,
                          samples, features, values)
end

-- The gradient is dense, but in the form of the input: every index, with its value.
function SparseLinear:updateGradInput(input, gradOutput)
   local batch, _, isTensor = self:reshapeInput(input)
   if not self.doGradInput then
      self.gradInput = isTensor and batch.new(batch:size()):zero() or {}
      return self.gradInput
   end
   local count, features = isTensor and batch:size(1) or #batch, self.weight:size(2)
   local dense = self.weight.new(count, features, 2)
   dense:select(3, 2):copy(entries.gradient(self, gradOutput, count) * self.weight)
   dense:select(3, 1):copy(dense.new():range(1, features):view(1, features):expand(count, features))
   self.gradInput = isTensor and dense or {}
   for i = 1, isTensor and 0 or count do self.gradInput[i] = dense[i] end
   return self.gradInput
end

local function gradWeightByFeature(self)
   checks.shaped(self, self.gradWeight, self.weight, self.weight._layout, 'gradWeight')
   return self.gradWeight:t()
end

function SparseLinear:accGradParameters(input, gradOutput, scale)
   local count, samples, features, values = entriesOf(self, input)
   local gradient, decay = entries.gradient(self, gradOutput, count), self.weightDecay or 0
   sparse.addRows(gradWeightByFeature(self), features, gradient, samples, values, scale or 1)
   self.gradBias:add(scale or 1, gradient:sum(1))
   if decay ~= 0 then self.gradWeight:add(decay, self.weight) end
   self.sparseUpdate = self.sparseUpdate == NO_PASS and ONE_PASS or MANY_PASSES
   if self.sparseUpdate == ONE_PASS then
      self.lastInput = torch.cat({samples:typeAs(values), features:typeAs(values), values}, 2)
      self.legacyMode = false
   end
end

-- The distinct features of the only pass in order, or nil. Each row of `lastInput` ends in index
-- and value.
local function touchedColumns(self)
   local last = self.lastInput
   if self.sparseUpdate ~= ONE_PASS or not last or last:dim() == 0 then return nil end
   local dim = last:dim()
   local used = last:select(dim, last:size(dim) - 1)[last:select(dim, last:size(dim)):ne(0)]
   local count = used:nElement()
   if count == 0 then return nil end
   local columns = entries.checked(self, used:sort():long(), self.weight:size(2))
   if count == 1 then return columns end
   local isNew, rest = torch.ByteTensor(count):fill(1), count - 1
   isNew:narrow(1, 2, rest):copy(columns:narrow(1, 2, rest):ne(columns:narrow(1, 1, rest)))
   return columns[isNew]
end

function SparseLinear:updateParameters(rate)
   local columns = touchedColumns(self)
   if not columns then return Module.updateParameters(self, rate) end
   self.bias:add(-checks.number(self, rate, 'the learning rate'), self.gradBias)
   local ones = self.weight.new(columns:size(1)):fill(1)
   sparse.addRows(self.weight:t(), columns, gradWeightByFeature(self), columns, ones, -rate)
end

function SparseLinear:zeroGradParameters()
   local columns = touchedColumns(self)
   self.sparseUpdate = NO_PASS
   if not columns then return Module.zeroGradParameters(self) end
   self.gradWeight:indexFill(2, columns, 0)
   self.gradBias:zero()
end

SparseLinear.clearState = parameters.clearer(Module, 'lastInput formatted_input')

return SparseLinear
