-- What containers with branches side by side have in common.
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local lookalikes = require 'nn.lookalikes'
local tensor = require '_tensor'
local torch = require 'torch'
local add = require('_ops.map')('a, b', 'a + b')
local concat, format, ipairs, tostring = table.concat, string.format, ipairs, tostring
local kindOf, typeOf = tensor.kindOf, torch.type

local branches = {}

---The printed form.
---@param container table
---@return string
function branches.draw(container)
   local lines = {typeOf(container) .. ' {', '  input'}
   for i, child in ipairs(container.modules) do
      local rail = i < #container.modules and '\n    |' or '\n     '
      local text = tostring(child):gsub('\n', rail .. '    ')
      lines[#lines + 1] = format('%s`-> (%d): %s', rail:sub(2), i, text)
   end
   return concat(lines, '\n') .. '\n     ... -> output\n}'
end

---Gives a class both ways of accumulating parameter gradients.
---@param class table
---@param run fun(self: table, method: string, input: any, gradOutput: any, factor: number?)
---@param defaultScale? number what the branches get in place of a missing scale
---@param defaultRate? number the same for a learning rate
function branches.addAccumulation(class, run, defaultScale, defaultRate)
   function class:accGradParameters(input, gradOutput, scale)
      run(self, 'accGradParameters', input, gradOutput, scale or defaultScale)
   end
   function class:accUpdateGradParameters(input, gradOutput, rate)
      run(self, 'accUpdateGradParameters', input, gradOutput, rate or defaultRate)
   end
end

local function merge(container, holder, key, gradient, isFirst)
   local total = holder[key]
   if typeOf(gradient) == 'table' then
      total = buffers.list(holder, key, isFirst and #gradient or math.huge)
      for i, entry in ipairs(gradient) do merge(container, total, i, entry, isFirst) end
   elseif not kindOf(gradient) then
      if not lookalikes.is(gradient) then return end
      if total and not isFirst then return total:add(gradient) end
      lookalikes.copy(holder, key, gradient)
   elseif not kindOf(total) then
      holder[key] = copy.clone(gradient)
   elseif isFirst then
      copy.into(tensor.prepare(total, gradient._layout), gradient)
   else
      if gradient._kind ~= total._kind then gradient = copy.clone(gradient, total._kind) end
      checks.matching(container, gradient, total, "every branch's gradInput")
      add(total, total, gradient)
   end
end

---Adds one branch's gradient to `container.gradInput`. A branch may have none to give.
---@param container table
---@param input Tensor|table
---@param gradient? Tensor|table
---@param begun boolean whether an earlier branch gave one
---@return boolean begun
function branches.sum(container, input, gradient, begun)
   if not gradient then return begun end
   if typeOf(input) == 'table' and (typeOf(gradient) ~= 'table' or #gradient ~= #input) then
      checks.fail(container, 'table size mismatch: the input has %d entries, but a branch gave %s '
                  .. 'as its gradInput', #input, checks.describe(gradient))
   end
   merge(container, container, 'gradInput', gradient, not begun)
   return true
end

---Gives a class whose branches all see the same input its backward passes.
---@param class table
---@param run fun(self, method, input, gradOutput, factor, sums: boolean?): boolean whether any
---branch gave a gradient to `branches.sum`
---@param defaultScale? number for `backward` and `updateGradInput`
function branches.addBackward(class, run, defaultScale)
   local function backward(self, method, input, gradOutput, scale)
      if not run(self, method, input, gradOutput, scale, true) then
         buffers.zeros(self, 'gradInput', input)
      end
      return self.gradInput
   end
   function class:updateGradInput(input, gradOutput)
      return backward(self, 'updateGradInput', input, gradOutput, defaultScale)
   end
   function class:backward(input, gradOutput, scale)
      return backward(self, 'backward', input, gradOutput, scale or defaultScale)
   end
   branches.addAccumulation(class, run, 1)
end

return branches
