-- Tensors in nested lists, as recurrent layers pass them.
local torch = require 'torch'
local ipairs = ipairs

local nests = {}

---@param nest any
---@param change fun(t: Tensor, other: Tensor?): Tensor
---@param other? any a nest of the same structure
---@return any
function nests.map(nest, change, other)
   if torch.isTensor(nest) then return change(nest, other) end
   local result = {}
   for i, entry in ipairs(nest) do result[i] = nests.map(entry, change, other and other[i]) end
   return result
end

---@param nest any
---@return any
function nests.clone(nest) return nests.map(nest, function(t) return t:clone() end) end

---@param nest any
---@return any
function nests.zeros(nest) return nests.map(nest, function(t) return t.new(t:size()):zero() end) end

---@param nest any
---@param other any nil counts as zeros
---@return any
function nests.sum(nest, other) return other and nests.map(nest, torch.add, other) or nest end

---@param nest any
---@return Tensor
function nests.first(nest)
   while not torch.isTensor(nest) do nest = nest[1] end
   return nest
end

return nests
