-- Between MKL tensors and the regular ones that the layers' maths takes.
local blocks = require '_ops.nn.blocks'
local copy = require '_ops.copy'
local mklTensor = require 'mkltorch.tensor'
local scratch = require '_tensor.scratch'
local tensor = require '_tensor'
local isMkl, setmetatable = mklTensor.is, setmetatable

local operands = {}

---The regular tensor that has the sizes and the memory of an MKL one; anything else as it is.
---@param value any
---@return any
function operands.under(value)
   return isMkl(value) and value._under or value
end

---@param value any
---@return integer block 1 unless it is an MKL tensor in blocks
function operands.block(value)
   return isMkl(value) and blocks.of(value._under._layout, value._order) or 1
end

---@param under Tensor
---@param block integer
---@return MklTensor
function operands.wrap(under, block)
   return mklTensor.wrap(under, blocks.order(under._layout, block))
end

local buffers = {input = scratch(), gradOutput = scratch()}
local privateTensors = setmetatable({}, {__mode = 'k'})

---A tensor that belongs to a module, but is not saved or cloned with it.
---@param module table
---@param name string
---@param kind Kind
---@return Tensor
function operands.private(module, name, kind)
   local own = privateTensors[module] or {}
   if not (own[name] and own[name]._kind == kind) then own[name] = tensor.empty(kind) end
   privateTensors[module] = own
   return own[name]
end

---@param module table
function operands.dropPrivate(module)
   privateTensors[module] = nil
end

---A regular tensor with the sizes of `value`, whose memory holds its elements in a given block.
---@param value any what is no tensor passes through, for the layer to refuse
---@param block integer
---@param role string 'input' or 'gradOutput': a conversion lasts until the next for that role
---@param owner? table a module that needs it to last longer, and may name any role
---@return any
function operands.arranged(value, block, role, owner)
   local under, from = operands.under(value), operands.block(value)
   if from == 1 and isMkl(value) and value._order then under = value:th() end
   local kind = tensor.kindOf(under)
   if from == block or not kind then return under end
   local room = owner and tensor.prepare(operands.private(owner, role, kind), under._layout)
      or buffers[role](kind, under._layout)
   return blocks.convert(room, block, under, from)
end

---An operand for maths that takes any block, and that block.
---@param value MklTensor|Tensor
---@param role 'input'|'gradOutput'
---@return Tensor contiguous
---@return integer block
function operands.asItIs(value, role)
   local block = operands.block(value)
   return copy.contiguous(operands.arranged(value, block, role)), block
end

return operands
