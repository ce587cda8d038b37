-- Direct convolution against matrix products over unfolded windows, in double precision.
local check = require 'check'
local backend = require '_backend.settings'
local convolution = require '_ops.nn.convolution'
local direct = require '_ops.nn.direct'
local Float = require('_tensor.kinds').Float
local geometry = require '_tensor.geometry'
local unfolded = require '_ops.nn.unfolded'
local winograd = require '_ops.nn.winograd'

if not winograd.available() then return check.skip('no generated kernels') end

local random = math.random

local function shape(batch, groups, from, to, input, kernel, stride, pad, dilation)
   local g = {
      batch = batch, groups = groups, inputPlanes = groups * from, outputPlanes = groups * to,
      input = input, kernel = kernel, stride = stride, pad = pad, dilation = dilation or {1, 1},
   }
   g.output = geometry.windowCounts(g, input)
   return geometry.new(g)
end

local function operands(g, class)
   local function draw(count) return torch.FloatTensor(count):uniform(-1, 1):type(class) end
   local weights = g.inputPlanes / g.groups * g.outputPlanes * g.taps
   return {
      input = draw(g.batch * g.inputPlanes * g.inputArea), weight = draw(weights),
      gradOutput = draw(g.batch * g.outputPlanes * g.outputArea), gradWeight = draw(weights),
      bias = random(2) == 1 and draw(g.outputPlanes) or nil,
   }
end

local function run(method, g, t)
   local output, gradInput = t.gradOutput:clone():fill(0 / 0), t.input:clone():fill(0 / 0)
   local gradWeight = t.gradWeight:clone()
   method.forward(g, output, t.input, t.weight, t.bias)
   local declined = method.backwardData(g, gradInput, t.gradOutput, t.weight) == false
   if declined then unfolded.backwardData(g, gradInput, t.gradOutput, t.weight) end
   method.backwardWeights(g, gradWeight, t.input, t.gradOutput, -0.5)
   return {forward = output, backwardData = gradInput, backwardWeights = gradWeight}, declined
end

local function checkPasses(g, method)
   for class, tolerance in pairs{['torch.FloatTensor'] = 2e-6, ['torch.DoubleTensor'] = 1e-14} do
      local t, doubles = operands(g, class), {}
      for name, value in pairs(t) do doubles[name] = value:double() end
      local got, declined = run(method or direct, g, t)
      check.equal(declined, false, g.key)
      for pass, wanted in pairs((run(unfolded, g, doubles))) do
         check.near((got[pass]:double() - wanted):norm() / (wanted:norm() + 1), 0, tolerance,
                    pass .. ' ' .. g.key)
      end
   end
end

check.case('any size, stride, padding, dilation and groups', function()
   for _ = 1, 120 do
      local input, kernel, stride, pad, dilation = {}, {}, {}, {}, {}
      for d = 1, 2 do
         kernel[d], stride[d], pad[d] = random(5), ({1, 1, 2, 2, 3, 4})[random(6)], random(-1, 4)
         dilation[d] = random(3) == 1 and random(4) or 1
         input[d] = math.max((kernel[d] - 1) * dilation[d] + 1 - 2 * pad[d], 1) + random(0, 20 * d)
      end
      checkPasses(shape(random(3), random(3), random(11), random(19), input, kernel, stride, pad,
                        dilation))
   end
end)

check.case('dimensions that the window does not span are joined or dropped', function()
   local function rarely(most) return random(4) == 1 and random(most) or 1 end
   local squeezed = 0
   for _ = 1, 300 do
      local input, kernel, stride, pad, dilation = {}, {}, {}, {}, {}
      for d = 1, random(2, 3) do
         kernel[d], stride[d], pad[d], dilation[d] = rarely(4), rarely(3), rarely(2) - 1, rarely(3)
         input[d] = (kernel[d] - 1) * dilation[d] + (random(3) == 1 and 1 or random(12))
      end
      local g = shape(random(3), rarely(3), random(5), random(9), input, kernel, stride, pad,
                      dilation)
      if convolution.preferred('forward', g, Float) == 'squeezed' then squeezed = squeezed + 1 end
      checkPasses(g, convolution)
   end
   check.truthy(squeezed > 100, squeezed .. ' were squeezed')
end)

local LARGE = {
   shape(37, 1, 70, 150, {8, 8}, {4, 4}, {2, 2}, {1, 1}),
   shape(1, 1, 5, 3, {41, 601}, {9, 9}, {1, 1}, {4, 4}),
   shape(2, 1, 3, 20, {131, 99}, {7, 7}, {2, 2}, {3, 3}),
   shape(3, 24, 1, 1, {70, 70}, {3, 3}, {1, 1}, {1, 1}),
   shape(1, 1, 300, 500, {9, 9}, {1, 1}, {2, 2}, {0, 0}),
   shape(1, 1, 2, 2, {3, 3}, {3, 3}, {1, 1}, {70, 700}),
}

check.case('layers that take several boxes and blocks of planes', function()
   for _, g in ipairs(LARGE) do checkPasses(g) end
end)

check.case('the result does not depend on the threads', function()
   for _, g in ipairs{LARGE[1], LARGE[3]} do
      local t = operands(g, 'torch.FloatTensor')
      local wanted = run(direct, g, t)
      for _, threads in ipairs{1, 3, 2} do
         backend.setThreads(threads)
         for pass, got in pairs((run(direct, g, t))) do
            check.truthy(got:equal(wanted[pass]), pass)
         end
      end
   end
end)

check.case('NaN and infinity taint only the windows that hold them', function()
   for _, g in ipairs{
      shape(2, 2, 3, 9, {9, 30}, {3, 3}, {1, 1}, {1, 1}),
      shape(2, 1, 4, 5, {8, 9}, {3, 4}, {2, 2}, {1, 0}),
   } do
      for _, name in ipairs{'input', 'gradOutput', 'weight'} do
         for _, value in ipairs{0 / 0, math.huge, 0 / 0, -math.huge} do
            local t = operands(g, 'torch.DoubleTensor')
            t[name][random(t[name]:nElement())] = value
            local wanted = run(unfolded, g, t)
            for pass, got in pairs((run(direct, g, t))) do
               check.near(got, wanted[pass], 1e-12, name)
            end
         end
      end
   end
end)

check.done()
