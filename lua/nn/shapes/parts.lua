-- Layers that copy a part of their input, or all of it in another order.
local axes = require 'nn.axes'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local torch = require 'torch'
local abs, ipairs, type = math.abs, ipairs, type
local like, prepare, slab, view = buffers.like, tensor.prepare, axes.slab, tensor.view

local Module = torch.getmetatable('nn.Module')

-- `part(self, t)` views, in a tensor shaped like the input, the elements that are passed on.
local function definePart(name, part, takesAnyType)
   local class = torch.class('nn.' .. name, 'nn.Module')
   function class:updateOutput(input)
      if not takesAnyType then checks.typed(self, input, self.output) end
      local chosen = part(self, input)
      return copy.into(like(self, 'output', chosen), chosen)
   end
   function class:updateGradInput(input, gradOutput)
      local count = checks.tensor(self, input).count
      local gradInput = like(self, 'gradInput', input)
      local chosen = part(self, gradInput)
      if chosen._layout.count < count then copy.zero(gradInput) end
      axes.receive(self, chosen, gradOutput)
      return gradInput
   end
   return class
end

local Narrow = definePart('Narrow', function(self, t)
   local dim = axes.resolve(self, t, self.dimension)
   local first, length, size = self.index, self.length, t._layout.size[dim]
   if length < 0 then length = size - first + length + 2 end
   -- A negative offset means all but the last `length`.
   if first < 0 then first, length = 1, size - length end
   if first < 1 or length < 1 or first + length - 1 > size then
      checks.fail(self, 'offset %d and length %d are out of range for dimension %d of %s',
                  self.index, self.length, dim, checks.describe(t))
   end
   return slab(t, dim, first - first % 1 - 1, length - length % 1)
end, true)

function Narrow:__init(dimension, offset, length)
   Module.__init(self)
   self.dimension = checks.integer(self, dimension, 'the dimension')
   self.index = checks.number(self, offset, 'the offset')
   self.length = checks.number(self, length or 1, 'the length')
end

local Select = definePart('Select', function(self, t)
   local dim, layout = axes.resolve(self, t, self.dimension), t._layout
   local index = checks.given(self, 'index')
   if index < 0 then index = layout.size[dim] + index + 1 end
   if index < 1 or index > layout.size[dim] then
      checks.fail(self, 'index %d is out of range for dimension %d of %s',
                  self.index, dim, checks.describe(t))
   end
   return view(t, axes.removed(layout, dim), (index - index % 1 - 1) * layout.stride[dim])
end)

function Select:__init(dimension, index)
   Module.__init(self)
   self.dimension = dimension and checks.integer(self, dimension, 'the dimension')
   self.index = index and checks.number(self, index, 'the index')
end

local function transposed(self, t, isUndoing)
   local layout, count = t._layout, #self.permutations
   local batchDims = layout.dim - (self.numInputDims or layout.dim)
   for i = 1, count do
      local pair = self.permutations[isUndoing and count + 1 - i or i]
      local a, b = pair[1] + batchDims, pair[2] + batchDims
      if not (layout.size[a] and layout.size[b]) then
         checks.fail(self, 'dimensions %d and %d are out of range for %s', a, b, checks.describe(t))
      end
      layout = layouts.transposed(layout, a, b)
   end
   return view(t, layout)
end

local Transpose = definePart('Transpose', transposed)

local transposeBack = Transpose.updateGradInput

-- Torch7 does not look at the input, so programs may pass anything.
function Transpose:updateGradInput(input, gradOutput)
   local count = checks.tensor(self, gradOutput, 'gradOutput').count
   local fits = tensor.kindOf(input) and input._layout.count == count
   return transposeBack(self, fits and input or transposed(self, gradOutput, true), gradOutput)
end

function Transpose:__init(...)
   Module.__init(self)
   self.permutations = {...}
   for _, pair in ipairs(self.permutations) do
      if type(pair) ~= 'table' or type(pair[1]) ~= 'number' or type(pair[2]) ~= 'number' then
         checks.expected(self, pair, 'pairs of dimensions, such as {1, 2}')
      end
   end
end

function Transpose:setNumInputDims(count)
   self.numInputDims = count
   return self
end

-- Padding inserts |pad| slices, `index` places from the end, or from the start if `pad` < 0.
local Padding = torch.class('nn.Padding', 'nn.Module')

function Padding:__init(dim, pad, sampleDims, value, index)
   Module.__init(self)
   self.dim = dim and checks.integer(self, dim, 'the dimension', 1)
   self.pad, self.nInputDim = pad and checks.amount(self, pad, 'the padding'), sampleDims
   self.value = checks.number(self, value or 0, 'the value')
   self.index = checks.integer(self, index or 1, 'the index', 1)
   self.outputSize = torch.LongStorage()
end

-- The dimension, the padded layout, and how many of the input's slices come before and after.
local function arrangement(self, input)
   local layout = checks.tensor(self, input)
   local batched = self.nInputDim and layout.dim ~= self.nInputDim
   local dim = axes.resolve(self, input, checks.given(self, 'dim') + (batched and 1 or 0))
   local size, skipped = layout.size[dim], (self.index or 1) - 1
   if skipped > size then
      checks.fail(self, 'index %d is out of range for dimension %d of %s',
                  self.index, dim, checks.describe(input))
   end
   local before = checks.given(self, 'pad') > 0 and size - skipped or skipped
   return dim, layouts.narrowed(layout, dim, size + abs(self.pad)), before, size - before
end

local function copyEnds(to, from, dim, before, after)
   if before > 0 then copy.into(slab(to, dim, 0, before), slab(from, dim, 0, before)) end
   if after > 0 then
      copy.into(slab(to, dim, to._layout.size[dim] - after, after),
                slab(from, dim, from._layout.size[dim] - after, after))
   end
   return to
end

function Padding:updateOutput(input)
   local dim, layout, before, after = arrangement(self, input)
   local output = axes.prepareOutput(self, layout, 'outputSize')
   if self.pad ~= 0 then copy.fill(slab(output, dim, before, abs(self.pad)), self.value) end
   return copyEnds(output, input, dim, before, after)
end

function Padding:updateGradInput(input, gradOutput)
   local dim, layout, before, after = arrangement(self, input)
   axes.checkCuttable(self, gradOutput, layout, dim)
   return copyEnds(prepare(self.gradInput, input._layout), gradOutput, dim, before, after)
end
