-- nn.LookupTable: the rows of the weight that the input's indices choose.
local checks = require 'nn.checks'
local copy = require '_kernel.copy'
local fold = require '_kernel.fold'
local indexed = require '_kernel.indexed'
local layouts = require '_kernel.layout'
local map = require '_kernel.map'
local nn = require 'nn.namespace'
local parameters = require 'nn.parametric.parameters'
local tensor = require '_kernel.tensor'
local torch = require 'torch'
local Long = require('_kernel.kinds').Long
local of, view, pairs, tonumber = layouts.of, tensor.view, pairs, tonumber

local addScaled, scaled = map('x, y; scale', 'x + scale * y'), map('x; scale', 'x * scale')
local sumOfPowers = fold('x; power', 'abs(x) ^ power', 'sum')
local sumOfSquares = fold('x', 'x * x', 'sum')

local LookupTable, Module = torch.class('nn.LookupTable', 'nn.Module')
LookupTable.__version = 4

function LookupTable:__init(rows, width, paddingValue, maxNorm, normType)
   Module.__init(self)
   parameters.create(self, 'weight', rows, width)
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
   local counts, data = {}, tensor.pointer(indices)
   for i = 0, indices._layout.count - 1 do
      local index = tonumber(data[i])
      counts[index] = (counts[index] or 0) + 1
   end
   tensor.keep(indices)
   return counts
end

local function rowOf(matrix, index)
   return view(matrix, matrix._layout.tail, (index - 1) * matrix._layout.pitch)
end

-- Shrinks the chosen rows whose norm exceeds `maxNorm`.
function LookupTable:renorm(input)
   if not self.maxNorm then return end
   local power = self.normType or 2
   if power <= 0 then checks.expected(self, power, 'a positive normType') end
   for index in pairs(occurrences(indicesOf(self, input))) do
      local row = rowOf(self.weight, index)
      local total = power == 2 and sumOfSquares(false, row) or sumOfPowers(false, row, power)
      local norm = total ^ (1 / power)
      if norm > self.maxNorm then scaled(row, row, self.maxNorm / (norm + 1e-7)) end
   end
end

function LookupTable:updateOutput(input)
   self:renorm(input)
   local indices, width = indicesOf(self, input), self.weight._layout.size[2]
   local sizes, rows = input._layout.size, of(indices._layout.count, width)
   local output = tensor.setLayout(self.output, sizes[2] and of(sizes[1], sizes[2], width) or rows)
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

function LookupTable:accGradParameters(input, gradOutput, scale)
   local indices, gradWeight = indicesOf(self, input), self.gradWeight
   local rows = of(indices._layout.count, self.weight._layout.size[2])
   checks.shaped(self, gradWeight, self.weight, self.weight._layout, 'gradWeight')
   checks.matching(self, gradOutput, view(self.weight, rows), 'gradOutput')
   local gradients = view(copy.contiguous(gradOutput), rows)
   local counts = self.shouldScaleGradByFreq and occurrences(indices)
   local data, padding = tensor.pointer(indices), self.paddingValue
   for i = 1, rows.length do
      local index = tonumber(data[i - 1])
      if index ~= padding then
         local row = rowOf(gradWeight, index)
         addScaled(row, row, rowOf(gradients, i), (scale or 1) / (counts and counts[index] or 1))
      end
   end
   tensor.keep(indices)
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
