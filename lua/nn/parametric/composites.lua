-- Layers made of other layers. Their parts are Torch7's, because saved models hold them.
local checks = require 'nn.checks'
local nn = require 'nn.namespace'
local parameters = require 'nn.parametric.parameters'
local torch = require 'torch'
local ipairs, sqrt = ipairs, math.sqrt

local function append(container, modules)
   for _, module in ipairs(modules) do container:add(module) end
   return container
end

-- Maxout (Goodfellow et al., 2013): the largest of several linear maps.
local Maxout, Sequential = torch.class('nn.Maxout', 'nn.Sequential')

function Maxout:__init(inputSize, outputSize, pieces, preprocess)
   Sequential.__init(self)
   parameters.sizes(self, inputSize, outputSize, pieces)
   append(self, {nn.Linear(inputSize, pieces * outputSize),
                 nn.View(pieces, outputSize):setNumInputDims(1), preprocess or nil})
   self:add(nn.Max(1, 2))
end

-- Layer normalisation (Ba et al., 2016).
local LayerNormalization = torch.class('nn.LayerNormalization', 'nn.Sequential')

function LayerNormalization:__init(size, bias, eps, affine)
   Sequential.__init(self)
   parameters.sizes(self, size)
   local mean = append(nn.Sequential(), {nn.Mean(1, 1), nn.Replicate(size, 1, 1)})
   append(self, {append(nn.ConcatTable(), {nn.Identity(), mean}), nn.CSubTable(),
                 nn.Normalize(2, eps), nn.MulConstant(sqrt(size))})
   if affine == false then return end
   local shift, gain = nn.Add(size, false), nn.CMul(size)
   shift.bias:fill(bias or 0)
   gain.weight:fill(1)
   append(self, {gain, shift})
end

-- A linear layer that computes only the outputs in its partition.
local PartialLinear, Module = torch.class('nn.PartialLinear', 'nn.Module')

function PartialLinear:__init(inputSize, outputSize, hasBias)
   Module.__init(self)
   self.inputsize, self.outputsize = unpack(parameters.sizes(self, inputSize, outputSize):totable())
   local factors = nn.ParallelTable():add(nn.Identity()):add(nn.LookupTable(outputSize, inputSize))
   self.network = append(nn.Sequential(), {factors, nn.MM(false, true)})
   if hasBias ~= false then parameters.create(self, 'bias', 1, outputSize) end
   self.allcolumns = torch.range(1, outputSize)
   self:resetPartition()
end

function PartialLinear:setPartition(indices)
   checks.dimensions(self, indices, 1, 1, 'the partition')
   self.partition = indices:typeAs(self.allcolumns)
end

function PartialLinear:resetPartition() self.partition = self.allcolumns end

local function lookupOf(self) return self.network:get(1):get(2) end

function PartialLinear:parameters()
   local lookup = lookupOf(self)
   return {lookup.weight, self.bias}, {lookup.gradWeight, self.gradBias}
end

function PartialLinear:updateOutput(input)
   if checks.typed(self, input, self.output).size[2] ~= self.inputsize or input:dim() ~= 2 then
      checks.fail(self, 'size mismatch: expected input of size Nx%d, got %s',
                  self.inputsize, input._layout.shape)
   end
   local output = self.output:set(self.network:updateOutput{input, self.partition})
   if self.bias then output:add(self.bias:index(2, self.partition:long()):expandAs(output)) end
   return output
end

function PartialLinear:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   return self.gradInput:set(self.network:updateGradInput({input, self.partition}, gradOutput)[1])
end

local function accumulate(self, method, factor, gradBias, biasScale, input, gradOutput)
   self.network[method](self.network, {input, self.partition}, gradOutput, factor)
   if not self.bias then return end
   gradBias:indexAdd(2, self.partition:long(), gradOutput:sum(1):mul(biasScale))
end

function PartialLinear:accGradParameters(input, gradOutput, scale)
   accumulate(self, 'accGradParameters', scale or 1, self.gradBias, scale or 1, input, gradOutput)
end

function PartialLinear:accUpdateGradParameters(input, gradOutput, rate)
   accumulate(self, 'accUpdateGradParameters', rate, self.bias, -rate, input, gradOutput)
end
PartialLinear.sharedAccUpdateGradParameters = PartialLinear.accUpdateGradParameters

function PartialLinear:__tostring__()
   return parameters.describe(self, self.inputsize, self.outputsize)
end

return nn
