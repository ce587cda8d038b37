-- Views and copies along one dimension, for the layers that cut, join and stretch tensors.
local checks = require 'nn.checks'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local tensor = require '_tensor'
local narrowed, prepend, view = layouts.narrowed, layouts.prepend, tensor.view

local axes = {}

---The dimension of `input` that a layer means. A negative one counts from the end, and a positive
---one moves past the batch if the input has one more dimension than a sample.
---@param module table
---@param input any
---@param dim integer?
---@param sampleDims? integer
---@return integer
function axes.resolve(module, input, dim, sampleDims)
   local layout = checks.tensor(module, input)
   dim = dim or checks.given(module, 'dimension')
   local actual = dim < 0 and layout.dim + dim + 1
      or sampleDims == layout.dim - 1 and dim + 1 or dim
   if not layout.size[actual] then
      checks.fail(module, 'dimension %d is out of range for %s',
                  dim < 0 and dim or actual, checks.describe(input))
   end
   return actual
end

---The method by which subclasses ask for `axes.resolve` of the usual fields.
---@param module table
---@param input any
---@return integer
function axes.positiveDimension(module, input)
   return axes.resolve(module, input, module.dimension, module.nInputDims)
end

---`narrow` without its checks.
---@param t Tensor
---@param dim integer
---@param skipped integer how many entries come before it
---@param size integer
---@return Tensor
function axes.slab(t, dim, skipped, size)
   return view(t, narrowed(t._layout, dim, size), skipped * t._layout.stride[dim])
end
local slab = axes.slab

---@param layout Layout
---@param dim integer
---@return Layout without that dimension, or of size 1 if there is no other
function axes.removed(layout, dim)
   return layout.dim == 1 and layouts.of(1) or layouts.without(layout, dim)
end

---@param layout Layout
---@param dim integer up to one more than it has
---@param size integer
---@param stride integer 0 repeats the elements
---@return Layout
function axes.inserted(layout, dim, size, stride)
   if dim == 1 then return prepend(size, stride, layout) end
   return prepend(layout.length, layout.pitch, axes.inserted(layout.tail, dim - 1, size, stride))
end

---The contiguous layout of `t`'s elements under other sizes.
---@param module table
---@param t Tensor
---@param layout Layout
---@param buffer string the field that holds a copy, if `t` is not contiguous
---@return Tensor
function axes.reshaped(module, t, layout, buffer)
   if not t._layout.contiguous then
      if tensor.kindOf(module[buffer]) ~= t._kind then module[buffer] = tensor.empty(t._kind) end
      t = copy.into(tensor.prepare(module[buffer], t._layout), t)
   end
   return view(t, layout.packed)
end

---Resizes `module.output`, and keeps the sizes in the field where Torch7 has them.
---@param module table
---@param layout Layout
---@param field string
---@return Tensor output
function axes.prepareOutput(module, layout, field)
   local output = module.output
   if output._layout.shape ~= layout.shape then
      module[field] = tensor.prepare(output, layout):size()
   end
   return output
end

---@param module table
---@param parts Tensor[]
---@param dim integer
---@return Layout joined the first part's sizes, with the sum of all of theirs in `dim`
function axes.joined(module, parts, dim)
   local total = 0
   for i = 1, #parts do
      local part = parts[i]
      total = total + (tensor.kindOf(part) and part._layout.size[dim]
         or checks.expected(module, part, 'a tensor with a dimension %d as part %d', dim, i))
   end
   return narrowed(parts[1]._layout, dim, total).packed
end

---Concatenates into `module.output`.
---@param module table
---@param parts Tensor[]
---@param dim integer
---@param field string see `prepareOutput`
---@return Tensor output
function axes.join(module, parts, dim, field)
   local layout = axes.joined(module, parts, dim)
   for i = 2, #parts do
      local own = parts[i]._layout
      if own.count * layout.size[dim] ~= layout.count * own.size[dim] then
         checks.fail(module, 'size mismatch: cannot join %s (part 1) and %s (part %d) along '
                     .. 'dimension %d', parts[1]._layout.shape, own.shape, i, dim)
      end
   end
   local output, skipped = axes.prepareOutput(module, layout, field), 0
   for i = 1, #parts do
      local size = parts[i]._layout.size[dim]
      copy.into(slab(output, dim, skipped, size), parts[i])
      skipped = skipped + size
   end
   return output
end

---Checks that `gradOutput` can be cut along `dim` as a tensor of this layout would be.
---@param module table
---@param gradOutput any
---@param layout Layout
---@param dim integer
function axes.checkCuttable(module, gradOutput, layout, dim)
   local given = checks.tensor(module, gradOutput, 'gradOutput')
   if given.count ~= layout.count or given.size[dim] ~= layout.size[dim] then
      checks.fail(module, 'size mismatch: expected gradOutput of size %s, got %s',
                  layout.shape, given.shape)
   end
end

---Copies `gradOutput`, which may have any type, into a part of the gradient.
---@param module table
---@param part Tensor
---@param gradOutput any
function axes.receive(module, part, gradOutput)
   local given = checks.tensor(module, gradOutput, 'gradOutput')
   if given.count ~= part._layout.count then
      checks.fail(module, 'size mismatch: expected gradOutput of size %s, got %s',
                  part._layout.shape, given.shape)
   end
   copy.into(part, gradOutput)
end

return axes
