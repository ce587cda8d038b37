-- Batch normalisation of float images that are in blocks, by the batch's own statistics.
local dnnl = require '_backend.dnnl.library'
local formats = require '_backend.dnnl.formats'
local primitive = require '_backend.dnnl.primitive'
local describe = primitive.describe

local batchnorm = {}

local TRAINING, BACKWARD, SCALE_AND_SHIFT = 64, 128, 6

local function build(sizes, options)
   local x, engine, eps = formats.blocked(sizes, options.block), dnnl.engine, options.eps
   local forward = describe('batch_normalization_forward', engine, TRAINING, x, x, eps,
                            SCALE_AND_SHIFT, dnnl.attributes)
   local backward = forward and describe('batch_normalization_backward', engine, BACKWARD, x, x, x,
                                         eps, SCALE_AND_SHIFT, forward, dnnl.attributes)
   local ahead = primitive.new(forward, {'input', 'output', 'scale', 'shift', 'mean', 'variance'})
   local back = ahead and primitive.new(backward, {
      'input', 'gradOutput', 'gradInput', 'scale', 'mean', 'variance', 'gradScale', 'gradShift',
   })
   return back and {ahead = ahead, back = back}
end

---@param layout Layout the sizes
---@param block integer
---@param eps number
---@return {ahead: Primitive, back: Primitive}|false false where oneDNN is slow or would divide by 0
function batchnorm.find(layout, block, eps)
   return block > 1 and eps > 1e-30 and dnnl.available()
      and primitive.cached('normalise ' .. block .. ' ' .. layout.shape .. ' ' .. eps, build,
                           layout.size, {block = block, eps = eps})
end

return batchnorm
