-- Containers that join the outputs of their branches into one tensor.
local axes = require 'nn.axes'
local branches = require 'nn.containers.branches'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local torch = require 'torch'
local call = require('nn.guard').call
local floor, max = math.floor, math.max

local Concat, Container = torch.class('nn.Concat', 'nn.Container')
local DepthConcat = torch.class('nn.DepthConcat', 'nn.Concat')
local Parallel = torch.class('nn.Parallel', 'nn.Container')

Concat.__tostring__, Parallel.__tostring__ = branches.draw, branches.draw

-- Programs also use these containers, without dimensions, only to gather parameters.
local function optional(self, dimension, name)
   return dimension ~= nil and checks.integer(self, dimension, name, 1) or nil
end

function Concat:__init(dimension)
   Container.__init(self)
   self.dimension = optional(self, dimension, 'the dimension')
   self.outputSize = torch.LongStorage()
end

local function outputs(self, input)
   if not self.modules[1] then checks.fail(self, 'it has no modules') end
   checks.integer(self, self.dimension, 'the dimension', 1)
   local parts = {}
   for i = 1, #self.modules do parts[i] = call(self, i, 'updateOutput', 1, input) end
   return parts
end

function Concat:updateOutput(input)
   return axes.join(self, outputs(self, input), self.dimension, 'outputSize')
end

-- `window(self, whole, part, first)` is the place of a branch's output in the whole, and
-- `arity(method, factor)` is how many arguments the branch gets.
local function addBackward(class, window, arity)
   branches.addBackward(class, function(self, method, input, gradOutput, factor, sums)
      axes.checkCuttable(self, gradOutput, self.output._layout, self.dimension)
      local first, begun = 1, false
      for i = 1, #self.modules do
         local part = self.modules[i].output
         local share = window(self, gradOutput, part, first)
         local gradient = call(self, i, method, arity(method, factor), input, share, factor)
         if sums then begun = branches.sum(self, input, gradient, begun) end
         first = first + part:size(self.dimension)
      end
      return begun
   end, 1)
end

local function slabFor(self, whole, part, first)
   return whole:narrow(self.dimension, first, part:size(self.dimension))
end

addBackward(Concat, slabFor, function() return 3 end)

-- DepthConcat centres smaller outputs among zeros.
function DepthConcat:windowNarrow(whole, part, first)
   local window = slabFor(self, whole, part, first)
   for d = 1, part:dim() do
      window = window:narrow(d, floor((window:size(d) - part:size(d)) / 2) + 1, part:size(d))
   end
   return window
end

function DepthConcat:updateOutput(input)
   local parts = outputs(self, input)
   local sizes = layouts.lists(axes.joined(self, parts, self.dimension))
   for i = 2, #parts do
      local own = checks.dimensions(self, parts[i], #sizes, #sizes, "every branch's output")
      for d = 1, #sizes do sizes[d] = max(sizes[d], own.size[d]) end
   end
   local output, first = copy.zero(axes.prepareOutput(self, layouts.new(sizes), 'outputSize')), 1
   for i = 1, #parts do
      copy.into(self:windowNarrow(output, parts[i], first), parts[i])
      first = first + parts[i]:size(self.dimension)
   end
   return output
end

local function centredWindow(self, whole, part, first)
   return self:windowNarrow(whole, part, first)
end

-- Torch7's `backward` forgets its scale. It is passed on only where that would be wrong.
addBackward(DepthConcat, centredWindow, function(method, factor)
   return (method == 'updateGradInput' or method == 'backward' and factor == 1) and 2 or 3
end)

-- Parallel gives each branch one slice of the input.
function Parallel:__init(inputDimension, outputDimension)
   Container.__init(self)
   self.inputDimension = optional(self, inputDimension, 'the input dimension')
   self.outputDimension = optional(self, outputDimension, 'the output dimension')
end

local function sliceCount(self, input)
   checks.integer(self, self.inputDimension, 'the input dimension', 1)
   checks.integer(self, self.outputDimension, 'the output dimension', 1)
   local dim = axes.resolve(self, input, self.inputDimension)
   local count = input._layout.size[dim]
   if count > #self.modules then
      checks.expected(self, input, 'at most %d slices in dimension %d, one for each module',
                      #self.modules, dim)
   end
   return count
end

function Parallel:updateOutput(input)
   local parts = {}
   for i = 1, sliceCount(self, input) do
      parts[i] = call(self, i, 'updateOutput', 1, input:select(self.inputDimension, i))
   end
   return axes.join(self, parts, self.outputDimension, 'totalOutputSize')
end

local function runParallel(self, method, input, gradOutput, factor, gradInput)
   local across, along, first = self.inputDimension, self.outputDimension, 1
   axes.checkCuttable(self, gradOutput, self.output._layout, along)
   for i = 1, sliceCount(self, input) do
      local size = self.modules[i].output:size(along)
      local gradient = call(self, i, method, gradInput and 2 or 3, input:select(across, i),
                            gradOutput:narrow(along, first, size), factor)
      if gradInput and gradient then gradInput:narrow(across, i, 1):copy(gradient) end
      first = first + size
   end
end

function Parallel:updateGradInput(input, gradOutput)
   local gradInput = copy.zero(tensor.prepare(self.gradInput, checks.tensor(self, input)))
   runParallel(self, 'updateGradInput', input, gradOutput, nil, gradInput)
   return gradInput
end

branches.addAccumulation(Parallel, runParallel)
