-- The Lua half of `mkltorch_lua.export`.
require 'nn'
local copy = require '_app.export.copy'
local intercept = require '_app.export.intercept'
local known = require '_app.export.known'
local load = require '_app.model.load'
local model = require '_app.embed.model'
local placed = require '_app.model.placing'
local stored = require '_app.export.stored'
local torch = require 'torch'
local trace = require '_app.export.trace'
local kindOf = require('_tensor').kindOf
local error, ipairs, pcall = error, ipairs, pcall

local export = {dtype = model.dtype, lineage = known.lineage}

---@param path string
---@param options NetworkOptions
---@return table network
function export.load(path, options)
   local network = load.network(path, options)
   stored.checkBackward(network)
   -- Gradients are half of a checkpoint, and an export needs none.
   for _, module in ipairs(intercept.modulesIn(network)) do
      local gradient = module.gradWeight
      if kindOf(gradient) and gradient._layout.count > 2 ^ 16 and known.lineage(module)[1] then
         module.gradWeight = gradient.new()
      end
   end
   return network
end

-- Runs a pass on a copy, in evaluation mode. The program's own random numbers are not disturbed.
local function onCopy(network, pass, input, ...)
   local subject, state = copy(network), torch.getRNGState()
   subject:evaluate()
   local ok, result = pcall(pass, subject, placed(network, input), ...)
   torch.setRNGState(state)
   stored.check()
   if not ok then error(result, 0) end
   return result
end

---@param network table
---@param input any
---@return any output
function export.run(network, input) return onCopy(network, network.forward, input) end

local GPU_ADVICE = ". It was saved on a GPU. If its own layers run only there, add require 'cunn' "
   .. 'to the setup (from Python, with cuda_on_cpu=True)'

local function hasOwnLayers(network)
   for _, module in ipairs(intercept.modulesIn(network)) do
      if not known.lineage(module)[1] then return true end
   end
   return false
end

---@param network table
---@param input any
---@param keepsValues boolean
---@return Call root
function export.trace(network, input, keepsValues)
   local ok, result = pcall(onCopy, network, trace, input, keepsValues)
   if ok then return result end
   local isSuspect = type(result) == 'string' and load.leftGpu[network] and hasOwnLayers(network)
   error(isSuspect and result .. GPU_ADVICE or result, 0)
end

---Drops the activations of a traced copy, once it has been lowered.
---@param subject table
function export.release(subject)
   for _, module in ipairs(intercept.modulesIn(subject)) do
      module.output, module.indices = nil, nil
   end
end

function export.collect()
   collectgarbage()
   collectgarbage()
end

return export
