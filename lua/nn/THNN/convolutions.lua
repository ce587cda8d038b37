-- The routines of the layers that slide a weight over their input.
local checks = require 'nn.checks'
local layer = require 'nn.spatial.layer'
local unfolding = require 'nn.THNN.unfolding'
local window = require 'nn.spatial.window'
local SPATIAL, VOLUMETRIC = window.SPATIAL, window.VOLUMETRIC
local ipairs = ipairs

local PLANAR, DILATION = 'kW kH dW dH padW padH', ' dilationW dilationH'
local STEPS, SOLID_DILATION = 'dT dW dH padT padW padH', ' dilationT dilationW dilationH'
local SOLID, ADJUSTMENT = 'kT kW kH ' .. STEPS, ' adjT adjW adjH'

local FORWARD = 'input output weight bias? _ _ $'
local BACKWARD = 'input gradOutput gradInput weight _ _ $'
local BACKWARD_WITH_ONE_BUFFER = 'input gradOutput gradInput weight _ $'
local ACCUMULATE = 'input gradOutput gradWeight gradBias? _ _ $ scale'

-- `derive(self, weightLayout)` sets the fields that the routine takes from its tensors' sizes.
-- The routines that accumulate are not given the weight, of which layers only read the sizes.
local function deriving(derive)
   return function(self, run)
      self.weight = self.weight or self.gradWeight
      if derive then derive(self, self.weight._layout) end
      return run(self)
   end
end

local function kernelFrom(axes, dim)
   return function(self)
      local size = checks.dimensions(self, self.weight, dim, dim, 'weight').size
      for d, axis in ipairs(axes) do self['k' .. axis] = size[dim - #axes + d] end
   end
end

local planarKernel, solidKernel = kernelFrom(SPATIAL, 3), kernelFrom(VOLUMETRIC, 5)

-- Torch7 does not check the size of this bias, and programs pass one zero for all the planes.
local function connected(self)
   planarKernel(self)
   local bias = self.bias
   if bias and bias._layout.count == 1 then
      self.bias = bias:view(1):expand(layer.whole(self, 'nOutputPlane', 1))
   end
end

local function throughColumns(axes)
   return function(self, run, pass)
      self.weight = self.weight or self.gradWeight
      if pass == 'accGradParameters' and not unfolding.recall(self, axes) and not self.kW then
         checks.fail(self, 'finput does not hold the columns of this input; run it forward first')
      end
      run(self)
      if pass == 'updateOutput' then unfolding.keep(self) end
   end
end

-- Before there were adjustments, the weight listed the output planes first.
local function solidTransposed(self)
   solidKernel(self)
   if self.adjW then return end
   self.adjT, self.adjW, self.adjH = 0, 0, 0
   self.weight = self.weight:transpose(1, 2)
   self.gradWeight = self.gradWeight and self.weight
end

local function untied(self, weight)
   local _, planes = layer.planesOf(self, self.input, 2)
   self.nInputPlane = planes
   self.nOutputPlane = weight.count / (self.oW * self.oH * planes * self.kW * self.kH)
end

-- The layer gained its strides and its padding in 2014, and two paddings later.
local function earlyWindow(self, module)
   self.dW, self.dH = module.dW or 1, module.dH or 1
   self.padW, self.padH = module.padW or module.padding, module.padH or module.padding
end

local function convolution(names, class, settings, family)
   family = family or {}
   family[1], family.class, family.settings = names, class, settings
   family.updateOutput = family.updateOutput or FORWARD
   family.updateGradInput = family.updateGradInput or BACKWARD
   family.accGradParameters = family.accGradParameters or ACCUMULATE
   family.around = family.around or deriving(family.derive)
   return family
end

local function oneBuffer(derive)
   return {updateGradInput = BACKWARD_WITH_ONE_BUFFER, derive = derive}
end

local function unbuffered(forwardSettings, derive)
   return {
      updateOutput = 'input output weight bias $ ' .. forwardSettings, derive = derive,
      updateGradInput = 'input gradOutput gradInput weight $',
      accGradParameters = 'input gradOutput gradWeight gradBias $ scale',
   }
end

local UNFOLDED = 'finput input ' .. PLANAR .. ' nInputPlane iW iH _ _'

---@type Family[]
return {
   convolution('SpatialConvolutionMM', nil, PLANAR, {
      updateOutput = 'input output weight bias? finput? _ $',
      updateGradInput = BACKWARD .. '| input gradOutput gradInput weight _ _ _ $',
      accGradParameters = 'input gradOutput gradWeight gradBias? finput? _ $ scale',
      around = throughColumns(SPATIAL), early = earlyWindow,
   }),
   convolution('SpatialConvolution', 'SpatialConvolutionMM', 'kW kH dW dH', {isEarly = true}),
   convolution('SpatialDepthWiseConvolution', nil, PLANAR),
   convolution('SpatialDilatedConvolution', 'SpatialConvolutionMM', PLANAR .. DILATION,
               oneBuffer()),
   convolution('SpatialFullConvolution', nil, PLANAR .. ' adjW adjH', oneBuffer()),
   convolution('SpatialFullDilatedConvolution', 'SpatialFullConvolution',
               PLANAR .. DILATION .. ' adjW adjH', oneBuffer()),
   convolution('SpatialConvolutionLocal', nil, PLANAR .. ' iW iH oW oH', {derive = untied}),
   convolution('SpatialConvolutionMap SpatialFullConvolutionMap', nil,
               'connTable nInputPlane nOutputPlane dW dH', {
      updateOutput = 'input output weight bias $', derive = connected,
      updateGradInput = 'input gradOutput gradInput weight _ $',
      accGradParameters = 'input gradOutput gradWeight gradBias $ scale',
   }),
   convolution('SpatialSubSampling', nil, 'kW kH dW dH', unbuffered('', function(self, weight)
      self.nInputPlane = weight.length
   end)),

   convolution('VolumetricConvolution', nil, STEPS, oneBuffer(solidKernel)),
   convolution('VolumetricConvolutionMM', 'VolumetricConvolution', SOLID, {
      updateOutput = 'input output weight bias? finput? $',
      accGradParameters = [[input gradOutput gradWeight gradBias? finput? $ scale
                          | input gradOutput gradWeight gradBias? finput scale]],
      around = throughColumns(VOLUMETRIC),
   }),
   convolution('VolumetricDilatedConvolution', 'VolumetricConvolution', SOLID .. SOLID_DILATION,
               oneBuffer()),
   convolution('VolumetricFullConvolution', nil, STEPS, {
      updateOutput = FORWARD .. ADJUSTMENT .. '|' .. FORWARD, derive = solidTransposed,
      updateGradInput = BACKWARD .. ADJUSTMENT .. '|' .. BACKWARD,
      accGradParameters = ACCUMULATE:gsub('%$', '$' .. ADJUSTMENT) .. '|' .. ACCUMULATE,
      early = function(self, module)
         if module.pW then self.padT, self.padW, self.padH = module.pT, module.pW, module.pH end
      end,
   }),
   convolution('VolumetricFullDilatedConvolution', 'VolumetricFullConvolution',
               STEPS .. SOLID_DILATION .. ADJUSTMENT, {derive = solidKernel}),

   convolution('TemporalConvolution', nil, 'kW dW', unbuffered('_ _', function(self, weight)
      self.outputFrameSize = weight.length
      self.inputFrameSize = weight.count / (weight.length * layer.whole(self, 'kW', 1))
   end)),
   convolution('TemporalSubSampling', nil, 'kW dW', unbuffered('_', function(self, weight)
      self.inputFrameSize = weight.length
   end)),
   convolution('TemporalRowConvolution', nil, 'kW dW padW featFirst', {
      derive = function(self, weight) self.inputFrameSize = weight.length end,
   }),

   {'unfolded', class = 'Module', copy = UNFOLDED, acc = UNFOLDED, passes = unfolding.passes,
    updateOutput = false, updateGradInput = false},
}
