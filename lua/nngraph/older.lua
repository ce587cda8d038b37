-- Brings up to date a gModule that an older nngraph saved.
local nn = require 'nn'
local nngraph = require 'nngraph.namespace'
local ipairs = ipairs

-- Until July 2013 the start node dealt out the inputs itself, and listed their nodes.
local function rewire(network)
   local start, twins = network.innode.data, {}
   local function twinsOf(list)
      local found = {}
      for i, data in ipairs(list) do found[i] = twins[data] end
      return found
   end
   for _, node in ipairs(network.forwardnodes) do
      local data = node.data
      if data ~= start and data ~= network.outnode.data then
         twins[data] = nngraph.Node{module = data.module, selectindex = data.selectindex}
         for _, source in ipairs(twinsOf(data.mapindex)) do twins[data]:add(source, true) end
      end
   end
   nn.gModule.__init(network, twinsOf(start.mapindex), twinsOf(network.outnode.data.mapindex))
end

---@param network table an nn.gModule whose fields have just been read
return function(network)
   for _, node in ipairs(network.forwardnodes) do
      local data = node.data
      data.annotations = data.annotations or {_debugLabel = '?'}
      data.reverseMap = data.reverseMap or {}
      if data.criterion and not data.module then
         data.module, data.criterion = nn.ModuleFromCriterion(data.criterion), nil
      end
   end
   if network.innode.data.mapindex[2] then rewire(network) end
end
