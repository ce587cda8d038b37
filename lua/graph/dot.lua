-- Graphviz's DOT language.
local quoted = require '_host.quoted'
local concat, format, sort = table.concat, string.format, table.sort
local ipairs, pairs, tostring = ipairs, pairs, tostring

local dot = {}

---Quotes anything but a plain word. Backslashes stay, since they lay out labels.
---@param text string
---@return string
function dot.escape(text)
   return text:find('%A') and quoted(text) or text
end

local function attributesOf(node, extra)
   local name = node.graphNodeName and node:graphNodeName() or 'Node' .. node.id
   local attributes, settings = {label = name .. '\n' .. node:label()}, {}
   for _, more in ipairs{node.graphNodeAttributes and node:graphNodeAttributes() or {}, extra} do
      for key, value in pairs(more) do attributes[key] = value end
   end
   for key, value in pairs(attributes) do
      settings[#settings + 1] = format('%s=%s', key, dot.escape(tostring(value)))
   end
   sort(settings)
   return concat(settings, ' ')
end

---@param nodes table[]
---@param edges {from: table, to: table}[]
---@param title? string
---@param styles? table<table, table> further attributes for some of the nodes
---@return string
function dot.describe(nodes, edges, title, styles)
   local lines = {'digraph G {'}
   if title then lines[2] = format('labelloc="t";\nlabel=%s;', quoted(tostring(title))) end
   lines[#lines + 1] = 'node [shape = oval]; '
   for _, node in ipairs(nodes) do
      lines[#lines + 1] = format('n%d[%s];', node.id, attributesOf(node, styles and styles[node]))
   end
   for _, edge in ipairs(edges) do
      lines[#lines + 1] = format('n%d -> n%d;', edge.from.id, edge.to.id)
   end
   return concat(lines, '\n') .. '\n}'
end

return dot
