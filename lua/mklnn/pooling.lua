-- The pooling layers: oneDNN pools a batch that is in blocks, and the parent does the rest.
local blocked = require '_ops.nn.blocked'
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layer = require 'mklnn.layer'
local operands = require 'mklnn.operands'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local Float, setmetatable = kinds.Float, setmetatable

-- For each module, the block and geometry that filled its private `winners`. A clone has none.
local latest = setmetatable({}, {__mode = 'k'})

local function separate(t, result)
   return overlap.threatens(result, t) and copy.clone(t) or t
end

local function define(name, methodOf)
   local function find(self, input)
      local plan, block, method = self:_planFor(input._under), operands.block(input), methodOf(self)
      return method and blocked.pools(plan.geometry, method, block, input._under._kind), plan, block
   end

   local function pool(self, g, block, output, input)
      local winners, method = operands.private(self, 'winners', Float), methodOf(self)
      local _, room = blocked.pools(g, method, block, Float)
      if room then tensor.prepare(winners, room) end
      blocked.pool(g, output, winners, input, method, block)
      latest[self] = block .. ' ' .. g.key
   end

   local function updateOutput(self, stock, input)
      local pools, plan, block = find(self, input)
      if not pools then return layer.plainly(self, stock, input) end
      local x = separate(input._under, self.output)
      pool(self, plan.geometry, block, tensor.setLayout(self.output, plan.output, true), x)
      if self.indices then self.indices:set() end
      return block
   end

   local function updateGradInput(self, stock, input, gradOutput)
      local pools, plan, block = find(self, input)
      if not (pools and self.gradInput) then
         return layer.plainlyBack(self, stock, input, gradOutput)
      end
      layer.checkGradient(self, gradOutput, input, plan.output)
      checks.typed(self, self.gradInput, input._under, 'gradInput')
      local g, winners = plan.geometry, operands.private(self, 'winners', Float)
      local isStale = latest[self] ~= block .. ' ' .. g.key or winners._layout.count == 0
      if methodOf(self) == 'max' and isStale then
         pool(self, g, block, tensor.blank(Float, plan.output), input._under)
      end
      local y = separate(operands.arranged(gradOutput, block, 'gradOutput'), self.gradInput)
      tensor.setLayout(self.gradInput, input._under._layout, true)
      blocked.poolBack(g, self.gradInput, y, winners, methodOf(self), block)
      return block
   end

   layer.define(name, {updateOutput = updateOutput, updateGradInput = updateGradInput})
end

define('SpatialMaxPooling', function() return 'max' end)
define('SpatialAveragePooling', function(self)
   if not self.divide then return nil end
   return self.count_include_pad == false and 'averageWithin' or 'averageWithPadding'
end)
