local check = require 'check'
local layers = require 'layers'
local T = torch.Tensor

local A, B, C = T{1, -2}, T{4, 8}, T{3, -5}

-- Each case is a class and its arguments, an input, and the output.
for _, case in ipairs{
   {{'CAddTable'}, {A, B, C}, {8, 1}},
   {{'CAddTable'}, {A}, A},
   {{'CAddTable', true}, {A, B}, {5, 6}},
   {{'CSubTable'}, {A, B}, {-3, -10}},
   {{'CMulTable'}, {A, B}, {4, -16}},
   {{'CMulTable'}, {A, B, C}, {12, 80}},
   {{'CDivTable'}, {A, B}, {0.25, -0.25}},
   {{'CMaxTable'}, {A, C}, {3, -2}},
   {{'CMinTable'}, {B, A, C}, {1, -5}},
   {{'CAddTensorTable'}, {A, {B, C}}, {{5, 6}, {4, -7}}},
   {{'JoinTable', 1}, {A, T{7}}, {1, -2, 7}},
   {{'JoinTable', 1, 1}, {T{{1}, {2}}, T{{3, 4}, {5, 6}}}, {{1, 3, 4}, {2, 5, 6}}},
   {{'SplitTable', -1}, T{{1, 2}, {3, 4}}, {{1, 3}, {2, 4}}},
   {{'SelectTable', 1}, {A, {B, C}}, A},
   {{'SelectTable', -1}, {A, {B, C}}, {B, C}},
   {{'NarrowTable', 2, 2}, {A, B, C, {A}}, {B, C}},
   {{'FlattenTable'}, {A, {{B}, C}}, {A, B, C}},
   {{'ZipTable'}, {{A, B}, {C, A}}, {{A, C}, {B, A}}},
   {{'ZipTableOneToMany'}, {A, {B, C}}, {{A, B}, {A, C}}},
   {{'MixtureTable'}, {A, {B, C}}, {-2, 18}},
   {{'MixtureTable'}, {T{{1, 2}, {3, 4}}, {T{{1}, {2}}, T{{3}, {4}}}}, {{7}, {22}}},
   {{'MixtureTable', 3}, {T{{1, 2}}, T{{{1, 2}, {3, 4}}}}, {{5, 11}}},
} do
   local function make() return nn[case[1][1]](unpack(case[1], 2)) end
   check.case(case[1][1], function()
      check.equal(make():forward((nn.utils.recursiveCopy(nil, case[2]))), case[3])
      layers.verify(make, case[2])
   end)
end

check.case('gradInput follows a shorter input', function()
   for _, module in ipairs{nn.CAddTable(), nn.CMulTable(), nn.CMaxTable(), nn.SelectTable(1)} do
      module({A, B, C}, A)
      check.equal(#select(2, module({A, B}, A)), 2)
   end
end)

check.case('the first of equal entries takes the gradient', function()
   check.equal(select(2, nn.CMaxTable()({A, A}, B)), {B, {0, 0}})
end)

check.case('FlattenTable makes a new list only when the input changes', function()
   local module = nn.FlattenTable()
   local first = module:forward{A, {B}}
   check.truthy(module:forward{A, {B}} == first)
   check.equal({module:forward{A, {B, C}}, module:forward{A}, first}, {{A, B, C}, {A}, {A, B}})
end)

check.case('SelectTable takes names', function()
   check.equal({nn.SelectTable('b')({a = A, b = B}, C)}, {B, {a = {0, 0}, b = C}})
end)

check.case('CriterionTable follows its criterion through clearState', function()
   local module = nn.CriterionTable(nn.MSECriterion()):clearState()
   check.equal(module:forward{A, B}, 54.5)
   check.equal(module:backward{A, B}, {{-3, -10}})
end)

check.case('bad input', function()
   check.raises('nn.CAddTable: expected a table of length at least 1', nn.CAddTable(), A)
   check.raises('nn.CMulTable: size mismatch', nn.CMulTable(), {A, T{1}})
   check.raises('expected a torch.DoubleTensor', nn.CSubTable(), {A, B:float()})
   check.raises('expected gradOutput of size 4, got 2', nn.JoinTable(1), {A, B}, A)
   check.raises('dimension 2 is out of range', nn.JoinTable(2), {A, B})
   check.raises('index 3 does not exist', nn.SelectTable(3), {A, B})
   check.raises('one gate for each of 1 experts', nn.MixtureTable(), {A, {B}})
end)

check.done()
