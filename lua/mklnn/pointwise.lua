-- The layers whose parents' maths needs no oneDNN: it works in any layout, or in the usual one.
local layer = require 'mklnn.layer'
local operands = require 'mklnn.operands'
local arranged, ipairs = operands.arranged, ipairs

-- Only the gradient may need converting, to the layout of the input.
local function inAnyLayout(self, stock, input, gradOutput)
   local block, owner = operands.block(input), self.inplace and self or nil
   if block == 1 then return layer.plainly(self, stock, input, gradOutput) end
   if gradOutput then layer.checkGradient(self, gradOutput, input, input._under._layout) end
   stock(self, input._under, arranged(gradOutput, block, 'gradOutput', owner))
   return block
end

for _, name in ipairs{'Threshold', 'ReLU'} do
   layer.define(name, {updateOutput = inAnyLayout, updateGradInput = inAnyLayout})
end

-- In the usual layout a seed gives the same mask as it does in nn.
layer.define('Dropout', {updateOutput = layer.plainly, updateGradInput = layer.plainlyBack})

layer.define('SpatialCrossMapLRN', {updateOutput = layer.plainly, updateGradInput = layer.plainly})
