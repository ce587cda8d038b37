-- The forward pass of softmax and its logarithm over float rows. Backward, formulas are faster.
local dnnl = require '_backend.dnnl.library'
local formats = require '_backend.dnnl.formats'
local primitive = require '_backend.dnnl.primitive'
local Float = require('_tensor.kinds').Float

local softmax = {}

local INFERENCE, ALGORITHMS = 96, {softmax = 0x30000, logarithm = 0x30001}
-- From this many elements, oneDNN repays its loading and the making of a primitive.
local SHORTEST_ROW, LEAST_ELEMENTS = 16, 2 ^ 16

local function build(layout, name)
   local length = layout.size[layout.dim]
   local rows = formats.blocked({layout.count / length, length}, 1)
   return primitive.new(primitive.describe('softmax_forward', dnnl.engine, INFERENCE,
                                           ALGORITHMS[name], rows, rows, 1, dnnl.attributes),
                        {'input', 'output'})
end

---Its exponential turns NaN into a number, so the caller must see that `x` is finite.
---@param name 'softmax'|'logarithm'
---@param result Tensor
---@param x Tensor each distribution is along its last dimension
---@return Primitive|false
function softmax.find(name, result, x)
   local layout = x._layout
   return layout.count >= LEAST_ELEMENTS and x._kind == Float and layout.contiguous
      and result._layout.contiguous and layout.size[layout.dim] >= SHORTEST_ROW
      and dnnl.available() and primitive.cached(name .. ' ' .. layout.shape, build, layout, name)
end

return softmax
