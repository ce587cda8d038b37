-- `cudnn`: each layer is a subclass of its nn equal, with cudnn's constructor.
local checks = require 'nn.checks'
local cudnnFields = require '_app.cuda.fields'
local equals = require 'torch.t7.gpu.cudnn'
local map = require '_ops.map'
local newParts = require 'torch.t7.gpu.parts'
local torch = require 'torch'
local unsupported = require '_app.cuda.unsupported'
local pairs, unpack = pairs, unpack

require 'cunn'
local nn = require 'nn'

local cudnn = {
   version = 5110, benchmark = false, fastest = false, verbose = false, useFindEx = false,
}
for name, value in pairs(require '_app.cuda.raw') do cudnn[name] = value end
_G.cudnn = cudnn

-- These tune how a GPU computes, not what.
local function nothingToDo() end
cudnn.reset, cudnn.configureMath = nothingToDo, nothingToDo
cudnn.setSharedWorkspaceSize = nothingToDo

local function adapt(module, name)
   equals[name].adapt(module, newParts(module, function(class, fields)
      return torch.setmetatable(fields, class)
   end))
end

-- Constructors that differ from the parent's -------------------------------------------------

local constructors = {}

local function groupsOf(self, inputs, outputs, groups)
   groups = checks.integer(self, groups or 1, 'the number of groups', 1)
   if checks.number(self, inputs, 'nInputPlane') % groups ~= 0
      or checks.number(self, outputs, 'nOutputPlane') % groups ~= 0 then
      checks.fail(self, '%d input and %d output planes cannot form %d groups', inputs, outputs,
                  groups)
   end
   return groups
end

-- The parent is built for one group's inputs, which gives the weight its shape. The weight is drawn
-- once, afterwards, from a range that counts the inputs of all groups.
local function grouped(before)
   return function(self, parent, inputs, outputs, ...)
      local given = {...}
      local groups = groupsOf(self, inputs, outputs, given[before + 1])
      given[6] = given[6] or 0 -- nn would take padW for padH
      self.reset = nothingToDo
      parent.__init(self, inputs / groups, outputs, unpack(given, 1, before))
      self.nInputPlane, self.groups, self.reset = inputs, groups, nil
      self:reset()
   end
end

constructors.SpatialConvolution, constructors.SpatialDilatedConvolution = grouped(6), grouped(8)

function constructors:SpatialFullConvolution(parent, inputs, outputs, ...)
   local groups = groupsOf(self, inputs, outputs, (select(9, ...)))
   self.reset = nothingToDo
   parent.__init(self, inputs, outputs / groups, unpack({...}, 1, 8))
   self.nOutputPlane, self.groups, self.reset = outputs, groups, nil
   self.bias:resize(outputs)
   self.gradBias:resize(outputs):zero()
   self:reset()
end

function constructors:TemporalConvolution(parent, inputs, outputs, kernel, stride, padding)
   parent.__init(self, inputs, outputs, kernel, stride)
   self.padW = padding or 0
end

function constructors:SpatialAveragePooling(parent, kW, kH, dW, dH, ...)
   parent.__init(self, kW, kH, dW or kW, dH or kH, ...)
end

function constructors:VolumetricAveragePooling(parent, ...)
   parent.__init(self, ...)
   self.padT, self.padW, self.padH = unpack({...}, 7, 9)
end

function constructors:Tanh(parent, inPlace)
   parent.__init(self)
   self.inplace = inPlace
end
constructors.Sigmoid = constructors.Tanh

function constructors:ClippedReLU(parent, ceiling, inPlace)
   self.ceiling = checks.number(self, ceiling, 'the ceiling')
   parent.__init(self, 0, ceiling, inPlace)
end

function constructors:SpatialCrossMapLRN(parent, size, ...) parent.__init(self, size or 5, ...) end

function constructors:SpatialCrossEntropyCriterion(_, weights)
   nn.Criterion.__init(self)
   self.nll = {weights = weights}
end
constructors.VolumetricCrossEntropyCriterion = constructors.SpatialCrossEntropyCriterion

-- The classes --------------------------------------------------------------------------------

local function itself(self) return self end

for name, equal in pairs(equals) do
   local class, parent = torch.class('cudnn.' .. name, equal.class)
   class.__version, class.clearDesc = parent.__version, itself
   if equal.trait then class[equal.trait] = true end
   cudnnFields.addTo(class, parent, name)
   function class:__init(...)
      if constructors[name] then constructors[name](self, parent, ...)
      else parent.__init(self, ...) end
      adapt(self, name)
      cudnnFields.initialise(self, name, ...)
   end
   function class:read(file)
      nn.Module.read(self, file)
      cudnnFields.keepDuring(adapt, self, name)
   end
   if name:find('Convolution') then
      class.resetWeightDescriptors = itself
   elseif name:find('Criterion') then
      function class:updateOutput(input, target)
         self.nll.sizeAverage = self.sizeAverage
         return parent.updateOutput(self, input, target)
      end
   end
end

-- cudnn takes the size of a frame for the width of the kernel, which sets the range of the weights.
function cudnn.TemporalConvolution:reset(deviation)
   return nn.TemporalConvolution.reset(self, deviation or 1 / (self.inputFrameSize * math.sqrt(3)))
end

for name, slope in pairs{Tanh = 'g * (1 - y * y)', Sigmoid = 'g * (1 - y) * y'} do
   local class, parent, backward = cudnn[name], nn[name], map('g, y', slope)
   function class:updateOutput(input)
      if not self.inplace then return parent.updateOutput(self, input) end
      checks.tensor(self, input)
      return self.output:set(input[name:lower()](input))
   end
   function class:updateGradInput(input, gradOutput)
      if not (self.inplace and self.gradInput) then
         return parent.updateGradInput(self, input, gradOutput)
      end
      checks.matching(self, gradOutput, input, 'gradOutput')
      backward(gradOutput, gradOutput, input)
      return self.gradInput:set(gradOutput)
   end
end

cudnn.VolumetricAveragePooling.ceil = nn.SpatialAveragePooling.ceil
cudnn.VolumetricAveragePooling.floor = nn.SpatialAveragePooling.floor

for name, constructor in pairs(require '_app.cuda.rnn') do cudnn[name] = constructor end
require('_app.cuda.rnn.queries').addTo(torch.getmetatable('cudnn.RNN'))

cudnn.SpatialDivisiveNormalization = unsupported('cudnn.SpatialDivisiveNormalization')

cudnn.convert = require('_app.cuda.convert')(cudnn)

return cudnn
