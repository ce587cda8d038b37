local check = require 'check'
local layers = require 'layers'
require 'nngraph'
local randn, Tensor = torch.randn, torch.Tensor

local function cell()
   local x, state = - nn.Identity(), - nn.Identity()
   local h, c = state:split(2)
   local sum = {x - nn.Linear(3, 4), h - nn.Linear(4, 4)} - nn.CAddTable()
   local mixed = {sum - nn.Tanh(), c - nn.CMul(4)} - nn.CMulTable()
   return nn.gModule({x, state}, {mixed, {sum, mixed, c} - nn.CAddTable()})
end

local function cellInput() return {randn(2, 3), {randn(2, 4), randn(2, 4)}} end

local function contentOf(path)
   local file = assert(io.open(path))
   local content = file:read('*a')
   file:close()
   return content
end

check.case('a graph with forks, joins and splits has the right gradients', function()
   layers.verify(cell, cellInput())
end)

check.case('nests, single splits and criteria are nodes', function()
   layers.verify(function()
      local a, b = - nn.Tanh(), - nn.Identity()
      local flat = nngraph.nest{a, {b}} - nn.FlattenTable()
      local only = nngraph.nest{flat - nn.CAddTable()}:split(1)
      local target = flat - nn.SelectTable(1) - nn.MulConstant(0)
      return nn.gModule({a, b}, {nn.MSECriterion(){only, target}})
   end, {randn(3), randn(3)})
end)

check.case('nodes sort as in Torch7', function()
   local function ids(nodes)
      local list = {}
      for i, node in ipairs(nodes) do list[i] = node.data.forwardNodeId end
      return table.concat(list, ' ')
   end
   local net = cell()
   check.equal(ids(net.forwardnodes), '17 16 14 11 8 15 13 10 12 9 6 4 7 5 1 3 2')
   check.equal(ids(net.backwardnodes), '2 3 1 4 6 8 11 14 5 7 9 12 10 13 15 16 17')
end)

check.case('backwardUpdate updates the parameters', function()
   local net, input, gradOutput = cell(), cellInput(), {randn(2, 4), randn(2, 4)}
   local twin = net:clone()
   net:forward(input)
   net:backwardUpdate(input, gradOutput, 0.1)
   twin:forward(input)
   twin:backward(input, gradOutput)
   twin:updateParameters(0.1)
   check.near(net:parameters(), twin:parameters(), 1e-12)
end)

check.case("converting a graph leaves the caller's input alone", function()
   local net, input = cell(), cellInput()
   net:forward(input)
   net:float()
   check.equal(input[1]:type(), 'torch.DoubleTensor')
   check.equal(net.innode.data.input[1]:type(), 'torch.FloatTensor')
end)

check.case('replace edits the nodes and the list of modules', function()
   local net = cell():replace(function(module)
      return torch.type(module) == 'nn.Tanh' and nn.MulConstant(0) or module
   end)
   check.equal(#net:findModules('nn.MulConstant'), 1)
   check.equal(net:forward(cellInput())[1], torch.zeros(2, 4))
end)

check.case('nests are cloned and added', function()
   local nesting, nest = require 'nngraph.nesting', {Tensor{1}, {Tensor{2}}}
   local clone = nesting.cloneNested(nest)
   nesting.addNestedTo(clone, nest)
   check.equal({clone, nest}, {{{2}, {{4}}}, {{1}, {{2}}}})
end)

check.case('a very deep graph is built and run', function()
   local first = - nn.Identity()
   local last = first
   for _ = 1, 10000 do last = last - nn.Identity() end
   local net, input = nn.gModule({first}, {last}), Tensor{1}
   check.equal({net:forward(input), net:backward(input, Tensor{2})}, {{1}, {2}})
end)

check.case('errors name the node', function()
   local input = - nn.Identity()
   local hidden, line = input - nn.Linear(3, 2), debug.getinfo(1, 'l').currentline
   nngraph.annotateNodes()
   local net = nn.Sequential():add(nn.gModule({input}, {hidden}))
   local message = check.raises('nn.Linear: size mismatch', net.forward, net, randn(4))
   check.truthy(message:find("In 1 module of nn.Sequential:\nIn node %d 'hidden', declared at .-:"
                             .. line .. ', the nn.Linear module of nn.gModule:'), message)
   net = cell()
   check.raises('call forward before', net.backward, net, nil, {randn(1), randn(1)})
   check.raises('expecting table of 2 inputs', net.forward, net, randn(2))
   check.raises('split(2) cannot split 1 outputs', net.forward, net, {randn(2, 3), {randn(2, 4)}})
end)

check.case('mistakes in wiring are reported', function()
   local a, b = - nn.Identity(), - nn.Identity()
   check.raises('inputs[2] is an nn.Module', nn.CAddTable(), {a, nn.Tanh()})
   check.raises('inputs[1] is nil', nn.Tanh(), nil)
   check.raises('is not among the inputs', nn.gModule, {a}, {{a, b} - nn.CAddTable()})
   a = - nn.Identity()
   check.raises('1 of split(2) outputs', nn.gModule, {a}, {(a:split(2))})
   a = - nn.Identity()
   nn.Tanh()(a)
   check.equal(nn.gModule({a}, {a - nn.Abs()}):forward(Tensor{-2})[1], 2) -- only a warning
   check.raises('same input twice', nn.CAddTable(), {b, b})
end)

check.case('graphs are searched, sorted and checked for cycles', function()
   local g, nodes, seen = graph.Graph(), {}, {}
   for i = 1, 4 do nodes[i] = graph.Node(i) end
   for _, ends in ipairs{{1, 3}, {1, 2}, {2, 3}, {3, 4}} do
      g:add(graph.Edge(nodes[ends[1]], nodes[ends[2]]))
   end
   local function note(node) seen[#seen + 1] = node.data end
   nodes[1]:bfs(note)
   nodes[1]:dfs(note)
   for _, node in ipairs(g:clone():topsort()) do note(node) end
   check.equal(seen, {1, 3, 2, 4, 4, 3, 2, 1, 1, 2, 3, 4})
   check.equal({g:roots()[1].data, g:leaves()[1].data, g:hasCycle()}, {1, 4, false})
   g:add(graph.Edge(nodes[3], nodes[2]))
   check.raises('Graph has cycles', g.topsort, g)
end)

check.case('graphs are drawn, with the failed node in red', function()
   local input = nn.Identity()():annotate{name = 'a "b"', graphAttributes = {color = 'blue'}}
   local net, stem = nn.gModule({input}, {input - nn.Linear(3, 2)}), os.tmpname()
   graph.dot(net.fg, 'Title', stem)
   check.truthy(contentOf(stem .. '.dot'):find('[color=blue label="a \\"b\\" (', 1, true))
   check.truthy(not nngraph.simple_print.todot(net.fg):find('Identity'))
   check.raises('the file name is a table', graph.dot, net.fg, 'Title', {})
   net.name = stem
   nngraph.setDebug(true)
   check.raises('size mismatch', net.forward, net, randn(4))
   nngraph.setDebug(false)
   check.truthy(contentOf(stem .. '_2.dot'):find('fillcolor=red label="[^\n]*nn.Linear'))
   for _, suffix in ipairs{'', '.dot', '.svg', '_2.dot', '_2.svg'} do os.remove(stem .. suffix) end
end)

check.case('an empty list of inputs makes an input node', function()
   local x = nn.Abs()({})
   check.equal(nn.gModule({x}, {x}):forward(Tensor{-2})[1], 2)
end)

check.case('a graph saved in 2013, whose start node deals out the inputs', function()
   local a, b = - nn.Identity(), - nn.Square()
   local finish = nngraph.Node{input = {}}
   finish:add({b, a} - nn.CSubTable(), true)
   local start = nngraph.Node{data = {}, mapindex = {a.data, b.data, [a.data] = 1, [b.data] = 2}}
   a:add(start)
   b:add(start)
   local old = torch.factory('nn.gModule')()
   old.outnode, old.bg = finish, finish:graph()
   old.fg = old.bg:reverse()
   old.innode, old.forwardnodes = old.fg:roots()[1], old.fg:topsort()
   old.backwardnodes = old.bg:topsort()
   for _, node in ipairs(old.forwardnodes) do
      node.data.annotations, node.data.reverseMap = nil, nil
   end
   local net, input = torch.deserialize(torch.serialize(old)), {Tensor{1}, Tensor{3}}
   check.equal(net:forward(input)[1], 8)
   local gradient = net:backward(input, Tensor{1})
   check.equal({gradient[1][1], gradient[2][1]}, {-1, 6})
   check.truthy(net.fg:todot():find('CSubTable'))
   local last = finish.children[1].data
   last.module, last.criterion = nil, nn.MSECriterion()
   check.equal(torch.deserialize(torch.serialize(old)):forward(input)[1], 64)
end)

check.case('a cycle is found whether or not it leads to a leaf', function()
   for _, edges in ipairs{{{1, 2}, {2, 1}, {3, 4}}, {{1, 2}, {2, 3}, {3, 2}, {3, 4}}} do
      local g, nodes = graph.Graph(), {graph.Node(1), graph.Node(2), graph.Node(3), graph.Node(4)}
      for _, edge in ipairs(edges) do g:add(graph.Edge(nodes[edge[1]], nodes[edge[2]])) end
      check.raises('Graph has cycles', g.topsort, g)
   end
end)

check.done()
