-- Where a network enters MKL tensors (U2I, user to internal) and leaves them (I2U).
local checks = require 'nn.checks'
local layer = require 'mklnn.layer'
local mklTensor = require 'mkltorch.tensor'
local operands = require 'mklnn.operands'
local torch = require 'torch'

local function enter(self, value, role)
   if mklTensor.is(value) then return value end
   checks.tensor(self, value, role)
   return mklTensor.wrap(value)
end

local function leave(self, value, role)
   checks.tensor(self, operands.under(value), role)
   return operands.arranged(value, 1, role, self)
end

local function define(name, forward, backward)
   local class, parent = torch.class('mklnn.' .. name, 'nn.Module')
   function class:updateOutput(input)
      self.output = forward(self, input, 'input')
      return self.output
   end
   function class:updateGradInput(_, gradOutput)
      -- A first layer whose `gradInput` was removed passes nothing back.
      self.gradInput = gradOutput and backward(self, gradOutput, 'gradOutput')
      return self.gradInput
   end
   layer.addForgetting(class, parent)
end

define('U2I', enter, leave)
define('I2U', leave, enter)
