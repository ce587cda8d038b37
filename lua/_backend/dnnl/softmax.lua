-- The forward pass of softmax and its logarithm over float rows. Backward, formulas are faster.
local dnnl = require '_backend.dnnl.library'
local fold = require '_ops.fold'
local formats = require '_backend.dnnl.formats'
local primitive = require '_backend.dnnl.primitive'
local Float = require('_tensor.kinds').Float

local softmax = {}

local INFERENCE, ALGORITHMS = 96, {softmax = 0x30000, logarithm = 0x30001}
local SHORTEST_ROW = 16

local sum = fold('x', 'x', 'sum')

local function build(layout, name)
   local length = layout.size[layout.dim]
   local rows = formats.blocked({layout.count / length, length}, 1)
   return primitive.new(primitive.describe('softmax_forward', dnnl.engine, INFERENCE,
                                           ALGORITHMS[name], rows, rows, 1, dnnl.attributes),
                        {'input', 'output'})
end

---@param name 'softmax'|'logarithm'
---@param result Tensor
---@param x Tensor each distribution is along its last dimension
---@return boolean done false, with nothing written, if oneDNN does not suit
function softmax.try(name, result, x)
   local layout = x._layout
   local p = x._kind == Float and layout.contiguous and result._layout.contiguous
      and layout.size[layout.dim] >= SHORTEST_ROW and dnnl.available()
      and primitive.cached(name .. ' ' .. layout.shape, build, layout, name)
   -- Its exponential turns NaN into a number.
   if not p or sum(false, x) * 0 ~= 0 then return false end
   p:call{input = x, output = result}
   return true
end

return softmax
