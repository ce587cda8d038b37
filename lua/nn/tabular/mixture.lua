-- MixtureTable: {gates, experts} gives the sum of the experts, each weighted by its gate.
-- The experts are a table, or the slices of a tensor along `dim`.
local axes = require 'nn.axes'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local tensor = require '_tensor'
local torch = require 'torch'
local dot = require('_ops.fold')('a, b', 'a * b', 'sum')
local multiply, addProduct = map('a, b', 'a * b'), map('total, a, b', 'total + a * b')
local ipairs, type = ipairs, type

local MixtureTable, Module = torch.class('nn.MixtureTable', 'nn.Module')

function MixtureTable:__init(dim)
   Module.__init(self)
   self.dim, self.gradInput = dim, {}
   self.size, self.size2 = torch.LongStorage(), torch.LongStorage()
   self.batchSize, self.backwardSetup = 0, false
end

local function listOf(self, experts)
   if type(experts) == 'table' then return experts end
   checks.dimensions(self, experts, 2, math.huge, 'the experts')
   local list = {}
   for i = 1, experts:size(axes.resolve(self, experts, self.dim)) do
      list[i] = experts:select(self.dim, i)
   end
   return list
end

local function unpackInput(self, input)
   checks.list(self, input, 2)
   local gates = input[1]
   checks.typed(self, gates, self.output, 'the gates')
   local layout = checks.dimensions(self, gates, 1, 2, 'the gates')
   self.dimG, self.dim = layout.dim, self.dim or layout.dim
   local experts = listOf(self, input[2])
   if #experts ~= layout.size[layout.dim] then
      checks.expected(self, gates, 'one gate for each of %d experts', #experts)
   end
   for _, expert in ipairs(experts) do
      checks.typed(self, expert, gates, 'every expert')
      checks.matching(self, expert, experts[1], 'every expert')
   end
   if layout.dim == 2 and experts[1]._layout.length ~= layout.length then
      checks.expected(self, experts[1], 'experts with a batch of %d, like the gates', layout.length)
   end
   return gates, experts
end

local function column(gates, i) return axes.slab(gates, gates._layout.dim, i - 1, 1) end

-- Each sample's gate, repeated for every element of that sample.
local function spread(gates, i, expert)
   local gate = column(gates, i)
   local samples = gate._layout.count
   return tensor.view(gate, layouts.new({samples, expert._layout.count / samples},
                                        {gate._layout.pitch, 0}))
end

function MixtureTable:updateOutput(input)
   local gates, experts = unpackInput(self, input)
   local output = copy.zero(tensor.prepare(self.output, experts[1]._layout))
   for i, expert in ipairs(experts) do
      addProduct(output, output, expert, spread(gates, i, expert))
   end
   return output
end

function MixtureTable:updateGradInput(input, gradOutput)
   local gates, experts = unpackInput(self, input)
   checks.matching(self, gradOutput, experts[1], 'gradOutput')
   buffers.zeros(self, 'gradInput', input)
   for i, gradient in ipairs(listOf(self, self.gradInput[2])) do
      dot(column(self.gradInput[1], i), gradOutput, experts[i])
      multiply(gradient, gradOutput, spread(gates, i, gradient))
   end
   return self.gradInput
end
