local check = require 'check'

torch.manualSeed(1)
local Toy = require 'toy'
local drawnAfterLoading = torch.random()

local SHARED = {'weight', 'bias', 'gradWeight', 'gradBias'}

local function chain(...)
   local net = nn.Sequential()
   for _, module in ipairs{...} do net:add(module) end
   return net
end

-- A module whose parameters are the given views of `values`, and whose gradients mirror them.
local function viewing(values, weightOf, biasOf)
   local module, gradients = nn.Module(), -values
   module.weight, module.gradWeight = weightOf(values), weightOf(gradients)
   module.bias, module.gradBias = biasOf(values), biasOf(gradients)
   return module
end

local function span(first, last) return function(t) return t:sub(first, last) end end

check.case('getParameters gathers in order, and the parameters become views', function()
   local a, b = Toy(2), Toy(1)
   local wanted = torch.cat{a.weight, a.bias, b.weight, b.bias}
   local values, gradients = chain(a, nn.Identity(), b):getParameters()
   check.equal(values, wanted)
   values:fill(3)
   gradients:fill(4)
   check.equal({a.bias, b.gradWeight}, {{3, 3}, {4}})
   check.equal(nn.Identity():getParameters():nElement(), 0)
end)

check.case('getParameters counts shared parameters once', function()
   local a = Toy(2)
   local b = a:clone(unpack(SHARED))
   local values = chain(a, b, a):getParameters()
   check.equal(values:nElement(), 4)
   check.truthy(a.weight:isSetTo(b.weight))
end)

check.case('getParameters follows memory order and drops gaps', function()
   local module = viewing(torch.range(1, 9), span(7, 8), span(2, 4))
   check.equal({module:getParameters()}, {{2, 3, 4, 7, 8}, {-2, -3, -4, -7, -8}})
   check.equal({module.weight, module.bias}, {{7, 8}, {2, 3, 4}})
   check.equal(viewing(torch.range(1, 9), span(2, 5), span(4, 6)):getParameters(), {2, 3, 4, 5, 6})
end)

check.case('getParameters keeps transposed and interleaved views', function()
   local matrix = torch.Tensor{{1, 2}, {3, 4}}
   local tied = viewing(matrix, matrix.t, function(t) return t[2] end)
   check.equal(tied:getParameters(), {1, 2, 3, 4})
   check.equal(tied.weight, {{1, 3}, {2, 4}})
   local function column(i) return function(t) return t:select(2, i) end end
   local columns = viewing(matrix:clone(), column(2), column(1))
   check.equal(columns:getParameters(), {1, 2, 3, 4})
   check.equal(columns.weight, {2, 4})
   local holed = viewing(torch.randn(3, 3), column(1), column(2))
   check.raises('not compact', holed.getParameters, holed)
end)

check.case('a failed getParameters moves nothing', function()
   local a = Toy(2)
   local storage = a.weight:storage()
   for phrase, net in pairs{
      ['sharing parameters and gradParameters'] = chain(a, a:clone('weight', 'bias')),
      ['tensors of one type'] = chain(a, Toy(2):float()),
   } do
      check.raises(phrase, net.getParameters, net)
      check.truthy(a.weight:storage() == storage)
   end
   local crossed = viewing(torch.range(1, 4), span(1, 2), span(3, 4))
   crossed.gradWeight, crossed.gradBias = crossed.gradBias, crossed.gradWeight
   check.raises('misaligned parameter at 1', crossed.getParameters, crossed)
end)

check.case('clone shares only the named fields', function()
   local net = chain(Toy(2), chain(Toy(2)))
   net.spare = Toy(3)
   local clone = net:clone('weight')
   local inner, innerClone = net:get(2):get(1), clone:get(2):get(1)
   check.truthy(innerClone.weight:isSetTo(inner.weight) and inner.shared)
   check.truthy(not innerClone.bias:isSetTo(inner.bias))
   check.equal({innerClone.bias, clone.spare.weight}, {inner.bias, net.spare.weight})
   check.equal(net:clone():get(1).weight, net:get(1).weight)
   check.raises('expected a torch.FloatTensor', inner.share, Toy(2):float(), inner, 'weight')
end)

check.case('a shared layer may give the inherited update as its shared one', function()
   local layer = nn.Mul()
   layer.weight:fill(2)
   layer.sharedAccUpdateGradParameters = nn.Module.accUpdateGradParameters
   layer:clone('weight')
   layer:accUpdateGradParameters(torch.Tensor{3}, torch.Tensor{1}, 0.5)
   check.equal(layer.weight, {0.5})
end)

check.case('type keeps sharing, also between calls with one cache', function()
   local a = Toy(2)
   local b, c, cache = a:clone('weight'), a:clone('weight'), {}
   a.notes = {tail = a.weight:sub(2, 2)}
   a.notes.cycle = a.notes
   check.equal(chain(a, b):float(cache):type(), 'torch.FloatTensor')
   c:float(cache)
   a.weight:fill(5)
   check.equal({b.weight, c.weight, a.notes.tail}, {{5, 5}, {5, 5}, {5}})
   check.raises('runs on the CPU', a.cuda, a)
   check.raises('no tensor type named float', a.type, a, 'float')
   check.raises("it comes with `require 'cunn'`", a.cuda, a)
   check.equal(a:type(), a.weight:type())
end)

check.case('every way of updating takes the same step', function()
   local deviations = nn.Jacobian.testAllUpdate(Toy(3), torch.randn(3), 'bias', 'gradBias')
   for way, deviation in pairs(deviations) do check.near(deviation, 0, 1e-12, way) end
end)

check.case('a failed update leaves the gradients in their place', function()
   local toy = Toy(2)
   local gradWeight = toy.gradWeight
   check.truthy(not pcall(toy.accUpdateGradParameters, toy, torch.ones(3), torch.ones(3), 1))
   check.truthy(rawequal(toy.gradWeight, gradWeight))
   check.raises('a number as the learning rate, got nil', toy.updateParameters, toy)
end)

check.case('traversal visits parents first', function()
   local toy, identity = Toy(1), nn.Identity()
   local inner = chain(toy)
   local net, visited = chain(inner, identity), {}
   net:apply(function(module) visited[#visited + 1] = torch.type(module) end)
   check.equal(visited, {'nn.Sequential', 'nn.Sequential', 'nn.Toy', 'nn.Identity'})
   check.truthy(net:listModules()[3] == toy)
   local found, containers = net:findModules('nn.Toy')
   check.truthy(#found == 1 and found[1] == toy and containers[1] == inner)
   net:replace(function(module) return module == toy and identity or module end)
   check.truthy(inner:get(1) == identity)
   net:evaluate()
   check.equal(identity.train, false)
end)

check.case("clearState spares the caller's tensors", function()
   local input, gradOutput = torch.ones(2), torch.ones(2)
   local net = chain(nn.Identity(), Toy(2), nn.View(2), nn.Identity())
   net(input, gradOutput)
   check.equal(net:clearState():get(2).output:nElement(), 0)
   check.equal({input, gradOutput}, {{1, 1}, {1, 1}})
end)

check.case('nn.utils works on nests', function()
   local utils, nest = nn.utils, {torch.ones(2), {torch.ones(1)}}
   local copy = utils.recursiveCopy(nil, nest)
   check.equal(utils.recursiveAdd(utils.recursiveAdd(copy, nest), 3, nest), {{5, 5}, {{5}}})
   check.equal(utils.recursiveFill(utils.recursiveResizeAs(copy, {torch.ones(1)}), 2), {{2}})
   check.equal(utils.addSingletonDimension(torch.ones(2), 2), {{1}, {1}})
   check.equal(utils.contiguousView(nil, torch.Tensor{{1, 2}, {3, 4}}:t(), 4), {1, 3, 2, 4})
   check.raises('invalid dimension', utils.addSingletonDimension, torch.ones(2), 3)
   check.raises('nested tensors or tables', utils.recursiveCopy, {}, {1})
end)

check.case('classes can be required', function()
   check.truthy(require 'nn.Reshape')
end)

check.case("loading nn advances the random stream as far as in Torch7", function()
   check.equal(drawnAfterLoading, 491263)
end)

check.case('a clone has its own copy of a large storage, which its views still share', function()
   local net = nn.Sequential():add(nn.Linear(40, 30)):add(nn.Linear(30, 20))
   local parameters = net:getParameters()
   local before, clone = parameters:clone(), net:clone()
   parameters:zero()
   check.truthy(clone:get(1).weight:storage() == clone:get(2).bias:storage())
   check.equal(torch.Tensor(clone:get(1).weight:storage()), before)
end)

check.case('a clone has the values that `write` wrote, whatever it did next', function()
   local Forgetful = torch.class('Forgetful', 'nn.Module', {})
   function Forgetful:write(file)
      file:writeObject(self.output)
      self.output:zero()
      file:writeInt(5)
   end
   function Forgetful:read(file) self.output, self.count = file:readObject(), file:readInt() end
   local clone = torch.setmetatable({output = torch.ones(5000)}, 'Forgetful'):clone()
   check.equal({clone.output:sum(), clone.count}, {5000, 5})
end)

check.done()
