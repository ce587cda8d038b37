-- `fbcunn`: Facebook's GPU layers. Its FFT convolutions are ordinary ones, computed another way.
require 'cunn'

local batches = require '_app.cuda.batches'
local borrowed = require '_app.cuda.borrowed'
local checks = require 'nn.checks'
local device = require '_app.cuda.device'
local equals = require 'torch.t7.gpu.cudnn'
local fbnn = require 'fbnn'
local nn = require 'nn'
local torch = require 'torch'
local unsupported = require '_app.cuda.unsupported'
local ipairs = ipairs

-- Layers -------------------------------------------------------------------------------------

local function convolution(inputsField, outputsField, module)
   return {
      module = module,
      fanIn = function(self) return self.weight[1]:nElement() end,
      init = function(self, inputs, outputs, kW, kH, dW, dH, padLeft, padUp)
         self[inputsField], self[outputsField], self.kW, self.kH = inputs, outputs, kW, kH
         self.dW, self.dH, self.padLeft, self.padUp = dW or 1, dH or 1, padLeft or 0, padUp or 0
         borrowed.parameter(self, 'weight', outputs, inputs, kH, kW)
         borrowed.parameter(self, 'bias', outputs)
      end,
   }
end

borrowed.define('fbnn.SpatialConvolution', convolution('inputPlanes', 'outputPlanes', fbnn))
for name in ([[CuFFT FBFFT FBFFTGemm FFTTiled FFTTiledSync FFTTiledAsync
   FFTTiledIterated]]):gmatch('%S+') do
   borrowed.define('nn.SpatialConvolution' .. name, convolution('nInputPlane', 'nOutputPlane'))
end

borrowed.define('nn.TemporalConvolutionFB', {
   fanIn = function(self) return self.kW * self.inputFrameSize end,
   init = function(self, inputs, outputs, kW, dW)
      self.inputFrameSize, self.outputFrameSize, self.kW, self.dW = inputs, outputs, kW, dW or 1
      borrowed.parameter(self, 'weight', outputs, kW, inputs)
      borrowed.parameter(self, 'bias', outputs)
   end,
})

borrowed.define('nn.LookupTableGPU', {
   reset = function(self, deviation) self.weight:normal(0, deviation or 1) end,
   init = function(self, entries, width, featuresInDim2)
      self.nInput, self.nOutput, self.featuresInDim2 = entries, width, featuresInDim2 or false
      borrowed.parameter(self, 'weight', entries, width)
   end,
})

borrowed.define('nn.TemporalKMaxPooling', {
   init = function(self, k, fraction)
      self.k, self.k_dynamic = checks.integer(self, k, 'k', 1), fraction or -1
      self.indices = torch.Tensor()
      self:cuda()
   end,
   -- Beam searches read these. They count from 0.
   report = function(self, pooling)
      self.indices:resize(pooling.indices:size()):copy(pooling.indices):add(-1)
   end,
})

for _, name in ipairs{'BatchNormalization', 'SpatialBatchNormalization'} do
   local class = torch.class('fbnn.' .. name, 'nn.' .. name, fbnn)
   function class:read(file)
      nn.Module.read(self, file)
      if self.affine == false then self.weight, self.bias = nil, nil end
      equals[name].adapt(self)
   end
end

for name in ([[OneBitDataParallel OneBitQuantization HalfPrecision FFTWrapper
   CuBLASWrapper]]):gmatch('%S+') do
   nn[name] = unsupported("fbcunn's nn." .. name)
end

-- Containers that give each of their modules a device -------------------------------------------

local function addAssignments(class, parent)
   function class:__init(dimension)
      parent.__init(self, dimension)
      self.dimension, self.gpu_assignments = checks.integer(self, dimension, 'the dimension', 1), {}
   end
   function class:nextGPU() return #self.gpu_assignments % device.count + 1 end
   function class:add(module, id)
      table.insert(self.gpu_assignments, id or self:nextGPU())
      return parent.add(self, module)
   end
end

local ModelParallel, Concat = torch.class('nn.ModelParallel', 'nn.Concat')
addAssignments(ModelParallel, Concat)

function ModelParallel:read(file)
   nn.Module.read(self, file)
   self.outputSize, self.size = self.outputSize or torch.LongStorage(), nil
end

local DataParallel, Container = torch.class('nn.DataParallel', 'nn.Container')
addAssignments(DataParallel, Container)

local function inEach(self, pass, gradOutput, scale)
   local results = {}
   for i, module in ipairs(self.modules) do
      local own = gradOutput and batches.share(self, gradOutput, i, #self.modules)
      results[i] = device.using(self.gpu_assignments[i], module[pass], module, self.input_gpu[i],
                                own, scale)
   end
   return results
end

function DataParallel:updateOutput(input)
   checks.dimensions(self, input, self.dimension, math.huge)
   if input:size(self.dimension) % #self.modules ~= 0 then
      checks.fail(self, 'cannot evenly divide %d inputs to %d modules', input:size(self.dimension),
                  #self.modules)
   end
   self.input_gpu = {}
   for i, id in ipairs(self.gpu_assignments) do
      self.input_gpu[i] = device.using(id, batches.share, self, input, i, #self.modules)
   end
   self.output = batches.join(self, self.output, inEach(self, 'updateOutput'))
   return self.output
end

function DataParallel:updateGradInput(_, gradOutput)
   local parts = inEach(self, 'updateGradInput', gradOutput)
   self.gradInput = self.gradInput and batches.join(self, self.gradInput, parts)
   return self.gradInput
end

-- Every replica ends with the sum of the gradients, and the program updates each alike.
function DataParallel:accGradParameters(_, gradOutput, scale)
   inEach(self, 'accGradParameters', gradOutput, scale or 1)
   local byParameter = {}
   for i, module in ipairs(self.modules) do
      local _, gradients = module:parameters()
      for j, gradient in ipairs(gradients or {}) do
         byParameter[j] = byParameter[j] or {}
         byParameter[j][i] = gradient
      end
   end
   for _, gradients in ipairs(byParameter) do
      for i = 2, #gradients do gradients[1]:add(gradients[i]) end
      for i = 2, #gradients do gradients[i]:copy(gradients[1]) end
   end
end

DataParallel.accUpdateGradParameters = nn.Module.sharedAccUpdateGradParameters

function DataParallel:clearState()
   self.input_gpu = {}
   return Container.clearState(self)
end

function DataParallel:__tostring__() return 'DataParallel\n' .. tostring(self.modules[1]) end

---@return table<integer, Tensor> parameters flattened for each device; 0 stands for the host
---@return table<integer, Tensor> gradients
function nn.Module:getParametersByDevice()
   local values, gradients = self:parameters()
   local flatValues, flatGradients = {}, {}
   for id = 0, device.count do
      local own, theirs = {}, {}
      for i, value in ipairs(values or {}) do
         if (device.nameOf(value) and value:getDevice() or 0) == id then
            own[#own + 1], theirs[#theirs + 1] = value, gradients[i]
         end
      end
      if own[1] then
         flatValues[id] = device.using(id, nn.Module.flatten, own)
         flatGradients[id] = device.using(id, nn.Module.flatten, theirs)
      end
   end
   return flatValues, flatGradients
end

return true
