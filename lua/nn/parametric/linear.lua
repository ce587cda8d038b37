-- nn.Linear: y = W x + b, for a vector or for each row of a matrix.
local blas = require '_kernel.blas'
local checks = require 'nn.checks'
local copy = require '_kernel.copy'
local layouts = require '_kernel.layout'
local map = require '_kernel.map'
local parameters = require 'nn.parametric.parameters'
local tensor = require '_kernel.tensor'
local torch = require 'torch'
local weights = require 'nn.spatial.weights'
local of, prepend, view, prepare = layouts.of, layouts.prepend, tensor.view, tensor.prepare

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

local function transposed(matrix)
   return view(matrix, layouts.transposed(matrix._layout, 1, 2))
end

-- Checks the input, and gives the layout of the output.
local function resultOf(self, input)
   local layout, weight = checks.typed(self, input, self.weight), self.weight._layout
   if layout.dim ~= 1 and layout.dim ~= 2 then
      checks.fail(self, 'input must be vector or matrix, got %s', checks.describe(input))
   end
   if layout.size[layout.dim] ~= weight.size[2] then
      checks.fail(self, 'size mismatch: expected input of size %s or Nx%s, got %s',
                  weight.size[2], weight.size[2], layout.shape)
   end
   return layout.dim == 1 and of(weight.length) or of(layout.length, weight.length)
end

-- A one for each row of the batch. Subclasses use it too.
function Linear:updateAddBuffer(input)
   local ones, rows = self.addBuffer or input.new(), input._layout.length
   self.addBuffer = ones
   if ones._layout.count ~= rows then copy.fill(prepare(ones, of(rows)), 1) end
end

function Linear:updateOutput(input)
   local layout = resultOf(self, input)
   local output, bias = prepare(self.output, layout), self.bias
   if layout.dim == 1 then
      blas.gemv(output, 0, 1, self.weight, input)
   else
      self:updateAddBuffer(input)
      blas.gemm(output, 0, 1, input, transposed(self.weight))
      bias = bias and view(bias, prepend(layout.length, 0, bias._layout))
   end
   if bias then add(output, output, bias) end
   return output
end

function Linear:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   local layout = checks.shaped(self, gradOutput, self.weight, resultOf(self, input), 'gradOutput')
   local gradInput = prepare(self.gradInput, input._layout)
   if layout.dim == 1 then
      blas.gemv(gradInput, 0, 1, transposed(self.weight), gradOutput)
   else
      blas.gemm(gradInput, 0, 1, gradOutput, self.weight)
   end
   return gradInput
end

function Linear:accGradParameters(input, gradOutput, scale)
   scale = scale or 1
   local layout = checks.shaped(self, gradOutput, self.weight, resultOf(self, input), 'gradOutput')
   if layout.dim == 1 then
      blas.ger(self.gradWeight, scale, gradOutput, input)
      if self.bias then addScaled(self.gradBias, self.gradBias, gradOutput, scale) end
      return
   end
   local byOutput = transposed(gradOutput)
   blas.gemm(self.gradWeight, 1, scale, byOutput, input)
   if self.bias then
      self:updateAddBuffer(input)
      blas.gemv(self.gradBias, 1, scale, byOutput, self.addBuffer)
   end
end

-- The gradient does not depend on the parameters, so shared ones can be updated in place too.
function Linear:sharedAccUpdateGradParameters(input, gradOutput, rate)
   self:defaultAccUpdateGradParameters(input, gradOutput, rate)
end

Linear.clearState = parameters.clearer(Module, 'addBuffer')

function Linear:__tostring__()
   return ('%s(%d -> %d)%s'):format(torch.type(self), self.weight:size(2), self.weight:size(1),
                                    self.bias and '' or ' without bias')
end

return Linear
