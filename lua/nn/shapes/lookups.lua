-- Layers driven by indices or masks.
local axes = require 'nn.axes'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local torch = require 'torch'
local checkIndices = require('_ops.nn.indices').check
local pairs, type, like = pairs, type, buffers.like

local Module = torch.getmetatable('nn.Module')

local function checkRange(self, indices, size)
   checkIndices(copy.contiguous(indices), size, 0, torch.type(self),
                'index $index is out of range: expected 1 to $last')
end

-- The input is {data, selector}, and the selector has the type `kind`.
local function unpackPair(self, input, kind, role)
   checks.list(self, input, 2)
   checks.typed(self, input[1], self.output)
   if tensor.kindOf(input[2]) ~= kind then
      checks.expected(self, input[2], 'a %s as %s', kind.tensorName, role)
   end
   return input[1], input[2]
end

local Index = torch.class('nn.Index', 'nn.Module')

function Index:__init(dimension)
   Module.__init(self)
   self.dimension = dimension and checks.integer(self, dimension, 'the dimension', 1)
   self.gradInput = {torch.Tensor(), torch.Tensor()}
end

local function indexed(self, input)
   local data, indices = unpackPair(self, input, kinds.Long, 'the indices')
   checks.dimensions(self, indices, 1, 1, 'the indices')
   checkRange(self, indices, data:size(axes.resolve(self, data, self.dimension)))
   return data, indices
end

function Index:updateOutput(input)
   local data, indices = indexed(self, input)
   return self.output:index(data, self.dimension, indices)
end

function Index:updateGradInput(input, gradOutput)
   local data, indices = indexed(self, input)
   local wanted = layouts.narrowed(data._layout, self.dimension, indices._layout.count)
   checks.shaped(self, gradOutput, data, wanted, 'gradOutput')
   copy.zero(like(self.gradInput, 1, data)):indexAdd(self.dimension, indices, gradOutput)
   copy.zero(tensor.prepare(self.gradInput[2], indices._layout))
   return self.gradInput
end

function Index:clearState()
   self.output:set()
   self.gradInput = {self.output.new(), self.output.new()}
   return self
end

local MaskedSelect = torch.class('nn.MaskedSelect', 'nn.Module')

-- Torch7 needs these fields, with these types whatever the module's is.
local function resetMaskBuffers(self)
   for field, kind in pairs{
      _maskIndices = kinds.Long, _maskIndexBuffer = kinds.Long, _maskIndexBufferCPU = kinds.Float,
      _gradMask = kinds.Byte,
   } do
      self[field] = tensor.empty(kind)
   end
   return self
end

function MaskedSelect:__init()
   Module.__init(self)
   resetMaskBuffers(self)._gradBuffer = torch.Tensor()
end

local function masked(self, input)
   local data, mask = unpackPair(self, input, kinds.Byte, 'the mask')
   if mask._layout.count ~= data._layout.count then
      checks.expected(self, mask, 'a mask of size %s', data._layout.shape)
   end
   return data, mask
end

function MaskedSelect:updateOutput(input) return self.output:maskedSelect(masked(self, input)) end

function MaskedSelect:updateGradInput(input, gradOutput)
   local data, mask = masked(self, input)
   checks.matching(self, gradOutput, self.output, 'gradOutput')
   copy.zero(like(self, '_gradBuffer', data)):maskedCopy(mask, gradOutput)
   self.gradInput = {self._gradBuffer, copy.zero(like(self, '_gradMask', mask))}
   return self.gradInput
end

function MaskedSelect:type(name, cache)
   if not name then return self._type end
   return resetMaskBuffers(Module.type(self, name, cache))
end

function MaskedSelect:clearState()
   self._gradBuffer:set()
   return Module.clearState(resetMaskBuffers(self))
end

local OneHot = torch.class('nn.OneHot', 'nn.Module')

function OneHot:__init(size)
   Module.__init(self)
   self.outputSize = size and checks.integer(self, size, 'the output size', 1)
end

function OneHot:updateOutput(input)
   local size, layout = checks.integer(self, self.outputSize, 'its outputSize', 1), layouts.POINT
   if type(input) == 'number' then
      input = torch.DoubleTensor{input}
   else
      layout = checks.dimensions(self, input, 1, math.huge)
   end
   checkRange(self, input, size)
   local output = tensor.prepare(self.output, axes.inserted(layout, layout.dim + 1, size, 0))
   local column = axes.inserted(layout.packed, layout.dim + 1, 1, 1)
   local indices = tensor.view(copy.clone(input, kinds.Long), column)
   return copy.zero(output):scatter(column.dim, indices, 1)
end

function OneHot:updateGradInput(input)
   if type(input) == 'number' then return 0 end
   return copy.zero(tensor.prepare(self.gradInput, checks.tensor(self, input)))
end

-- A model saved by Torch7 may hold buffers of indices, which a cast would spoil.
function OneHot:type(name, cache)
   self._single, self._input = nil, nil
   return Module.type(self, name, cache)
end
