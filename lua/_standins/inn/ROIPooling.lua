-- inn.ROIPooling: takes `{images, regions}`, and pools each region into H x W bins.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local nn = require 'nn'
local rois = require '_ops.nn.rois'
local tensor = require '_tensor'
local torch = require 'torch'
local winners = require '_standins.inn.winners'

local Pooling, Module = torch.class('inn.ROIPooling', 'nn.Module')

function Pooling:__init(width, height, scale)
   Module.__init(self)
   self.W, self.H = checks.integer(self, width, 'W', 1), checks.integer(self, height, 'H', 1)
   self.spatial_scale, self.v2, self.gradInput, self.indices = scale or 1, true, {}, torch.Tensor()
end

function Pooling:setSpatialScale(scale)
   self.spatial_scale = scale
   return self
end

function Pooling:updateOutput(input)
   checks.list(self, input, 2, 2)
   local images, regions = input[1], input[2]
   checks.dimensions(self, images, 4, 4, 'the images')
   checks.typed(self, images, self.output, 'the images')
   if checks.dimensions(self, regions, 2, 2, 'the regions').size[2] ~= 5 then
      checks.expected(self, regions, 'regions of 5 numbers: image, left, top, right and bottom')
   end
   local layout = layouts.new{regions:size(1), images:size(2), self.H, self.W}
   if tensor.kindOf(self.indices) ~= kinds.Long then self.indices = torch.LongTensor() end
   rois.max(tensor.prepare(self.output, layout), tensor.prepare(self.indices, layout),
            copy.contiguous(images), copy.clone(regions, images._kind),
            checks.number(self, self.spatial_scale, 'the scale'), self.v2 or false)
   return self.output
end

function Pooling:updateGradInput(input, gradOutput)
   local images, regions = input[1], input[2]
   self.gradInput_boxes = self.gradInput_boxes or images.new()
   self.gradInput_rois = self.gradInput_rois or regions.new()
   self.gradInput = {
      winners.propagate(self, self.gradInput_boxes, images, gradOutput),
      self.gradInput_rois:resize(regions:size()):zero(),
   }
   return self.gradInput
end

function Pooling:clearState()
   nn.utils.clear(self, 'indices', 'gradInput_boxes', 'gradInput_rois')
   return Module.clearState(self)
end
