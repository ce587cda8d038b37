-- fbnn's layers and criteria that nn has no equal of.
local nn = require 'nn'
local torch = require 'torch'
local fail = require('_host.errors').fail

-- The same value for each sample of the batch.
local Constant = torch.class('fbnn.Constant', 'nn.Module')

function Constant:__init(value)
   nn.Module.__init(self)
   self.value = type(value) == 'number' and torch.Tensor{value} or value
   if not torch.isTensor(self.value) then fail('Expecting number or tensor at arg 1') end
end

function Constant:updateOutput(input)
   local sample = nn.utils.addSingletonDimension(self.value, 1)
   self.output:resize(input:size(1), unpack(self.value:size():totable()))
   return self.output:copy(sample:expandAs(self.output))
end

function Constant:updateGradInput(input) return self.gradInput:resizeAs(input):zero() end

-- A temporal convolution of time x batch x channels.
local TBC = torch.class('nn.TemporalConvolutionTBC', 'nn.Module')

function TBC:__init(inputs, outputs, width, pad)
   nn.Module.__init(self)
   self.nIn, self.nOut, self.kw, self.pad = inputs, outputs, width, pad or 0
   self.weight, self.bias = torch.Tensor(width, inputs, outputs), torch.Tensor(outputs)
   self.gradWeight, self.gradBias = self.weight:clone(), self.bias:clone()
   self:reset()
end

function TBC:reset(deviation)
   local bound = deviation and deviation * math.sqrt(3) or 1 / math.sqrt(self.kw * self.nIn)
   for _, parameter in ipairs{self.weight, self.bias} do parameter:uniform(-bound, bound) end
end

-- Calls `visit(tap, from, to)` with the steps that each tap joins, as matrices.
local function eachTap(self, input, output, visit)
   input, output = input:contiguous(), output:contiguous()
   for tap = 1, self.kw do
      local shift = tap - 1 - self.pad
      local first, last = math.max(1, 1 - shift), math.min(output:size(1), input:size(1) - shift)
      if first <= last then
         visit(tap, input:sub(first + shift, last + shift):view(-1, self.nIn),
               output:sub(first, last):view(-1, self.nOut))
      end
   end
end

function TBC:updateOutput(input)
   if input:dim() ~= 3 or input:size(3) ~= self.nIn or input:size(1) + 2 * self.pad < self.kw then
      fail('TemporalConvolutionTBC: the input must be time x batch x %d, and as long as the kernel',
           self.nIn)
   end
   local output = self.output:resize(input:size(1) + 2 * self.pad - self.kw + 1, input:size(2),
                                     self.nOut)
   output:copy(self.bias:view(1, 1, -1):expandAs(output))
   eachTap(self, input, output, function(tap, from, to) to:addmm(from, self.weight[tap]) end)
   return output
end

function TBC:updateGradInput(input, gradOutput)
   eachTap(self, self.gradInput:resizeAs(input):zero(), gradOutput, function(tap, from, to)
      from:addmm(to, self.weight[tap]:t())
   end)
   return self.gradInput
end

function TBC:accGradParameters(input, gradOutput, scale)
   scale = scale or 1
   eachTap(self, input, gradOutput, function(tap, from, to)
      self.gradWeight[tap]:addmm(scale, from:t(), to)
   end)
   self.gradBias:add(scale, gradOutput:contiguous():view(-1, self.nOut):sum(1):view(-1))
end

-- The negative logarithm of the target's probability.
local TrueNLL = torch.class('nn.TrueNLLCriterion', 'nn.Criterion')
local LEAST_PROBABILITY = 1e-8

function TrueNLL:__init()
   nn.Criterion.__init(self)
   self.sizeAverage = true
end

local function chosen(self, input, target)
   local rows = input:contiguous():view(-1, input:size(input:dim()))
   local classes = torch.isTensor(target) and target:long():contiguous() or torch.LongTensor{target}
   classes = classes:view(-1, 1)
   return rows:gather(2, classes):add(LEAST_PROBABILITY), self.sizeAverage and rows:size(1) or 1,
          classes
end

function TrueNLL:updateOutput(input, target)
   local probabilities, divisor = chosen(self, input, target)
   self.output = -probabilities:log():sum() / divisor
   return self.output
end

function TrueNLL:updateGradInput(input, target)
   local probabilities, divisor, classes = chosen(self, input, target)
   self.gradInput:resizeAs(input):zero():view(classes:size(1), -1)
      :scatter(2, classes, probabilities:mul(-divisor):cinv())
   return self.gradInput
end

-- A module, then a criterion.
local Chain = torch.class('nn.SequentialCriterion', 'nn.Criterion')

function Chain:__init(module, criterion)
   nn.Criterion.__init(self)
   self.module, self.criterion = module, criterion
end

function Chain:updateOutput(input, target)
   self.output = self.criterion:updateOutput(self.module:updateOutput(input), target)
   return self.output
end

function Chain:updateGradInput(input, target)
   self.gradInput = self.module:updateGradInput(
      input, self.criterion:updateGradInput(self.module.output, target))
   return self.gradInput
end

function Chain:parameters() return nn.Container.parameters{modules = self:learners()} end
Chain.getParameters = nn.Module.getParameters

---The parts that may have parameters.
function Chain:learners()
   return {self.module, self.criterion.parameters and self.criterion}
end

for _, name in ipairs{'accGradParameters', 'accUpdateGradParameters'} do
   Chain[name] = function(self, input, target, scale)
      local module, criterion = self.module, self.criterion
      if criterion[name] then criterion[name](criterion, module.output, target, scale) end
      module[name](module, input, criterion.gradInput, scale)
   end
end

for _, name in ipairs{'updateParameters', 'zeroGradParameters'} do
   Chain[name] = function(self, ...)
      for _, part in ipairs(self:learners()) do part[name](part, ...) end
   end
end
