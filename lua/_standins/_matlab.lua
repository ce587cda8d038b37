-- What `mattorch` and `fb.mattorch` share. Unlike `matio`, they raise if a file is missing.
local torch = require 'torch'
local trees = require '_standins._trees'
local bridge = require('_host.python').module 'bridges.matlab'
local fail = require('_host.errors').fail

local matlab = {}

---@param path any
---@return string
function matlab.checked(path)
   return type(path) == 'string' and path or fail('please provide a path')
end

local function mapped(value, change)
   if torch.isTensor(value) then return change(value) end
   if type(value) ~= 'table' then return value end
   local result = {}
   for key, entry in pairs(value) do result[key] = mapped(entry, change) or nil end
   return result
end

---@param path string
---@param arrange fun(value: Tensor): Tensor from MATLAB's dimensions to the package's
---@return table<string, any> variables with contiguous tensors
function matlab.load(path, arrange)
   local variables = trees.import(bridge.load(matlab.checked(path), false))
   return mapped(variables, function(value) return arrange(value):contiguous() end)
end

---@param path string
---@param variables Tensor|table<string, Tensor>
---@param arrange fun(value: Tensor): Tensor from the package's dimensions to MATLAB's
function matlab.save(path, variables, arrange)
   if torch.isTensor(variables) then variables = {x = variables} end
   if type(variables) ~= 'table' then fail('cannot export a %s', torch.type(variables)) end
   local arranged = {}
   for name, value in pairs(variables) do
      if not torch.isTensor(value) then
         fail("can only export tensors, but '%s' is a %s", name, torch.type(value))
      end
      arranged[name] = arrange(value)
   end
   bridge.save(matlab.checked(path), trees.export(arranged), false)
end

return matlab
