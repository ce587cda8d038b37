-- Pooling of float images that are in one of oneDNN's layouts, which both batches then share.
local dnnl = require '_kernel.dnnl.library'
local formats = require '_kernel.dnnl.formats'
local primitive = require '_kernel.dnnl.primitive'
local sliding = require '_kernel.dnnl.sliding'
local tensor = require '_kernel.tensor'
local describe, keep = primitive.describe, tensor.keep

---@alias PoolingMethod 'max'|'averageWithPadding'|'averageWithin'

---@class BlockedPooling
---@field ahead Primitive
---@field back Primitive
local Pooling = {}
Pooling.__index = Pooling

local pooling = {}

local TRAINING = 64
local ALGORITHMS = {max = 0x1ff, averageWithPadding = 0x2ff, averageWithin = 0x3ff}

local function build(g, options)
   local inputSizes, outputSizes = sliding.sizes(g, g.batch)
   local x = formats.blocked(inputSizes, options.block)
   local y = formats.blocked(outputSizes, options.block)
   local w, algorithm = sliding.window(g), ALGORITHMS[options.method]
   local forward = describe('pooling_forward', dnnl.engine, TRAINING, algorithm, x, y,
                            w.stride, w.kernel, w.gaps, w.before, w.after, dnnl.attributes)
   local backward = forward and describe('pooling_backward', dnnl.engine, algorithm, x, y,
      w.stride, w.kernel, w.gaps, w.before, w.after, forward, dnnl.attributes)
   local ahead = primitive.new(forward, {'input', 'output', 'workspace'})
   local back = ahead and primitive.new(backward, {'gradOutput', 'gradInput', 'workspace'})
   return back and setmetatable({ahead = ahead, back = back}, Pooling)
end

---@param g Geometry
---@param method PoolingMethod
---@param block integer
---@return BlockedPooling|false false where oneDNN is slow or differs from Torch7
function pooling.find(g, method, block)
   if not (block > 1 and sliding.touchesPlane(g) and dnnl.available()) then return false end
   for d = 1, g.rank do
      -- oneDNN would count what ceil mode adds as padding.
      if method == 'averageWithPadding' and sliding.overhang(g, d) > g.pad[d] then return false end
   end
   return primitive.cached(method .. block .. ' ' .. g.key, build, g,
                           {method = method, block = block})
end

---@param output Tensor overwritten
---@param input Tensor
---@param winners Tensor a FloatTensor, resized to hold what `backward` needs
function Pooling:forward(output, input, winners)
   local p = self.ahead
   if p.ports.workspace then
      p:bind('workspace', tensor.prepare(winners, p.ports.workspace.layout))
   end
   p:bind('input', input)
   p:bind('output', output)
   p:run()
   keep(output, input, winners)
end

---@param gradInput Tensor overwritten
---@param gradOutput Tensor
---@param winners Tensor as `forward` left it
function Pooling:backward(gradInput, gradOutput, winners)
   local p = self.back
   if p.ports.workspace then p:bind('workspace', winners) end
   p:bind('gradOutput', gradOutput)
   p:bind('gradInput', gradInput)
   p:run()
   keep(gradInput, gradOutput, winners)
end

return pooling
