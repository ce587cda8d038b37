-- With the field `overImages`, which layers from cudnn have, a softmax normalises over all the
-- elements of an image and not over its planes.
local torch = require 'torch'

local function isWhole(self, t) return self.overImages and torch.isTensor(t) and t:dim() >= 3 end

local function asRows(t) return t:contiguous():view(t:dim() == 3 and 1 or t:size(1), -1) end

---@param class table nn.SoftMax or nn.LogSoftMax
return function(class)
   local updateOutput, updateGradInput = class.updateOutput, class.updateGradInput
   function class:updateOutput(input)
      if not isWhole(self, input) then return updateOutput(self, input) end
      return updateOutput(self, asRows(input)):resize(input:size())
   end
   function class:updateGradInput(input, gradOutput)
      local output = self.output
      if not isWhole(self, output) then return updateGradInput(self, input, gradOutput) end
      local rows = asRows(gradOutput)
      self.output = asRows(output)
      local gradInput = updateGradInput(self, input, rows)
      self.output = output
      return gradInput and gradInput:resize(output:size())
   end
end
