-- Modules that watch a network for debugging, and change nothing.
local checks = require 'nn.checks'
local common = require 'nn.common'
local torch = require 'torch'
local countNaNs = require('_ops.fold')('x', 'ne(x, x)', 'sum')
local format, pairs, select, tostring, type = string.format, pairs, select, tostring, type

local NaN, Decorator = torch.class('nn.NaN', 'nn.Decorator')

local lastId = 0

function NaN.newId()
   lastId = lastId + 1
   return lastId
end

function NaN:__init(module, id)
   Decorator.__init(self, checks.module(self, module))
   self.id = id or NaN.newId()
end

function NaN:recursiveIsNaN(nest)
   if torch.isTensor(nest) then return countNaNs(false, nest) > 0 end
   if type(nest) ~= 'table' then return nest ~= nest end
   for _, entry in pairs(nest) do
      if self:recursiveIsNaN(entry) then return true end
   end
   return false
end

local function refuseNaN(self, role, nest)
   if self:recursiveIsNaN(nest) then
      checks.fail(self, 'NaN found in %s of module :\n%s', role, tostring(self))
   end
end

function NaN:updateOutput(input)
   if self:recursiveIsNaN(Decorator.updateOutput(self, input)) then
      refuseNaN(self, 'input', input)
      refuseNaN(self, 'parameters', (self:parameters()))
      refuseNaN(self, 'output', self.output)
   end
   return self.output
end

function NaN:updateGradInput(input, gradOutput)
   if self:recursiveIsNaN(Decorator.updateGradInput(self, input, gradOutput)) then
      refuseNaN(self, 'gradOutput', gradOutput)
      refuseNaN(self, 'gradInput', self.gradInput)
   end
   return self.gradInput
end

function NaN:accGradParameters(input, gradOutput, scale)
   Decorator.accGradParameters(self, input, gradOutput, scale)
   refuseNaN(self, 'gradParameters', (select(2, self:parameters())))
end

function NaN:__tostring__()
   return format('%s(%s) @ %s', torch.type(self), self.id, tostring(self.modules[1]))
end

local Profile = torch.class('nn.Profile', 'nn.Decorator')

-- A Profile holds a timer, so timers must be savable. One is written as nothing, and read as new.
local Timer = torch.getmetatable('torch.Timer')
function Timer.__factory() return torch.Timer() end
function Timer.write() end
function Timer.read() end

function Profile:__init(module, interval, name)
   Decorator.__init(self, checks.module(self, module))
   self.module, self.name, self.timer = module, name or torch.type(module), torch.Timer()
   self.print_interval = checks.integer(self, interval or 100, 'the interval', 1)
   self.numFwds, self.summedFwdTime, self.numBwds, self.summedBwdTime = 0, 0, 0, 0
end

local function timed(method, direction, count, total)
   Profile[method] = function(self, input, gradOutput)
      self.timer:reset()
      local result = Decorator[method](self, input, gradOutput)
      self[count], self[total] = self[count] + 1, self[total] + self.timer:time().real
      if self[count] >= self.print_interval then
         print(format('%s took %.3f seconds for %d %s passes',
                      self.name, self[total], self[count], direction))
         self[count], self[total] = 0, 0
      end
      return result
   end
end

timed('updateOutput', 'forward', 'numFwds', 'summedFwdTime')
timed('updateGradInput', 'backward', 'numBwds', 'summedBwdTime')

local PrintSize, Module = torch.class('nn.PrintSize', 'nn.Module')

function PrintSize:__init(prefix)
   Module.__init(self)
   self.prefix = prefix or 'PrintSize'
end

local function announce(self, role, value)
   local shown = torch.isTensor(value) and value:size() or value or 'missing size'
   print(format('%s:%s\n', self.prefix, role), shown)
   return value
end

function PrintSize:updateOutput(input)
   self.output = announce(self, 'input', input)
   return input
end

function PrintSize:updateGradInput(_, gradOutput)
   self.gradInput = announce(self, 'gradOutput', gradOutput)
   return gradOutput
end

PrintSize.clearState = common.release
