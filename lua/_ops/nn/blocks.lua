-- Batches of images whose planes are interleaved in blocks, as oneDNN likes them. Such a batch is
-- a contiguous tensor with the usual sizes, and a block: how many planes lie side by side.
local copy = require '_ops.copy'
local dnnl = require '_backend.dnnl.library'
local formats = require '_backend.dnnl.formats'
local kinds = require '_tensor.kinds'
local layouts = require '_tensor.layout'
local primitive = require '_backend.dnnl.primitive'
local define = require('_ops').define
local view = require('_tensor').view
local prepend, POINT = layouts.prepend, layouts.POINT

local blocks = {}

---The layout that walks a batch in row-major order: samples, blocks, planes of a block, positions.
---@param sizes Layout
---@param block integer
---@return Layout|false false for the usual layout
function blocks.order(sizes, block)
   if block == 1 then return false end
   local sample = sizes.tail
   local within = prepend(block, 1, prepend(sample.tail.count, block, POINT))
   return prepend(sizes.length, sample.count, prepend(sample.length / block, within.count, within))
end

---The inverse of `order`.
---@param sizes Layout
---@param order Layout|false
---@return integer? block nil for an order of another sort
function blocks.of(sizes, order)
   if not order then return 1 end
   local block = sizes.dim == 4 and order.dim == 4 and order.size[3]
   if not block or sizes.size[2] % block ~= 0 then return nil end
   local expected = blocks.order(sizes, block)
   for d = 1, 4 do
      if not expected or order.size[d] ~= expected.size[d]
         or order.stride[d] ~= expected.stride[d] then
         return nil
      end
   end
   return block
end

local function reorder(sizes, change)
   return primitive.reorder(formats.blocked(sizes, change.to), formats.blocked(sizes, change.from))
end

local convert = define('nn.blocks.convert', 'destination:write, to, source, from', {
   {
      name = 'dnnl',
      suits = function(_, _, source)
         return source._kind == kinds.Float and source._layout.contiguous and dnnl.available()
      end,
      run = function(destination, to, source, from)
         local layout = source._layout
         primitive.cached(to .. ' from ' .. from .. ' ' .. layout.shape, reorder, layout.size,
                          {to = to, from = from}):convert(destination, source)
      end,
   },
   {
      name = 'formula',
      run = function(destination, to, source, from)
         local layout = source._layout
         copy.into(view(destination, blocks.order(layout, to) or layout.packed),
                   view(source, blocks.order(layout, from) or layout))
      end,
   },
})

---@param destination Tensor contiguous, with the sizes of `source`; overwritten
---@param to integer its block
---@param source Tensor
---@param from integer its block
---@return Tensor destination
function blocks.convert(destination, to, source, from)
   convert(destination, to, source, from)
   return destination
end

return blocks
