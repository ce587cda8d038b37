-- Runs a network once, and describes what it did as a tree of calls. `calls.py` reads it.
local intercept = require '_app.export.intercept'
local known = require '_app.export.known'
local newOverwrites = require '_app.export.overwrites'
local stored = require '_app.export.stored'
local torch = require 'torch'
local kindOf = require('_tensor').kindOf
local ipairs, pairs, tostring = ipairs, pairs, tostring

---@class Call
---@field module table
---@field name string its class
---@field label string where its caller keeps it
---@field method string
---@field classes string[] see `known.lineage`
---@field input any the nest, with `{dtype, size}` for each tensor
---@field output any likewise
---@field given? any the input's values
---@field result? any the output's
---@field calls Call[] those that it made
---@field training boolean
---@field frozen boolean it accumulates no gradients
---@field unlisted boolean it lists no parameters, so neither its own nor its children's are trained
---@field neverTrains boolean `training` leaves it, and its children, as they are
---@field ownBackward boolean its gradient may not be the derivative of its output
---@field overwrites? boolean it works in place, and that matters
---@field nodes? GraphNode[]

local function each(nest, transform)
   if torch.type(nest) == 'table' then
      local result = {}
      for key, entry in pairs(nest) do result[key] = each(entry, transform) end
      return result
   end
   local isMkl = (torch.typename(nest) or ''):find('^torch%.MKL')
   return (isMkl or kindOf(nest)) and transform(isMkl and nest:th() or nest) or nest
end

local function outline(t) return {dtype = t._kind.dtype, size = t:size()} end
local function clone(t) return t:clone() end

---@class GraphNode
---@field sources integer[] the places of the nodes that it reads
---@field isStart boolean
---@field isEnd boolean
---@field computes boolean it has a module, which made the graph's next call
---@field select? integer
---@field name? string
local function nodesOf(graph)
   local nodes, places = {}, {}
   for i, node in ipairs(graph.forwardnodes) do
      local data, sources = node.data, {}
      for k, source in ipairs(data.mapindex) do sources[k] = places[source] end
      local name = data.annotations.name
      places[data], nodes[i] = i, {
         sources = sources, isStart = data == graph.innode.data, isEnd = data == graph.outnode.data,
         computes = data.module ~= nil, select = data.selectindex, name = name and tostring(name),
      }
   end
   return nodes
end

local function begin(parent, module, method, input, keepsValues)
   local classes = known.lineage(module, method)
   local call = {
      module = module, name = torch.type(module), method = method, classes = classes, calls = {},
      label = parent.module and intercept.label(parent.module, module, #parent.calls + 1) or '',
      input = each(input, outline),
      training = module.train == true,
      frozen = stored.isEmpty(module.accGradParameters),
      unlisted = stored.isEmpty(module.parameters), neverTrains = stored.isEmpty(module.training),
      ownBackward = classes[1] ~= nil and known.isForeign(module.updateGradInput),
   }
   if keepsValues or not classes[1] then call.given = each(input, clone) end
   parent.calls[#parent.calls + 1] = call
   return call
end

-- These only hand their children's outputs on. Any other parent may read them once all have run.
local function relays(module)
   return torch.isTypeOf(module, 'nn.Sequential') or torch.isTypeOf(module, 'nn.gModule')
end

---@param network table
---@param input any
---@param keepsValues boolean copy every call's input and output
---@return Call
return function(network, input, keepsValues)
   local top, overwrites = {calls = {}}, newOverwrites()
   local current, siblingOutputs = top, {}
   local function around(module, given, proceed, method)
      local parent, siblings, childOutputs, start = current, siblingOutputs, {}, overwrites.time
      local call = begin(parent, module, method, given, keepsValues)
      overwrites:read(given)
      current, siblingOutputs = call, childOutputs
      local output = proceed(given)
      current, siblingOutputs, siblings[#siblings + 1] = parent, siblings, output
      if not relays(module) then overwrites:read(childOutputs) end
      overwrites:finish(call, start, given, output)
      overwrites:read(output)
      call.output = each(output, outline)
      if keepsValues then call.result = each(output, clone) end
      if call.classes[1] and torch.isTypeOf(module, 'nn.gModule') then
         call.nodes = nodesOf(module)
      end
      return output
   end
   intercept.during(network, around, function() return network:forward(input) end)
   return top.calls[1]
end
