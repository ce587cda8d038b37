-- Layers that add or multiply by a parameter, repeated over the input: Add, CAdd, Mul and CMul.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local parameters = require 'nn.parametric.parameters'
local tensor = require '_tensor'
local torch = require 'torch'
local prepend, POINT, view, prepare = layouts.prepend, layouts.POINT, tensor.view, tensor.prepare
local Module = torch.getmetatable('nn.Module')

local add, multiply = map('x, y', 'x + y'), map('x, y', 'x * y')
local addScaled = map('x, y; scale', 'x + scale * y')
local total, totalProducts = fold('g', 'g', 'sum'), fold('g, x', 'g * x', 'sum')

-- A parameter's layout stretched to the sizes of `input`, or nil if they differ where it is not 1.
local function stretched(own, input)
   if own.dim == 0 then return own end
   local tail = stretched(own.tail, input.tail)
   if not tail or own.length ~= input.length and own.length ~= 1 then return nil end
   return prepend(input.length, own.length == 1 and 0 or own.pitch, tail)
end

-- The contiguous layout `own`, repeated so that its elements pair with those of `input`.
local function repeated(own, input, canStretch)
   if own.count == input.count then return own end
   if own.count == 1 and input.count > 0 then return prepend(input.count, 0, POINT) end
   if canStretch and own.dim == input.dim then return stretched(own, input) end
   if input.dim > 0 and own.count == input.tail.count then return prepend(input.length, 0, own) end
end

-- The view of a parameter that has an element for each of the input's.
local function spread(self, parameter, input, canStretch)
   local layout, own = checks.typed(self, input, parameter), parameter._layout.packed
   local pattern = repeated(own, layout, canStretch)
   if not pattern then
      checks.fail(self, 'size mismatch: expected input of size %s, a batch of those%s, got %s',
                  own.shape, canStretch and ' or a size that it expands to' or '', layout.shape)
   end
   return view(copy.contiguous(parameter), pattern)
end

-- `t` under the sizes of `pattern`, with the repeated dimensions last, as `fold` groups it.
local function gathered(t, pattern)
   local layout = pattern.packed
   for dim = pattern.dim, 1, -1 do
      if pattern.stride[dim] == 0 then layout = layouts.movedLast(layout, dim) end
   end
   return view(copy.contiguous(t), layout)
end

-- Adds to each element of `gradient` the sum of gradOutput, times `factor` if there is one, over
-- the places where it was used.
local function accumulate(self, gradient, input, gradOutput, scale, canStretch, factor)
   local sums = tensor.blank(gradient._kind, gradient._layout)
   local pattern = spread(self, sums, input, canStretch)._layout
   checks.matching(self, gradOutput, input, 'gradOutput')
   if factor then
      totalProducts(sums, gathered(gradOutput, pattern), gathered(factor, pattern))
   else
      total(sums, gathered(gradOutput, pattern))
   end
   addScaled(gradient, gradient, sums, scale or 1)
end

local function shifter(name, canStretch)
   local class = torch.class(name, 'nn.Module')
   function class:updateOutput(input)
      local bias = spread(self, self.bias, input, canStretch)
      add(prepare(checks.buffer(self, 'output', input), input._layout), input, bias)
      return self.output
   end
   function class:updateGradInput(_, gradOutput)
      if not self.gradInput then return end
      local layout = checks.typed(self, gradOutput, self.bias, 'gradOutput')
      return copy.into(prepare(checks.buffer(self, 'gradInput', gradOutput), layout), gradOutput)
   end
   function class:accGradParameters(input, gradOutput, scale)
      accumulate(self, self.gradBias, input, gradOutput, scale, canStretch)
   end
   return class
end

local function scaler(name)
   local class = torch.class(name, 'nn.Module')
   function class:updateOutput(input)
      local weight = spread(self, self.weight, input, true)
      multiply(prepare(checks.buffer(self, 'output', input), input._layout), input, weight)
      return self.output
   end
   function class:updateGradInput(input, gradOutput)
      if not self.gradInput then return end
      local weight = spread(self, self.weight, input, true)
      checks.matching(self, gradOutput, input, 'gradOutput')
      multiply(prepare(checks.buffer(self, 'gradInput', input), input._layout), gradOutput, weight)
      return self.gradInput
   end
   function class:accGradParameters(input, gradOutput, scale)
      accumulate(self, self.gradWeight, input, gradOutput, scale, true, input)
   end
   return class
end

local function resetter(name, measure)
   return function(self, deviation)
      local parameter = self[name]
      local bound = parameters.bound(deviation, parameter._layout[measure])
      parameter:uniform(-bound, bound)
   end
end

local Add, Mul = shifter('nn.Add', false), scaler('nn.Mul')
Add.reset, Mul.reset = resetter('bias', 'length'), resetter('weight', 'length')

function Add:__init(size, scalar)
   Module.__init(self)
   self.scalar, self._ones = scalar, torch.ones(1) -- Torch7 needs the ones to run a saved copy
   parameters.create(self, 'bias', scalar and 1 or size)
   self:reset()
end

function Mul:__init()
   Module.__init(self)
   parameters.create(self, 'weight', 1)
   self:reset()
end

local function componentwise(class, name)
   function class:__init(...)
      Module.__init(self)
      -- As in Torch7, nils at the end do not count.
      self.size = parameters.sizes(self, unpack{...})
      parameters.create(self, name, self.size)
      self.output:resize(self.size)
      self:reset()
   end
   class.reset = resetter(name, 'count')
   class.clearState = parameters.clearer(Module, [[_input _output _gradInput _gradOutput _weight
      _gradWeight _bias _gradBias _expand _repeat _sum]])
end

componentwise(shifter('nn.CAdd', true), 'bias')
componentwise(scaler('nn.CMul'), 'weight')

return nn
