-- Adding a constant, and multiplying by one. In place, the backward pass restores the input.
local checks = require 'nn.checks'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local results = require 'nn.activations.results'
local tensor = require '_tensor'
local torch = require 'torch'
local type = type

local addNumber, addTensor = map('x; c, sign', 'x + sign * c'), map('x, c; sign', 'x + sign * c')
local multiply = map('x; c', 'x * c')

local AddConstant, Module = torch.class('nn.AddConstant', 'nn.Module')

function AddConstant:__init(constant, inPlace)
   Module.__init(self)
   self.constant_scalar, self.inplace = constant, results.inPlaceFlag(self, inPlace)
end

-- The constant is a number, or a vector that is added to each row.
local function shift(self, result, input, sign)
   local constant = self.constant_scalar
   if type(constant) == 'number' then return addNumber(result, input, constant, sign) end
   if not tensor.kindOf(constant) then
      checks.expected(self, constant, 'a number or a vector as the constant')
   end
   local layout, row = checks.dimensions(self, input, 1, 2), constant._layout
   checks.typed(self, input, constant)
   if layout.size[layout.dim] ~= row.count then
      checks.expected(self, input, 'rows of %d elements, like the constant', row.count)
   end
   local repeated = layouts.prepend(layout.count / row.count, 0, row)
   addTensor(result, input, tensor.view(constant, repeated), sign)
end

function AddConstant:updateOutput(input)
   shift(self, results.output(self, input, self.inplace), input, 1)
   return self.output
end

function AddConstant:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   local gradInput = results.gradInput(self, gradOutput, gradOutput, self.inplace)
   if not self.inplace then return gradInput:copy(gradOutput) end
   shift(self, input, input, -1)
   return gradInput
end

local MulConstant = torch.class('nn.MulConstant', 'nn.Module')

function MulConstant:__init(constant, inPlace)
   Module.__init(self)
   self.constant_scalar = checks.number(self, constant, 'the constant')
   self.inplace = results.inPlaceFlag(self, inPlace)
end

function MulConstant:updateOutput(input)
   multiply(results.output(self, input, self.inplace), input, self.constant_scalar)
   return self.output
end

function MulConstant:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   multiply(results.gradInput(self, gradOutput, gradOutput, self.inplace), gradOutput,
            self.constant_scalar)
   if self.inplace then input:div(self.constant_scalar) end
   return self.gradInput
end
