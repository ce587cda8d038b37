-- Enlarging planes: by repetition, by linear interpolation, and by interleaving planes.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local nn = require 'nn.namespace'
local resample = require '_ops.nn.resample'
local resampled = require 'nn.spatial.resampled'
local torch = require 'torch'
local view = require('_tensor').view
local Module, linear = nn.Module, resample.linear
local floor, format, ipairs, unpack = math.floor, string.format, ipairs, unpack

local TARGETS = {'odepth', 'oheight', 'owidth'}
local FIELDS = {'scale_factor', 'mode', 'onlyBetween', unpack(TARGETS)}
local MODES = {nearest = 'nearest', linear = 'linear', bilinear = 'linear', trilinear = 'linear'}

local function nearest(input, output)
   local factor = output / input
   return resample.axis(input, output, function(i, take) take(floor(i / factor), 1) end)
end

local function enlarged(self, size, fromEnd)
   if not self.scale_factor then return layer.whole(self, TARGETS[#TARGETS - fromEnd], 1) end
   local factor = layer.whole(self, 'scale_factor', 1)
   return self.onlyBetween and (size - 1) * factor + 1 or size * factor
end

local function rankOf(layout) return layout.dim == 5 and 3 or 2 end

-- Records the sizes as Torch7 does, whose backward pass reads them.
local function setSize(self, input)
   local layout = input._layout
   for d, size in ipairs(layout.size) do
      local fromEnd = layout.dim - d
      self.inputSize[d] = size
      self.outputSize[d] = fromEnd < rankOf(layout) and enlarged(self, size, fromEnd) or size
   end
end

local function define(name, leastDim, interpolationOf)
   local class = layer.class(name)
   class.setSize = setSize
   resampled(class, FIELDS, function(self, input)
      local layout, axes = checks.dimensions(self, input, leastDim, leastDim + 1), {}
      for fromEnd = rankOf(layout) - 1, 0, -1 do
         local size = layout.size[layout.dim - fromEnd]
         axes[#axes + 1] = interpolationOf(self)(size, enlarged(self, size, fromEnd))
      end
      self:setSize(input)
      return axes
   end)
   return class
end

local function initialise(self, size, mostDim, acceptsSizes)
   Module.__init(self)
   self.inputSize, self.outputSize = torch.LongStorage(mostDim), torch.LongStorage(mostDim)
   if acceptsSizes and torch.type(size) == 'table' then
      self.odepth = mostDim == 5 and size.odepth or nil
      self.oheight = checks.number(self, size.oheight, 'oheight')
      self.owidth = checks.number(self, size.owidth, 'owidth')
   else
      self.scale_factor = checks.integer(self, size, 'scale_factor', 1)
   end
end

local Nearest = define('SpatialUpSamplingNearest', 3, function() return nearest end)

function Nearest:__init(factor) initialise(self, factor, 4, false) end

local Bilinear = define('SpatialUpSamplingBilinear', 3, function() return linear end)

function Bilinear:__init(size) initialise(self, size, 4, true) end

function Bilinear:__tostring__()
   if self.scale_factor then return format('%s(%d)', torch.type(self), self.scale_factor) end
   return format('%s(%d, %d)', torch.type(self), self.oheight, self.owidth)
end

local UpSampling = define('UpSampling', 4, function(self)
   return self.mode == 'nearest' and nearest or linear
end)

function UpSampling:__init(size, mode)
   self.mode = MODES[mode or 'nearest']
      or checks.expected(self, mode, "'nearest', 'linear', 'bilinear' or 'trilinear' as the mode")
   initialise(self, size, 5, self.mode == 'linear')
end

function UpSampling:__tostring__()
   local depth = self.odepth and format('%dx', self.odepth) or ''
   local size = self.scale_factor and format('%dx', self.scale_factor)
      or depth .. format('%dx%d', self.oheight, self.owidth)
   return format('%s(%s, %s)', torch.type(self), size, self.mode)
end

local PixelShuffle = layer.class('PixelShuffle')

function PixelShuffle:__init(factor)
   Module.__init(self)
   self.upscaleFactor = checks.integer(self, factor, 'upscaleFactor', 1)
   self.upscaleFactorSquared = factor * factor
end

-- Modules saved by Torch7 hold these buffers.
function PixelShuffle:clearState()
   nn.utils.clear(self, '_intermediateShape', '_outShape', '_shuffleIn', '_shuffleOut')
   return Module.clearState(self)
end

layer.implement(PixelShuffle, {
   fields = {'upscaleFactor'}, anyType = true,
   plan = function(self, input)
      local factor = layer.whole(self, 'upscaleFactor', 1)
      local batch, planes, sizes = layer.planesOf(self, input, 2)
      local merged, height, width = planes / (factor * factor), sizes[1], sizes[2]
      if merged % 1 ~= 0 then
         checks.expected(self, input, 'a multiple of %d input planes', factor * factor)
      end
      local pixels = layouts.of(batch * merged, height, factor, width, factor)
      return {output = layer.resized(input, merged, height * factor, width * factor),
              inInputOrder = layouts.permuted(pixels, {1, 3, 5, 2, 4})}
   end,
   forward = function(_, plan, output, input) copy.into(view(output, plan.inInputOrder), input) end,
   backward = function(_, plan, gradInput, gradOutput)
      copy.into(gradInput, view(gradOutput, plan.inInputOrder))
   end,
})
