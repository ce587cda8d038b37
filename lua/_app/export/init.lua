-- The Lua half of `mkltorch_lua.export`.
require 'nn'
local copy = require '_app.export.copy'
local intercept = require '_app.export.intercept'
local known = require '_app.export.known'
local load = require '_app.model.load'
local model = require '_app.embed.model'
local stored = require '_app.export.stored'
local trace = require '_app.export.trace'
local kindOf = require('_tensor').kindOf
local ipairs = ipairs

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

local function evaluating(network)
   local subject = copy(network)
   subject:evaluate()
   return subject
end

---@param network table
---@param input any
---@return any output of a copy, in evaluation mode
function export.run(network, input)
   local output = evaluating(network):forward(input)
   stored.check()
   return output
end

---@param network table
---@param input any
---@param keepsValues boolean
---@return Call root
function export.trace(network, input, keepsValues)
   local root = trace(evaluating(network), input, keepsValues)
   stored.check()
   return root
end

function export.collect()
   collectgarbage()
   collectgarbage()
end

return export
