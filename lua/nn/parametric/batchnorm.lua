-- Batch normalisation of features, images and volumes, which differ only in `nDim`.
local batchnorm = require '_ops.nn.batchnorm'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local parameters = require 'nn.parametric.parameters'
local tensor = require '_tensor'
local torch = require 'torch'

local blend = map('x, y; kept, taken', 'kept * x + taken * y')

local BatchNormalization, Module = torch.class('nn.BatchNormalization', 'nn.Module')
BatchNormalization.__version, BatchNormalization.nDim = 2, 2
BatchNormalization.instanceNorm = os.getenv('MKLTORCH_INSTANCE_NORM') ~= '0'

function BatchNormalization:__init(channels, eps, momentum, affine)
   Module.__init(self)
   if affine ~= nil and torch.type(affine) ~= 'boolean' then
      checks.expected(self, affine, 'true or false as affine')
   end
   self.eps = checks.real(self, eps or 1e-5, 'eps')
   self.momentum = checks.real(self, momentum or 0.1, 'momentum')
   self.affine, self.train = affine ~= false and channels ~= 0, true
   if channels == 0 then -- how programs asked for no affine transform until June 2015
      self.running_mean, self.running_var = torch.Tensor(), torch.Tensor()
      return
   end
   local sizes = parameters.sizes(self, channels)
   self.running_mean, self.running_var = torch.zeros(sizes), torch.ones(sizes)
   if not self.affine then return end
   parameters.create(self, 'weight', sizes)
   parameters.create(self, 'bias', sizes)
   self:reset()
end

function BatchNormalization:reset()
   self.running_mean:zero()
   self.running_var:fill(1)
   if self.bias then self.bias:zero() end
   if self.weight then self.weight:uniform() end
end

-- Until June 2015 the first batch gave the running statistics their size.
local function sizeStatistics(self, input)
   if self.train == false then
      checks.fail(self, 'it has no running statistics: run it on training data before evaluating')
   end
   local channels = checks.dimensions(self, input, self.nDim).size[2]
   self.running_mean:resize(channels):zero()
   self.running_var:resize(channels):fill(1)
end

function BatchNormalization:checkInputDim(input)
   if self.running_mean._layout.count == 0 then sizeStatistics(self, input) end
   local layout, channels = checks.tensor(self, input), self.running_mean._layout.count
   local isSample = self.train == false and layout.dim == self.nDim - 1
   if layout.dim ~= self.nDim and not isSample then
      checks.fail(self, 'only mini-batch supported (%dD tensor), got %s',
                  self.nDim, checks.describe(input))
   end
   local features = layout.size[isSample and 1 or 2]
   if features ~= channels then
      checks.fail(self, 'size mismatch: got %d-feature tensor, expected %d; its size is %s',
                  features, channels, layout.shape)
   end
end

local function batchOf(self, t, role)
   local layout = checks.typed(self, t, self.running_mean, role)
   self:checkInputDim(t)
   if layout.dim == self.nDim then return t end
   return tensor.view(t, layouts.prepend(1, layout.count, layout))
end

-- A field with an element per channel, as the kernels take it.
local function vector(self, name)
   local t = self[name]
   if not t then return nil end
   checks.matching(self, t, self.running_mean, name)
   return copy.contiguous(t)
end

-- Instance normalisation is training on a batch of one, so only a lone value has no statistics.
-- Without `instanceNorm`, as in nn since August 2017, no batch of one has any.
local function learns(self, batch)
   local layout = batch._layout
   return self.train and (layout.length > 1 or self.instanceNorm and layout.count > layout.size[2])
end

local function runningStatistics(self)
   local inverse = tensor.blank(self.running_mean._kind, self.running_mean._layout)
   batchnorm.inverseDeviation(inverse, vector(self, 'running_var'), self.eps)
   return vector(self, 'running_mean'), inverse
end

-- Takes the mean and the biased variance of `n` elements for each channel.
function BatchNormalization:_trackStatistics(mean, variance, n)
   local momentum = self.momentum
   blend(self.running_var, self.running_var, variance, 1 - momentum, momentum * n / (n - 1))
   blend(self.running_mean, self.running_mean, mean, 1 - momentum, momentum)
end

function BatchNormalization:updateOutput(input)
   local batch, weight, bias = batchOf(self, input), vector(self, 'weight'), vector(self, 'bias')
   checks.buffer(self, 'output', batch)
   local mean = buffers.like(self, 'save_mean', self.running_mean)
   local inverse = buffers.like(self, 'save_std', self.running_mean)
   if learns(self, batch) then
      local variance = inverse
      batchnorm.moments(mean, variance, batch)
      self:_trackStatistics(mean, variance, batch._layout.count / mean._layout.count)
      batchnorm.inverseDeviation(inverse, variance, self.eps)
   else
      copy.into(mean, self.running_mean)
      batchnorm.inverseDeviation(inverse, self.running_var, self.eps)
   end
   local output = tensor.prepare(self.output, batch._layout)
   batchnorm.normalise(output, batch, mean, inverse, weight, bias)
   return output
end

-- Both gradients need the same two sums. Without `scale` the parameters' are not accumulated.
local function backward(self, input, gradOutput, gradInput, scale)
   local batch, gradient = batchOf(self, input), batchOf(self, gradOutput, 'gradOutput')
   checks.shaped(self, gradient, batch, batch._layout, 'gradOutput')
   if gradInput then checks.buffer(self, 'gradInput', batch) end
   if not (self.save_mean and self.save_mean._layout.count > 0) then
      checks.fail(self, 'must call :updateOutput() first')
   end
   local isLearning, mean, inverse = learns(self, batch), self.save_mean, self.save_std
   if not isLearning then mean, inverse = runningStatistics(self) end
   local gradWeight, gradBias = scale and self.gradWeight, scale and self.gradBias
   local weight, byWeight, byBias = vector(self, 'weight'), nil, nil
   if gradWeight or gradBias or gradInput and isLearning then
      byWeight, byBias = batchnorm.parameterGradients(batch, gradient, mean, inverse)
   end
   if gradInput and isLearning then
      batchnorm.gradient(tensor.prepare(gradInput, input._layout), batch, gradient, mean, inverse,
                         weight, byWeight, byBias)
   elseif gradInput then
      batchnorm.frozenGradient(tensor.prepare(gradInput, input._layout), gradient, inverse, weight)
   end
   if gradWeight then blend(gradWeight, gradWeight, byWeight, 1, scale) end
   if gradBias then blend(gradBias, gradBias, byBias, 1, scale) end
   return self.gradInput
end

function BatchNormalization:backward(input, gradOutput, scale)
   return backward(self, input, gradOutput, self.gradInput, scale or 1)
end

function BatchNormalization:updateGradInput(input, gradOutput)
   return backward(self, input, gradOutput, self.gradInput, nil)
end

function BatchNormalization:accGradParameters(input, gradOutput, scale)
   return backward(self, input, gradOutput, nil, scale or 1)
end

-- Version 1 kept 1 / sqrt(variance + eps) instead of the variance.
function BatchNormalization:read(file, version)
   Module.read(self, file)
   if (version or 1) >= 2 or self.running_var then return end
   local inverse = self.running_std
   if inverse and inverse:nElement() > 0 then
      self.running_var = torch.pow(inverse, -2):add(-self.eps)
   else
      self.running_mean, self.running_var = self.output.new(), self.output.new()
   end
   self.running_std = nil
end

-- Programs of that time share the statistics by their old name, as with a copy kept for saving.
function BatchNormalization:share(source, ...)
   local names = {...}
   for i, name in ipairs(names) do
      if name == 'running_std' and not self.running_std then names[i] = 'running_var' end
   end
   return Module.share(self, source, unpack(names))
end

BatchNormalization.clearState = parameters.clearer(Module,
   'save_mean save_std _input _gradOutput buffer buffer2 centered normalized std')

function BatchNormalization:__tostring__()
   return ('%s (%dD) (%d)'):format(torch.type(self), self.nDim, self.running_mean:nElement())
end

local Spatial = torch.class('nn.SpatialBatchNormalization', 'nn.BatchNormalization')
Spatial.__version, Spatial.nDim = 2, 4

torch.class('nn.VolumetricBatchNormalization', 'nn.BatchNormalization').nDim = 5

return BatchNormalization
