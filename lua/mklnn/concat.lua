-- mklnn.Concat. Whole samples, and whole blocks of planes, take up the same memory in blocks as in
-- the usual layout, so branches that agree on a block are joined and cut without converting.
local axes = require 'nn.axes'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layer = require 'mklnn.layer'
local operands = require 'mklnn.operands'
local tensor = require '_tensor'
local call = require('nn.guard').call
local arranged, under, ipairs = operands.arranged, operands.under, ipairs

local SHARED_BLOCKS = {[8] = true, [16] = true}

local function commonBlock(self)
   local block = operands.block(self.modules[1].output)
   for _, branch in ipairs(self.modules) do
      if operands.block(branch.output) ~= block then return 1 end
   end
   return self.dimension <= 2 and SHARED_BLOCKS[block] and block or 1
end

local function updateOutput(self, _, input)
   if not self.modules[1] then checks.fail(self, 'it has no modules') end
   local parts = {}
   for i = 1, #self.modules do parts[i] = call(self, i, 'updateOutput', 1, input) end
   local block = commonBlock(self)
   for i, part in ipairs(parts) do parts[i] = arranged(part, block, 'part ' .. i, self) end
   axes.join(self, parts, self.dimension, 'outputSize')
   return block
end

-- Adds a branch's gradient to the total, which takes the block of the first.
local function addGradient(self, input, gradient, block)
   layer.checkGradient(self, gradient, input, input._under._layout)
   if block then
      self.gradInput:add(arranged(gradient, block, 'input'))
      return block
   end
   local first, firstBlock = operands.asItIs(gradient, 'input')
   copy.into(tensor.setLayout(self.gradInput, first._layout.packed, true), first)
   return firstBlock
end

local function backwardStep(method, sums)
   return function(self, _, input, gradOutput, factor)
      if method == 'updateGradInput' then factor = 1 end
      if method ~= 'accUpdateGradParameters' then factor = factor or 1 end
      layer.checkGradient(self, gradOutput, input, self.output._layout)
      local block, dimension, first, totalBlock = commonBlock(self), self.dimension, 1, nil
      local whole = arranged(gradOutput, block, 'gradOutput', self)
      for i, branch in ipairs(self.modules) do
         local size = under(branch.output):size(dimension)
         local part = whole:narrow(dimension, first, size)
         local share = operands.private(self, 'share ' .. i, part._kind)
         copy.into(tensor.prepare(share, part._layout), part)
         local gradient = call(self, i, method, 3, input, operands.wrap(share, block), factor)
         if sums and gradient and self.gradInput then
            totalBlock = addGradient(self, input, gradient, totalBlock)
         end
         first = first + size
      end
      if sums and self.gradInput and not totalBlock then
         copy.zero(tensor.prepare(self.gradInput, input._under._layout))
      end
      return totalBlock or 1
   end
end

layer.define('Concat', {
   updateOutput = updateOutput,
   updateGradInput = backwardStep('updateGradInput', true),
   backward = backwardStep('backward', true),
   accGradParameters = backwardStep('accGradParameters'),
   accUpdateGradParameters = backwardStep('accUpdateGradParameters'),
})
