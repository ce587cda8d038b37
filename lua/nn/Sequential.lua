-- A chain of modules, each feeding the next.
local checks = require 'nn.checks'
local torch = require 'torch'
local warmth = require 'nn.warmth'
local call = require('nn.guard').call
local concat, format, insert, remove = table.concat, string.format, table.insert, table.remove
local ipairs, tostring = ipairs, tostring

require 'nn.Container'

local Sequential = torch.class('nn.Sequential', 'nn.Container')

function Sequential:__len() return #self.modules end

local function exposeEnds(self)
   local first, last = self.modules[1], self.modules[#self.modules]
   if first then
      self.output, self.gradInput = last.output, first.gradInput
   else
      self.output, self.gradInput = torch.Tensor(), torch.Tensor()
   end
end

function Sequential:add(module)
   insert(self.modules, checks.module(self, module))
   self.output = module.output
   if #self.modules == 1 then self.gradInput = module.gradInput end
   return self
end

function Sequential:insert(module, index)
   local beyond = #self.modules + 1
   index = index or beyond
   if index ~= beyond and not self.modules[index] then
      checks.fail(self, 'index should be contiguous to existing modules: 1 to %d, got %s',
                  beyond, tostring(index))
   end
   insert(self.modules, index, checks.module(self, module))
   exposeEnds(self)
end

function Sequential:remove(index)
   index = index or #self.modules
   if not self.modules[index] then
      checks.fail(self, 'index out of range: it has %d modules, got %s',
                  #self.modules, tostring(index))
   end
   remove(self.modules, index)
   exposeEnds(self)
end

function Sequential:updateOutput(input)
   warmth.enter(self, #self.modules)
   for i = 1, #self.modules do input = call(self, i, 'updateOutput', 1, input) end
   self.output = input
   return input
end

local function inputOf(modules, index, input)
   if index == 1 then return input end
   return modules[index - 1].output
end

function Sequential:updateGradInput(input, gradient)
   local modules = self.modules
   warmth.enter(self, #modules)
   for i = #modules, 1, -1 do
      gradient = call(self, i, 'updateGradInput', 2, inputOf(modules, i, input), gradient)
   end
   self.gradInput = gradient
   return gradient
end

function Sequential:backward(input, gradient, scale)
   local modules = self.modules
   warmth.enter(self, #modules)
   for i = #modules, 1, -1 do
      gradient = call(self, i, 'backward', 3, inputOf(modules, i, input), gradient, scale or 1)
      if i > 1 then modules[i].gradInput = gradient end
   end
   self.gradInput = gradient
   return gradient
end

local function accumulate(self, method, input, gradient, factor)
   local modules = self.modules
   warmth.enter(self, #modules)
   for i = #modules, 1, -1 do
      call(self, i, method, 3, inputOf(modules, i, input), gradient, factor)
      gradient = modules[i].gradInput
   end
end

function Sequential:accGradParameters(input, gradOutput, scale)
   accumulate(self, 'accGradParameters', input, gradOutput, scale or 1)
end

function Sequential:accUpdateGradParameters(input, gradOutput, rate)
   accumulate(self, 'accUpdateGradParameters', input, gradOutput, rate)
end

function Sequential:__tostring__()
   local route, lines = {'[input'}, {}
   for i, child in ipairs(self.modules) do
      route[i + 1] = format('(%d)', i)
      lines[i] = format('\n  (%d): %s', i, (tostring(child):gsub('\n', '\n  ')))
   end
   return format('nn.Sequential {\n  %s -> output]%s\n}', concat(route, ' -> '), concat(lines))
end

return Sequential
