-- The convolution and pooling kernels against plain loops, and their tiling against itself.
local check = require 'check'
local columns = require '_ops.nn.columns'
local convolution = require '_ops.nn.convolution'
local geometry = require '_tensor.geometry'
local nn = require 'nn'
local pooling = require '_ops.nn.pooling'
local random, floor = math.random, math.floor

local function randomGeometry(forPooling)
   local groups = forPooling and 1 or random(2)
   local g = {batch = random(forPooling and 12 or 3), groups = groups,
              inputPlanes = groups * random(2),
              input = {}, kernel = {}, stride = {}, pad = {}, dilation = {}}
   g.outputPlanes = not forPooling and groups * random(2) or nil
   for d = 1, random(3) do
      g.kernel[d], g.stride[d], g.dilation[d] = random(3), random(3), forPooling and 1 or random(2)
      g.pad[d] = random(0, forPooling and floor(g.kernel[d] / 2) or 2)
      g.input[d] = geometry.span(g, d) + random(0, 3)
   end
   g.output = geometry.windowCounts(g, g.input)
   return geometry.new(g)
end

-- Where a tap of a window lies in the plane, all from 0; nil if it lies in the padding.
local function placeOf(g, window, tap)
   local place, pitch = 0, 1
   for d = g.rank, 1, -1 do
      local at = window % g.output[d] * g.stride[d] + tap % g.kernel[d] * g.dilation[d] - g.pad[d]
      if at < 0 or at >= g.input[d] then return nil end
      place, pitch = place + at * pitch, pitch * g.input[d]
      window, tap = floor(window / g.output[d]), floor(tap / g.kernel[d])
   end
   return place
end

local function eachTap(g, visit)
   for window = 0, g.outputArea - 1 do
      for tap = 0, g.taps - 1 do
         local place = placeOf(g, window, tap)
         if place then visit(window + 1, tap + 1, place + 1) end
      end
   end
end

local function referenceConvolution(g, x, w, dy)
   local y, dx, dw = dy:clone():zero():totable(), x:clone():zero():totable(), (w * 0):totable()
   local inputs, outputs = g.inputPlanes / g.groups, g.outputPlanes / g.groups
   x, w, dy = x:totable(), w:totable(), dy:totable()
   eachTap(g, function(window, tap, place)
      for n = 1, g.batch do
         for o = 1, g.outputPlanes do
            for c = 1, inputs do
               local i = floor((o - 1) / outputs) * inputs + c
               y[n][o][window] = y[n][o][window] + w[o][c][tap] * x[n][i][place]
               dx[n][i][place] = dx[n][i][place] + w[o][c][tap] * dy[n][o][window]
               dw[o][c][tap] = dw[o][c][tap] + x[n][i][place] * dy[n][o][window]
            end
         end
      end
   end)
   return {y, dx, dw}
end

check.case('convolution agrees with plain loops', function()
   for _ = 1, 40 do
      local g = randomGeometry(false)
      local x = torch.randn(g.batch, g.inputPlanes, g.inputArea)
      local w = torch.randn(g.outputPlanes, g.inputPlanes / g.groups, g.taps)
      local dy = torch.randn(g.batch, g.outputPlanes, g.outputArea)
      local wanted = referenceConvolution(g, x, w, dy)
      for name, tolerance in pairs{double = 1e-10, float = 1e-4} do
         local function cast(t) return t[name](t:clone()) end
         local y, dx, dw = cast(dy):fill(0 / 0), cast(x):fill(0 / 0), cast(w):zero()
         convolution.forward(g, y, cast(x), cast(w))
         convolution.backwardData(g, dx, cast(dy), cast(w))
         convolution.backwardWeights(g, dw, cast(x), cast(dy), 1)
         check.near({y, dx, dw}, wanted, tolerance, name .. ' ' .. g.key)
      end
   end
end)

check.case('pooling agrees with plain loops', function()
   for _ = 1, 40 do
      local g = randomGeometry(true)
      local planes = g.batch * g.inputPlanes
      local x = torch.rand(planes, g.inputArea):mul(4):floor()
      local y, at = torch.Tensor(planes, g.outputArea), torch.LongTensor(planes, g.outputArea)
      local best, first, means = y:clone():fill(-1), at:clone(), y:clone():zero()
      eachTap(g, function(window, _, place)
         for p = 1, planes do
            local value = x[p][place]
            if value > best[p][window] then best[p][window], first[p][window] = value, place end
            means[p][window] = means[p][window] + value / g.taps
         end
      end)
      pooling.maxForward(g, y, at, x)
      check.equal({y, at}, {best, first}, g.key)
      pooling.averageForward(g, y, x, true)
      check.near(y, means, 1e-12, g.key)
   end
end)

check.case('volumes in several slices, as pictures, agree with products', function()
   local unfolded = require '_ops.nn.unfolded'
   local g = {batch = 2, inputPlanes = 4, outputPlanes = 2, input = {11, 150, 160},
              kernel = {5, 1, 2}, stride = {2, 1, 1}, pad = {2, 0, 1}, dilation = {1, 1, 1}}
   g.output = geometry.windowCounts(g, g.input)
   g = geometry.new(g)
   local x, w = torch.Tensor(8 * g.inputArea):random(3), torch.Tensor(8 * g.taps):random(3)
   local function passes(method)
      local y, dx, dw = torch.Tensor(4 * g.outputArea), x:clone(), w:clone()
      method.forward(g, y, x, w)
      method.backwardData(g, dx, y, w)
      method.backwardWeights(g, dw, x, y, 1)
      return {y, dx, dw}
   end
   local got, wanted = passes(convolution), passes(unfolded)
   for i = 1, 3 do check.truthy(got[i]:equal(wanted[i])) end
end)

check.case('tiles of any size cover every window once', function()
   for _ = 1, 30 do
      local g = randomGeometry(false)
      local x = torch.randn(g.batch, g.inputPlanes, g.inputArea)
      local function roundTrip(capacity)
         local parts, sum = {}, x:clone():zero()
         for i, tile in ipairs(columns.tiles(g, g.batch, g.inputPlanes, capacity)) do
            check.truthy(tile.count <= capacity)
            parts[i] = columns.unfold(tile, x, 0):clone()
            columns.addBack(tile, sum, parts[i])
         end
         return {torch.cat(parts, 2), sum}
      end
      check.near(roundTrip(random(12)), roundTrip(1e6), 1e-12, g.key)
   end
end)

local function largestDifference(a, b) return (a - b):abs():max() end

check.case('a batch of many tiles gives what its samples give', function()
   for _, case in ipairs{
      {nn.SpatialConvolution(20, 2, 5, 5, 1, 1, 2, 2), {2, 20, 40, 41}},
      {nn.SpatialConvolution(20, 2, 5, 5), {15, 20, 14, 14}},
      {nn.SpatialMaxPooling(3, 3, 1, 1, 1, 1), {2, 1, 190, 191}},
      {nn.VolumetricMaxPooling(2, 2, 2, 1, 1, 1), {3, 2, 21, 21, 21}},
      {nn.SpatialAveragePooling(3, 3, 1, 1, 1, 1):setCountExcludePad(), {2, 1, 190, 191}},
      {nn.SpatialAdaptiveMaxPooling(9, 9), {3, 12, 40, 41}},
      {nn.SpatialUpSamplingBilinear(2), {3, 5, 40, 41}},
   } do
      local module, input = case[1], torch.randn(torch.LongStorage(case[2]))
      local output, last = module:forward(input):clone(), input:size(1)
      local gradInput = module:backward(input, output):clone()
      check.near(largestDifference(module:forward(input[last]), output[last]), 0)
      check.near(largestDifference(module:backward(input[last], output[last]), gradInput[last]), 0)
      -- All of these are linear around the input, so the backward pass is the adjoint.
      local offset = module.bias and module:forward(input:clone():zero()):dot(output) or 0
      check.near(gradInput:dot(input), output:dot(output) - offset)
   end
end)

check.case('a window may cover the whole plane', function()
   local input = torch.randn(12, 20, 18):mul(2):floor()
   local whole = nn.SpatialMaxPooling(18, 20)
   local best, first = input:view(12, -1):max(2)
   check.equal({whole:forward(input):view(12, 1), whole.indices:view(12, 1)}, {best, first})
   check.near(nn.SpatialAveragePooling(18, 20):forward(input):view(12, 1),
              input:view(12, -1):mean(2))
end)

check.done()
