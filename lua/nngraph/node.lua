-- A node of a network. Its children are its inputs, and its `data`, which the forward and the
-- backward graph share, holds:
--    module                    what it computes; without one it passes its input on
--    mapindex                  the data of its inputs in order, and the position of each
--    reverseMap                the set of nodes that read it
--    nSplitOutputs, selectindex   on the two kinds of node that `split` makes
--    input, gradOutput         the lists of what reached it in the last passes
local errors = require '_host.errors'
local nngraph = require 'nngraph.namespace'
local torch = require 'torch'
local utils = require 'nngraph.utils'
local isWhole = require('_host.whole').is
local concat, format, getinfo, sort = table.concat, string.format, debug.getinfo, table.sort
local ipairs, pairs, tostring, unpack, huge = ipairs, pairs, tostring, unpack, math.huge

local Node, GraphNode = torch.class('nngraph.Node', 'graph.Node')

local function placeOf(frame) return format('[%s]:%d', frame.short_src, frame.currentline) end

-- Describing a frame costs more than the rest of a node, so those of the library are remembered.
local isPassedOver = setmetatable({}, {__mode = 'k'})

local function userFrame()
   for level = 2, huge do
      local call = getinfo(level, 'f')
      if not call then return {short_src = '?', currentline = 0} end
      if not isPassedOver[call.func] then
         local frame = getinfo(level, 'Sl')
         if frame.currentline > 0 and not errors.isLibrary(frame.source) then return frame end
         isPassedOver[call.func] = true
      end
   end
end

function Node:__init(data)
   GraphNode.__init(self, data)
   data.mapindex, data.reverseMap = data.mapindex or {}, data.reverseMap or {}
   data.annotations = data.annotations or {}
   if not data.annotations._debugLabel then self:_makeDebugLabel(userFrame()) end
end

function Node:_makeDebugLabel(frame)
   if frame then self.data.annotations._debugLabel = placeOf(frame) .. '_' .. (frame.name or '') end
end

function Node:add(child, isInput)
   if isInput then
      local inputs = self.data.mapindex
      if inputs[child.data] then errors.fail("Don't pass the same input twice.") end
      local position = #inputs + 1
      inputs[position], inputs[child.data] = child.data, position
      child.data.reverseMap[self] = true
   end
   GraphNode.add(self, child)
end

local function reader(source, data, label)
   data.annotations = {_debugLabel = label}
   local node = nngraph.Node(data)
   node:add(source, true)
   return node
end

-- A node for each entry of this node's output.
function Node:split(count)
   if not isWhole(count, 1) then
      errors.fail('split: expected a number of outputs of at least 1, got %s', tostring(count))
   end
   if count == 1 then return nngraph.JustElement()(self) end
   local label, parts = self.data.annotations._debugLabel, {}
   local whole = reader(self, {nSplitOutputs = count},
                        format('%s split at %s-mnode', label, placeOf(userFrame())))
   for i = 1, count do
      parts[i] = reader(whole, {selectindex = i, input = {}}, label .. '-' .. i)
   end
   return unpack(parts)
end

function Node:annotate(annotations)
   for key, value in pairs(annotations) do self.data.annotations[key] = value end
   return self
end

-- Drawing ------------------------------------------------------------------------------------

function Node:graphNodeName()
   local name = self.data.annotations.name
   return name and format('%s (%d)', name, self.id) or 'Node' .. self.id
end

function Node:graphNodeAttributes()
   local annotations = self.data.annotations
   local attributes = annotations.graphAttributes or {}
   annotations.graphAttributes = attributes
   attributes.tooltip = attributes.tooltip or annotations._debugLabel
   return attributes
end

local function oddValue(t)
   if t:nElement() == 0 then return '' end
   local highest = t:max()
   if highest ~= highest then return 'NaN' end
   return highest == huge and 'inf' or t:min() == -huge and '-inf' or ''
end

local function listed(list, describe)
   local parts = {}
   for i, entry in ipairs(list) do parts[i] = describe(entry) end
   return '{' .. concat(parts, ',') .. '}'
end

local function summary(value)
   if utils.istable(value) then return listed(value, summary) end
   if not torch.isTensor(value) then return value and tostring(value):gsub('\n', '\\l') or '' end
   local name = value:type() == torch.getdefaulttensortype() and 'Tensor' or value:type()
   return format('%s[%s]%s', name, concat(value:size():totable(), 'x'), oddValue(value))
end

local function nameOf(data) return 'Node' .. (data.forwardNodeId or '') end

local UNLISTED = {annotations = true, forwardNodeId = true, mapindex = true}

function Node:label()
   local data, lines = self.data, {}
   for key, value in pairs(data) do
      if not UNLISTED[key] then lines[#lines + 1] = format('%s = %s', key, summary(value)) end
   end
   if data.mapindex[2] then lines[#lines + 1] = 'mapindex = ' .. listed(data.mapindex, nameOf) end
   sort(lines)
   local description = data.annotations.description
   return (description and format('desc = %s\\n', description) or '') .. concat(lines, '\\l')
end

return Node
