-- mklnn.convert in both directions, and what can be done with its result.
local check = require 'check'
local mklnn = require 'mklnn'
local nn = require 'nn'
require 'nngraph'

torch.setdefaulttensortype('torch.FloatTensor')

local function chain(...)
   local sequence = nn.Sequential()
   for _, module in ipairs{...} do sequence:add(module) end
   return sequence
end

local function convolution(inputs)
   return nn.SpatialConvolution(inputs or 16, 16, 5, 1, 1, 1, 2, 0)
end

local function unit(inputs)
   return chain(convolution(inputs), nn.SpatialBatchNormalization(16), nn.ReLU(true))
end

local NETWORKS = {
   nested = function()
      local inception = nn.Concat(2):add(unit()):add(chain(nn.SpatialMaxPooling(3, 3, 1, 1, 1, 1)))
      local shortcut = nn.ConcatTable():add(unit()):add(nn.Identity()):add(convolution())
      return chain(unit(), inception, unit(32), nn.Tanh(), shortcut, nn.CAddTable(),
                   nn.Concat(2):add(chain(unit(), nn.Tanh())):add(nn.ReLU()),
                   nn.SpatialAveragePooling(8, 8, 8, 8), nn.View(128), nn.Linear(128, 5), nn.ReLU())
   end,
   graph = function()
      local input = nn.Identity()()
      local trunk = nn.ReLU()(convolution()(input))
      return nn.gModule({input}, {nn.CAddTable(){unit()(trunk), trunk}})
   end,
   unpooling = function()
      local pool = nn.SpatialMaxPooling(2, 2)
      return chain(convolution(), pool, convolution(), nn.SpatialMaxUnpooling(pool))
   end,
   single = convolution,
}

local function step(network, x)
   network:zeroGradParameters()
   local y = network:forward(x):clone()
   local results = {y, network:backward(x, y:clone()):clone()}
   for _, gradient in ipairs(select(2, network:parameters())) do
      results[#results + 1] = gradient:clone()
   end
   return results
end

local function checkSame(network, x, wanted, label)
   for i, got in ipairs(step(network, x)) do
      check.near((got - wanted[i]):norm() / math.max(wanted[i]:norm(), 10), 0, 2e-3, label .. i)
   end
end

local function classesIn(network)
   local names = {}
   for i, module in ipairs(network:listModules()) do names[i] = torch.type(module) end
   return table.concat(names, ' ')
end

for name, make in pairs(NETWORKS) do
   check.case(name, function()
      local original, x = make(), torch.randn(8, 16, 16, 16)
      local classes, wanted = classesIn(original), step(original, x)
      local converted = mklnn.convert(original, 'mkl')
      check.equal(classesIn(original), classes)
      check.truthy(not classesIn(converted):find('%f[%w]nn.SpatialConvolution'))
      checkSame(converted, x, wanted, 'converted ')
      checkSame(torch.deserialize(torch.serialize(converted)), x, wanted, 'loaded ')
      checkSame(converted:clone():double():float():clearState(), x, wanted, 'cast ')
      check.equal(classesIn(mklnn.convert(converted, 'mkl')), classesIn(converted))

      local restored = mklnn.convert(converted, 'nn')
      check.equal(classesIn(restored), classes)
      local saved = torch.serialize(restored)
      check.truthy(not (saved:find('mklnn%.') or saved:find('torch%.MKL')), 'no trace of mklnn')
      checkSame(restored, x, wanted, 'restored ')
   end)
end

check.case('the printed form shows the borders', function()
   local network = chain(nn.SpatialConvolution(3, 96, 11, 11, 4, 4), nn.ReLU(), nn.Tanh())
   check.equal(tostring(mklnn.convert(network, 'mkl')), [[
nn.Sequential {
  [input -> (1) -> (2) -> (3) -> (4) -> (5) -> output]
  (1): mklnn.U2I
  (2): mklnn.SpatialConvolution(3 -> 96, 11x11, 4,4)
  (3): mklnn.ReLU
  (4): mklnn.I2U
  (5): nn.Tanh
}]])
end)

check.case('training the conversion trains the original', function()
   local original, x = unit(), torch.randn(8, 16, 16, 16)
   local converted, before = mklnn.convert(original, 'mkl'), original:get(1).weight:clone()
   step(converted, x)
   converted:updateParameters(0.01)
   converted:accUpdateGradParameters(x, converted.output:clone(), 0.01)
   check.truthy(not original:get(1).weight:equal(before))
   original:evaluate()
   converted:evaluate()
   check.near(original:forward(x):dist(converted:forward(x)) / original.output:norm(), 0, 1e-4)
end)

check.case('a first layer may skip its gradInput', function()
   local network, x = chain(convolution(), nn.ReLU()), torch.randn(8, 16, 16, 16)
   network:get(1).gradInput = nil
   network = mklnn.convert(network, 'mkl')
   check.equal(network:backward(x, network:forward(x)), nil)
   check.truthy(network:get(2).gradWeight:norm() > 0)
end)

check.case('bad arguments are named', function()
   check.raises("expected 'mkl' or 'nn' as the target, got gpu", mklnn.convert, nn.ReLU(), 'gpu')
   check.raises('expected an nn module, got a table', mklnn.convert, {}, 'mkl')
   check.raises('mklnn.U2I', mklnn.U2I().forward, mklnn.U2I(), {})
end)

check.done()
