-- Pictures of graphs. DOT files need nothing; the rest runs Graphviz's `dot` program.
local dot = require 'graph.dot'
local graph = require 'graph.namespace'
local system = require '_host.system'
local torch = require 'torch'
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

local function isInstalled() return outputOf(system.whereIs .. ' dot') ~= '' end

local function store(path, content)
   local file, problem = open(path, 'wb')
   if not file then fail('graph: cannot write %s', problem) end
   local isWritten, isClosed = file:write(content), file:close()
   if not (isWritten and isClosed) then fail('graph: cannot write all of %s', path) end
end

local function rendered(text, algorithm, fileType)
   if not isInstalled() then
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

---Writes `stem.dot`, and `stem.svg` if Graphviz is installed.
---@param text string
---@param stem? string
function graphviz.save(text, stem)
   if type(stem) ~= 'string' then
      fail('graph.dot: showing a window is not supported; give a file name as the third argument')
   end
   store(stem .. '.dot', text)
   if isInstalled() then return store(stem .. '.svg', rendered(text, 'dot', 'svg')) end
   io.stderr:write(format('graph.dot: wrote %s.dot; install Graphviz to get an SVG too\n', stem))
end

---Opens a file in the desktop's viewer.
---@param path string
function graphviz.show(path)
   os.execute(system.opener .. ' ' .. word(path))
end

graph._dotEscape = dot.escape

---@param source table a graph.Graph
---@param title? string
---@param stem string the files' name, without `.dot` or `.svg`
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
