-- Containers whose output is the list of their branches' outputs.
local branches = require 'nn.containers.branches'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local torch = require 'torch'
local call = require('nn.guard').call
local tostring, type, unpack = tostring, type, unpack

local ConcatTable, Container = torch.class('nn.ConcatTable', 'nn.Container')
local ParallelTable = torch.class('nn.ParallelTable', 'nn.Container')
local MapTable = torch.class('nn.MapTable', 'nn.Container')

ConcatTable.__tostring__, ParallelTable.__tostring__ = branches.draw, branches.draw

-- A tensor serves as the list of its rows. A table may have gaps, for branches that need nothing.
local function checkIndexable(self, value, count, role)
   if not (type(value) == 'table' or torch.isTensor(value) and value._layout.length >= count) then
      checks.expected(self, value, 'a table of length %d as %s', count, role)
   end
end

-- ConcatTable gives every branch the whole input.
function ConcatTable:__init()
   Container.__init(self)
   self.output = {}
end

function ConcatTable:updateOutput(input)
   local output = buffers.list(self, 'output', #self.modules)
   for i = 1, #self.modules do output[i] = call(self, i, 'updateOutput', 1, input) end
   return output
end

branches.addBackward(ConcatTable, function(self, method, input, gradOutput, factor, sums)
   checkIndexable(self, gradOutput, #self.modules, 'gradOutput')
   local begun = false
   for i = 1, #self.modules do
      local gradient = call(self, i, method, 3, input, gradOutput[i], factor)
      if sums then begun = branches.sum(self, input, gradient, begun) end
   end
   return begun
end)

-- The other two give each branch one entry. `width(self, input)` is how many take part.
local function addPasses(class, width, results)
   function class:updateOutput(input)
      local count = width(self, input)
      local output = results(self, 'output', count)
      for i = 1, count do output[i] = call(self, i, 'updateOutput', 1, input[i]) end
      return output
   end

   local function run(self, method, input, gradOutput, factor, field)
      local count = width(self, input)
      checkIndexable(self, gradOutput, count, 'gradOutput')
      local gradients = field and results(self, field, count)
      for i = 1, count do
         local gradient = call(self, i, method, field and 2 or 3, input[i], gradOutput[i], factor)
         if gradients then gradients[i] = gradient end
      end
      return gradients
   end

   function class:updateGradInput(input, gradOutput)
      return run(self, 'updateGradInput', input, gradOutput, nil, 'gradInput')
   end
   branches.addAccumulation(class, run, 1, 1)
end

function ParallelTable:__init()
   Container.__init(self)
   self.output, self.gradInput = {}, {}
end

addPasses(ParallelTable, function(self, input)
   checkIndexable(self, input, #self.modules, 'input')
   return #self.modules
end, buffers.list)

-- MapTable clones one module as often as the input requires.
local function usualParameters() return {'weight', 'bias', 'gradWeight', 'gradBias'} end

function MapTable:__init(module, shared)
   Container.__init(self)
   self.output, self.gradInput = {}, {}
   self.shared, self.sharedparams = shared ~= false, usualParameters()
   if module then self:add(module) end
end

function MapTable:add(module)
   if self.module then checks.fail(self, 'Single module required, and it has one already') end
   self.module, self.modules[1] = checks.module(self, module), module
   return self
end

function MapTable:_extend(count)
   if not self.module then checks.fail(self, 'it has no module') end
   self.modules[1] = self.module
   for i = #self.modules + 1, count do
      local shared = self.shared and (self.sharedparams or usualParameters()) or {}
      self.modules[i] = self.module:clone(unpack(shared))
   end
end

local function dropBeyond(self, count)
   for i = count + 1, #self.modules do self.modules[i]:clearState() end
   buffers.list(self, 'modules', count)
end

function MapTable:resize(count)
   self:_extend(count)
   dropBeyond(self, count)
end

addPasses(MapTable, function(self, input)
   self:_extend(checks.list(self, input, 0))
   return #input
end, function(self, field)
   self[field] = {}
   return self[field]
end)

-- Shared parameters must be updated once only.
function MapTable:zeroGradParameters()
   if not (self.shared and self.module) then return Container.zeroGradParameters(self) end
   self.module:zeroGradParameters()
end

function MapTable:updateParameters(rate)
   if not (self.shared and self.module) then return Container.updateParameters(self, rate) end
   self.module:updateParameters(rate)
end

function MapTable:clearState()
   dropBeyond(self, 1)
   return Container.clearState(self)
end

function MapTable:__tostring__()
   if not self.module then return torch.type(self) .. ' { }' end
   return torch.type(self) .. ' {\n  ' .. tostring(self.module):gsub('\n', '\n        ') .. '\n}'
end
