-- Trains a module on one example at a time.
local checks = require 'nn.checks'
local torch = require 'torch'
local type = type

local StochasticGradient = torch.class('nn.StochasticGradient')

function StochasticGradient:__init(module, criterion)
   self.module, self.criterion = module, criterion
   self.learningRate, self.learningRateDecay, self.maxIteration = 0.01, 0, 25
   self.shuffleIndices, self.verbose = true, true
end

-- Returns the mean loss.
local function runEpoch(self, dataset, order, rate)
   local module, criterion, total = self.module, self.criterion, 0
   for i = 1, order:size(1) do
      local example = dataset[order[i]]
      if not example then checks.fail(self, 'the dataset has no example %d', order[i]) end
      local input, target = example[1], example[2]
      total = total + criterion:forward(module:forward(input), target)
      module:updateGradInput(input, criterion:updateGradInput(module.output, target))
      module:accUpdateGradParameters(input, criterion.gradInput, rate)
      if self.hookExample then self:hookExample(example) end
   end
   return total / order:size(1)
end

function StochasticGradient:train(dataset)
   if type(dataset) ~= 'table' and type(dataset) ~= 'userdata' or not dataset.size then
      checks.expected(self, dataset, 'a dataset with a size() method')
   end
   local count = checks.integer(self, dataset:size(), "the dataset's size", 1)
   -- The order is drawn once, and even when it is not used, to follow Torch7's random stream.
   local order = torch.LongTensor():randperm(count)
   if not self.shuffleIndices then order:range(1, count) end

   print('# StochasticGradient: training')
   local epoch, rate, loss = 1, self.learningRate
   repeat
      loss = runEpoch(self, dataset, order, rate)
      if self.hookIteration then self:hookIteration(epoch, loss) end
      if self.verbose then print('# current error = ' .. loss) end
      epoch = epoch + 1
      rate = self.learningRate / (1 + epoch * self.learningRateDecay)
   until self.maxIteration > 0 and epoch > self.maxIteration
   print('# StochasticGradient: you have reached the maximum number of iterations')
   print('# training error = ' .. loss)
end

return StochasticGradient
