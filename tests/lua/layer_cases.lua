-- Every layer and criterion of nn, with inputs that fit it. `make()` builds a new one.
--
--    cases.layers    {name = 'nn.Linear', make = ..., input = ...}
--    cases.criteria  the same, with `target`
--
-- These are the cases that the suites of nn hand to `layers`, and a few that have no gradient to
-- verify. The suites are run to collect them, so require this outside any `check.case`.
local check = require 'check'
local layers = require 'layers'

local SUITES = {
   'activations', 'containers', 'criteria', 'measures', 'parametric', 'shapes', 'spatial_layers',
   'tabular',
}

local cases = {layers = {}, criteria = {}}

local function layer(make, input)
   table.insert(cases.layers, {name = torch.type(make()), make = make, input = input})
end

local function criterion(make, input, target)
   table.insert(cases.criteria,
                {name = torch.type(make()), make = make, input = input, target = target})
end

local case, done = check.case, check.done
local verify, verifyCriterion = layers.verify, layers.verifyCriterion
layers.verify, layers.verifyCriterion = layer, criterion
function check.done() end
function check.case(_, body)
   torch.manualSeed(1)
   math.randomseed(1)
   pcall(body) -- a failure is its own suite's to report
end
for _, suite in ipairs(SUITES) do
   dofile(paths.concat(paths.dirname(paths.thisfile()), 'nn', suite .. '_test.lua'))
end
check.case, check.done, layers.verify, layers.verifyCriterion = case, done, verify, verifyCriterion

local x = torch.rand(2, 4)
layer(function() return nn.Kmeans(3, 4) end, x)
layer(function() return nn.L1Penalty(0.1) end, x)
layer(nn.PrintSize, x)
layer(function() return nn.SparseLinear(4, 2) end, {torch.Tensor{{1, 2}, {3, 4}}})
layer(function() return nn.IndexLinear(4, 2, true) end, {{torch.LongTensor{1, 3}}, {torch.rand(2)}})
layer(function() return nn.IndexLinear(4, 2) end,
      {torch.LongTensor{1, 3, 2}, torch.rand(3), torch.LongTensor{1, 2}})
layer(function() return nn.CriterionTable(nn.MSECriterion()) end, {x, x + 1})

return cases
