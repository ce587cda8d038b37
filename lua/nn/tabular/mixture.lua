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
local ipairs, type, view, inserted = ipairs, type, tensor.view, axes.inserted

local MixtureTable, Module = torch.class('nn.MixtureTable', 'nn.Module')

function MixtureTable:__init(dim)
   Module.__init(self)
   self.dim, self.gradInput = dim and checks.integer(self, dim, 'the dimension'), {}
   self.size, self.size2 = torch.LongStorage(), torch.LongStorage()
   self.batchSize, self.backwardSetup = 0, false
end

local function checkExperts(self, experts, gates)
   if type(experts) == 'table' then
      for _, expert in ipairs(experts) do
         checks.typed(self, expert, gates, 'every expert')
         checks.matching(self, expert, experts[1], 'every expert')
      end
      return #experts, experts[1]
   end
   local layout = checks.dimensions(self, experts, 2, math.huge, 'the experts')
   local dim = axes.resolve(self, experts, self.dim)
   local first = tensor.view(experts, layouts.without(layout, dim))
   checks.typed(self, first, gates, 'every expert')
   return layout.size[dim], first, dim
end

-- Gives the gates, the first expert, and the dimension along which a tensor holds the experts.
local function unpackInput(self, input)
   checks.list(self, input, 2)
   local gates = input[1]
   checks.typed(self, gates, self.output, 'the gates')
   local layout = checks.dimensions(self, gates, 1, 2, 'the gates')
   self.dimG, self.dim = layout.dim, self.dim or layout.dim
   local count, first, dim = checkExperts(self, input[2], gates)
   if count ~= layout.size[layout.dim] then
      checks.expected(self, gates, 'one gate for each of %d experts', count)
   end
   if layout.dim == 2 and first._layout.length ~= layout.length then
      checks.expected(self, first, 'experts with a batch of %d, like the gates', layout.length)
   end
   return gates, first, dim
end

local function column(gates, i) return axes.slab(gates, gates._layout.dim, i - 1, 1) end

-- Each sample's gate, repeated for every element of that sample.
local function spread(gates, i, expert)
   local gate = column(gates, i)
   local samples = gate._layout.count
   return tensor.view(gate, layouts.new({samples, expert._layout.count / samples},
                                        {gate._layout.pitch, 0}))
end

-- A sample's gates, all repeated for every element of that sample.
local function spreadAll(gates, expert)
   local layout = gates._layout
   local each = expert._layout.count * layout.size[layout.dim] / layout.count
   return view(gates, inserted(layout, layout.dim, each, 0))
end

local function movedLast(t, dim) return view(t, layouts.movedLast(t._layout, dim)) end

function MixtureTable:updateOutput(input)
   local gates, first, dim = unpackInput(self, input)
   local output = tensor.prepare(self.output, first._layout)
   if dim then
      dot(output, movedLast(input[2], dim), spreadAll(gates, first))
      return output
   end
   copy.zero(output)
   for i, expert in ipairs(input[2]) do
      addProduct(output, output, expert, spread(gates, i, expert))
   end
   return output
end

local function backwardThroughSlices(gradInput, gates, experts, dim, gradOutput)
   local count, pitch = experts._layout.size[dim], experts._layout.stride[dim]
   local slice, place = layouts.without(experts._layout, dim), gates._layout.dim
   gradOutput = copy.contiguous(gradOutput)
   dot(buffers.like(gradInput, 1, gates), view(gradOutput, inserted(slice.packed, place, count, 0)),
       view(experts, inserted(slice, place, count, pitch)))
   multiply(movedLast(buffers.like(gradInput, 2, experts), dim),
            view(gradOutput, inserted(layouts.of(slice.count), 2, count, 0)),
            spreadAll(gates, gradOutput))
end

function MixtureTable:updateGradInput(input, gradOutput)
   local gates, first, dim = unpackInput(self, input)
   checks.matching(self, gradOutput, first, 'gradOutput')
   if not dim or input[3] then buffers.zeros(self, 'gradInput', input) end
   if dim then
      backwardThroughSlices(buffers.list(self, 'gradInput', #input), gates, input[2], dim,
                            gradOutput)
      return self.gradInput
   end
   for i, gradient in ipairs(self.gradInput[2]) do
      dot(column(self.gradInput[1], i), gradOutput, input[2][i])
      multiply(gradient, gradOutput, spread(gates, i, gradient))
   end
   return self.gradInput
end
