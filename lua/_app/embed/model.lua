-- The Lua half of `mkltorch_lua.Model`.
local kinds = require '_tensor.kinds'
local order = require 'torch.t7.order'
local placed = require '_app.model.placing'
local tensor = require '_tensor'
local torch = require 'torch'
local ipairs, rawget, tostring, type = ipairs, rawget, tostring, type

require 'nn'

local model = {}

local function isNetwork(value) return torch.isTypeOf(value, 'nn.Module') end

---@param network table
---@return Tensor bytes
function model.serialize(network)
   network:clearState()
   return torch.CharTensor(torch.serializeToStorage(network))
end

---@param network table
---@param input any
---@return any output
function model.forward(network, input) return network:forward(placed(network, input)) end

---Makes every recurrent layer start afresh.
---@param network table
function model.forget(network)
   for _, module in ipairs(require('_app.export.intercept').modulesIn(network)) do
      if type(module.forget) == 'function' then module:forget() end
      if type(module.resetStates) == 'function' then module:resetStates() end
   end
end

-- Gives each tensor in `unnamed` the name of the first place where it is found: a child, then a
-- field, then anything deeper in a field.
local function nameParameters(holder, prefix, unnamed, named, seen)
   if seen[holder] then return end
   seen[holder] = true
   for i, child in ipairs(isNetwork(holder) and rawget(holder, 'modules') or {}) do
      nameParameters(child, prefix .. i .. '.', unnamed, named, seen)
   end
   local keys = order.list(holder)
   table.insert(keys, 1, 'weight')
   for _, key in ipairs(keys) do
      local value = rawget(holder, key)
      if unnamed[value] then
         unnamed[value], named[#named + 1] = nil, {prefix .. tostring(key), value}
      end
   end
   for _, key in ipairs(keys) do
      local value = rawget(holder, key)
      if isNetwork(value) or torch.type(value) == 'table' then
         nameParameters(value, prefix .. tostring(key) .. '.', unnamed, named, seen)
      end
   end
end

---The tensors that `network:parameters()` gives. One that no field holds is named by its place
---in that list, as in 'parameters.3'.
---@param network table
---@return {[1]: string, [2]: Tensor}[] parameters with names such as '2.1.weight'
function model.parameters(network)
   local parameters, unnamed, named = network:parameters() or {}, {}, {}
   for _, parameter in ipairs(parameters) do unnamed[parameter] = true end
   nameParameters(network, '', unnamed, named, {})
   for i, parameter in ipairs(parameters) do
      if unnamed[parameter] then
         unnamed[parameter], named[#named + 1] = nil, {'parameters.' .. i, parameter}
      end
   end
   return named
end

---@param network table
---@return string dtype numpy's code for the type of input that the network takes
function model.dtype(network)
   for _, parameter in ipairs(network:parameters() or {}) do
      local kind = tensor.kindOf(parameter)
      if kind and kind.floating then return kind.dtype end
   end
   local kind = kinds.byTensorName[network._type] or tensor.kindOf(network.output)
   return (kind and kind.floating and kind or kinds.default).dtype
end

return model
