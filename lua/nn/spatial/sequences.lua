-- TemporalConvolution as matrix products. A window of frames lies in one stretch of memory, in the
-- order of a row of the weight, so nothing is rearranged, and nothing is planned for a length:
-- sentences change theirs on every call.
local blas = require '_ops.blas'
local copy = require '_ops.copy'
local layouts = require '_tensor.layout'
local map = require '_ops.map'
local overlap = require '_tensor.overlap'
local scratch = require('_tensor.scratch')()
local tensor = require '_tensor'
local whole = require '_host.whole'
local sum = require('_ops.fold')('x', 'x', 'sum')
local of, prepend, view, kindOf = layouts.of, layouts.prepend, tensor.view, tensor.kindOf
local min, max, floor = math.min, math.max, math.floor

local add, addScaled = map('x, y', 'x + y'), map('x, y; scale', 'x + scale * y')

local BLOCK_ELEMENTS = 2 ^ 19

local function isPacked(t, kind, count)
   return kindOf(t) == kind and t._layout.contiguous and t._layout.count == count
end

local transposed = tensor.transposed

-- The layout of the output, unless the call is faulty or unusual.
local function outputOf(self, input)
   local kind, width, step = kindOf(input), self.kW, self.dW
   local features, outputs = self.inputFrameSize, self.outputFrameSize
   if not (kind and kind.floating and kindOf(self.output) == kind
           and whole.is(width, 1) and whole.is(step, 1) and whole.is(outputs, 1)
           and (self.padW or 0) == 0 and (self.dilationW or 1) == 1) then
      return nil
   end
   local layout = input._layout
   local sample = layout.dim == 3 and layout.tail or layout
   if not (sample.dim == 2 and sample.tail.length == features and sample.length >= width
           and isPacked(self.weight, kind, outputs * width * features)
           and (not self.bias or isPacked(self.bias, kind, outputs))) then
      return nil
   end
   local frames = floor((sample.length - width) / step) + 1
   return layout.dim == 3 and of(layout.length, frames, outputs) or of(frames, outputs)
end

local function weightOf(self, name)
   return view(self[name], of(self.outputFrameSize, self.kW * self.inputFrameSize))
end

-- Calls `visit(self, windows, rows, extra)` for blocks that cover the contiguous `sequences` and
-- `results`: samples x frames x window in the first, and a row for each window in the second.
local function inBlocks(visit, self, sequences, results, extra)
   local size, dim = results._layout.size, results._layout.dim
   local frames, outputs, samples = size[dim - 1], size[dim], dim == 3 and size[1] or 1
   local length, step = self.kW * self.inputFrameSize, self.dW * self.inputFrameSize
   local pitch, most = sequences._layout.count / samples, max(1, floor(BLOCK_ELEMENTS / length))
   if samples * frames <= most then
      local windows = prepend(samples, pitch, prepend(frames, step, of(length)))
      return visit(self, view(sequences, windows), view(results, of(samples * frames, outputs)),
                   extra)
   end
   local together = max(1, floor(most / frames))
   for sample = 0, samples - 1, together do
      for frame = 0, frames - 1, most do
         local down, along = min(together, samples - sample), min(most, frames - frame)
         local windows = prepend(down, pitch, prepend(along, step, of(length)))
         visit(self, view(sequences, windows, sample * pitch + frame * step),
               view(results, of(down * along, outputs), (sample * frames + frame) * outputs), extra)
      end
   end
end

-- A matrix with a row for each window; a copy unless they lie side by side.
local function rowsOf(windows, rows)
   local layout = of(rows._layout.length, windows._layout.size[3])
   if windows._layout.contiguous then return view(windows, layout) end
   return copy.into(scratch(windows._kind, layout), windows)
end

local function forward(self, windows, rows)
   blas.gemm(rows, 0, 1, rowsOf(windows, rows), transposed(weightOf(self, 'weight')))
   if self.bias then add(rows, rows, tensor.repeated(self.bias, rows._layout, 2)) end
end

-- Windows overlap, but their frames in any one place do not.
local function backward(self, windows, rows)
   local features = self.inputFrameSize
   local parts = scratch(rows._kind, windows._layout)
   blas.gemm(rowsOf(parts, rows), 0, 1, rows, weightOf(self, 'weight'))
   local to = layouts.narrowed(windows._layout, 3, features)
   local from = layouts.narrowed(parts._layout, 3, features)
   for shift = 0, (self.kW - 1) * features, features do
      local frames = view(windows, to, shift)
      add(frames, frames, view(parts, from, shift))
   end
end

local function accumulate(self, windows, rows, scale)
   local byOutput, gradBias = transposed(rows), self.gradBias
   blas.gemm(weightOf(self, 'gradWeight'), 1, scale, byOutput, rowsOf(windows, rows))
   if not gradBias then return end
   local totals = scratch(rows._kind, gradBias._layout)
   sum(totals, byOutput)
   addScaled(gradBias, gradBias, totals, scale)
end

local function isFree(result, operand)
   return result._layout.contiguous and not overlap.threatens(result, operand)
end

local function fits(gradOutput, input, layout)
   return layout and kindOf(gradOutput) == input._kind and gradOutput._layout.shape == layout.shape
end

---Takes over the usual calls of a class. Its own methods keep the rest, and word the errors.
---@param class table
return function(class)
   local updateOutput, updateGradInput = class.updateOutput, class.updateGradInput
   local accGradParameters = class.accGradParameters

   function class:updateOutput(input)
      local layout = outputOf(self, input)
      if not (layout and isFree(self.output, input)) then return updateOutput(self, input) end
      inBlocks(forward, self, copy.contiguous(input), tensor.prepare(self.output, layout))
      return self.output
   end

   function class:updateGradInput(input, gradOutput)
      local result = self.gradInput
      if not (fits(gradOutput, input, outputOf(self, input)) and kindOf(result) == input._kind
              and isFree(result, gradOutput)) then
         return updateGradInput(self, input, gradOutput)
      end
      inBlocks(backward, self, copy.zero(tensor.prepare(result, input._layout)),
               copy.contiguous(gradOutput))
      return result
   end

   function class:accGradParameters(input, gradOutput, scale)
      if not (fits(gradOutput, input, outputOf(self, input))
              and isPacked(self.gradWeight, input._kind, self.weight._layout.count)
              and (not self.gradBias or isPacked(self.gradBias, input._kind, self.outputFrameSize)))
      then
         return accGradParameters(self, input, gradOutput, scale)
      end
      inBlocks(accumulate, self, copy.contiguous(input), copy.contiguous(gradOutput), scale or 1)
   end
end
