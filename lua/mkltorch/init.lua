-- The `mkltorch` package: MKL tensors, fused expressions, softmax and pitched tensors.
require 'torch'
require 'mkltorch.tensor'
local arguments = require 'torch.arguments'
local copy = require '_ops.copy'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local memory = require '_tensor.memory'
local overlap = require '_tensor.overlap'
local tensor = require '_tensor'
local fail = require('_host.errors').fail

local mkltorch = {expr = require 'mkltorch.expr'}

---The softmax of each row, that is over the last dimension.
---@param result Tensor may be left out
---@param source? Tensor
---@return Tensor result
function mkltorch.softmax(result, source)
   local kind = arguments.tensor(result, 'softmax')._kind
   if source == nil then result, source = tensor.empty(kind), result end
   local layout = arguments.tensor(source, 'softmax', kind)._layout
   if not kind.floating or layout.dim == 0 then
      fail('softmax: expected a float or double tensor with elements, got %s',
           arguments.describe(source))
   end
   tensor.check(source)
   local target = result ~= source and overlap.threatens(result, source) and tensor.empty(kind)
      or result
   require('_ops.softmax').forward(tensor.prepare(target, layout), source, layout.dim)
   return target == result and result or copy.into(tensor.prepare(result, layout), target)
end

mkltorch.winograd = require('_ops.nn.winograd').switch

local ROW_ALIGNMENT = 64

local function kindFrom(name)
   if type(name) == 'table' then name = name.__typename end
   for _, kind in ipairs(kinds.list) do
      if name == kind.tensorName or name == kind.name or name == kind.name:lower() then
         return kind
      end
   end
   fail("pitched: expected a tensor type such as 'torch.FloatTensor' or 'float', got %s",
        tostring(name))
end

---A tensor of zeros whose rows each start on a 64-byte boundary.
---@param name string|table 'torch.FloatTensor', 'float' or `torch.FloatTensor`
---@param ... integer|Storage the sizes
---@return Tensor
function mkltorch.pitched(name, ...)
   local kind, sizes, strides = kindFrom(name), arguments.list(...), {}
   for _, size in ipairs(sizes) do
      if size < 1 then fail('pitched: a size must be at least 1, got %.14g', size) end
   end
   if #sizes == 0 then return tensor.empty(kind) end
   local unit = ROW_ALIGNMENT / kind.bytes
   if #sizes > 1 then strides[#sizes - 1] = math.ceil(sizes[#sizes] / unit) * unit end
   local result = tensor.new(kind, layouts.new(sizes, strides))
   memory.pin(result._storage)
   return result
end

_G.mkltorch = mkltorch
return mkltorch
