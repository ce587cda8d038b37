-- A node holds any data and a list of children. No traversal recurses, so depth is unlimited.
local graph = require 'graph.namespace'
local torch = require 'torch'
local ipairs, tostring = ipairs, tostring

jit.off(true, true) -- as in `Graph.lua`

local Node = torch.class('graph.Node')

function Node:__init(data)
   self.data, self.children, self.id = data, {}, 0
   self.visited, self.marked = false, false
end

-- `children` is a list, and also gives each child's position.
function Node:add(child)
   local children = self.children
   if torch.type(child) == 'table' then
      for _, each in ipairs(child) do self:add(each) end
   elseif not children[child] then
      local position = #children + 1
      children[position], children[child] = child, position
   end
end

function Node:label() return tostring(self.data) end

-- Depth first. `enter` says whether to go into a node, and `leave` follows its children.
local function descend(root, enter, leave)
   if not enter(root) then return end
   local path, done, depth = {root}, {0}, 1
   while depth > 0 do
      done[depth] = done[depth] + 1
      local child = path[depth].children[done[depth]]
      if not child then
         leave(path[depth])
         depth = depth - 1
      elseif enter(child) then
         depth = depth + 1
         path[depth], done[depth] = child, 0
      end
   end
end

local function ignore() end

-- Passes over the nodes whose `visited` is set, which is the callers' to do.
function Node:visit(before, after)
   descend(self, function(node)
      if node.visited then return false end
      (before or ignore)(node)
      return true
   end, after or ignore)
end

-- Children before their parents. Returns the nodes, with `visited` still set.
function Node:dfs_dirty(visit)
   local order = {}
   self:visit(function(node) node.visited = true end, function(node)
      visit(node)
      order[#order + 1] = node
   end)
   return order
end

-- Level by level. Returns the nodes, with `marked` still set.
function Node:bfs_dirty(visit)
   local queue = {self}
   self.marked = true
   for _, node in ipairs(queue) do
      visit(node)
      for _, child in ipairs(node.children) do
         if not child.marked then queue[#queue + 1], child.marked = child, true end
      end
   end
   return queue
end

local function unflag(nodes, flag)
   for i = 1, #nodes do nodes[i][flag] = false end
end

function Node:dfs(visit) unflag(self:dfs_dirty(visit), 'visited') end
function Node:bfs(visit) unflag(self:bfs_dirty(visit), 'marked') end

-- Whether a cycle can be reached from here.
function Node:hasCycle()
   local isOnPath, found = {}, false
   descend(self, function(node)
      found = found or isOnPath[node] == true
      if isOnPath[node] ~= nil then return false end
      isOnPath[node] = true
      return true
   end, function(node) isOnPath[node] = false end)
   return found
end

-- The graph of everything that can be reached from here.
function Node:graph()
   local result = graph.Graph()
   self:bfs(function(parent)
      for _, child in ipairs(parent.children) do result:add(graph.Edge(parent, child)) end
   end)
   return result
end

return Node
