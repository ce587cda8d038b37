-- Layers that combine the tensors of a table element by element.
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local lookalikes = require 'nn.lookalikes'
local map = require '_ops.map'
local tensor = require '_tensor'
local torch = require 'torch'
local ipairs, type, like, prepare = ipairs, type, buffers.like, tensor.prepare

local Module = torch.getmetatable('nn.Module')

local add, subtract = map('a, b', 'a + b'), map('a, b', 'a - b')
local multiply, divide = map('a, b', 'a * b'), map('a, b', 'a / b')
local negate = map('g', '-g')
local divisorGradient = map('q, a, b', '-q / b * a')

local function initialise(self)
   Module.__init(self)
   self.gradInput = {}
end

local function define(name)
   local class = torch.class('nn.' .. name, 'nn.Module')
   class.__init = initialise
   return class
end

-- Checks the first two entries, or all, and returns how many that is.
local function operands(self, input, isPair)
   local count = isPair and checks.pair(self, input) or checks.list(self, input)
   checks.typed(self, input[1], self.output)
   for i = 2, count do checks.matching(self, input[i], input[1], 'every input') end
   return count
end

local function gradients(self, input, gradOutput, isPair)
   local count = operands(self, input, isPair)
   checks.matching(self, gradOutput, input[1], 'gradOutput')
   return buffers.list(self, 'gradInput', count), count
end

local function combine(output, input, count, kernel)
   if count == 1 then return copy.into(output, input[1]) end
   kernel(output, input[1], input[2])
   for i = 3, count do kernel(output, output, input[i]) end
   return output
end

local function addForward(class, kernel, isPair)
   function class:updateOutput(input)
      local count = operands(self, input, isPair)
      return combine(prepare(self.output, input[1]._layout), input, count, kernel)
   end
end

local CAddTable = define('CAddTable')

function CAddTable:__init(inplace)
   initialise(self)
   self.inplace = inplace
end

local function holdsLookalikes(input) return type(input) == 'table' and lookalikes.is(input[1]) end

local function takeLookalike(self, holder, key, source)
   if not self.inplace then return lookalikes.copy(holder, key, source) end
   if not lookalikes.is(holder[key]) then holder[key] = source.new() end
   holder[key]:set(source)
end

function CAddTable:updateOutput(input)
   if holdsLookalikes(input) then
      takeLookalike(self, self, 'output', input[1])
      for i = 2, #input do self.output:add(input[i]) end
      return self.output
   end
   local count = operands(self, input)
   if self.inplace then tensor.set(self.output, input[1]) end
   return combine(prepare(self.output, input[1]._layout), input, count, add)
end

function CAddTable:updateGradInput(input, gradOutput)
   if holdsLookalikes(input) then
      local gradInput = buffers.list(self, 'gradInput', #input)
      for i = 1, #input do takeLookalike(self, gradInput, i, gradOutput) end
      return gradInput
   end
   local gradInput, count = gradients(self, input, gradOutput)
   for i = 1, count do
      if self.inplace then
         gradInput[i] = tensor.set(gradInput[i] or gradOutput.new(), gradOutput)
      else
         copy.into(like(gradInput, i, input[i]), gradOutput)
      end
   end
   return gradInput
end

local CSubTable = define('CSubTable')
addForward(CSubTable, subtract, true)

function CSubTable:updateGradInput(input, gradOutput)
   local gradInput = gradients(self, input, gradOutput, true)
   copy.into(like(gradInput, 1, input[1]), gradOutput)
   negate(like(gradInput, 2, input[2]), gradOutput)
   return gradInput
end

local CMulTable = define('CMulTable')
addForward(CMulTable, multiply)

function CMulTable:updateGradInput(input, gradOutput)
   local gradInput, count = gradients(self, input, gradOutput)
   if count == 2 then -- the gates of recurrent cells, where the loops below would be the main cost
      multiply(like(gradInput, 1, input[1]), gradOutput, input[2])
      multiply(like(gradInput, 2, input[2]), gradOutput, input[1])
      return gradInput
   end
   for i = 1, count do
      local gradient = copy.into(like(gradInput, i, input[i]), gradOutput)
      for j = 1, count do
         if j ~= i then multiply(gradient, gradient, input[j]) end
      end
   end
   return gradInput
end

CMulTable.updateGradInput_efficient = CMulTable.updateGradInput

local CDivTable = define('CDivTable')
addForward(CDivTable, divide, true)

function CDivTable:updateGradInput(input, gradOutput)
   local gradInput = gradients(self, input, gradOutput, true)
   divide(like(gradInput, 1, input[1]), gradOutput, input[2])
   divisorGradient(like(gradInput, 2, input[2]), gradInput[1], input[1], input[2])
   return gradInput
end

local gradientOfWinner = map('winner, g; i', 'where(eq(winner, i), g, 0)')

-- The first of equal entries wins.
local function defineExtreme(name, prefix, comparison)
   local class, winners = define(name), prefix .. 'Idx'
   local better = map('x, best', 'where(' .. comparison .. '(x, best), x, best)')
   local winner = map('x, best, winner; i', 'where(' .. comparison .. '(x, best), i, winner)')

   function class:__init()
      initialise(self)
      for _, field in ipairs{winners, prefix .. 'Vals', 'mask', 'gradMaxVals'} do
         self[field] = torch.Tensor()
      end
   end

   function class:updateOutput(input)
      local count = operands(self, input)
      local best = copy.into(prepare(self.output, input[1]._layout), input[1])
      local indices = copy.fill(like(self, winners, best), 1)
      for i = 2, count do
         winner(indices, input[i], best, indices, i)
         better(best, input[i], best)
      end
      return best
   end

   function class:updateGradInput(input, gradOutput)
      local gradInput, count = gradients(self, input, gradOutput)
      for i = 1, count do
         gradientOfWinner(like(gradInput, i, input[i]), self[winners], gradOutput, i)
      end
      return gradInput
   end
end

defineExtreme('CMaxTable', 'max', 'gt')
defineExtreme('CMinTable', 'min', 'lt')

-- {x, {a, b, ...}} gives {a + x, b + x, ...}.
local CAddTensorTable = define('CAddTensorTable')

local function checkTerms(self, addend, terms, role)
   for i = 1, checks.list(self, terms, 1, nil, role) do
      checks.matching(self, terms[i], addend, 'every entry of ' .. role)
   end
   return #terms
end

function CAddTensorTable:updateOutput(input)
   checks.list(self, input, 2)
   local addend, terms, output = input[1], input[2], {}
   checks.tensor(self, addend, 'the first input')
   for i = 1, checkTerms(self, addend, terms, 'the second input') do
      add(like(output, i, addend), terms[i], addend)
   end
   self.output = output
   return output
end

function CAddTensorTable:updateGradInput(input, gradOutput)
   local addend, count = input[1], checks.list(self, gradOutput, #input[2], nil, 'gradOutput')
   checkTerms(self, addend, gradOutput, 'gradOutput')
   local gradInput = buffers.list(self, 'gradInput', 2)
   combine(like(gradInput, 1, addend), gradOutput, count, add)
   local terms = buffers.list(gradInput, 2, count)
   for i = 1, count do copy.into(like(terms, i, addend), gradOutput[i]) end
   return gradInput
end
