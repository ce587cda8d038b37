-- The pooling layers: oneDNN pools a batch that is in blocks, and the parent does the rest.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local dnnlPooling = require '_backend.dnnl.pooling'
local kinds = require '_tensor.kinds'
local layer = require 'mklnn.layer'
local operands = require 'mklnn.operands'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local Float, setmetatable = kinds.Float, setmetatable

-- For each module, the pooling that filled its private `winners`. A clone has none.
local latest = setmetatable({}, {__mode = 'k'})

local function separate(t, result)
   return overlap.threatens(result, t) and copy.clone(t) or t
end

local function define(name, methodOf)
   local function find(self, input)
      local plan, block, method = self:_planFor(input._under), operands.block(input), methodOf(self)
      return method and input._under._kind == Float
         and dnnlPooling.find(plan.geometry, method, block), plan, block
   end

   local function pool(self, pooling, output, input)
      local winners, port = operands.private(self, 'winners', Float), pooling.ahead.ports.workspace
      if port then tensor.prepare(winners, port.layout) end
      pooling.ahead:call{input = input, output = output, workspace = winners}
      latest[self] = pooling
   end

   local function updateOutput(self, stock, input)
      local pooling, plan, block = find(self, input)
      if not pooling then return layer.plainly(self, stock, input) end
      local x = separate(input._under, self.output)
      pool(self, pooling, tensor.setLayout(self.output, plan.output, true), x)
      if self.indices then self.indices:set() end
      return block
   end

   local function updateGradInput(self, stock, input, gradOutput)
      local pooling, plan, block = find(self, input)
      if not (pooling and self.gradInput) then
         return layer.plainlyBack(self, stock, input, gradOutput)
      end
      layer.checkGradient(self, gradOutput, input, plan.output)
      checks.typed(self, self.gradInput, input._under, 'gradInput')
      local winners = operands.private(self, 'winners', Float)
      if methodOf(self) == 'max' and (latest[self] ~= pooling or winners._layout.count == 0) then
         pool(self, pooling, tensor.blank(Float, plan.output), input._under)
      end
      local y = separate(operands.arranged(gradOutput, block, 'gradOutput'), self.gradInput)
      tensor.setLayout(self.gradInput, input._under._layout, true)
      pooling.back:call{gradOutput = y, gradInput = self.gradInput, workspace = winners}
      return block
   end

   layer.define(name, {updateOutput = updateOutput, updateGradInput = updateGradInput})
end

define('SpatialMaxPooling', function() return 'max' end)
define('SpatialAveragePooling', function(self)
   if not self.divide then return nil end
   return self.count_include_pad == false and 'averageWithin' or 'averageWithPadding'
end)
