-- Pooling of float images in blocks of planes. In the usual layout oneDNN is slow at it.
local dnnl = require '_backend.dnnl.library'
local formats = require '_backend.dnnl.formats'
local primitive = require '_backend.dnnl.primitive'
local sliding = require '_backend.dnnl.sliding'
local Float = require('_tensor.kinds').Float
local describe, ipairs = primitive.describe, ipairs

---@alias PoolingMethod 'max'|'averageWithPadding'|'averageWithin'

local pooling = {}

local TRAINING, SLICE_ELEMENTS = 64, 2 ^ 19
local ALGORITHMS = {max = 0x1ff, averageWithPadding = 0x2ff, averageWithin = 0x3ff}
local LEAST_WORK, FEWEST_PLANES = 2 ^ 19, 8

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
local function buildRuns(g, options)
   return sliding.runs(g, SLICE_ELEMENTS, function(samples)
      return build(g, options.method, samples, 16, options.direction)
         or build(g, options.method, samples, 8, options.direction)
   end)
end

-- Converting to blocks and back is repaid unless the windows are long rows.
local function wins(g, kind)
   return kind == Float and g.rank == 2 and g.inputPlanes >= FEWEST_PLANES and g.kernel[2] < 16
      and g.batch * g.inputPlanes * g.outputArea * g.taps >= LEAST_WORK
end

---Average pooling, or its gradient, of a batch in the usual layout.
---@param direction 'ahead'|'back'
---@param to string the role of the result
---@param from string
---@return BackEnd
local function average(direction, to, from)
   return {
      name = 'dnnl',
      suits = function(g, _, source, countsPadding)
         local method = countsPadding and 'averageWithPadding' or 'averageWithin'
         return wins(g, source._kind) and agreesWithTorch7(g, method) and dnnl.available()
            and primitive.cached(method .. ' ' .. direction .. ' ' .. g.key, buildRuns, g,
                                 {method = method, direction = direction})
      end,
      run = function(g, result, source, _, runs)
         for _, run in ipairs(runs) do sliding.apply(run, g, to, result, 1, from, source, 1) end
      end,
   }
end

pooling.averageForward = average('ahead', 'output', 'input')
pooling.averageBackward = average('back', 'gradInput', 'gradOutput')

return pooling
