-- Batch normalisation. oneDNN trains on floats in blocks. Otherwise the parent does the work, on
-- views whose planes span two dimensions.
local batchnorm = require '_ops.nn.batchnorm'
local blocked = require '_ops.nn.blocked'
local buffers = require 'nn.buffers'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layer = require 'mklnn.layer'
local map = require '_ops.map'
local operands = require 'mklnn.operands'
local tensor = require '_tensor'
local Float = require('_tensor.kinds').Float
local ipairs, setmetatable = ipairs, setmetatable

local varianceOf = map('inverse; eps', '1 / (inverse * inverse) - eps')

local function vectorLike(self) return tensor.blank(Float, self.running_mean._layout) end

local function parameter(self, name, default)
   if not self[name] then return copy.fill(vectorLike(self), default) end
   checks.matching(self, self[name], self.running_mean, name)
   return copy.contiguous(self[name])
end

local function learn(self, block, x)
   local scale, shift = parameter(self, 'weight', 1), parameter(self, 'bias', 0)
   local mean, variance = buffers.like(self, 'save_mean', self.running_mean), vectorLike(self)
   blocked.normalise(self.output, mean, variance, x, scale, shift, block, self.eps)
   self:_trackStatistics(mean, variance, x._layout.count / mean._layout.count)
   batchnorm.inverseDeviation(buffers.like(self, 'save_std', mean), variance, self.eps)
end

local function learnBack(self, block, x, gradOutput, scale)
   local variance, byWeight, byBias = vectorLike(self), vectorLike(self), vectorLike(self)
   checks.matching(self, self.save_mean, variance, "the forward pass's save_mean")
   varianceOf(variance, self.save_std, self.eps)
   blocked.normaliseBack(self.gradInput, byWeight, byBias, x, gradOutput, self.save_mean, variance,
                         parameter(self, 'weight', 1), block, self.eps)
   if scale and self.gradWeight then self.gradWeight:add(scale, byWeight) end
   if scale and self.gradBias then self.gradBias:add(scale, byBias) end
end

local checkedViews = setmetatable({}, {__mode = 'k'})

local function inOrder(t, order)
   local view = tensor.view(t, order)
   checkedViews[view] = true
   return view
end

local function step(field, accumulates)
   return function(self, stock, input, gradOutput, scale)
      local block, x, order = operands.block(input), input._under, input._order
      if block == 1 then return layer.plainly(self, stock, input, gradOutput, scale) end
      checks.typed(self, x, self.running_mean)
      self:checkInputDim(x)
      if field ~= 'output' then
         layer.checkGradient(self, gradOutput, input, x._layout)
         gradOutput = operands.arranged(gradOutput, block, 'gradOutput')
      end
      local result = field and self[field]
      if result then
         checks.typed(self, result, x, field)
         tensor.setLayout(result, x._layout, true)
      end
      local learns = result and self.train and x._layout.length > 1
         and blocked.normalises(x, block, self.eps)
      if not learns then
         if result then self[field] = tensor.view(result, order) end
         stock(self, inOrder(x, order), gradOutput and inOrder(gradOutput, order), scale)
         if result then self[field] = result end
      elseif gradOutput then
         learnBack(self, block, x, gradOutput, accumulates and (scale or 1))
      else
         learn(self, block, x)
      end
      return block
   end
end

for _, name in ipairs{'BatchNormalization', 'SpatialBatchNormalization'} do
   local class, parent = layer.define(name, {
      updateOutput = step('output'), updateGradInput = step('gradInput'),
      backward = step('gradInput', true), accGradParameters = step(nil, true),
   })
   function class:checkInputDim(input)
      if not checkedViews[input] then parent.checkInputDim(self, operands.under(input)) end
   end
end
