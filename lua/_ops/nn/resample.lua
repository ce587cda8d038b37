-- Linear maps that treat each dimension of a plane on its own: padding, up-sampling and sums of
-- windows. One dimension's map is a sparse matrix, and the gradient applies its transpose.
local copy = require '_ops.copy'
local define = require('_ops').define
local geometry = require '_tensor.geometry'
local layouts = require '_tensor.layout'
local lazy = require '_host.lazy'
local loop = require '_backend.loop'
local map = require '_ops.map'
local scratch = require '_tensor.scratch'
local simd = require '_backend.simd'
local tensor = require '_tensor'
local fail = require('_host.errors').fail
local toFloat = require('_tensor.kinds').Float.cast
local view, pointer, prepend = tensor.view, tensor.pointer, layouts.prepend
local floor, min, max, ipairs, unpack = math.floor, math.min, math.max, ipairs, unpack

---@class Axis entry n adds `weight[n]` times input `from[n]` to output `to[n]`, both from 0
---@field input integer its size before
---@field output integer its size after
---@field to integer[]
---@field from integer[]
---@field weight number[]
---@field onlyMoves boolean each output is one input or none, here or in the transpose

---@class ResampleRun entries of one weight, evenly spaced on both sides
---@field to integer
---@field from integer
---@field toStep integer
---@field fromStep integer
---@field length integer
---@field weight number
---@field overwrites boolean no earlier run reaches its outputs

local resample = {}

-- An axis is listed element by element, which must end in reasonable time and memory.
local LONGEST_AXIS = 2 ^ 24

-- Planes go through all the dimensions a few at a time, so the steps between stay in the cache.
local CHUNK_ELEMENTS = 2 ^ 18

local LONG_RUN = 4

local scaled, addScaled = map('x; weight', 'weight * x'), map('y, x; weight', 'y + weight * x')
local buffers = {scratch(), scratch()}

-- A formula would walk down the columns, one run at a time.
local alongRows = loop.typed([=[
function(y, x, rows, yWidth, xWidth, to, from, weight)
   for _ = 1, rows do
      for i = 1, #to do y[to[i]] = y[to[i]] + weight[i] * x[from[i]] end
      y, x = y + yWidth, x + xWidth
   end
end]=])

-- Joins entries that are `period` apart, and so many outputs and inputs.
local function runsOf(axis, period, toStep, fromStep)
   local to, from, weight, runs, holder = axis.to, axis.from, axis.weight, {}, {}
   for n = 1, #to do
      local run, before = holder[n - period], n - period
      if not (run and to[n] == to[before] + toStep and from[n] == from[before] + fromStep
              and weight[n] == weight[before]) then
         run = {to = to[n], from = from[n], toStep = toStep, fromStep = fromStep, length = 0,
                weight = weight[n]}
         runs[#runs + 1] = run
      end
      holder[n], run.length = run, run.length + 1
   end
   return runs
end

local function cutIntoRuns(axis)
   local up, down = axis.output / axis.input, axis.input / axis.output
   local runs, factor, longest = runsOf(axis, 1, 1, 1), max(up, down), 1
   if factor > 1 and factor % 1 == 0 then
      local spaced = runsOf(axis, factor, max(up, 1), max(down, 1))
      if #spaced < #runs then runs = spaced end
   end
   for r, run in ipairs(runs) do
      if run.length > runs[longest].length then longest = r end
   end
   if longest > 1 then table.insert(runs, 1, table.remove(runs, longest)) end
   local reached, overwritten = {}, 0
   for _, run in ipairs(runs) do
      run.overwrites = true
      for i = run.to, run.to + (run.length - 1) * run.toStep, run.toStep do
         run.overwrites, reached[i] = run.overwrites and not reached[i], true
      end
      if run.overwrites then overwritten = overwritten + run.length end
   end
   runs.coverAll = overwritten == axis.output
   return runs
end

local runsFor = geometry.memoised(cutIntoRuns)

---Describes one dimension. `sources(i, take)` calls `take(from, weight)` for each input that
---output `i` draws on; both count from 0.
---@param input integer
---@param output integer
---@param sources fun(i: integer, take: fun(from: integer, weight: number))
---@return Axis
function resample.axis(input, output, sources)
   if output > LONGEST_AXIS then
      fail('a padded or resampled dimension has at most %d elements, not %.14g', LONGEST_AXIS,
           output)
   end
   local to, from, weight, n, current, onlyMoves = {}, {}, {}, 0, nil, true
   local function take(source, share)
      onlyMoves, n = onlyMoves and share == 1 and to[n] ~= current, n + 1
      to[n], from[n], weight[n] = current, source, share
   end
   for i = 0, output - 1 do
      current = i
      sources(i, take)
   end
   return {input = input, output = output, to = to, from = from, weight = weight,
           onlyMoves = onlyMoves}
end

---Interpolates so that the corners stay in place. Torch7 computes places in single precision, for
---doubles too.
---@param input integer
---@param output integer
---@return Axis
function resample.linear(input, output)
   local step = output > 1 and toFloat((input - 1) / (output - 1)) or 0
   return resample.axis(input, output, function(i, take)
      local place = toFloat(step * i)
      local left, share = floor(place), place % 1
      take(left, 1 - share)
      if share > 0 then take(min(left + 1, input - 1), share) end
   end)
end

---Several dimensions as one. Each output takes its inputs in row-major order.
---@param axes Axis[]
---@return Axis
function resample.joined(axes)
   local all = axes[1]
   for d = 2, #axes do
      local axis, to, from, weight, n = axes[d], {}, {}, {}, 0
      for i = 1, #all.to do
         for j = 1, #axis.to do
            n = n + 1
            to[n] = all.to[i] * axis.output + axis.to[j]
            from[n] = all.from[i] * axis.input + axis.from[j]
            weight[n] = all.weight[i] * axis.weight[j]
         end
      end
      all = {input = all.input * axis.input, output = all.output * axis.output, to = to,
             from = from, weight = weight, onlyMoves = all.onlyMoves and axis.onlyMoves}
   end
   return all
end

local function transpose(axis)
   return {input = axis.output, output = axis.input, to = axis.from, from = axis.to,
           weight = axis.weight, onlyMoves = axis.onlyMoves}
end

local function partOf(t, outer, size, inner, first, step, length)
   return view(t, prepend(outer, size * inner, prepend(length, step * inner, layouts.of(inner))),
               first * inner)
end

-- Both tensors are outer x size x inner.
local function applyRuns(step, target, source, outer)
   local axis, inner, runs = step.axis, step.inner, runsFor(step.axis)
   local isScattered = inner == 1 and 2 * #runs > #axis.to
   if isScattered or not runs.coverAll then copy.zero(target) end
   if isScattered then
      alongRows[target._kind](pointer(target), pointer(source), outer, axis.output, axis.input,
                              axis.to, axis.from, axis.weight)
      return tensor.keep(target, source)
   end
   for r = 1, #runs do
      local run = runs[r]
      local y = partOf(target, outer, axis.output, inner, run.to, run.toStep, run.length)
      local x = partOf(source, outer, axis.input, inner, run.from, run.fromStep, run.length)
      if not run.overwrites then
         addScaled(y, y, x, run.weight)
      elseif run.weight == 1 then
         copy.into(y, x)
      else
         scaled(y, x, run.weight)
      end
   end
end

local generated = lazy(function(name) return require('_backend.simd.pooling.' .. name) end)

local sumsFor = lazy(function(kind)
   return geometry.memoised(function(step)
      return generated.sums.plan(kind, step.axis, step.inner, step.start)
   end)
end)

-- Long runs are quicker to copy than to sum.
local function applySums(step, target, source, outer)
   local axis = step.axis
   if axis.onlyMoves and LONG_RUN * #runsFor(axis) <= #axis.to then
      return applyRuns(step, target, source, outer)
   end
   generated.sums.run(sumsFor[source._kind](step), target, source, outer)
end

local function changesNothing(axis)
   if not (axis.onlyMoves and axis.input == axis.output and #axis.to == axis.input) then
      return false
   end
   for n, to in ipairs(axis.to) do
      if axis.from[n] ~= to then return false end
   end
   return true
end

-- The last dimension is the slow one, so it is done while the planes are smallest.
local function schedule(axes, start)
   local sizes, inputArea, outputArea = {}, 1, 1
   for d, axis in ipairs(axes) do
      sizes[d], inputArea, outputArea = axis.input, inputArea * axis.input, outputArea * axis.output
   end
   local steps, largest = {inputArea = inputArea, outputArea = outputArea}, inputArea
   for n = 1, #axes do
      local d = outputArea > inputArea and #axes + 1 - n or n
      sizes[d] = axes[d].output
      if not changesNothing(axes[d]) or n == #axes and #steps == 0 then
         local area = geometry.product(sizes)
         largest, steps[#steps + 1] = max(largest, area), {
            axis = axes[d], area = area, start = start,
            outer = geometry.product{unpack(sizes, 1, d - 1)},
            inner = geometry.product{unpack(sizes, d + 1)},
         }
      end
   end
   steps.chunk = max(1, floor(CHUNK_ELEMENTS / largest))
   return steps
end

---@param axes Axis[] the slowest dimension first
---@param start? number what sums start from; by default -0, which keeps the sign of a zero
---@return table forward for `resample.run`
---@return table backward its transpose
function resample.plan(axes, start)
   local transposed = {}
   for d, axis in ipairs(axes) do transposed[d] = transpose(axis) end
   return schedule(axes, start or -0), schedule(transposed, 0)
end

local function run(apply, steps, target, source)
   local total = source._layout.count / steps.inputArea
   for first = 0, total - 1, steps.chunk do
      local planes = min(steps.chunk, total - first)
      local current = view(source, layouts.of(planes * steps.inputArea), first * steps.inputArea)
      for n = 1, #steps do
         local step = steps[n]
         local layout = layouts.of(planes * step.area)
         local result = n < #steps and buffers[n](source._kind, layout)
            or view(target, layout, first * step.area)
         apply(step, result, current, planes * step.outer)
         current = result
      end
   end
end

local function hasKernels(_, target) return target._kind.floating and simd.available() end

---Tensors are contiguous, and hold any number of planes. `steps` come from `resample.plan`.
---@type fun(steps: table, target: Tensor, source: Tensor)
resample.run = define('nn.resample.run', 'steps, target:write, source', {
   {name = 'simd', suits = hasKernels,
    run = function(steps, target, source) run(applySums, steps, target, source) end},
   {name = 'runs', run = function(steps, target, source) run(applyRuns, steps, target, source) end},
})

return resample
