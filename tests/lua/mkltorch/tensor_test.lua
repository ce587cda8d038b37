local check = require 'check'
require 'mkltorch'
local layouts = require '_tensor.layout'
local mklTensor = require 'mkltorch.tensor'

local function sample() return torch.range(1, 2 * 16 * 3 * 2):float():view(2, 16, 3, 2) end

-- The same values, with blocks of eight channels innermost.
local function blocked(plain)
   local order = layouts.new({2, 2, 8, 3, 2}, {96, 48, 1, 16, 8})
   return mklTensor.wrap(plain:clone(), order):copy(plain)
end

local function seamless(plain) return plain:clone():mkl() end

check.case('a blocked tensor converts to the usual layout', function()
   local m = blocked(sample())
   check.equal({m:isSeamless(), m:size(2), m:directTH():view(-1)[2]}, {false, 16, 7})
   check.equal(m:th(), sample())
   check.equal(m:clone():th(), sample())
   check.equal(m:MKL2TH(torch.FloatTensor(3)), sample())
   check.equal(torch.deserialize(torch.serialize(m)):th(), sample())
   check.equal(m:MKL2TH(m:directTH()), sample())
   check.equal(m:th(), sample())
end)

check.case('copy, add and set are right for every pair of layouts', function()
   for _, first in ipairs{blocked, seamless} do
      for _, second in ipairs{blocked, seamless, function(plain) return plain end} do
         check.equal(first(sample()):zero():copy(second(sample())):th(), sample())
         check.equal(first(sample()):add(2, second(sample())):add(1):th(), sample() * 3 + 1)
         check.equal(first(sample() * 0):set(second(sample())):th(), sample())
      end
   end
end)

check.case('adding its own memory in another order reads the old values', function()
   local m = blocked(sample())
   local wanted = sample() + m:directTH()
   check.equal(m:add(m:directTH()):th(), wanted)
end)

check.case('resizing keeps the elements in their usual order', function()
   check.equal(blocked(sample()):resize(4):th(), {1, 2, 3, 4})
   check.equal(blocked(sample()):resizeAs(sample()):th(), sample())
end)

check.case('arithmetic says to call th(), whichever side the MKL tensor is on', function()
   local plain = sample()
   local m = plain:mkl()
   for _, attempt in ipairs{
      function() return m:sum() end, function() return m[1] end, function() m[1] = 0 end,
      function() return -m end, function() return plain + m end, function() return 2 * m end,
      function() return torch.exp(m) end, function() return plain:cmul(m) end,
      function() return plain:copy(m) end, function() return m:add(m, m) end,
   } do
      check.raises('th()', attempt)
   end
end)

check.case('a change of element type names both types', function()
   local m = sample():mkl()
   check.raises('a torch.MKLFloatTensor to a torch.DoubleTensor', m.double, m)
   check.raises('a torch.DoubleTensor to a torch.MKLFloatTensor', m.copy, m, sample():double())
   check.raises('a torch.FloatTensor to a torch.MKLDoubleTensor', sample().mklDouble, sample())
end)

check.case('pitched rows start on 64-byte boundaries', function()
   for _, name in ipairs{'byte', 'torch.FloatTensor', torch.DoubleTensor} do
      local t = mkltorch.pitched(name, 2, 3, 5)
      check.equal(t, torch.zeros(2, 3, 5))
      for row = 0, 5 do
         check.equal(tonumber(torch.data(t[math.floor(row / 3) + 1][row % 3 + 1], true)) % 64, 0)
      end
   end
   check.raises('expected a tensor type', mkltorch.pitched, 'real', 2)
   check.raises('at least 1', mkltorch.pitched, 'float', 2, 0)
end)

check.case('softmax works on the last dimension, and on huge values', function()
   local x = torch.Tensor{{{1000, 1000 + math.log(3)}}, {{-5, -5}}}
   local wanted = {{{0.25, 0.75}}, {{0.5, 0.5}}}
   check.near(mkltorch.softmax(x), wanted)
   check.near(mkltorch.softmax(mkltorch.pitched('double', 2, 1, 2), x), wanted)
   check.near(mkltorch.softmax(x, x), wanted)
   local square = torch.Tensor{{0, math.log(3)}, {0, 0}}
   check.near(mkltorch.softmax(square:t(), square), {{0.25, 0.75}, {0.5, 0.5}})
   check.raises('float or double', mkltorch.softmax, torch.IntTensor(2))
end)

check.done()
