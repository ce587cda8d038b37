-- mklnn.convert: a copy of a network that shares its weights, with the classes exchanged.
local layer = require 'mklnn.layer'
local mklnn = require 'mklnn.namespace'
local tensor = require '_tensor'
local torch = require 'torch'
local fail = require('_host.errors').fail
local ipairs, setmetatable, tostring = ipairs, setmetatable, tostring

local BORDERS = {['mklnn.U2I'] = true, ['mklnn.I2U'] = true}
local STATISTICS = {'running_mean', 'running_var'}

local toMkl, toStock = {}, {['mklnn.U2I'] = 'nn.Identity', ['mklnn.I2U'] = 'nn.Identity'}
for _, name in ipairs(layer.names) do
   toMkl['nn.' .. name], toStock['mklnn.' .. name] = 'mklnn.' .. name, 'nn.' .. name
end

local function shareAll(own, originals)
   for i, t in ipairs(own or {}) do tensor.set(t, originals[i]) end
end

local function sharingClone(network)
   local clone = network:clone()
   local parameters, gradients = clone:parameters()
   local originalParameters, originalGradients = network:parameters()
   shareAll(parameters, originalParameters)
   shareAll(gradients, originalGradients)
   local originals = network:listModules()
   for i, module in ipairs(clone:listModules()) do
      for _, name in ipairs(STATISTICS) do
         if tensor.kindOf(module[name]) then tensor.set(module[name], originals[i][name]) end
      end
   end
   return clone
end

local function exchangeClasses(network, names)
   for _, module in ipairs(network:listModules()) do
      local name = names[torch.type(module)]
      if name then setmetatable(module, torch.getmetatable(name)) end
   end
end

local function refill(sequence, modules)
   sequence.modules = {}
   for _, module in ipairs(modules) do sequence:add(module) end
end

-- From the inside out, so that no Sequential is left showing an MKL tensor as its output.
local function removeBorders(network)
   for _, module in ipairs(network:listModules()) do
      if toStock[torch.type(module)] then module:clearState() end
   end
   local sequences = network:findModules('nn.Sequential')
   for i = #sequences, 1, -1 do
      local sequence, kept = sequences[i], {}
      for _, module in ipairs(sequence.modules) do
         if not BORDERS[torch.type(module)] then kept[#kept + 1] = module end
      end
      refill(sequence, kept)
   end
end

-- Whether a module takes and gives MKL tensors all the way through.
local function keepsLayout(module, excluded)
   local name = torch.type(module)
   if name ~= 'nn.Sequential' and not toMkl[name] or excluded[module] then return false end
   for _, child in ipairs(module.modules or {}) do
      if not keepsLayout(child, excluded) then return false end
   end
   return not module.modules or module.modules[1] ~= nil
end

-- Puts each run of such modules in a Sequential between a U2I and an I2U. Elsewhere an mklnn layer
-- gets regular tensors, and so gives them.
local function addBorders(module, excluded)
   if excluded[module] then return end
   excluded[module] = true -- it may be held in several places
   local isSequence, modules, isInside = torch.type(module) == 'nn.Sequential', {}, false
   local function cross(inside)
      if inside == isInside then return end
      modules[#modules + 1] = (inside and mklnn.U2I or mklnn.I2U)()
      isInside = inside
   end
   for _, child in ipairs(torch.type(module.modules) == 'table' and module.modules or {}) do
      cross(isSequence and keepsLayout(child, excluded))
      if not isInside then addBorders(child, excluded) end
      modules[#modules + 1] = child
   end
   cross(false)
   if isSequence then refill(module, modules) end
end

-- Unpooling needs the indices that only the usual layout gives.
local function unpooledLayers(network)
   local found = {}
   for _, module in ipairs(network:listModules()) do
      if module.pooling then found[module.pooling] = true end
   end
   return found
end

---@param network table an nn module, which is left as it is
---@param target 'mkl'|'nn'
---@return table
return function(network, target)
   if not torch.isTypeOf(network, 'nn.Module') then
      fail('mklnn.convert: expected an nn module, got a %s', torch.type(network))
   end
   if target ~= 'mkl' and target ~= 'nn' then
      fail("mklnn.convert: expected 'mkl' or 'nn' as the target, got %s", tostring(target))
   end
   local converted = sharingClone(network)
   removeBorders(converted)
   exchangeClasses(converted, toStock)
   if target == 'mkl' then
      addBorders(converted, unpooledLayers(converted))
      exchangeClasses(converted, toMkl)
   end
   return converted
end
