-- The `indices` field of the max pooling layers.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local tensor = require '_tensor'

local indices = {}

---Readies `self.indices` to be written. Old models hold floats there, and so do converted ones.
---@param self table
---@param layout Layout
---@return Tensor
function indices.prepare(self, layout)
   if tensor.kindOf(self.indices) ~= kinds.Long then self.indices = tensor.empty(kinds.Long) end
   return tensor.setLayout(self.indices, layout.packed, true)
end

---What the latest forward pass left in `self.indices`, as a contiguous LongTensor.
---@param self table
---@param layout Layout the sizes that it must have
---@return Tensor
function indices.recall(self, layout)
   local held = self.indices
   if not (tensor.kindOf(held) and held._layout.shape == layout.shape) then
      checks.fail(self, 'size mismatch: expected indices of size %s, got %s; pool this input first',
                  layout.shape, checks.describe(held))
   end
   return held._kind == kinds.Long and copy.contiguous(held) or copy.clone(held, kinds.Long)
end

---Gives a class a `clearState` that drops the indices, and its old name `empty`.
---@param class table
---@param parent table
function indices.addClearing(class, parent)
   function class:clearState()
      if self.indices then self.indices:set() end
      return parent.clearState(self)
   end
   function class:empty() self:clearState() end
end

return indices
