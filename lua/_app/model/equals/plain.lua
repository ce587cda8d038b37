-- Small layers of char-rnn, dpnn and rnn that hold no others.
local axes = require 'nn.axes'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local common = require 'nn.common'
local nn = require 'nn'
local torch = require 'torch'
local ipairs = ipairs

local function zeroGradient(self, input) return buffers.like(self, 'gradInput', input):zero() end

local function sameGradient(self, _, gradOutput)
   return buffers.like(self, 'gradInput', gradOutput):copy(gradOutput)
end

local function oneHot(self, input)
   checks.dimensions(self, input, 1)
   return self.output:resize(input:size(1), self.outputSize):zero()
      :scatter(2, input:long():contiguous():view(-1, 1), 1)
end

local function clip(self, input)
   return buffers.like(self, 'output', input):clamp(input, self.minval, self.maxval)
end

local function argMax(self, input)
   local dim = axes.resolve(self, input, self.dim, self.nInputDim)
   local _, indices = input:max(dim)
   if input:dim() > 1 then indices = indices:select(dim, 1) end
   self.output = self.asLong and indices or indices:typeAs(input)
   return self.output
end

local totalDropout = {}

function totalDropout:updateOutput(input)
   self.noise = self.train and torch.bernoulli(1 - self.p) or 1
   return buffers.like(self, 'output', input):mul(input, self.noise)
end

function totalDropout:updateGradInput(_, gradOutput)
   return buffers.like(self, 'gradInput', gradOutput):mul(gradOutput, self.noise)
end

local scalarAdd = {}

function scalarAdd:updateOutput(input)
   local output = buffers.like(self, 'output', input):add(input, self.addend)
   return self.negate and output:neg() or output
end

function scalarAdd:updateGradInput(_, gradOutput)
   return buffers.like(self, 'gradInput', gradOutput):mul(gradOutput, self.negate and -1 or 1)
end

-- A reversal is its own gradient.
local function reversal(reversed)
   return {
      clearState = common.release,
      updateOutput = function(self, input)
         self.output = reversed(self, input)
         return self.output
      end,
      updateGradInput = function(self, _, gradOutput)
         self.gradInput = reversed(self, gradOutput)
         return self.gradInput
      end,
   }
end

local function reversedList(self, list)
   local length, result = checks.list(self, list), {}
   for i, entry in ipairs(list) do result[length + 1 - i] = entry end
   return result
end

local function reversedAxis(self, t)
   checks.dimensions(self, t, self.dim, math.huge)
   return t:index(self.dim, torch.LongTensor():range(t:size(self.dim), 1, -1))
end

-- Index 0 gives zeros. The first row of the weight stands for it, and stays zero.
local maskedLookup = {}

function maskedLookup:updateOutput(input)
   checks.tensor(self, input)
   return nn.LookupTable.updateOutput(self, input:long() + 1)
end

function maskedLookup:accGradParameters(input, gradOutput, scale)
   nn.LookupTable.accGradParameters(self, input:long() + 1, gradOutput, scale)
   self.gradWeight[1]:zero()
end

return {
   OneHot = {
      origin = 'char-rnn', fields = {outputSize = 'number', output = 'tensor'},
      adapt = function(fields) fields._eye = nil end,
      methods = {updateOutput = oneHot, updateGradInput = zeroGradient},
   },
   ['nn.Clip'] = {
      origin = 'dpnn', fields = {minval = 'number', maxval = 'number'},
      methods = {updateOutput = clip, updateGradInput = sameGradient},
   },
   ['nn.ArgMax'] = {
      origin = 'dpnn', fields = {dim = 'number', nInputDim = 'number'},
      methods = {updateOutput = argMax, updateGradInput = zeroGradient},
   },
   ['nn.TotalDropout'] = {origin = 'dpnn', fields = {p = 'number'}, methods = totalDropout},
   ['nn.ReverseTable'] = {origin = 'dpnn', fields = {}, methods = reversal(reversedList)},
   ['nn.SeqReverseSequence'] = {
      origin = 'rnn', fields = {dim = 'number'}, methods = reversal(reversedAxis),
   },
   ['nn.SAdd'] = {origin = 'rnn', fields = {addend = 'number'}, methods = scalarAdd},
   ['nn.CopyGrad'] = {
      origin = 'rnn', fields = {}, parent = 'nn.Identity',
      methods = {updateGradInput = sameGradient},
   },
   ['nn.LookupTableMaskZero'] = {
      origin = 'rnn', fields = {weight = 'tensor'}, parent = 'nn.LookupTable',
      adapt = function(fields) fields.weight[1]:zero() end,
      methods = maskedLookup,
   },
}
