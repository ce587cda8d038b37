-- Naming nodes, and drawing networks.
local dot = require 'graph.dot'
local graph = require 'graph'
local graphviz = require 'graph.graphviz'
local nngraph = require 'nngraph.namespace'
local passes = require 'nngraph.passes'
local paths = require 'paths'
local torch = require 'torch'
local utils = require 'nngraph.utils'
local format, getlocal, huge, ipairs = string.format, debug.getlocal, math.huge, ipairs

---Names each unnamed node after the local variable that holds it.
---@param level? integer whose variables: 1, the default, is the caller
function nngraph.annotateNodes(level)
   for index = 1, huge do
      local name, value = getlocal((level or 1) + 1, index)
      if not name then return end
      if utils.isNode(value) and not value.data.annotations.name then
         value:annotate{name = name}
      end
   end
end

local function drawFailure(network, failed)
   local title = network.name
      or format('nngraph_%din_%dout', network.nInputs or 1, #network.outnode.children)
   local stem, number, styles = title, 1, {}
   while paths.filep(stem .. '.dot') or paths.filep(stem .. '.svg') do
      number = number + 1
      stem = title .. '_' .. number
   end
   for _, node in ipairs(network.fg.nodes) do
      if node.data == failed.data then styles[node] = {style = 'filled', fillcolor = 'red'} end
   end
   io.stderr:write('nngraph: drawing the failed node in ', stem, '.dot\n')
   graphviz.save(dot.describe(network.fg.nodes, network.fg.edges, title, styles), stem)
end

---While it is on, a network that fails is drawn to a file, with the failed node in red.
---@param isOn boolean
function nngraph.setDebug(isOn)
   passes.observer = isOn and drawFailure or nil
end

---Opens a picture of the network in the desktop's viewer, or inline. It needs Graphviz.
---@param network table an nn.gModule
function nngraph.display(network)
   if graphviz.isInline() then return graph.dot(network.fg) end
   local path = os.tmpname()
   os.remove(path)
   graph.graphvizFile(network.fg, 'dot', path .. '.svg')
   graphviz.show(path .. '.svg')
end

-- Drawings without the nodes that only pass values on.
local simple = {}
nngraph.simple_print = simple

local function computes(node)
   return node.data.module ~= nil and torch.type(node.data.module) ~= 'nn.Identity'
end

---@param source table a graph.Graph
---@param title? string
---@return string
function simple.todot(source, title)
   local nodes, edges = {}, {}
   for _, from in ipairs(source.nodes) do
      if computes(from) then
         nodes[#nodes + 1] = from
         local queue, isSeen = {from}, {}
         for _, node in ipairs(queue) do
            for _, to in ipairs(node.children) do
               if not isSeen[to] and computes(to) then
                  edges[#edges + 1] = {from = from, to = to}
               elseif not isSeen[to] then
                  queue[#queue + 1] = to
               end
               isSeen[to] = true
            end
         end
      end
   end
   return dot.describe(nodes, edges, title)
end

---@param source table a graph.Graph
---@param title? string
---@param stem string as for `graph.dot`
function simple.dot(source, title, stem)
   graphviz.save(simple.todot(source, title), stem)
end

return nngraph
