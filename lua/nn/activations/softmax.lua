-- The softmax family. Vectors and images are normalised along their first dimension, and
-- batches of them along the second.
local allowWholeImages = require 'nn.activations.images'
local checks = require 'nn.checks'
local results = require 'nn.activations.results'
local softmax = require '_ops.softmax'
local tensor = require '_tensor'
local torch = require 'torch'

local function classDimension(self, t)
   return 2 - checks.dimensions(self, t, 1, 4).dim % 2
end

local function define(name, forward, backward)
   local class = torch.class('nn.' .. name, 'nn.Module')

   function class:updateOutput(input)
      checks.typed(self, input, self.output)
      return forward(self.output, input, classDimension(self, input))
   end

   function class:updateGradInput(_, gradOutput)
      if not self.gradInput then return end
      local output = self.output
      local gradInput = results.gradInput(self, output, gradOutput)
      if gradOutput._layout.shape ~= output._layout.shape then
         gradOutput = tensor.view(gradOutput:contiguous(), output._layout.packed)
      end
      return backward(gradInput, gradOutput, output, classDimension(self, output))
   end
   return class
end

allowWholeImages(define('SoftMax', softmax.forward, softmax.backward))
define('SpatialSoftMax', softmax.forward, softmax.backward)
allowWholeImages(define('LogSoftMax', softmax.logForward, softmax.logBackward))
define('SpatialLogSoftMax', softmax.logForward, softmax.logBackward)
define('SoftMin', function(result, x, dim)
   return softmax.forward(result, result:neg(x), dim)
end, function(result, gradient, y, dim)
   return softmax.backward(result, gradient, y, dim):neg()
end)
