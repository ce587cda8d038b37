-- The layers whose parents' maths needs no oneDNN: it works in any layout, or in the usual one.
local layer = require 'mklnn.layer'
local operands = require 'mklnn.operands'
local tensor = require '_kernel.tensor'
local arranged, ipairs, setmetatable = operands.arranged, ipairs, setmetatable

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

-- Batch normalisation takes views whose planes span two dimensions, once their sizes are checked.
local checkedViews = setmetatable({}, {__mode = 'k'})

local function inOrder(t, order)
   local view = tensor.view(t, order)
   checkedViews[view] = true
   return view
end

local function normaliser(field)
   return function(self, stock, input, gradOutput, scale)
      local block, x, order = operands.block(input), input._under, input._order
      if block == 1 then return layer.plainly(self, stock, input, gradOutput, scale) end
      self:checkInputDim(x)
      if field ~= 'output' then
         layer.checkGradient(self, gradOutput, input, x._layout)
         gradOutput = inOrder(arranged(gradOutput, block, 'gradOutput'), order)
      end
      local result = field and self[field]
      if result then self[field] = tensor.view(tensor.setLayout(result, x._layout, true), order) end
      stock(self, inOrder(x, order), gradOutput, scale)
      if result then self[field] = result end
      return block
   end
end

for _, name in ipairs{'BatchNormalization', 'SpatialBatchNormalization'} do
   local class, parent = layer.define(name, {
      updateOutput = normaliser('output'), updateGradInput = normaliser('gradInput'),
      backward = normaliser('gradInput'), accGradParameters = normaliser(nil),
   })
   function class:checkInputDim(input)
      if not checkedViews[input] then parent.checkInputDim(self, operands.under(input)) end
   end
end
