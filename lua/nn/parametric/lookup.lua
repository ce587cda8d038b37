-- nn.LookupTable: the rows of the weight that the input's indices choose.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local fold = require '_ops.fold'
local indexed = require '_ops.indexed'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local nn = require 'nn.namespace'
local parameters = require 'nn.parametric.parameters'
local sparse = require '_ops.nn.sparse'
local tensor = require '_tensor'
local torch = require 'torch'
local Long = require('_tensor.kinds').Long
local of, view, pointer, pairs, tonumber = layouts.of, tensor.view, tensor.pointer, pairs, tonumber
local prepend, unpack = layouts.prepend, unpack

local scaled = map('x; scale', 'x * scale')
local sumOfPowers = fold('x; power', 'abs(x) ^ power', 'sum')
local sumOfSquares = fold('x', 'x * x', 'sum')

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
   local outside = indexed.firstOutside(indices, rows)
   if outside then
      checks.fail(self, 'index out of range: expected inputs from 1 to %d, got %.14g',
                  rows, outside)
   end
   return view(indices, of(indices._layout.count))
end

local function occurrences(indices)
   local counts, data = {}, pointer(indices)
   for i = 0, indices._layout.count - 1 do
      local index = tonumber(data[i])
      counts[index] = (counts[index] or 0) + 1
   end
   tensor.keep(indices)
   return counts
end

-- Shrinks the chosen rows whose norm exceeds `maxNorm`.
function LookupTable:renorm(input)
   if not self.maxNorm then return end
   local power = self.normType or 2
   if power <= 0 then checks.expected(self, power, 'a positive normType') end
   for index in pairs(occurrences(indicesOf(self, input))) do
      local row = self.weight[index]
      local total = power == 2 and sumOfSquares(false, row) or sumOfPowers(false, row, power)
      local norm = total ^ (1 / power)
      if norm > self.maxNorm then scaled(row, row, self.maxNorm / (norm + 1e-7)) end
   end
end

function LookupTable:updateOutput(input)
   self:renorm(input)
   local indices, sizes = indicesOf(self, input), input._layout.size
   local entry = self.weight._layout.tail.packed
   local sample = prepend(sizes[2] or sizes[1], entry.count, entry)
   local output = tensor.setLayout(self.output,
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
   local counts = self.shouldScaleGradByFreq and occurrences(indices)
   local shares = tensor.blank(gradWeight._kind, indices._layout)
   local positions, padding = tensor.blank(Long, indices._layout), self.paddingValue
   local index, share, position = pointer(indices), pointer(shares), pointer(positions)
   for i = 0, rows.length - 1 do
      local row = tonumber(index[i])
      share[i], position[i] = row == padding and 0 or counts and 1 / counts[row] or 1, i + 1
   end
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
