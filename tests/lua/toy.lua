-- The smallest layer with parameters, written as a user would: y = weight * x + bias, for each
-- element of the last dimension. It lets containers be tested apart from the stock layers.
require 'nn'

local Toy, Module = torch.class('nn.Toy', 'nn.Module')

function Toy:__init(size)
   Module.__init(self)
   self.weight, self.bias = torch.randn(size), torch.randn(size)
   self.gradWeight, self.gradBias = torch.zeros(size), torch.zeros(size)
end

local function rows(self, t) return t:contiguous():view(-1, self.weight:size(1)) end
local function tiled(vector, t) return vector:repeatTensor(t:nElement() / vector:size(1)) end

function Toy:updateOutput(input)
   self.output:resizeAs(input):copy(input):cmul(tiled(self.weight, input))
   return self.output:add(tiled(self.bias, input))
end

function Toy:updateGradInput(input, gradOutput)
   return self.gradInput:resizeAs(input):copy(gradOutput):cmul(tiled(self.weight, input))
end

function Toy:accGradParameters(input, gradOutput, scale)
   self.gradWeight:add(scale or 1, rows(self, torch.cmul(gradOutput, input)):sum(1))
   self.gradBias:add(scale or 1, rows(self, gradOutput):sum(1))
end

return nn.Toy
