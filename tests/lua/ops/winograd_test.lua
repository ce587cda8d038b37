-- Winograd convolution against the direct method in double precision.
local check = require 'check'
local nn = require 'nn'
local mkltorch = require 'mkltorch'
local backend = require '_backend.settings'
local convolution = require '_ops.nn.convolution'
local frozen = require '_tensor.frozen'
local geometry = require '_tensor.geometry'
local kinds = require '_tensor.kinds'
local unfolded = require '_ops.nn.unfolded'
local winograd = require '_ops.nn.winograd'

local PASSES = {'forward', 'backwardData', 'backwardWeights'}

local function shape(batch, from, to, input, taps, pad, others)
   local g = {batch = batch, inputPlanes = from, outputPlanes = to, input = input,
              kernel = {taps, taps}, stride = {1, 1}, pad = pad, dilation = {1, 1}}
   for name, value in pairs(others or {}) do g[name] = value end
   g.output = geometry.windowCounts(g, input)
   return geometry.new(g)
end

local function operands(g)
   local function random(count) return torch.FloatTensor(count):uniform(-1, 1) end
   local weights = g.inputPlanes * g.outputPlanes * g.taps
   return {
      input = random(g.batch * g.inputPlanes * g.inputArea), weight = random(weights),
      gradOutput = random(g.batch * g.outputPlanes * g.outputArea), gradWeight = random(weights),
      bias = random(g.outputPlanes),
   }
end

local function run(backEnd, g, t)
   local output, gradInput = t.gradOutput:clone():fill(0 / 0), t.input:clone():fill(0 / 0)
   local gradWeight = t.gradWeight:clone()
   backEnd.forward(g, output, t.input, t.weight, t.bias)
   backEnd.backwardData(g, gradInput, t.gradOutput, t.weight)
   backEnd.backwardWeights(g, gradWeight, t.input, t.gradOutput, -0.5)
   return {forward = output, backwardData = gradInput, backwardWeights = gradWeight}
end

local function doubled(t)
   local doubles = {}
   for name, value in pairs(t) do doubles[name] = value:double() end
   return doubles
end

local function reference(g, t) return run(unfolded, g, doubled(t)) end

local function checkClose(got, wanted, label)
   local tolerance = got:type() == 'torch.FloatTensor' and 6e-6 or 2e-14
   check.near((got:double() - wanted:double()):norm() / wanted:norm(), 0, tolerance, label)
end

-- Where Winograd declines, the plain method repeats the pass, as the chooser would have it do.
local falling = {}
for _, pass in ipairs(PASSES) do
   falling[pass] = function(...)
      if not winograd[pass](...) then unfolded[pass](...) end
   end
end

local function checkPasses(g, t)
   local wanted = reference(g, t)
   for _, got in ipairs{run(winograd, g, t), run(winograd, g, doubled(t))} do
      for _, pass in ipairs(PASSES) do checkClose(got[pass], wanted[pass], pass .. ' ' .. g.key) end
   end
end

local function chosen(g, kind, pass)
   return convolution.preferred(pass or 'forward', g, kind or kinds.Float) == 'winograd'
end

backend.setThreads(2)
mkltorch.winograd(true)
local WIDE = shape(2, 128, 128, {24, 24}, 3, {1, 1})

check.case('is chosen for wide layers only', function()
   check.equal(chosen(WIDE), winograd.available())
   check.equal(chosen(WIDE, kinds.Double), winograd.available())
   check.truthy(backend.accelerated or not winograd.available())
   for _, g in ipairs{
      shape(2, 1, 128, {64, 64}, 3, {1, 1}),
      shape(2, 128, 128, {24, 24}, 1, {0, 0}), shape(1, 32, 32, {8, 8}, 3, {1, 1}),
      shape(64, 256, 256, {3, 3}, 3, {0, 0}),
      shape(2, 128, 128, {24, 24}, 3, {1, 1}, {stride = {1, 2}}),
      shape(2, 128, 128, {24, 24}, 3, {1, 1}, {dilation = {2, 1}}),
      shape(2, 128, 128, {24, 24}, 3, {1, 1}, {kernel = {3, 5}}),
      shape(2, 128, 128, {24, 24}, 3, {1, 1}, {groups = 2}),
   } do
      check.equal(chosen(g), false, g.key)
   end
   check.equal(chosen(shape(1, 512, 512, {7, 7}, 3, {1, 1}), nil, 'backwardWeights'), false)
end)

check.case('can be switched off', function()
   check.equal(mkltorch.winograd(false), true)
   check.equal(mkltorch.winograd(), false)
   check.equal(chosen(WIDE), false)
   check.raises('expected true, false or nothing, got a number', mkltorch.winograd, 0)
   check.equal(mkltorch.winograd(true), false)
end)

if not winograd.available() then return check.done() end

check.case('any size, padding and number of planes', function()
   for _ = 1, 60 do
      local taps, pad = ({2, 3, 3, 4, 5, 7})[math.random(6)], {math.random(0, 5), math.random(0, 5)}
      local input = {}
      for d = 1, 2 do input[d] = math.max(taps - 2 * pad[d], 1) + math.random(0, 11) end
      local g = shape(math.random(3), math.random(50), math.random(50), input, taps, pad)
      checkPasses(g, operands(g))
   end
end)

check.case('even filters at a stride of 2', function()
   local function strided(batch, from, to, input, taps, pad)
      local g = shape(batch, from, to, input, taps, pad, {stride = {2, 2}})
      checkPasses(g, operands(g))
   end
   for _ = 1, 30 do
      local taps, pad = 2 * math.random(2, 3), {math.random(0, 6), math.random(0, 6)}
      local input = {}
      for d = 1, 2 do input[d] = math.max(taps - 2 * pad[d], 1) + math.random(0, 23) end
      strided(math.random(3), math.random(40), math.random(40), input, taps, pad)
   end
   strided(2, 20, 17, {90, 301}, 4, {1, 1})
   strided(20, 100, 130, {16, 16}, 4, {1, 1})
end)

check.case('batches and images that take several chunks', function()
   for _, g in ipairs{
      shape(37, 16, 32, {13, 13}, 3, {1, 1}), shape(2, 32, 16, {101, 70}, 3, {1, 0}),
      shape(1, 16, 16, {5, 2501}, 3, {1, 1}), shape(2, 16, 16, {51, 47}, 5, {2, 2}),
      shape(9, 200, 170, {18, 19}, 3, {1, 1}), shape(1, 150, 40, {7, 7}, 3, {1, 1}),
      shape(1, 16, 16, {3, 3}, 3, {70, 70}), shape(1, 16, 16, {3, 3}, 3, {0, 2000}),
   } do
      checkPasses(g, operands(g))
   end
end)

check.case('no bias, and the negative padding of a transposed layer', function()
   local g = shape(2, 16, 32, {12, 11}, 3, {-1, -2})
   local t = operands(g)
   t.bias = nil
   checkPasses(g, t)
end)

check.case('the result does not depend on the threads', function()
   local g = shape(3, 48, 80, {10, 9}, 3, {1, 1})
   local t = operands(g)
   local wanted = run(winograd, g, t)
   for _, threads in ipairs{1, 3, 2} do
      backend.setThreads(threads)
      for pass, got in pairs(run(winograd, g, t)) do check.truthy(got:equal(wanted[pass]), pass) end
   end
end)

check.case('NaN and infinity taint only the windows that hold them', function()
   local g = shape(2, 32, 32, {9, 9}, 3, {0, 0})
   for _, name in ipairs{'input', 'gradOutput', 'weight', 'bias'} do
      for _, value in ipairs{0 / 0, math.huge} do
         local t = operands(g)
         t[name][math.random(t[name]:nElement())] = value
         local got, wanted = run(falling, g, t), reference(g, t)
         for _, pass in ipairs(PASSES) do check.near(got[pass], wanted[pass], 2e-4, name) end
      end
   end
   checkPasses(g, operands(g))
end)

check.case('values that overflow only when transformed', function()
   local g = shape(1, 16, 16, {8, 8}, 3, {1, 1})
   local t = operands(g)
   t.input:mul(3e38)
   t.weight:mul(1e-30)
   checkClose(run(falling, g, t).forward, reference(g, t).forward)
end)

check.case('weights are transformed on every call unless frozen', function()
   local g = shape(2, 32, 48, {9, 9}, 3, {1, 1})
   local t = operands(g)
   checkPasses(g, t)
   t.weight:data()[5] = 3
   checkPasses(g, t)

   frozen.freeze(t.weight)
   local before = run(winograd, g, t)
   checkPasses(g, t)
   local larger = shape(1, 32, 48, {70, 70}, 3, {0, 0})
   local others = operands(larger)
   others.weight = t.weight
   checkPasses(larger, others)
   t.weight:mul(2)
   check.truthy(run(winograd, g, t).forward:equal(before.forward))
   frozen.thaw(t.weight)
   checkPasses(g, t)
end)

check.case('plain and transposed layers', function()
   for _, class in ipairs{nn.SpatialConvolution, nn.SpatialFullConvolution} do
      local exact = class(128, 128, 3, 3, 1, 1, 1, 1)
      local layer = exact:clone():float()
      local input, gradOutput = torch.randn(2, 128, 24, 24), torch.randn(2, 128, 24, 24)
      checkClose(layer:forward(input:float()), exact:forward(input))
      checkClose(layer:backward(input:float(), gradOutput:float()),
                 exact:backward(input, gradOutput))
      layer:accUpdateGradParameters(input:float(), gradOutput:float(), 0.1)
      exact:accUpdateGradParameters(input, gradOutput, 0.1)
      checkClose(layer.weight, exact.weight)
   end
end)

check.done()
