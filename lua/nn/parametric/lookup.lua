-- nn.LookupTable: the rows of the weight that the input's indices choose.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local indexed = require '_ops.indexed'
local layouts = require '_tensor.layout'
local lookup = require '_ops.nn.lookup'
local nn = require 'nn.namespace'
local parameters = require 'nn.parametric.parameters'
local scratch = require '_tensor.scratch'
local sparse = require '_ops.nn.sparse'
local tensor = require '_tensor'
local torch = require 'torch'
local Long = require('_tensor.kinds').Long
local checkIndices = require('_ops.nn.indices').check
local of, view, prepend, unpack = layouts.of, tensor.view, layouts.prepend, unpack

local LookupTable, Module = torch.class('nn.LookupTable', 'nn.Module')
LookupTable.__version = 4

function LookupTable:__init(rows, width, paddingValue, maxNorm, normType)
   Module.__init(self)
   -- Until June 2015 an entry could have several dimensions.
   local entry = torch.type(width) == 'torch.LongStorage' and width:totable() or {width}
   parameters.create(self, 'weight', rows, entry[1], unpack(entry, 2))
   self.paddingValue, self.maxNorm, self.normType = paddingValue or 0, maxNorm, normType
   self:reset()
end

function LookupTable:reset(deviation) self.weight:normal(0, deviation or 1) end

local function setter(field)
   return function(self, value)
      self[field] = value
      return self
   end
end

LookupTable.setPadding = setter('paddingValue')
LookupTable.setMaxNorm = setter('maxNorm')
LookupTable.setNormType = setter('normType')

function LookupTable:accUpdateOnly()
   self.gradWeight = nil
   return self
end

function LookupTable:scaleGradByFreq()
   self.shouldScaleGradByFreq = true
   return self
end

function LookupTable:backCompatibility()
   self.shouldScaleGradByFreq = self.shouldScaleGradByFreq or false
   self._input, self._count = self._input or torch.LongTensor(), self._count or torch.IntTensor()
end

function LookupTable:makeInputContiguous(input)
   self.copiedInput = input._kind ~= Long or not input._layout.contiguous
   if not self.copiedInput then return input end
   if tensor.kindOf(self._input) ~= Long then self._input = tensor.empty(Long) end
   return copy.into(tensor.setLayout(self._input, input._layout.packed), input)
end

-- The input as a contiguous LongTensor of valid rows.
local function indicesOf(self, input)
   local dim = checks.tensor(self, input).dim
   if dim ~= 1 and dim ~= 2 then
      checks.fail(self, 'input must be a vector or matrix, got %s', checks.describe(input))
   end
   self:backCompatibility()
   local indices, rows = self:makeInputContiguous(input), self.weight._layout.length
   checkIndices(indices, rows, 0, torch.type(self),
                'index out of range: expected inputs from 1 to $last, got $index')
   return view(indices, of(indices._layout.count))
end

-- Shrinks the chosen rows whose norm exceeds `maxNorm`.
function LookupTable:renorm(input)
   if not self.maxNorm then return end
   local power = self.normType or 2
   if power <= 0 then checks.expected(self, power, 'a positive normType') end
   lookup.renorm(self.weight, indicesOf(self, input), self.maxNorm, power)
end

function LookupTable:updateOutput(input)
   self:renorm(input)
   local indices, sizes = indicesOf(self, input), input._layout.size
   local entry = self.weight._layout.tail.packed
   local sample = prepend(sizes[2] or sizes[1], entry.count, entry)
   local output = tensor.setLayout(checks.buffer(self, 'output', self.weight),
                                   sizes[2] and prepend(sizes[1], sample.count, sample) or sample)
   local rows = prepend(indices._layout.count, entry.count, entry)
   indexed.readSlices(1, self.weight, indices, view(output, rows))
   return output
end

-- Indices have no gradient: it is zeros, in whatever type they came.
function LookupTable:updateGradInput(input)
   local layout = checks.tensor(self, input)
   if tensor.kindOf(self.gradInput) ~= input._kind then self.gradInput = input.new() end
   if self.gradInput._layout.shape ~= layout.shape then
      copy.zero(tensor.prepare(self.gradInput, layout))
   end
   return self.gradInput
end

local entries = scratch()

local function asMatrix(self, gradWeight)
   local layout = gradWeight._layout
   if layout.dim == 2 then return gradWeight end
   if not layout.contiguous then checks.expected(self, gradWeight, 'a contiguous gradWeight') end
   return view(gradWeight, of(layout.length, layout.tail.count))
end

function LookupTable:accGradParameters(input, gradOutput, scale)
   local indices, gradWeight = indicesOf(self, input), self.gradWeight
   local rows = of(indices._layout.count, self.weight._layout.tail.count)
   checks.shaped(self, gradWeight, self.weight, self.weight._layout, 'gradWeight')
   checks.matching(self, gradOutput, view(self.weight, rows), 'gradOutput')
   local shares = entries(gradWeight._kind, indices._layout)
   local positions = entries(Long, indices._layout)
   lookup.shares(shares, positions, indices, self.paddingValue, self.shouldScaleGradByFreq)
   sparse.addRows(asMatrix(self, gradWeight), indices, view(copy.contiguous(gradOutput), rows),
                  positions, shares, scale or 1)
end

LookupTable.sharedAccUpdateGradParameters = nn.Linear.sharedAccUpdateGradParameters

function LookupTable:type(name, cache)
   if not name then return self._type end
   self._input, self._count, self._sorted, self._indices = nil, nil, nil, nil
   Module.type(self, name, cache)
   self:backCompatibility()
   return self
end

function LookupTable:clearState()
   nn.utils.clear(self, '_input', '_count')
   return Module.clearState(self)
end

return LookupTable
