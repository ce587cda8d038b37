-- Layers that keep another package's fields, and compute through the nn network that a checkpoint
-- of them becomes. It is built for each forward pass, so that it follows every change of a field.
local checks = require 'nn.checks'
local newParts = require 'torch.t7.gpu.parts'
local nn = require 'nn'
local others = require 'torch.t7.gpu.others'
local torch = require 'torch'

local borrowed = {}

local networks = setmetatable({}, {__mode = 'k'})

local function build(self, name)
   local parts = newParts(self, function(class, fields)
      return torch.setmetatable(fields, class)
   end)
   function parts.convolution(fields) return parts.module('nn.SpatialConvolution', fields) end
   local network, reason = others[name](self, parts)
   return network or checks.fail(self, 'it %s', reason)
end

local function networkOf(self)
   return networks[self] or checks.fail(self, 'backward needs a forward pass first')
end

---@class Borrowing
---@field module? table where the constructor goes
---@field init fun(self: table, ...: any) sets the fields
---@field fanIn? fun(self: table): number if it has weights that start uniform
---@field reset? function if they start otherwise
---@field report? fun(self: table, network: table) sets the other fields that a pass leaves
---@field transposes? boolean its weight has a column for each output

---Gives a layer a parameter and its gradient.
---@param self table
---@param name 'weight'|'bias'
---@param ... integer sizes
function borrowed.parameter(self, name, ...)
   self[name], self['grad' .. name:gsub('^.', string.upper)] = torch.Tensor(...), torch.Tensor(...)
end

local function accumulate(self, transposes, input, gradOutput, scale)
   local network, inner = networkOf(self), nil
   network:apply(function(module) inner = module.weight and module or inner end)
   if not inner then return end
   inner.gradBias = self.gradBias
   inner.gradWeight = transposes and inner.gradWeight:zero() or self.gradWeight:viewAs(inner.weight)
   network:accGradParameters(input, gradOutput, scale or 1)
   if transposes then self.gradWeight:add(inner.gradWeight:view(self.nOutputPlane, -1):t()) end
end

---@param name string a key of `torch.t7.gpu.others`
---@param how Borrowing
function borrowed.define(name, how)
   local class = torch.class(name, 'nn.Module', how.module)
   function class:__init(...)
      nn.Module.__init(self)
      how.init(self, ...)
      self:reset()
   end
   class.reset = how.reset or how.fanIn and function(self, deviation)
      local bound = deviation and deviation * math.sqrt(3) or 1 / math.sqrt(how.fanIn(self))
      self.weight:uniform(-bound, bound)
      self.bias:uniform(-bound, bound)
   end
   function class:updateOutput(input)
      networks[self] = build(self, name)
      local output = networks[self]:updateOutput(input)
      if how.report then how.report(self, networks[self]) end
      return self.output:resizeAs(output):copy(output)
   end
   function class:updateGradInput(input, gradOutput)
      local gradInput = networkOf(self):updateGradInput(input, gradOutput)
      return self.gradInput and self.gradInput:resize(gradInput:size()):copy(gradInput)
   end
   function class:accGradParameters(...) accumulate(self, how.transposes, ...) end
   function class:clearState()
      networks[self] = nil
      return nn.Module.clearState(self)
   end
end

return borrowed
