-- Which layer holds which weights and statistics, for `api/weights.py` to name.
local kindOf = require('_tensor').kindOf
local order = require 'torch.t7.order'
local torch = require 'torch'
local ipairs, next, rawget, tostring = ipairs, next, rawget, tostring

local OWN = {'weight', 'bias', 'running_mean', 'running_var'}
-- Copies that layers make of their parts as they run, and the buffers that they pass on.
local SKIPPED = {
   modules = true, sharedClones = true, history = true, output = true, gradInput = true,
}
-- Lists of weights or of layers lie near the surface, unlike the links between a graph's nodes.
local DEEPEST_TABLE = 3

local function isModule(value) return torch.isTypeOf(value, 'nn.Module') end

---@class Outline
---@field module? table absent for a plain table
---@field class string
---@field key string|integer its place in its parent's `modules`, or else the name of its field
---@field tensors {field: string, tensor: Tensor, places: integer[]}[] with where `parameters()`
---lists each, if it does
---@field children Outline[]
---@field nodes? {name: string?, class: string?}[] of a graph, in the order in which they run

local function nodesOf(graph)
   local nodes = {}
   for i, node in ipairs(graph.forwardnodes) do
      local data = node.data
      local name = data.annotations and data.annotations.name
      nodes[i] = {name = name and tostring(name), class = data.module and torch.type(data.module)}
   end
   return nodes
end

local function addTensors(outline, holder, walk)
   local added = {}
   local function add(key)
      local value = rawget(holder, key)
      if kindOf(value) and value:dim() > 0 and not added[value] then
         added[value] = true
         table.insert(outline.tensors,
                      {field = tostring(key), tensor = value, places = walk.places[value] or {}})
      end
   end
   for i, key in ipairs(outline.module and OWN or {}) do
      -- Its statistics, in the versions that have any, never reach the output.
      if i <= 2 or outline.class ~= 'nn.InstanceNormalization' then add(key) end
   end
   for _, key in ipairs((order.list(holder))) do
      if walk.places[rawget(holder, key)] and not SKIPPED[key] then add(key) end
   end
end

local function describe(holder, key, walk, depth)
   local outline = {module = isModule(holder) and holder or nil, class = torch.type(holder),
                    key = key, tensors = {}, children = {}}
   addTensors(outline, holder, walk)
   walk.seen[holder], walk.open[holder] = true, true
   for i, child in ipairs(outline.module and rawget(holder, 'modules') or {}) do
      if not walk.open[child] then table.insert(outline.children, describe(child, i, walk, 0)) end
   end
   walk.open[holder] = nil
   if torch.isTypeOf(holder, 'nn.gModule') then
      outline.nodes = nodesOf(holder)
   elseif outline.class ~= 'nn.InstanceNormalization' then
      table.insert(walk.later, {holder, outline, depth})
   end
   return outline
end

-- Fields come after every `modules`, since most are only second names for a child.
local function addFields(walk, holder, outline, depth)
   for _, key in ipairs((order.list(holder))) do
      local value = rawget(holder, key)
      local isPlain = torch.type(value) == 'table' and depth < DEEPEST_TABLE
      if (isPlain or isModule(value)) and not walk.seen[value] and not SKIPPED[key] then
         local child = describe(value, tostring(key), walk, isPlain and depth + 1 or 0)
         table.insert(outline.children, child)
      end
   end
end

local function prune(outline)
   for i = #outline.children, 1, -1 do
      local child = prune(outline.children[i])
      local isField = type(child.key) == 'string'
      if isField and not (child.tensors[1] or child.children[1]) then
         table.remove(outline.children, i)
      end
   end
   return outline
end

---@param network table
---@return Outline
---@return Tensor[] parameters
return function(network)
   local parameters = network:parameters() or {}
   local walk = {places = {}, seen = {}, open = {}, later = {}}
   for i, parameter in next, parameters do
      walk.places[parameter] = walk.places[parameter] or {}
      table.insert(walk.places[parameter], i)
   end
   local root = describe(network, '', walk, 0)
   for _, entry in ipairs(walk.later) do addFields(walk, unpack(entry)) end
   return prune(root), parameters
end
