-- `loadcaffe`: a Caffe network as an nn.Sequential. `bridges/caffe` reads the files.
local arguments = require '_host.arguments'
local arrays = require '_ops.ndarrays'
local nn = require 'nn'
local bridge = require('_host.python').module 'bridges.caffe'
local fail = require('_host.errors').fail

local loadcaffe = {}
_G.loadcaffe = loadcaffe

local function fill(layer, script, position, backend)
   io.stdout:write(bridge.announce(script, position))
   -- ccn2's convolution keeps a column for each filter.
   local weight = backend == 'ccn2' and layer.nOutputPlane and layer.weight:t() or layer.weight
   bridge.fill(script, position, arrays.export(weight))
   if layer.bias then bridge.fill(script, position, arrays.export(layer.bias)) end
end

---Also writes the Lua that builds the layers, beside the prototxt.
---@param prototxt string
---@param caffemodel string
---@param backend? 'nn'|'cudnn'|'ccn2'
---@return table network each of its layers has a `name`
function loadcaffe.load(prototxt, caffemodel, backend)
   prototxt = arguments.string('load', 1, prototxt)
   caffemodel, backend = arguments.string('load', 2, caffemodel), backend or 'nn'
   if backend == 'cudnn' then
      require 'cudnn'
   elseif backend == 'ccn2' then
      require 'ccn2'
   elseif backend ~= 'nn' then
      fail("loadcaffe: the back end must be 'nn', 'cudnn' or 'ccn2', not '%s'", tostring(backend))
   end
   local script, source, printed, remarks = bridge.convert(prototxt, caffemodel, backend)
   io.stderr:write(remarks)
   io.stdout:write('Successfully loaded ', caffemodel, '\n', printed)
   if source:find(', inn%.') then require 'inn' end
   local network = nn.Sequential()
   for position, entry in ipairs(assert(loadstring(source, '@' .. prototxt .. '.lua'))()) do
      local layer = entry[2]
      layer.name = entry[1]
      if layer.weight then fill(layer, script, position, backend) end
      network:add(layer)
   end
   return backend == 'nn' and network or network:cuda()
end

return loadcaffe
