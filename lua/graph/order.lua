-- The order of a graph's nodes decides that of a network's parameters, so it must stay Torch7's.
local fail = require('_host.errors').fail
local ipairs = ipairs

jit.off(true, true) -- as in `Graph.lua`

local NONE = {}

local function parentsIn(edges)
   local parents = {}
   for _, edge in ipairs(edges) do
      local list = parents[edge.to]
      if list then list[#list + 1] = edge.from else parents[edge.to] = {edge.from} end
   end
   return parents
end

---Goes depth first from the leaves, against the edges.
---@param source table a graph.Graph
---@return table[] nodes each after all that point to it
return function(source)
   local parents, sorted, isSorted, path, done = parentsIn(source.edges), {}, {}, {}, {}
   for _, leaf in ipairs(source:leaves()) do
      local depth = 1
      path[1], done[1] = leaf, 0
      while depth > 0 do
         local node = path[depth]
         done[depth] = done[depth] + 1
         local parent = (parents[node] or NONE)[done[depth]]
         if not parent then
            sorted[#sorted + 1], isSorted[node], depth = node, true, depth - 1
         elseif isSorted[parent] == nil then
            depth = depth + 1
            path[depth], done[depth], isSorted[parent] = parent, 0, false
         elseif not isSorted[parent] then
            fail('Graph has cycles')
         end
      end
   end
   -- A cycle that leads to no leaf was not reached.
   if #sorted < #source.nodes then fail('Graph has cycles') end
   return sorted
end
