-- A graph lists its edges, and the nodes at their ends, in the order they were added.
-- Both lists also give each member's position. Every order derived here follows from them.
local dot = require 'graph.dot'
local graph = require 'graph.namespace'
local order = require 'graph.order'
local torch = require 'torch'
local fail = require('_host.errors').fail
local ipairs = ipairs

-- Short loops over tables of every shape take longer to compile than they ever run.
jit.off(true, true)

local Edge = torch.class('graph.Edge')

function Edge:__init(from, to, weight)
   self.from, self.to, self.weight = from, to, weight
end

local Graph = torch.class('graph.Graph')

function Graph:__init()
   self.nodes, self.edges = {}, {}
end

local function enrol(list, member)
   if not list[member] then
      local position = #list + 1
      list[position], list[member] = member, position
   end
   return list[member]
end

function Graph:add(edge)
   if torch.type(edge) == 'table' then
      for _, each in ipairs(edge) do self:add(each) end
      return
   end
   if type(edge) ~= 'table' or not (edge.from and edge.to) then
      fail('graph.Graph: expected a graph.Edge between two nodes, or a list of them, got %s',
           torch.type(edge))
   end
   enrol(self.edges, edge)
   edge.from.id = enrol(self.nodes, edge.from)
   edge.to.id = enrol(self.nodes, edge.to)
   edge.from:add(edge.to)
end

-- New nodes over the same data, joined from the end of each edge named `first` to the other.
local function rebuilt(source, first, second)
   local result, twins = graph.Graph(), {}
   for _, node in ipairs(source.nodes) do twins[node] = node.new(node.data) end
   for _, edge in ipairs(source.edges) do
      result:add(edge.new(twins[edge[first]], twins[edge[second]]))
   end
   return result, twins
end

function Graph:clone() return (rebuilt(self, 'from', 'to')) end

-- Also returns the new node for each old one.
function Graph:reverse() return rebuilt(self, 'to', 'from') end

local function nodesNeverAt(self, side)
   local excluded, found = {}, {}
   for _, edge in ipairs(self.edges) do excluded[edge[side]] = true end
   for _, node in ipairs(self.nodes) do
      if not excluded[node] then found[#found + 1] = node end
   end
   return found
end

function Graph:roots() return nodesNeverAt(self, 'to') end
function Graph:leaves() return nodesNeverAt(self, 'from') end

function Graph:hasCycle()
   local parent = graph.Node()
   for _, node in ipairs(self.nodes) do parent:add(node) end
   return parent:hasCycle()
end

-- Each node after all that point to it. Also returns the reversed graph and its roots.
function Graph:topsort()
   local sorted, reversed = order(self), self:reverse()
   return sorted, reversed, reversed:roots()
end

function Graph:todot(title) return dot.describe(self.nodes, self.edges, title) end

return Graph
