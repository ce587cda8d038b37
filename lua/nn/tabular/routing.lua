-- Layers that rearrange tables, or turn tables into tensors and back.
local axes = require 'nn.axes'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local common = require 'nn.common'
local copy = require '_ops.copy'
local nn = require 'nn.namespace'
local tensor = require '_tensor'
local torch = require 'torch'
local ipairs, tostring, type, unpack = ipairs, tostring, type, unpack
local rawequal, typeOf = rawequal, torch.type

local Module = torch.getmetatable('nn.Module')

-- These classes hand on other modules' tensors, which are not theirs to empty or convert.
local function defineRouter(name)
   local class = torch.class('nn.' .. name, 'nn.Module')
   function class:__init()
      Module.__init(self)
      self.output, self.gradInput = {}, {}
   end
   function class:type(typeName, cache)
      if typeName then self.output, self.gradInput = {}, {} end
      return Module.type(self, typeName, cache)
   end
   class.clearState = common.release
   return class, class.__init
end

local JoinTable = torch.class('nn.JoinTable', 'nn.Module')

function JoinTable:__init(dimension, sampleDims)
   Module.__init(self)
   self.dimension = dimension and checks.integer(self, dimension, 'the dimension')
   self.nInputDims = sampleDims
   self.size, self.gradInput = torch.LongStorage(), {}
end

function JoinTable:_getPositiveDimension(input)
   checks.list(self, input)
   return axes.positiveDimension(self, input[1])
end

function JoinTable:updateOutput(input)
   return axes.join(self, input, self:_getPositiveDimension(input), 'size')
end

function JoinTable:updateGradInput(input, gradOutput)
   local dim, skipped = self:_getPositiveDimension(input), 0
   axes.checkCuttable(self, gradOutput, axes.joined(self, input, dim), dim)
   local gradInput = buffers.list(self, 'gradInput', #input)
   for i = 1, #input do
      local size = input[i]._layout.size[dim]
      copy.into(buffers.like(gradInput, i, input[i]), axes.slab(gradOutput, dim, skipped, size))
      skipped = skipped + size
   end
   return gradInput
end

local SplitTable = torch.class('nn.SplitTable', 'nn.Module')

function SplitTable:__init(dimension, sampleDims)
   Module.__init(self)
   self.dimension = dimension and checks.integer(self, dimension, 'the dimension')
   self.nInputDims = sampleDims
end

SplitTable._getPositiveDimension = axes.positiveDimension

function SplitTable:updateOutput(input)
   local dim, slices = self:_getPositiveDimension(input), {}
   for i = 1, input._layout.size[dim] do slices[i] = input:select(dim, i) end
   self.output = slices
   return slices
end

function SplitTable:updateGradInput(input, gradOutput)
   if not self.gradInput then return end
   local dim = self:_getPositiveDimension(input)
   local count = input._layout.size[dim]
   if not tensor.kindOf(gradOutput) then checks.list(self, gradOutput, count, nil, 'gradOutput') end
   local gradInput = buffers.like(self, 'gradInput', input)
   for i = 1, count do
      local slice, gradient = axes.slab(gradInput, dim, i - 1, 1), gradOutput[i]
      if type(gradient) == 'number' and input._layout.dim == 1 then
         copy.fill(slice, gradient)
      else
         axes.receive(self, slice, gradient)
      end
   end
   return gradInput
end

local SelectTable = defineRouter('SelectTable')

function SelectTable:__init(index)
   Module.__init(self)
   self.index, self.gradInput = index, {}
end

local function selectedKey(self, input)
   local key, isList = self.index, type(input) == 'table'
   if isList and type(key) == 'number' and key < 0 then key = #input + key + 1 end
   if not ((isList or tensor.kindOf(input)) and input[key]) then
      checks.fail(self, 'index %s does not exist in the input, which is %s',
                  tostring(self.index), checks.describe(input))
   end
   return key
end

function SelectTable:updateOutput(input)
   self.output = input[selectedKey(self, input)]
   return self.output
end

function SelectTable:updateGradInput(input, gradOutput)
   checks.list(self, input, 0)
   local key = selectedKey(self, input)
   local isPlain = tensor.kindOf(input[key]) and tensor.kindOf(gradOutput)
   buffers.zeros(self, 'gradInput', input, isPlain and key or nil)
   if isPlain then buffers.like(self.gradInput, key, input[key]) end
   self.gradInput[key] = nn.utils.recursiveCopy(self.gradInput[key], gradOutput)
   return self.gradInput
end

function SelectTable:__tostring__() return typeOf(self) .. '(' .. self.index .. ')' end

local NarrowTable, initialise = defineRouter('NarrowTable')

function NarrowTable:__init(offset, length)
   initialise(self)
   self.offset = checks.integer(self, offset, 'the offset', 1)
   self.length = checks.integer(self, length or 1, 'the length', 0)
end

function NarrowTable:updateOutput(input)
   if not tensor.kindOf(input) then checks.list(self, input, 0) end
   local output = buffers.list(self, 'output', 0)
   for i = 1, self.length do output[i] = input[self.offset + i - 1] end
   return output
end

function NarrowTable:updateGradInput(input, gradOutput)
   checks.list(self, gradOutput, 0, nil, 'gradOutput')
   local gradInput = buffers.list(self, 'gradInput', checks.list(self, input, 0))
   for i = 1, #input do
      local position = i - self.offset + 1
      if position >= 1 and position <= self.length then
         gradInput[i] = gradOutput[position]
      else
         buffers.zeros(gradInput, i, input[i])
      end
   end
   return gradInput
end

local FlattenTable = defineRouter('FlattenTable')

function FlattenTable:__init()
   initialise(self)
   self.input_map = {}
end

-- The same structure, with `replace(leaf, list)` for each leaf, depth first.
local function mapLeaves(nest, replace, list)
   if typeOf(nest) ~= 'table' then return replace(nest, list) end
   local result = {}
   for i = 1, #nest do result[i] = mapLeaves(nest[i], replace, list) end
   return result
end

local function append(leaf, list)
   list[#list + 1] = leaf
   return #list
end

local function lookUp(position, list) return list[position] end

local function isListed(nest, positions, list)
   if typeOf(nest) ~= 'table' then return rawequal(list[positions], nest) end
   if type(positions) ~= 'table' or #positions ~= #nest then return false end
   for i = 1, #nest do
      if not isListed(nest[i], positions[i], list) then return false end
   end
   return true
end

function FlattenTable:updateOutput(input)
   checks.list(self, input, 0)
   if not isListed(input, self.input_map, self.output) then
      self.output = {}
      self.input_map = mapLeaves(input, append, self.output)
   end
   return self.output
end

function FlattenTable:updateGradInput(_, gradOutput)
   if not tensor.kindOf(gradOutput) then checks.list(self, gradOutput, 0, nil, 'gradOutput') end
   self.gradInput = mapLeaves(self.input_map, lookUp, gradOutput)
   return self.gradInput
end

-- {{a1, a2}, {b1, b2}} gives {{a1, b1}, {a2, b2}}.
local ZipTable = defineRouter('ZipTable')

local function transposed(self, rows, role)
   local columns = {}
   for i = 1, checks.list(self, rows, 0, nil, role) do
      for j = 1, checks.list(self, rows[i], 0, nil, 'every entry of the ' .. role) do
         columns[j] = columns[j] or {}
         columns[j][i] = rows[i][j]
      end
   end
   return columns
end

function ZipTable:updateOutput(input)
   self.output = transposed(self, input, 'input')
   return self.output
end

function ZipTable:updateGradInput(_, gradOutput)
   self.gradInput = transposed(self, gradOutput, 'gradOutput')
   return self.gradInput
end

-- {x, {a, b}} gives {{x, a}, {x, b}}.
local ZipTableOneToMany = defineRouter('ZipTableOneToMany')

function ZipTableOneToMany:__init()
   initialise(self)
   self.gradInputEl = torch.Tensor()
end

function ZipTableOneToMany:updateOutput(input)
   checks.list(self, input, 2, 2)
   checks.list(self, input[2], 0, nil, 'the second input')
   self.output = {}
   for i, entry in ipairs(input[2]) do self.output[i] = {input[1], entry} end
   return self.output
end

function ZipTableOneToMany:updateGradInput(input, gradOutput)
   local columns = transposed(self, gradOutput, 'gradOutput')
   buffers.zeros(self, 'gradInputEl', input[1])
   for _, gradient in ipairs(columns[1] or {}) do
      nn.utils.recursiveAdd(self.gradInputEl, gradient)
   end
   self.gradInput = {self.gradInputEl, columns[2] or {}}
   return self.gradInput
end

-- A criterion as a module that takes {input, target}.
local CriterionTable = torch.class('nn.CriterionTable', 'nn.Module')

function CriterionTable:__init(criterion)
   Module.__init(self)
   self.criterion, self.gradInput = checks.module(self, criterion), {criterion.gradInput}
end

function CriterionTable:updateOutput(input)
   self.output = self.criterion:updateOutput(unpack(input, 1, checks.list(self, input)))
   return self.output
end

function CriterionTable:updateGradInput(input)
   local gradient = self.criterion:updateGradInput(unpack(input, 1, checks.list(self, input)))
   self.gradInput[1] = gradient or self.criterion.gradInput
   return self.gradInput
end
