-- nn.Linear: y = W x + b, for a vector or for each row of a matrix.
local blas = require '_ops.blas'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local parameters = require 'nn.parametric.parameters'
local rows = require 'nn.parametric.rows'
local tensor = require '_tensor'
local torch = require 'torch'
local warn = require '_host.warn'
local weights = require 'nn.spatial.weights'
local of, prepare, transposed = layouts.of, tensor.prepare, rows.transposed

local add, addScaled = map('x, y', 'x + y'), map('x, y; scale', 'x + scale * y')

local Linear, Module = torch.class('nn.Linear', 'nn.Module')

function Linear:__init(inputSize, outputSize, hasBias)
   Module.__init(self)
   parameters.create(self, 'weight', outputSize, inputSize)
   if hasBias ~= false then parameters.create(self, 'bias', outputSize) end
   self:reset()
end

Linear.noBias = weights.noBias

local draw = weights.resetter(function(self) return self.weight:size(2) end)

function Linear:reset(deviation)
   draw(self, deviation)
   return self
end

-- Checks the input, and gives the layout of the output.
local function resultOf(self, input)
   local weight = self.weight._layout
   return rows.result(self, input, weight.size[2], weight.length)
end

-- A one for each row of the batch. Subclasses use it too.
function Linear:updateAddBuffer(input)
   local ones, count = self.addBuffer or input.new(), input._layout.length
   self.addBuffer = ones
   if ones._layout.count ~= count then copy.fill(prepare(ones, of(count)), 1) end
end

function Linear:updateOutput(input)
   local layout = resultOf(self, input)
   local output, bias = prepare(self.output, layout), self.bias
   if layout.dim == 1 then
      blas.gemv(output, 0, 1, self.weight, input)
   else
      self:updateAddBuffer(input)
      blas.gemm(output, 0, 1, input, transposed(self.weight))
      bias = bias and rows.down(bias, layout.length)
   end
   if bias then add(output, output, bias) end
   return output
end

-- Torch7's backward pass skips an input that its forward pass would refuse, and programs do so.
local function isSkipped(self, input)
   if checks.typed(self, input, self.weight).dim <= 2 then return false end
   warn(('%s: warning: the backward pass computes nothing for a %dD input, as in Torch7')
           :format(torch.type(self), input._layout.dim))
   return true
end

function Linear:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   if isSkipped(self, input) then
      local isStale = self.gradInput._layout.count ~= input._layout.count
      local gradInput = prepare(self.gradInput, input._layout)
      return isStale and copy.zero(gradInput) or gradInput
   end
   local layout = checks.shaped(self, gradOutput, self.weight, resultOf(self, input), 'gradOutput')
   local gradInput = prepare(self.gradInput, input._layout)
   if layout.dim == 1 then
      blas.gemv(gradInput, 0, 1, transposed(self.weight), gradOutput)
   else
      blas.gemm(gradInput, 0, 1, gradOutput, self.weight)
   end
   return gradInput
end

local function accumulate(self, gradWeight, input, gradOutput, scale)
   if isSkipped(self, input) then return end
   local layout = checks.shaped(self, gradOutput, self.weight, resultOf(self, input), 'gradOutput')
   if layout.dim == 1 then
      blas.ger(gradWeight, scale, gradOutput, input)
      if self.bias then addScaled(self.gradBias, self.gradBias, gradOutput, scale) end
      return
   end
   local byOutput = transposed(gradOutput)
   blas.gemm(gradWeight, 1, scale, byOutput, input)
   if self.bias then
      self:updateAddBuffer(input)
      blas.gemv(self.gradBias, 1, scale, byOutput, self.addBuffer)
   end
end

function Linear:accGradParameters(input, gradOutput, scale)
   accumulate(self, self.gradWeight, input, gradOutput, scale or 1)
end

-- The gradient does not depend on the parameters, so shared ones can be updated in place too.
function Linear:sharedAccUpdateGradParameters(input, gradOutput, rate)
   self:defaultAccUpdateGradParameters(input, gradOutput, rate)
end

Linear.clearState = parameters.clearer(Module, 'addBuffer')

function Linear:__tostring__()
   return parameters.describe(self, self.weight:size(2), self.weight:size(1))
end

return {accumulate = accumulate}
