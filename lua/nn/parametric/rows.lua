-- For layers that take a vector, or a matrix with a vector in each row.
local checks = require 'nn.checks'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local of, prepend, POINT, view = layouts.of, layouts.prepend, layouts.POINT, tensor.view

local rows = {}

---Checks an input, and measures it.
---@param module table
---@param input any
---@param like Tensor of the type that it must have
---@return integer count how many vectors it holds
---@return integer width
function rows.measure(module, input, like)
   local layout = checks.typed(module, input, like)
   if layout.dim == 1 then return 1, layout.length end
   if layout.dim ~= 2 then
      checks.fail(module, 'input must be vector or matrix, got %s', checks.describe(input))
   end
   return layout.length, layout.tail.length
end

---Checks the input of a layer that maps vectors to vectors by its weight.
---@param module table
---@param input any
---@param inputSize integer
---@param outputSize integer
---@return Layout output
function rows.result(module, input, inputSize, outputSize)
   local count, width = rows.measure(module, input, module.weight)
   if width ~= inputSize then
      checks.fail(module, 'size mismatch: expected input of size %s or Nx%s, got %s',
                  inputSize, inputSize, input._layout.shape)
   end
   return input._layout.dim == 1 and of(outputSize) or of(count, outputSize)
end

---@param t Tensor a matrix, or a vector to be seen as its one row
---@return Tensor
function rows.matrix(t)
   return t._layout.dim == 1 and view(t, prepend(1, t._layout.count, t._layout)) or t
end

---Swaps the last two dimensions.
---@param t Tensor
---@return Tensor
function rows.transposed(t)
   local dim = t._layout.dim
   return view(t, layouts.transposed(t._layout, dim - 1, dim))
end

---A matrix whose rows each repeat one of the values.
---@param values Tensor a vector, or any tensor with a single stride
---@param width integer
---@return Tensor
function rows.across(values, width)
   return view(values, prepend(values._layout.count, values._layout.step, prepend(width, 0, POINT)))
end

---`t`, repeated along a new first dimension.
---@param t Tensor
---@param count integer
---@return Tensor
function rows.down(t, count) return view(t, prepend(count, 0, t._layout)) end

---@param like Tensor
---@param count integer
---@param width? integer
---@return Tensor blank a vector or a matrix whose every element the caller must write
function rows.blank(like, count, width) return tensor.blank(like._kind, of(count, width)) end

return rows
