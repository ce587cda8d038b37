local check = require 'check'
local layers = require 'layers'
local Toy = require 'toy'
local randn = torch.randn

local function filled(container, ...)
   for _, module in ipairs{...} do container:add(module) end
   return container
end

for name, case in pairs{
   Sequential = {function() return filled(nn.Sequential(), Toy(3), Toy(3)) end, randn(2, 3)},
   Concat = {function() return filled(nn.Concat(2), Toy(3), nn.Narrow(2, 2)) end, randn(2, 3)},
   ['Concat of tables'] = {function()
      return filled(nn.Concat(1), nn.CAddTable(), nn.CMulTable())
   end, {randn(3), randn(3)}},
   DepthConcat = {function()
      return filled(nn.DepthConcat(1), Toy(4), filled(nn.Sequential(), nn.Narrow(2, 1), Toy(1)))
   end, randn(2, 4)},
   Parallel = {function() return filled(nn.Parallel(2, 1), Toy(3), Toy(3)) end, randn(3, 2)},
   ConcatTable = {function() return filled(nn.ConcatTable(), Toy(3), nn.Sum()) end, randn(3)},
   ['ConcatTable of nests'] = {function()
      return filled(nn.ConcatTable(), nn.SelectTable(2), nn.FlattenTable())
   end, {randn(2), {randn(1), randn(3)}}},
   ParallelTable = {function() return filled(nn.ParallelTable(), Toy(3), Toy(2)) end,
                    {randn(3), randn(2)}},
   MapTable = {function() return nn.MapTable(Toy(2)) end, {randn(2), randn(3, 2), randn(2)}},
   Decorator = {function() return nn.Decorator(Toy(2)) end, randn(2)},
   Bottle = {function() return nn.Bottle(Toy(2)) end, randn(2, 3, 2, 2)},
   ['Bottle that reduces'] = {function() return nn.Bottle(nn.Sum(2), 2, 1) end, randn(2, 3, 4)},
   DontCast = {function() return nn.DontCast(Toy(2), true) end, randn(3, 2)},
   NaN = {function() return nn.NaN(Toy(2)) end, randn(2)},
   Profile = {function() return nn.Profile(Toy(2)) end, randn(2)},
   GPU = {function() return nn.GPU(Toy(2), 1) end, randn(2)},
} do
   check.case(name, function()
      layers.verify(case[1], case[2])
      local once = case[1]()
      local gradOutput = nn.utils.recursiveCopy(nil, once:forward(case[2]))
      local staged = once:clone()
      once:backwardUpdate(case[2], gradOutput, 0.1)
      staged:backward(case[2], gradOutput)
      staged:updateParameters(0.1)
      if name ~= 'MapTable' then check.near((once:parameters()), (staged:parameters())) end
   end)
end

check.case('Sequential is edited and measured', function()
   local net = filled(nn.Sequential(), nn.Identity(), nn.Sum())
   net:insert(nn.Mean(), 1)
   net:remove(2)
   check.equal({#net, net:size(), torch.type(net:get(1))}, {2, 2, 'nn.Mean'})
   check.raises('index should be contiguous', net.insert, net, nn.Sum(), 4)
   check.raises('index out of range', net.remove, net, 3)
   check.raises('expected a module, got nil', net.add, net)
   check.raises('got the class nn.Sum', net.add, net, nn.Sum)
   check.equal(#net, 2)
end)

check.case('printed forms', function()
   local inner = filled(nn.Sequential(), nn.View(2, -1))
   check.equal(tostring(filled(nn.Concat(1), inner, nn.Bottle(nn.MapTable(nn.Reshape(2, 3))))), [[
nn.Concat {
  input
    |`-> (1): nn.Sequential {
    |      [input -> (1) -> output]
    |      (1): nn.View(2, -1)
    |    }
     `-> (2): nn.Bottle @ nn.MapTable {
           nn.Reshape(2x3)
         }
     ... -> output
}]])
end)

check.case('DepthConcat centres the smaller output', function()
   local net = filled(nn.DepthConcat(1), nn.Identity(), nn.Narrow(2, 1, 1))
   check.equal(net:forward(torch.Tensor{{1, 2, 3, 4}}), {{1, 2, 3, 4}, {0, 1, 0, 0}})
end)

check.case('a branch may have no gradInput', function()
   local silent = nn.Identity()
   function silent.backward() end
   local net, x = filled(nn.Concat(1), silent, nn.Identity()), torch.ones(1)
   for _ = 1, 2 do check.equal(select(2, net(x, torch.Tensor{5, 7})), {7}) end
end)

check.case('an error names each container, and the line once', function()
   local net = filled(nn.Sequential(), nn.Identity(), filled(nn.Concat(1), nn.Select(3, 1)))
   local line = debug.getinfo(1, 'l').currentline + 1
   local _, message = pcall(function() net:forward(torch.ones(2)) end)
   check.equal(message:match('containers_test.lua:(.*)'), line .. [[
: In 2 module of nn.Sequential:
In 1 module of nn.Concat:
nn.Select: dimension 3 is out of range for a DoubleTensor of size 2]])
end)

check.case("an error in the user's layer keeps the user's lines", function()
   local faulty, line = nn.Module(), debug.getinfo(1, 'l').currentline
   local function helper() error('oops') end
   function faulty.updateOutput() helper() end
   local net = filled(nn.Sequential(), faulty)
   local message = check.raises('In 1 module of nn.Sequential:', net.forward, net)
   check.truthy(message:find((':%d: oops\n\tcalled from .*:%d$'):format(line + 1, line + 2)))
   check.raises('In 1 module', net.rethrowErrors, net, faulty, 1, 'updateOutput')
end)

check.case('an error that is not text passes through', function()
   local signal, faulty = newproxy(), nn.Module()
   function faulty.updateOutput() error(signal) end
   local net = filled(nn.Sequential(), filled(nn.ConcatTable(), faulty))
   check.truthy(select(2, pcall(net.forward, net)) == signal)
end)

check.case('bad input', function()
   local function refuses(phrase, net, input) check.raises(phrase, net.forward, net, input) end
   refuses('cannot join 2x3 (part 1) and 2x1 (part 2)',
           filled(nn.Concat(1), nn.Identity(), nn.Narrow(2, 1)), randn(2, 3))
   refuses('nn.Concat: it has no modules', nn.Concat(1), randn(2))
   refuses('at most 1 slices', filled(nn.Parallel(1, 1), nn.Identity()), randn(2, 3))
   refuses('a table of length 1 as input', filled(nn.ParallelTable(), nn.Identity()), 3)
   refuses('NaN found in input', nn.NaN(nn.Identity()), torch.Tensor{1, 0 / 0})
   refuses('NaN found in output', nn.NaN(nn.Sum()), torch.Tensor{1 / 0, -1 / 0})
   local net = filled(nn.Concat(1), nn.Identity())
   check.raises('expected gradOutput of size 2, got 3', net, randn(2), randn(3))
end)

check.case('a container inside itself is an error in every method', function()
   local net, x = nn.Sequential(), torch.ones(2)
   net:add(nn.ConcatTable():add(net))
   check.raises('contains itself', net.forward, net, x)
   for method in ('parameters float listModules training clearState __tostring__'):gmatch('%S+') do
      check.raises('stack overflow', net[method], net)
   end
end)

check.case('an error deep in containers shows both ends of the chain', function()
   local net = nn.Concat(1):add(nn.Linear(3, 3))
   for _ = 1, 1000 do net = nn.Sequential():add(net) end
   check.raises('of nn.Concat:\nnn.Linear: size mismatch', net.forward, net, torch.ones(2))
   local _, problem = pcall(net.forward, net, torch.ones(2))
   assert(problem:find('^[^\n]*containers_test.lua:%d+: In 1 module of nn.Sequential:\n'), problem)
   assert(problem:find('\n...\n', 1, true) and #problem < 1000, problem)
end)

check.case('an error that blames the caller of a layer names no file of ours', function()
   local layer = nn.Identity()
   function layer.updateOutput() error('refused', 2) end
   local net = nn.Sequential():add(layer)
   check.raises('nn.Sequential:\nrefused', net.forward, net, torch.ones(1))
end)

check.done()
