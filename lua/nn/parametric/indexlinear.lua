-- nn.IndexLinear: a linear layer for very many sparse features. Its input is {keys, values}, as two
-- vectors or two lists of them, or {keys, values, sizes} with the whole batch in each vector.
-- The weight's gradient is never dense: `running` keeps a row for each entry of each pass.
local checks = require 'nn.checks'
local entries = require 'nn.parametric.entries'
local map = require '_ops.map'
local parameters = require 'nn.parametric.parameters'
local rows = require 'nn.parametric.rows'
local sparse = require '_ops.nn.sparse'
local torch = require 'torch'
local ipairs = ipairs

local IndexLinear, Module = torch.class('nn.IndexLinear', 'nn.Module')

local function noPasses() return {keys = {}, gradWeight = {}, cumSumSizes = {}, counter = 1} end

function IndexLinear:__init(inputSize, outputSize, doGradInput, keysOffset, weight, bias, normalize)
   Module.__init(self)
   self.normalize = normalize and sparse.FIGURES or 0
   if not weight then
      parameters.sizes(self, inputSize, outputSize)
      weight = torch.Tensor(inputSize, outputSize + self.normalize)
   end
   local size = checks.dimensions(self, weight, 2, 2, 'weight').size
   self.weight, self.inputSize, self.outputSize = weight, size[1], size[2] - self.normalize
   self.output, self._type = weight.new(), weight:type()
   self.gradBias = weight.new(parameters.sizes(self, self.outputSize))
   self.bias = bias or self.gradBias:clone()
   self.doGradInput, self.offset, self.weightDecay = doGradInput or false, (keysOffset or 0) - 1, 0
   self.running, self.normalizedValues = noPasses(), weight.new()
   -- Torch7 needs these to run a saved copy.
   self.gradWeight, self.gradWeightBuffer = weight.new(), weight.new()
   self.valuesBuffer, self.sizesCache, self.cumSumSizesCache = weight.new(), {}, {}
end

function IndexLinear:reset(deviation)
   entries.reset(self, deviation)
   if self.normalize > 0 then self.weight:narrow(2, 1, self.normalize):zero() end
end

function IndexLinear:parameters() return {self.weight, self.bias}, {self.running, self.gradBias} end

local function checkedSample(self, keys, values)
   local count = checks.dimensions(self, keys, 1, 1, 'keys').count
   if checks.typed(self, values, self.weight, 'values').shape ~= keys._layout.shape then
      checks.fail(self, 'size mismatch: %d keys but %s values', count, values._layout.shape)
   end
   return count
end

local function checkedSizes(self, sizes, total)
   if type(sizes) ~= 'number' then checks.dimensions(self, sizes, 1, 1, 'sizes') end
   sizes = type(sizes) == 'number' and torch.LongTensor{sizes} or sizes:long():clone()
   if sizes:min() < 0 or sizes:sum() ~= total then
      checks.fail(self, 'size mismatch: the sizes must be at least 0 and add up to %d keys', total)
   end
   return sizes
end

-- Sets `keys`, `values` and `sizes`, which the backward pass reads.
function IndexLinear:flattenInputs(input)
   local isFlat = checks.list(self, input, 2, 3) == 3
   local keys, values, isSingle = input[1], input[2], torch.type(input[1]) ~= 'table'
   if isSingle then keys, values = {keys}, {values} end
   local count, sizes, longKeys = checks.list(self, keys, 1, isFlat and 1 or nil, 'keys'), {}, {}
   checks.list(self, values, count, count, 'values')
   for i, sample in ipairs(keys) do
      sizes[i] = checkedSample(self, sample, values[i])
      longKeys[i] = sample:long()
   end
   self.sizes = isFlat and checkedSizes(self, input[3], sizes[1]) or torch.LongTensor(sizes)
   self.keys, self.values = torch.LongTensor():cat(longKeys, 1), self.weight.new():cat(values, 1)
   self.isFlat, self.noBatch = isFlat, isSingle and not isFlat
end

local function rowsOf(self, keys)
   local shift = self.offset + 1
   return entries.checked(self, keys:long() + shift, self.weight:size(1), shift)
end

local function linearPart(self)
   local width = self.weight:size(2) - self.normalize
   checks.matching(self, self.bias, self.weight:narrow(2, 1, width)[1], 'bias')
   return self.weight:narrow(2, self.normalize + 1, width)
end

function IndexLinear:updateOutput(input)
   self:flattenInputs(input)
   local weight, features, values = linearPart(self), rowsOf(self, self.keys), self.values
   if self.normalize > 0 then
      values = values.new(values:size())
      self.normalizedValues = values
      sparse.normalise(values, self.values, self.weight, features, self.train == true)
   end
   return entries.forward(self, weight, not self.noBatch and self.sizes:size(1) or nil,
                          entries.samples(self.sizes:totable()), features, values)
end

local function gradientOf(self, gradOutput)
   if not self.sizes then checks.fail(self, 'call forward before backward') end
   return entries.gradient(self, gradOutput, self.sizes:size(1))
end

-- The gradient is dense, but in the form of the input: every key, and its value.
function IndexLinear:updateGradInput(_, gradOutput)
   self.gradInput = {}
   if not self.doGradInput then return self.gradInput end
   if self.normalize > 0 then checks.fail(self, 'gradInput is not supported with normalisation') end
   local dense = gradientOf(self, gradOutput) * self.weight:t()
   local keys = torch.LongTensor():range(1, dense:size(2)):repeatTensor(dense:size(1), 1)
   for part, matrix in ipairs{keys, dense} do
      local list = {}
      for i = 1, matrix:size(1) do list[i] = matrix[i] end
      self.gradInput[part] = self.isFlat and matrix or self.noBatch and list[1] or list
   end
   return self.gradInput
end

local weigh = map('g, value', 'g * value')

-- A row for each entry of the last input, as `sparse.descend` takes them.
local function entryGradients(self, gradient)
   local byEntry = gradient:index(1, entries.samples(self.sizes:totable()))
   local isNormalised = self.normalize > 0
   local weighted = isNormalised and byEntry.new(byEntry:size()) or byEntry
   weigh(weighted, byEntry,
         rows.across(isNormalised and self.normalizedValues or self.values, gradient:size(2)))
   return isNormalised and torch.cat(byEntry, weighted, 2) or weighted
end

local function descend(self, keys, gradients, rate)
   local width = linearPart(self):size(2) * (self.normalize > 0 and 2 or 1)
   if checks.typed(self, gradients, self.weight, 'gradWeight').count ~= keys:nElement() * width then
      checks.fail(self, 'size mismatch: the weight was resized since its gradient was computed')
   end
   sparse.descend(self.weight, self.normalize, rowsOf(self, keys), gradients:contiguous(), rate,
                  self.weightDecay or 0)
end

function IndexLinear:accGradParameters(_, gradOutput, scale)
   local gradient, running = gradientOf(self, gradOutput) * (scale or 1), self.running
   local pass = running.counter
   running.keys[pass], running.cumSumSizes[pass] = self.keys, self.sizes:cumsum()
   running.gradWeight[pass], running.counter = entryGradients(self, gradient), pass + 1
   self.gradBias:add(gradient:sum(1))
end

function IndexLinear:accUpdateGradParameters(_, gradOutput, rate)
   local gradient = gradientOf(self, gradOutput)
   descend(self, self.keys, entryGradients(self, gradient), rate or 1)
   self.bias:add(-(rate or 1), gradient:sum(1))
end

function IndexLinear:updateParameters(rate)
   local running = self.running
   checks.number(self, rate, 'the learning rate')
   for pass = 1, running.counter - 1 do
      descend(self, running.keys[pass], running.gradWeight[pass], rate)
   end
   if running.counter > 1 then self.bias:add(-rate, self.gradBias) end
end

function IndexLinear:zeroGradParameters()
   self.gradBias:zero()
   self.running.counter = 1
end

local forget = parameters.clearer(Module,
   'keys values sizes lkeys lvalues updateKeys updateKeysBuffer')

function IndexLinear:clearState()
   self.running = noPasses()
   return forget(self)
end

return IndexLinear
