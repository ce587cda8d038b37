-- Layers that reduce one dimension.
local axes = require 'nn.axes'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local nn = require 'nn.namespace'
local tensor = require '_tensor'
local torch = require 'torch'
local sum = require('_ops.fold')('x', 'x', 'sum')
local divide = require('_ops.map')('x; n', 'x / n')
local prepare, type, view = tensor.prepare, type, tensor.view

local Module = torch.getmetatable('nn.Module')

local function initialise(self, dimension, sampleDims)
   Module.__init(self)
   self.dimension = checks.integer(self, dimension or 1, 'the dimension')
   self.nInputDims = sampleDims
end

local function define(name)
   local class = torch.class('nn.' .. name, 'nn.Module')
   class.__init, class._getPositiveDimension = initialise, axes.positiveDimension
   return class
end

-- `gradOutput` with the input's dimensions, and size 1 in `dim`.
local function keptGradient(self, input, gradOutput, dim)
   local layout = layouts.narrowed(input._layout, dim, 1)
   checks.matching(self, gradOutput, view(input, layout), 'gradOutput')
   return view(copy.contiguous(gradOutput), layout.packed)
end

local Sum = define('Sum')

function Sum:__init(dimension, sampleDims, averages, squeezes)
   initialise(self, dimension, sampleDims)
   if squeezes ~= nil and type(squeezes) ~= 'boolean' then
      checks.expected(self, squeezes, 'true or false as squeeze')
   end
   self.sizeAverage, self.squeeze = averages or false, squeezes ~= false
end

function Sum:updateOutput(input)
   local dim = self:_getPositiveDimension(input)
   if type(self.output) == 'number' then self.output = input.new() end -- in very old models
   local from = checks.typed(self, input, self.output)
   local layout = self.squeeze == false and layouts.narrowed(from, dim, 1)
      or axes.removed(from, dim)
   local output = prepare(self.output, layout)
   sum(output, view(input, layouts.movedLast(from, dim)))
   if self.sizeAverage then divide(output, output, from.size[dim]) end
   return output
end

function Sum:updateGradInput(input, gradOutput)
   local dim = self:_getPositiveDimension(input)
   local gradient, size = keptGradient(self, input, gradOutput, dim), input._layout.size[dim]
   checks.buffer(self, 'gradInput', input)
   local spread = axes.inserted(layouts.without(gradient._layout, dim), dim, size, 0)
   local gradInput = prepare(self.gradInput, input._layout)
   if not self.sizeAverage then return copy.into(gradInput, view(gradient, spread)) end
   divide(gradInput, view(gradient, spread), size)
   return gradInput
end

local Mean = torch.class('nn.Mean', 'nn.Sum')

function Mean:__init(dimension, sampleDims) Sum.__init(self, dimension, sampleDims, true) end

local function defineExtreme(name, operation)
   local class = define(name)

   -- Subclasses call it too.
   function class:_lazyInit()
      self._output = self._output or self.output.new()
      if torch.type(self._indices) ~= 'torch.LongTensor' then self._indices = torch.LongTensor() end
   end

   function class:updateOutput(input)
      local dim = self:_getPositiveDimension(input)
      checks.typed(self, input, self.output)
      self:_lazyInit()
      local values = torch[operation](self._output, self._indices, input, dim)
      return tensor.set(self.output, view(values, axes.removed(values._layout, dim)))
   end

   function class:updateGradInput(input, gradOutput)
      local dim = self:_getPositiveDimension(input)
      local gradient = keptGradient(self, input, gradOutput, dim)
      if not (self._indices and self._indices._layout.shape == gradient._layout.shape) then
         checks.fail(self, 'backward needs a forward pass on the same input first')
      end
      return copy.zero(prepare(self.gradInput, input._layout)):scatter(dim, self._indices, gradient)
   end

   function class:type(typeName, cache)
      if typeName then self._indices = nil end
      return Module.type(self, typeName, cache)
   end

   function class:clearState()
      return Module.clearState(nn.utils.clear(self, '_indices', '_output'))
   end
end

defineExtreme('Max', 'max')
defineExtreme('Min', 'min')
