-- What Lua computes for the cases of the layer tests, for `test_every_class.py` to compare with.
local cases = require 'layer_cases'

local passes = {}

local function each(nest, transform)
   if type(nest) ~= 'table' then return torch.isTensor(nest) and transform(nest) or nest end
   local result = {}
   for key, entry in pairs(nest) do result[key] = each(entry, transform) end
   return result
end

local function cloned(nest) return each(nest, function(t) return t:clone() end) end

function passes.names()
   local names = {}
   for i, case in ipairs(cases.layers) do names[i] = case.name end
   return names
end

function passes.make(number)
   torch.manualSeed(1)
   return cases.layers[number].make(), cloned(cases.layers[number].input)
end

-- The output, and the gradients unless the layer has none in this mode.
function passes.run(number, mode)
   local module, input = passes.make(number)
   module[mode](module)
   local state = torch.getRNGState()
   local output = module:forward(input)
   local result = {output = cloned(output), isRandom = not state:equal(torch.getRNGState())}
   result.gradOutput = each(output, function(t) return t:clone():uniform(-1, 1) end)
   module:zeroGradParameters()
   local ok, gradInput = pcall(module.backward, module, input, cloned(result.gradOutput))
   result.gradInput, result.gradients = ok and gradInput, ok and select(2, module:parameters())
   result.statistics = {}
   for _, part in ipairs(module:listModules()) do
      table.insert(result.statistics, part.running_mean and {part.running_mean, part.running_var})
   end
   return result
end

return passes
