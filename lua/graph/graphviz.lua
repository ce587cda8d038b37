-- Pictures of graphs. DOT files need nothing; the rest runs Graphviz's `dot` program, or else the
-- copy that the `notebook` extra brings.
local dot = require 'graph.dot'
local graph = require 'graph.namespace'
local system = require '_host.system'
local torch = require 'torch'
local bundled = require('_host.python').module 'bridges.graphviz'
local display = require('_host.python').module 'bridges.display'
local fail = require('_host.errors').fail
local format, open, popen, tonumber = string.format, io.open, io.popen, tonumber

local graphviz = {}

local word = system.shellWord

local function outputOf(command)
   local pipe = popen(command)
   local output = pipe:read('*a')
   pipe:close()
   return output
end

local function hasProgram() return outputOf(system.whereIs .. ' dot') ~= '' end
local function isInstalled() return hasProgram() or bundled.is_installed() end

local function store(path, content)
   local file, problem = open(path, 'wb')
   if not file then fail('graph: cannot write %s', problem) end
   local isWritten, isClosed = file:write(content), file:close()
   if not (isWritten and isClosed) then fail('graph: cannot write all of %s', path) end
end

local function rendered(text, algorithm, fileType)
   if not hasProgram() then
      if bundled.is_installed() then return bundled.render(text, algorithm, fileType) end
      fail("graph: making %s needs Graphviz's dot program, which is not on the PATH", fileType)
   end
   local source = os.tmpname()
   store(source, text)
   local output = outputOf(format('dot -K%s -T%s < %s',
                                  word(algorithm), word(fileType), word(source)))
   os.remove(source)
   if output == '' then fail('graph: Graphviz could not make %s with %s', fileType, algorithm) end
   return output
end

-- With no window to open, a drawing goes inline or to a temporary file.
local function showUnnamed(text)
   if display.in_notebook() then return display.preview(rendered(text, 'dot', 'svg')) end
   local path = isInstalled() and display.to_file(rendered(text, 'dot', 'svg'), '.svg')
      or display.to_file(text, '.dot')
   io.write('graph.dot: ', path, '\n')
end

---Writes `stem.dot`, and `stem.svg` if Graphviz is installed. A notebook shows the drawing.
---@param text string
---@param stem? string
function graphviz.save(text, stem)
   if stem == nil then
      showUnnamed(text)
      return
   end
   if type(stem) ~= 'string' then fail('graph.dot: the file name is a %s', type(stem)) end
   store(stem .. '.dot', text)
   if not isInstalled() then
      io.stderr:write(format('graph.dot: wrote %s.dot; install Graphviz to get an SVG too\n', stem))
      return
   end
   local svg = rendered(text, 'dot', 'svg')
   store(stem .. '.svg', svg)
   if display.in_notebook() then display.preview(svg) end
end

---Whether drawings appear in a notebook.
graphviz.isInline = display.in_notebook

---Opens a file in the desktop's viewer.
---@param path string
function graphviz.show(path)
   os.execute(system.opener .. ' ' .. word(path))
end

graph._dotEscape = dot.escape

---@param source table a graph.Graph
---@param title? string
---@param stem? string the files' name, without `.dot` or `.svg`
function graph.dot(source, title, stem)
   graphviz.save(source:todot(title), stem)
end

---@param source table a graph.Graph
---@param algorithm? string one of Graphviz's layouts, 'dot' by default
---@param path string its extension chooses the format
function graph.graphvizFile(source, algorithm, path)
   local fileType = type(path) == 'string' and path:match('%.(%w+)$')
      or fail('graph.graphvizFile: expected a file name with an extension, got %s', tostring(path))
   store(path, rendered(source:todot(), algorithm or 'dot', fileType))
end

---@param source table a graph.Graph
---@param algorithm? string
---@return Tensor positions x and y for each node, from 0 to 1
function graph.graphvizLayout(source, algorithm)
   local layout = rendered(source:todot(), algorithm or 'dot', 'plain')
   local width, height = layout:match('^graph %S+ (%S+) (%S+)')
   local positions = torch.zeros(#source.nodes, 2)
   for id, x, y in layout:gmatch('\nnode n(%d+) (%S+) (%S+)') do
      positions[tonumber(id)] = torch.Tensor{x / width, y / height}
   end
   return positions
end

return graphviz
