-- The Lua half of `mkltorch_lua.Model`.
local kinds = require '_tensor.kinds'
local mixed = require '_app.embed.mixed'
local order = require 'torch.t7.order'
local tensor = require '_tensor'
local torch = require 'torch'
local fail = require('_host.errors').fail
local concat, ipairs, rawget, tostring, type = table.concat, ipairs, rawget, tostring, type

require 'nn'

local model = {}

local SEARCH_DEPTH, MOST_SUGGESTIONS = 3, 8

local function isNetwork(value) return torch.isTypeOf(value, 'nn.Module') end

local function findNetworks(value, prefix, depth, found)
   if type(value) ~= 'table' or depth == 0 then return found end
   for _, key in ipairs((order.list(value))) do
      local path = prefix .. tostring(key)
      if not isNetwork(value[key]) then
         findNetworks(value[key], path .. '.', depth - 1, found)
      elseif #found < MOST_SUGGESTIONS then
         found[#found + 1] = ("field='%s'"):format(path)
      end
   end
   return found
end

local function choose(saved, field, path)
   local value = saved
   for word in (field or ''):gmatch('[^.]+') do
      value = type(value) == 'table' and (value[word] or value[tonumber(word)]) or nil
   end
   if isNetwork(value) then return value end
   local found = findNetworks(saved, '', SEARCH_DEPTH, {})
   fail('%s<%s> is %s, not a network%s', field and ("the field '%s' of "):format(field) or '', path,
        value == nil and 'nil' or 'a ' .. torch.type(value),
        found[1] and '; choose one with ' .. concat(found, ' or ') or '')
end

---@param saved any what the file holds
---@param path string
---@param field? string where the network is in a saved table, such as 'protos.rnn'
---@param dtype? string numpy's code for the type to cast it to
---@return table network
function model.prepare(saved, path, field, dtype)
   local network = choose(saved, field, path)
   local kind = dtype and (dtype == 'f4' and kinds.Float or kinds.Double) or mixed.remedy(network)
   if kind then network:type(kind.tensorName) end
   network:evaluate()
   return network
end

---`prepare`, for a file that is yet to be read.
---@return table network
function model.load(path, field, dtype)
   return model.prepare(torch.load(path), path, field, dtype)
end

---@param network table
---@return Tensor bytes
function model.serialize(network)
   network:clearState()
   return torch.CharTensor(torch.serializeToStorage(network))
end

---@param bytes string
---@return table network
function model.deserialize(bytes)
   return torch.deserialize(bytes)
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
