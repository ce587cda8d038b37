-- Layers whose maths is `_ops/nn/resample.lua`.
local layer = require 'nn.spatial.layer'
local resample = require '_ops.nn.resample'
local ipairs, unpack = ipairs, unpack

local function forward(_, plan, output, input) resample.run(plan.forward, output, input) end

local function backward(_, plan, gradInput, gradOutput)
   resample.run(plan.backward, gradInput, gradOutput)
end

---Gives a class its passes.
---@param class table
---@param fields string[] what `axesOf` reads
---@param axesOf fun(self: table, input: Tensor): Axis[] for the input's last dimensions
---@param anyType? boolean
local function resampled(class, fields, axesOf, anyType)
   layer.implement(class, {
      fields = fields, anyType = anyType, forward = forward, backward = backward,
      plan = function(self, input)
         local axes, sizes = axesOf(self, input), {}
         for d, axis in ipairs(axes) do sizes[d] = axis.output end
         local plan = {output = layer.resized(input, unpack(sizes))}
         plan.forward, plan.backward = resample.plan(axes)
         return plan
      end,
   })
end

return resampled
