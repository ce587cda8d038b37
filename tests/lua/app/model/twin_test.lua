-- A twin must hold all that a backward pass needs, whatever its original does meanwhile.
require 'nn'
local cases = require 'layer_cases'
local check = require 'check'
local twin = require '_app.model.twin'

local function map(nest, change)
   if torch.isTensor(nest) then return change(nest) end
   if torch.type(nest) ~= 'table' then return nest end
   local result = {}
   for key, entry in pairs(nest) do result[key] = map(entry, change) end
   return result
end

local function copy(t) return t:clone() end
local function ramp(t) return t:clone():copy(torch.range(1, t:nElement()):sin()) end
local function reversed(t)
   return t:contiguous():view(-1):index(1, torch.range(t:nElement(), 1, -1):long()):view(t:size())
end

local function gradients(case, interrupts)
   torch.manualSeed(1)
   local layer, input = case.make(), map(case.input, copy)
   layer:training()
   local gradOutput = map(layer:forward(input), ramp)
   if interrupts then
      local original = layer
      layer, input = twin(original, input)
      -- Not every input stays valid in reverse.
      pcall(original.forward, original, map(case.input, reversed))
   end
   layer:zeroGradParameters()
   local gradInput = layer:backward(input, gradOutput)
   return map({gradInput or {}, select(2, layer:parameters()) or {}}, copy)
end

check.case('a twin of each layer gives the gradients of the pass that it was made after', function()
   local compared = 0
   for _, case in ipairs(cases.layers) do
      local hasBackward, wanted = pcall(gradients, case, false)
      if hasBackward then
         check.near(gradients(case, true), wanted, 1e-12, case.name)
         compared = compared + 1
      end
   end
   check.truthy(compared > 0.95 * #cases.layers, compared)
end)

check.done()
