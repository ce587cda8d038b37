-- Layers of the kinds that people write for themselves. Each maker gives a new one.
require 'nn'

local makers = {}

local function layer(name, forward, setUp, methods)
   local class, parent = torch.class('nn.' .. name, 'nn.Module')
   function class:__init()
      parent.__init(self)
      if setUp then setUp(self) end
   end
   function class:updateOutput(x)
      self.output = forward(self, x) or self.output
      return self.output
   end
   for key, method in pairs(methods or {}) do class[key] = method end
   makers[name] = function()
      torch.manualSeed(1)
      return nn[name]()
   end
end

local function weighted(...)
   local sizes = {...}
   return function(self)
      self.weight, self.gradWeight = torch.randn(unpack(sizes)), torch.zeros(unpack(sizes))
   end
end

local function holding(make)
   return function(self)
      self.net = make()
      self.modules = {self.net}
   end, {parameters = nn.Container.parameters, applyToModules = nn.Container.applyToModules,
         training = nn.Container.training, evaluate = nn.Container.evaluate}
end

-- Views and partial writes

layer('Gram', function(_, x)
   local flat = x:view(x:size(1), x:size(2), -1)
   return torch.bmm(flat, flat:transpose(2, 3)):div(x[1]:nElement())
end)

layer('Mixing', function(self, x)
   local mixing = self.weight:view(1, 16, 16):expand(x:size(1), 16, 16)
   return torch.bmm(mixing, x:view(x:size(1), 16, -1)):viewAs(x)
end, weighted(16, 16))

layer('Gate', function(self, x)
   self.output:resizeAs(x):copy(x)
   self.output:narrow(2, 1, 2):sigmoid():cmul(x:narrow(2, 3, 2))
   self.output[{{}, 4, 1}]:zero()
   self.output:cmul(self.weight:expandAs(x))
end, weighted(1, 4, 1, 1))

layer('Shuffle', function(self, x)
   local n, c, h, w = x:size(1), x:size(2) / 4, x:size(3), x:size(4)
   self.output:resize(n, c, h, 2, w, 2):copy(x:view(n, c, 2, 2, h, w):permute(1, 2, 5, 3, 6, 4))
   return self.output:view(n, c, 2 * h, 2 * w)
end)

layer('Interleave', function(self, x)
   self.output:resize(x:size(1), 2 * x:size(2))
   local pairs = self.output:unfold(2, 2, 2)
   pairs:select(3, 1):sin(x)
   pairs:select(3, 2):cos(x)
end)

layer('Border', function(self, x)
   self.output:resize(x:size(1), x:size(2), x:size(3) + 2, x:size(4) + 4):fill(-1)
   self.output[{{}, {}, {2, -2}, {3, -3}}] = x
end)

layer('Differences', function(_, x)
   local down = x[{{}, {}, {2, -1}, {1, -2}}] - x[{{}, {}, {1, -2}, {1, -2}}]
   local across = x[{{}, {}, {1, -2}, {2, -1}}] - x[{{}, {}, {1, -2}, {1, -2}}]
   return torch.cat(down, across, 2):view(x:size(1), -1)
end)

layer('Centre', function(_, x)
   local h = x:size(3)
   return x:narrow(3, math.floor(h / 4) + 1, math.ceil(h / 2)):clone()
end)

layer('Windows', function(_, x) return x:unfold(2, 3, 2):max(3):squeeze(3) end)

layer('Trace', function(_, x)
   local y, n = x:clone(), x:size(1)
   y.new(y:storage(), 1, torch.LongStorage{n}, torch.LongStorage{n + 1}):mul(3)
   return y
end)

layer('Affine', function(self, x)
   self.output:resize(x:size(1), 2, 3):zero()
   self.output[{{}, 1, 1}]:copy(x:select(2, 1))
   self.output[{{}, 2, 3}]:copy(x:select(2, 2))
end)

layer('Halves', function(_, x)
   local half = x:size(2) / 2
   assert(half % 1 == 0)
   return {x:narrow(2, 1, half) * 2, {torch.tanh(x:narrow(2, half + 1, half))}}
end)

-- Products, reductions and formulas

layer('Attention', function(self, x)
   local queries, keys, values = x[1], x[2], x[3]
   local scores = torch.bmm(queries, keys:transpose(2, 3)):div(math.sqrt(keys:size(3)))
   scores:csub(scores:max(3):expandAs(scores)):exp()
   self.shares = scores:cdiv(scores:sum(3):expandAs(scores))
   return torch.bmm(self.shares, values)
end)

layer('Causal', function(_, x)
   local n = x:size(2)
   local mask = torch.ones(n, n):triu(1):byte():view(1, n, n):expandAs(x)
   return x:clone():maskedFill(mask, -5)
end)

layer('LayerNorm', function(self, x)
   local centred = x - x:mean(2):expandAs(x)
   centred:cdiv(x:std(2, true):add(1e-5):expandAs(x))
   return centred:cmul(self.weight:view(1, -1):expandAs(x))
end, weighted(5))

layer('Dense', function(self, x)
   self.output:resize(x:size(1), 3):addmm(0, 1, x, self.weight:t())
   self.output:addr(1, x.new(x:size(1)):fill(1), self.weight:select(2, 1))
end, weighted(3, 5))

layer('Masked', function(_, x)
   local keep = x[2]:lt(0.5):mul(-1):add(1)
   return torch.cmul(x[1], keep:typeAs(x[1])):clamp(0.1, 0.8):add(torch.round(x[1] * 3))
end)

layer('Native', function(self, x)
   x.THNN.SoftMax_updateOutput((x * 2):cdata(), self.output:cdata())
end)

layer('NativeImages', function(self, x)
   local planes, finput, indices = x.new(), x.new(), torch.LongTensor()
   x.THNN.SpatialConvolutionMM_updateOutput(x:cdata(), planes:cdata(), self.weight:cdata(), nil,
                                            finput:cdata(), nil, 2, 2, 1, 1, 1, 1)
   x.THNN.SpatialMaxPooling_updateOutput(planes:cdata(), self.output:cdata(), indices:cdata(),
                                         2, 2, 2, 2, 0, 0, false)
   self.inplace, self.negval = true, 0.1
   x.nn.LeakyReLU_updateOutput(self, self.output)
end, weighted(2, 12))

layer('Ranked', function(_, x)
   local sorted, order = x:sort(2, true)
   return {sorted:cumsum(2), x:gather(2, order:narrow(2, 1, 2)), (x:topk(2, 2, true, true)), order}
end)

layer('Hot', function(self, x)
   self.output:resize(x:size(1), 6):zero():scatter(2, x:long():view(-1, 1), 1)
   return self.output + self.weight:index(1, x:long())
end, weighted(6, 6))

layer('Reverse', function(_, x) return x:index(2, torch.range(x:size(2), 1, -1):long()) end)

layer('Coordinates', function(_, x)
   local ramp = torch.linspace(-1, 1, x:size(4)):view(1, 1, 1, -1)
   return torch.cat(x, ramp:expand(x:size(1), 1, x:size(3), x:size(4)), 2)
end)

layer('Tabulated', function(_, x)
   local waves = torch.Tensor(1, x:size(2))
   for i = 1, x:size(2) do waves[1][i] = math.sin(i) end
   return x + waves:expandAs(x)
end)

layer('Blur', function(self, x) return torch.conv2(x, self.weight, 'F') end, weighted(2, 3, 2, 3))

layer('Solve', function(_, x) return torch.inverse(x * x:t() + torch.eye(x:size(1))) end)

-- Numbers taken from tensors

layer('Rescale', function(self, x)
   return (x - x:mean()):div(math.sqrt(x:var() + 1e-3) * x:norm()):mul(self.weight[1]):add(x[1][2])
end, weighted(1))

layer('Angle', function(self, x)
   local cosine = x[1]:dot(x[2]) / x[1]:norm() / x[2]:norm()
   self.output:resize(2):zero()
   self.output[1] = math.acos(cosine)
   self.output[2] = self.output[1] + x:max()
   return torch.cat(self.output, torch.Tensor{{cosine, 7}, {8, x:sum()}}:view(-1))
end)

layer('Monitor', function(self, x)
   self.loss = nn.MSECriterion():forward(x, x * 2) * 5
   return x * 3
end)

-- Loops

layer('EachRow', function(self, x)
   self.output:resize(x:size(1), 3)
   for i = 1, x:size(1) do self.output[i]:mv(self.weight, x[i]):tanh() end
end, weighted(3, 5))

layer('Decay', function(self, x)
   self.output:resizeAs(x):copy(x)
   for t = 2, x:size(2) do self.output:select(2, t):add(0.5, self.output:select(2, t - 1)) end
end)

-- Children

layer('Highway', function(self, x)
   local gate = self.net:forward(x)
   return torch.cmul(gate, x):add(1):csub(gate)
end, holding(function()
   return nn.Sequential():add(nn.Linear(5, 5)):add(nn.Dropout(0.2)):add(nn.Sigmoid())
end))

layer('Flattening', function(self, x)
   local features = self.net:forward(x)
   return features:view(x:size(1), 4, -1):sum(3):div(features:size(3) * features:size(4))
end, holding(function() return nn.SpatialConvolution(3, 4, 3, 3, 2, 2) end))

layer('Resizing', function(self, x)
   self.net:get(1):resetSize(x:size(1) * x:size(2), -1)
   return self.net:forward(x):view(x:size(1), x:size(2), -1)
end, holding(function() return nn.Sequential():add(nn.View(1, -1)):add(nn.Linear(5, 2)) end))

layer('Overwriting', function(self, x)
   local y = x - 0.5
   return self.net:forward(y) + y
end, holding(function() return nn.Sequential():add(nn.ReLU(true)):add(nn.Linear(5, 5)) end))

layer('Tapping', function(self, x)
   return {self.net:forward(x), self.net:get(1).output}
end, holding(function() return nn.Sequential():add(nn.Linear(5, 4)):add(nn.Tanh()) end))

layer('Hyper', function(self, x)
   self.net.weight:copy(x:mean(1):expand(2, 5))
   return self.net:forward(x)
end, function(self) self.net = nn.Linear(5, 2) end)

layer('Clipping', function(self, x)
   self.weight:clamp(-0.5, 0.5)
   return x * self.weight
end, weighted(5, 2))

-- Modes and state

layer('Noisy', function(self, x)
   if self.train == false then return x * 0.5 end
   return x:clone():bernoulli(0.5):cmul(x)
end)

layer('Sampler', function(_, x)
   return torch.randn(x[1]:size()):cmul(torch.exp(x[2] * 0.5)):add(x[1])
end)

layer('Centring', function(self, x)
   local mean = self.train and x:mean(1) or self.running
   if self.train then self.running:mul(0.9):add(0.1, mean) end
   return x - mean:expandAs(x)
end, function(self) self.running = torch.rand(1, 5) end)

layer('Remembering', function(self, x)
   self.total = self.total + x:sum(1)
   return self.total * 2
end, function(self) self.total = torch.zeros(1, 5) end)

-- Backward passes

layer('Reversal', function(_, x) return x:clone() end, nil, {
   updateGradInput = function(_, _, g) return g * -0.5 end,
})

layer('Binarise', function(_, x) return torch.sign(x) end, nil, {
   updateGradInput = function(_, x, g) return g:clone():maskedFill(torch.abs(x):gt(1), 0) end,
})

layer('Cube', function(_, x) return torch.pow(x, 3) end, nil, {
   updateGradInput = function(_, x, g) return torch.pow(x, 2):mul(3):cmul(g) end,
})

layer('Swapping', function(_, x) return x[1] + x[2] end, nil, {
   updateGradInput = function(_, _, g) return {g, -g} end,
})

layer('Floored', function(self, x)
   if self.weight[1] < 0.25 then self.weight[1] = 0.25 end
   return (self.weight:norm() > 2 and -x or x) / self.weight[1]
end, weighted(1))

layer('Asserting', function(_, x)
   local insist = assert
   assert(x:min() > -100
      and x:max() ~= math.huge, 'out of range')
   insist(x:eq(x):all())
   return x * 2
end)

layer('Boxes', function(self, x)
   self.output:resizeAs(x)
   for i = 1, x:size(1) do
      local left, top, right, bottom = unpack(x[i]:totable())
      self.output[i]:copy(torch.Tensor{left, top, right - left, bottom - top})
   end
end)

layer('Compounding', function(_, x)
   return (x:narrow(2, 2, 1):expandAs(x) - x):cat(x * -1, 1):cumprod(1)
end)

-- These cannot be exported.

layer('Weighing', function(self, x)
   return x[1]:dot(self.weight) > 0 and x * 2 or -x -- refused: Weighing
end, weighted(3))

layer('AfterAsserting', function(_, x)
   local insist, top = assert, x:max()
   insist(top < 100)
   do local _, _, _ = 0, 0, assert end -- which stays on the stack
   if top < 100 then return x * 2 end -- refused: AfterAsserting
end)

layer('Branching', function(_, x)
   return x:sum() > 0 and x * 2 or -x -- refused: Branching
end)

layer('Comparing', function(_, x)
   return x[1][1] == 0 and x * 2 or -x -- refused: Comparing
end)

layer('Applying', function(_, x)
   return x:clone():apply(math.sin) * 2 -- refused: Applying
end)

layer('Selecting', function(_, x)
   return x[x:gt(0.5)] -- refused: Selecting
end)

layer('Counting', function(_, x)
   return x:narrow(2, 1, x:gt(-1):sum() / 9):clone() -- refused: Counting
end)

layer('Factoring', function(_, x)
   return (torch.geqrf(x)) -- refused: Factoring
end)

-- Like nnx's layer once its C is loaded, which reads the elements where no recording can follow.
layer('Resampled', function(self, x)
   x.nn.SpatialReSampling_updateOutput(self, x)
end, function(self)
   self.oheight, self.owidth = 2, 5
   for _, routines in ipairs{torch.FloatTensor().nn, torch.DoubleTensor().nn} do
      function routines.SpatialReSampling_updateOutput(module, x)
         x:data()
         module.output = nn.SpatialUpSamplingBilinear(module.size):type(x:type()):forward(x)
      end
   end
   self.size = {oheight = 2, owidth = 5}
end)

return makers
