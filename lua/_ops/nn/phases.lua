-- A strided convolution as a dense one that Winograd's method takes: each phase of the stride
-- becomes a plane of its own. A 4x4 kernel at stride 2 over 64 planes turns into 2x2 over 256, and
-- 11x11 at stride 4 over 3 into 3x3 over 48.
local copy = require '_ops.copy'
local cuts = require '_ops.nn.cuts'
local fold = require '_ops.fold'
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local view = require('_tensor').view
local winograd = require '_ops.nn.winograd'
local prepend, POINT = layouts.prepend, layouts.POINT
local floor, ceil, min, max, unpack = math.floor, math.ceil, math.min, math.max, unpack

local LEAST_GAIN, LEAST_WORK, SLICE_ELEMENTS = 1.2, 2 ^ 24, 2 ^ 21
-- In multiplications: splitting an element of the input, a row of it, and an element of the weight.
local INPUT_COST, ROW_COST, WEIGHT_COST = 24, 500, 100

local add, largest = map('x, y', 'x + y'), fold('x', 'abs(x)', 'max')
local frameBuffer, batchBuffer, weightBuffer = scratch(), scratch(), scratch()

-- How `count` planes lie within a frame of whole strides, and that frame's phases.
local function framing(count, sizes, pad, cells, stride)
   local framed, covered, isExact = {count}, {count}, true
   for d = 1, #sizes do
      framed[d + 1] = cells[d] * stride[d]
      covered[d + 1] = min(sizes[d], framed[d + 1] - pad[d])
      isExact = isExact and pad[d] == 0 and framed[d + 1] == sizes[d]
   end
   local frame, phases, margin = layouts.new(framed), POINT, 0
   for d = #sizes, 1, -1 do phases = prepend(cells[d], stride[d] * frame.stride[d + 1], phases) end
   for d = #sizes, 1, -1 do
      phases = prepend(stride[d], frame.stride[d + 1], phases)
      margin = margin + pad[d] * frame.stride[d + 1]
   end
   return {
      frame = frame, margin = margin, phases = prepend(count, frame.pitch, phases),
      inFrame = layouts.new(covered, frame.stride), isExact = isExact,
      inPlanes = layouts.new(covered, layouts.new{count, unpack(sizes)}.stride),
   }
end

local function split(buffer, f, planes, shift)
   local phases = buffer(planes._kind, f.phases)
   if f.isExact then return copy.into(phases, view(planes, f.phases, shift)) end
   local frame = copy.zero(frameBuffer(planes._kind, f.frame))
   copy.into(view(frame, f.inFrame, f.margin), view(planes, f.inPlanes, shift))
   return copy.into(phases, view(frame, f.phases))
end

-- The view of the planes' elements that `split` would have turned into `phases`.
local function merged(f, phases)
   local frame = frameBuffer(phases._kind, f.frame)
   copy.into(view(frame, f.phases), phases)
   return view(frame, f.inFrame, f.margin)
end

local function denseGeometry(g, samples)
   local dense = {
      batch = samples, inputPlanes = g.inputPlanes * geometry.product(g.stride), output = g.output,
      outputPlanes = g.outputPlanes, input = {}, kernel = {}, stride = {}, pad = {}, dilation = {},
   }
   for d = 1, g.rank do
      dense.kernel[d] = ceil(g.kernel[d] / g.stride[d])
      dense.input[d] = g.output[d] + dense.kernel[d] - 1
      dense.stride[d], dense.pad[d], dense.dilation[d] = 1, 0, 1
   end
   return geometry.new(dense)
end

local function isPossible(g)
   for d = 1, g.rank do
      if g.dilation[d] > 1 or g.pad[d] < 0 or g.pad[d] >= g.kernel[d] then return false end
   end
   return g.rank == 2 and g.groups == 1 and g.kernel[1] > g.stride[1] and g.stride[1] > 1
      and cuts.multiplications(g) >= LEAST_WORK
end

-- A list of slices of the batch; empty if the method does not apply.
local planOf = geometry.memoised(function(g)
   if not isPossible(g) then return {} end
   local one, plan = denseGeometry(g, 1), {}
   local most = max(1, floor(SLICE_ELEMENTS / (one.inputPlanes * one.inputArea)))
   local size, outputs = ceil(g.batch / ceil(g.batch / most)), g.outputPlanes * g.outputArea
   for first = 0, g.batch - 1, size do
      local samples = min(size, g.batch - first)
      local isLikeFirst = first > 0 and samples == size
      plan[#plan + 1] = {
         dense = isLikeFirst and plan[1].dense or denseGeometry(g, samples),
         output = layouts.of(samples * outputs),
         input = framing(samples * g.inputPlanes, g.input, g.pad, one.input, g.stride),
         inputShift = first * g.inputPlanes * g.inputArea, outputShift = first * outputs,
      }
   end
   plan.weight = framing(g.outputPlanes * g.inputPlanes, g.kernel, one.pad, one.kernel, g.stride)
   return plan
end)

-- The kernel was padded with zeros, which would carry a NaN or an infinity outside its windows.
local function isFinite(t)
   return largest(false, t) < math.huge
end

---@param dense table `_ops.nn.convolution`, which does the dense convolutions
---@return ConvolutionMethod
return function(dense)
   local phases = {name = 'phases', mayDecline = true}

   function phases.suits(pass, g, kind)
      local slice = planOf(g)[1]
      if not (slice and winograd.suits(pass, slice.dense, kind)) then return false end
      local d, share = slice.dense, slice.dense.batch / g.batch
      local cost = cuts.multiplications(d) / winograd.gain(pass, d, kind)
         + d.inputPlanes * ((INPUT_COST * d.input[2] + ROW_COST) * d.batch * d.input[1]
                            + WEIGHT_COST * share * d.outputPlanes * d.taps)
      return share * cuts.multiplications(g) >= LEAST_GAIN * cost
   end

   function phases.forward(g, output, input, weight, bias)
      local plan = planOf(g)
      if not (plan.weight.isExact or isFinite(input)) then return false end
      local weights = split(weightBuffer, plan.weight, weight, 0)
      for i = 1, #plan do
         local slice = plan[i]
         dense.forward(slice.dense, view(output, slice.output, slice.outputShift),
                       split(batchBuffer, slice.input, input, slice.inputShift), weights, bias)
      end
   end

   function phases.backwardData(g, gradInput, gradOutput, weight)
      local plan = planOf(g)
      local weights = split(weightBuffer, plan.weight, weight, 0)
      if plan[1].input.inPlanes.tail.count < g.inputArea then copy.zero(gradInput) end
      for i = 1, #plan do
         local slice, f = plan[i], plan[i].input
         local result = batchBuffer(weight._kind, f.phases)
         dense.backwardData(slice.dense, result, view(gradOutput, slice.output, slice.outputShift),
                            weights)
         copy.into(view(gradInput, f.inPlanes, slice.inputShift), merged(f, result))
      end
      return isFinite(gradInput)
   end

   function phases.backwardWeights(g, gradWeight, input, gradOutput, scale)
      local plan = planOf(g)
      local sums = copy.zero(weightBuffer(input._kind, plan.weight.phases))
      for i = 1, #plan do
         local slice = plan[i]
         local planes = split(batchBuffer, slice.input, input, slice.inputShift)
         dense.backwardWeights(slice.dense, sums, planes,
                               view(gradOutput, slice.output, slice.outputShift), scale)
      end
      add(gradWeight, gradWeight, merged(plan.weight, sums))
   end

   return phases
end
