-- Products of two inputs: MM, MV and Bilinear.
local axes = require 'nn.axes'
local blas = require '_ops.blas'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local parameters = require 'nn.parametric.parameters'
local rows = require 'nn.parametric.rows'
local tensor = require '_tensor'
local torch = require 'torch'
local of, view, prepare, transposed = layouts.of, tensor.view, tensor.prepare, rows.transposed
local Module = torch.getmetatable('nn.Module')

local function initPair(self)
   Module.__init(self)
   self.gradInput = {torch.Tensor(), torch.Tensor()}
end

local function gradientsOf(self, input)
   local list = buffers.list(self, 'gradInput', 2)
   return buffers.like(list, 1, input[1]), buffers.like(list, 2, input[2])
end

local function operands(self, input)
   checks.list(self, input, 2, 2)
   return checks.typed(self, input[1], self.output, 'input 1'),
          checks.typed(self, input[2], self.output, 'input 2')
end

-- MM and MV ----------------------------------------------------------------------------------

local function multiply(result, a, b)
   if result._layout.dim == 2 then return blas.gemm(result, 0, 1, a, b) end
   blas.batchGemm(result, 0, 1, a, b)
end

local function transposedIf(isSet, t) return isSet and transposed(t) or t end

local function asColumn(t) return view(t, axes.inserted(t._layout, t._layout.dim + 1, 1, 1)) end

-- `left` and `right` show each input, or its gradient, as the matrix that is multiplied.
local function product(name, left, right, isVector)
   local class = torch.class(name, 'nn.Module')
   local function asMatrix(t) return isVector and asColumn(t) or t end

   local function factors(self, input)
      local first, second = operands(self, input)
      checks.dimensions(self, input[1], 2, 3, 'input 1')
      checks.dimensions(self, input[2], first.dim - (isVector and 1 or 0), nil, 'input 2')
      local a, b, dim = left(self, input[1]), right(self, input[2]), first.dim
      if a._layout.size[dim] ~= b._layout.size[dim - 1]
         or dim == 3 and first.length ~= second.length then
         checks.fail(self, 'size mismatch: matrix sizes do not match: cannot multiply %s by %s',
                     a._layout.shape, b._layout.shape)
      end
      if isVector then return a, b, layouts.without(a._layout, dim) end
      return a, b, layouts.narrowed(a._layout, dim, b._layout.size[dim])
   end

   function class:updateOutput(input)
      local a, b, layout = factors(self, input)
      multiply(asMatrix(prepare(self.output, layout)), a, b)
      return self.output
   end

   function class:updateGradInput(input, gradOutput)
      local a, b, layout = factors(self, input)
      checks.shaped(self, gradOutput, a, layout, 'gradOutput')
      local byA, byB = gradientsOf(self, input)
      multiply(left(self, byA), asMatrix(gradOutput), transposed(b))
      multiply(right(self, byB), transposed(a), asMatrix(gradOutput))
      return self.gradInput
   end

   return class
end

local MM = product('nn.MM', function(self, t) return transposedIf(self.transA, t) end,
                   function(self, t) return transposedIf(self.transB, t) end)

function MM:__init(transA, transB)
   initPair(self)
   self.transA, self.transB = transA or false, transB or false
end

local MV = product('nn.MV', function(self, t) return transposedIf(self.trans, t) end,
                   function(_, t) return asColumn(t) end, true)

-- Torch7 cannot run a saved copy without the two tensors.
function MV:clearState()
   Module.clearState(self)
   self.gradInput = {self.output.new(), self.output.new()}
   return self
end

function MV:__init(trans)
   initPair(self)
   if trans and trans ~= true then checks.expected(self, trans, 'true or false as trans') end
   self.trans = trans or false
end

-- Bilinear: output k is x' W[k] y + b[k]. One output at a time keeps the temporaries small. ------

local times, add = map('x, y', 'x * y'), map('x, y', 'x + y')
local addScaled = map('x, y; scale', 'x + scale * y')
local dot, total = fold('x, y', 'x * y', 'sum'), fold('x', 'x', 'sum')

local Bilinear = torch.class('nn.Bilinear', 'nn.Module')

function Bilinear:__init(inputSize1, inputSize2, outputSize, hasBias)
   initPair(self)
   parameters.create(self, 'weight', checks.integer(self, outputSize, 'outputSize'),
                     checks.integer(self, inputSize1, 'inputSize1'),
                     checks.integer(self, inputSize2, 'inputSize2'))
   if hasBias ~= false then parameters.create(self, 'bias', outputSize) end
   self:reset()
end

Bilinear.reset = nn.Linear.reset
Bilinear.sharedAccUpdateGradParameters = nn.Linear.sharedAccUpdateGradParameters
Bilinear.clearState = parameters.clearer(Module, 'buff1 buff2')

local function checkedBatch(self, input)
   local count, size = operands(self, input).length, self.weight._layout.size
   checks.dimensions(self, input[1], 2, 2, 'input 1')
   checks.shaped(self, input[1], self.weight, of(count, size[2]), 'input 1')
   checks.shaped(self, input[2], self.weight, of(count, size[3]), 'input 2')
   return input[1], input[2], of(count, size[1])
end

function Bilinear:updateOutput(input)
   local x, y, layout = checkedBatch(self, input)
   local output, mapped = prepare(self.output, layout), tensor.blank(y._kind, y._layout)
   for k = 1, layout.size[2] do
      blas.gemm(mapped, 0, 1, x, self.weight[k])
      dot(output:select(2, k), mapped, y)
   end
   if self.bias then add(output, output, rows.down(self.bias, layout.length)) end
   return output
end

-- Calls `use` for each output, with the rows of `x` scaled by that output's gradient.
local function forEachOutput(x, gradOutput, use)
   local scaled = tensor.blank(x._kind, x._layout)
   for k = 1, gradOutput:size(2) do
      times(scaled, x, rows.across(gradOutput:select(2, k), x:size(2)))
      use(k, scaled)
   end
end

function Bilinear:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   local x, y, layout = checkedBatch(self, input)
   checks.shaped(self, gradOutput, x, layout, 'gradOutput')
   local byX, byY = gradientsOf(self, input)
   forEachOutput(y, gradOutput, function(k, scaled)
      blas.gemm(byX, k == 1 and 0 or 1, 1, scaled, transposed(self.weight[k]))
   end)
   forEachOutput(x, gradOutput, function(k, scaled)
      blas.gemm(byY, k == 1 and 0 or 1, 1, scaled, self.weight[k])
   end)
   return self.gradInput
end

function Bilinear:accGradParameters(input, gradOutput, scale)
   local x, y, layout = checkedBatch(self, input)
   checks.shaped(self, gradOutput, x, layout, 'gradOutput')
   forEachOutput(x, gradOutput, function(k, scaled)
      blas.gemm(self.gradWeight[k], 1, scale or 1, transposed(scaled), y)
   end)
   if not self.bias then return end
   local sums = rows.blank(x, layout.size[2])
   total(sums, transposed(gradOutput))
   addScaled(self.gradBias, self.gradBias, sums, scale or 1)
end

function Bilinear:__tostring__()
   local size = self.weight._layout.size
   return ('%s(%dx%d -> %d) %s'):format(torch.type(self), size[2], size[3], size[1],
                                        self.bias and '' or ' without bias')
end

return nn
