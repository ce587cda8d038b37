-- A geometry in oneDNN's terms, cut into slices of the batch so that working memory is bounded.
local formats = require '_backend.dnnl.formats'
local layouts = require '_tensor.layout'
local geometry = require '_tensor.geometry'
local tensor = require '_tensor'
local floor, min, max, unpack = math.floor, math.min, math.max, unpack

local sliding = {}

---@class Window each is a list in oneDNN's form
---@field kernel ffi.cdata*
---@field stride ffi.cdata*
---@field gaps ffi.cdata*
---@field before ffi.cdata*
---@field after ffi.cdata*

---@param g Geometry
---@param d integer
---@return integer how far the last window reaches beyond the plane; negative if it stops short
function sliding.overhang(g, d)
   return (g.output[d] - 1) * g.stride[d] + geometry.span(g, d) - g.pad[d] - g.input[d]
end

---oneDNN is not made for windows that lie wholly in the padding.
---@param g Geometry
---@return boolean
function sliding.touchesPlane(g)
   for d = 1, g.rank do
      local reach = max(g.pad[d], sliding.overhang(g, d))
      if g.pad[d] < 0 or reach >= geometry.span(g, d) then return false end
   end
   return true
end

---@param g Geometry
---@return Window
function sliding.window(g)
   local gaps, after, list = {}, {}, formats.list
   for d = 1, g.rank do gaps[d], after[d] = g.dilation[d] - 1, max(sliding.overhang(g, d), 0) end
   return {
      kernel = list(g.kernel), stride = list(g.stride), gaps = list(gaps),
      before = list(g.pad), after = list(after),
   }
end

---@param g Geometry
---@param samples integer
---@return integer[] inputSizes
---@return integer[] outputSizes
function sliding.sizes(g, samples)
   return {samples, g.inputPlanes, unpack(g.input)}, {samples, g.outputPlanes, unpack(g.output)}
end

---@class Run slices of one size, which share a primitive
---@field primitive Primitive
---@field first integer the first sample of the first slice, from 0
---@field last integer that of the last slice
---@field samples integer in each slice

---@param g Geometry
---@param elements number the input and output of a slice should be about this large together
---@param build fun(samples: integer): Primitive|false
---@return Run[]|false
function sliding.runs(g, elements, build)
   local each = g.inputPlanes * g.inputArea + g.outputPlanes * g.outputArea
   local samples = min(max(floor(elements / each), 1), g.batch)
   -- A power of two divides most batches, and among most numbers of threads.
   if samples < g.batch then samples = 2 ^ floor(math.log(samples + 0.5) / math.log(2)) end
   local rest = g.batch % samples
   local whole = g.batch - rest
   local runs = {{primitive = build(samples), first = 0, last = whole - samples, samples = samples}}
   if rest > 0 then
      runs[2] = {primitive = build(rest), first = whole, last = whole, samples = rest}
   end
   return runs[1].primitive and runs[#runs].primitive and runs
end

---The part of a contiguous batch that starts at a sample.
---@param t Tensor
---@param g Geometry
---@param run Run
---@param sample integer
---@return Tensor
function sliding.slice(t, g, run, sample)
   local each = t._layout.count / g.batch
   return tensor.view(t, layouts.of(run.samples * each), sample * each)
end

---Runs a primitive that makes one batch from another on each slice.
---@param run Run
---@param g Geometry
---@param to string the role of the result
---@param result Tensor
---@param resultBlock integer
---@param from string the role of the source
---@param source Tensor
---@param sourceBlock integer
function sliding.apply(run, g, to, result, resultBlock, from, source, sourceBlock)
   for sample = run.first, run.last, run.samples do
      local fed = run.primitive:feed(from, sliding.slice(source, g, run, sample), sourceBlock)
      run.primitive:produce(to, sliding.slice(result, g, run, sample), resultBlock)
      tensor.keep(fed)
   end
end

return sliding
