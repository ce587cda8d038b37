-- Pooling along one dimension that is not the last, such as the frames of a sequence.
local checks = require 'nn.checks'
local geometry = require '_tensor.geometry'
local layer = require 'nn.spatial.layer'
local layouts = require '_tensor.layout'
local window = require 'nn.spatial.window'
local unpack = unpack

local frames = {}

---Plans windows along dimension `dim`, as windows one column wide on a single plane per sample.
---@param self table
---@param input Tensor
---@param dim integer
---@param width integer
---@param stride integer
---@return {geometry: Geometry, output: Layout}
function frames.planAlong(self, input, dim, width, stride)
   local layout = input._layout
   if layout.size[dim] < width then
      checks.fail(self, 'input of size %s is too small: dimension %d must hold a window of %d',
                  layout.shape, dim, width)
   end
   local g = window.slide(self, input, {
      batch = geometry.product{unpack(layout.size, 1, dim - 1)}, inputPlanes = 1,
      input = {layout.size[dim], geometry.product{unpack(layout.size, dim + 1)}},
      kernel = {width, 1}, stride = {stride, 1}, pad = {0, 0}, dilation = {1, 1},
   })
   return {geometry = g, output = layouts.narrowed(layout, dim, g.output[1]).packed}
end

---Plans windows of `kW` frames, `dW` apart.
---@param self table
---@param input Tensor
---@return {geometry: Geometry, output: Layout}
function frames.planPooling(self, input)
   return frames.planAlong(self, input, checks.dimensions(self, input, 2, 3).dim - 1,
                           layer.whole(self, 'kW', 1), layer.whole(self, 'dW', 1))
end

---@param self table
---@param input Tensor
---@param features integer must equal `inputFrameSize`
function frames.requireFeatures(self, input, features)
   local wanted = layer.whole(self, 'inputFrameSize', 1)
   if features ~= wanted then
      checks.fail(self, 'size mismatch: expected frames of size %d, got %d in an input of size %s',
                  wanted, features, input._layout.shape)
   end
end

return frames
