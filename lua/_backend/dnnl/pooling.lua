-- Pooling of float images in blocks of planes. In the usual layout oneDNN is slow at it.
local dnnl = require '_backend.dnnl.library'
local formats = require '_backend.dnnl.formats'
local primitive = require '_backend.dnnl.primitive'
local sliding = require '_backend.dnnl.sliding'
local describe = primitive.describe

---@alias PoolingMethod 'max'|'averageWithPadding'|'averageWithin'

local pooling = {}

local TRAINING = 64
local ALGORITHMS = {max = 0x1ff, averageWithPadding = 0x2ff, averageWithin = 0x3ff}

local function build(g, method, samples, block, direction)
   local inputSizes, outputSizes = sliding.sizes(g, samples)
   local x, y = formats.blocked(inputSizes, block), formats.blocked(outputSizes, block)
   local w, algorithm = sliding.window(g), ALGORITHMS[method]
   local forward = describe('pooling_forward', dnnl.engine, TRAINING, algorithm, x, y,
                            w.stride, w.kernel, w.gaps, w.before, w.after, dnnl.attributes)
   if direction == 'ahead' then return primitive.new(forward, {'input', 'output', 'workspace'}) end
   local backward = forward and describe('pooling_backward', dnnl.engine, algorithm, x, y,
      w.stride, w.kernel, w.gaps, w.before, w.after, forward, dnnl.attributes)
   return primitive.new(backward, {'gradOutput', 'gradInput', 'workspace'})
end

local function agreesWithTorch7(g, method)
   for d = 1, g.rank do
      -- oneDNN would count what ceil mode adds as padding.
      if method == 'averageWithPadding' and sliding.overhang(g, d) > g.pad[d] then return false end
   end
   return sliding.touchesPlane(g)
end

local function buildPair(g, options)
   local ahead = build(g, options.method, g.batch, options.block, 'ahead')
   local back = ahead and build(g, options.method, g.batch, options.block, 'back')
   return back and {ahead = ahead, back = back}
end

---The primitives for a whole batch that is in blocks already.
---@param g Geometry
---@param method PoolingMethod
---@param block integer
---@return {ahead: Primitive, back: Primitive}|false
function pooling.find(g, method, block)
   return block > 1 and agreesWithTorch7(g, method) and dnnl.available()
      and primitive.cached(method .. block .. ' ' .. g.key, buildPair, g,
                           {method = method, block = block})
end

-- A processor has kernels for one of the two blocks.
return pooling
