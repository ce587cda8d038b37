-- nnx's resampling routines, called on modules with the fields that its layers set.
local check = require 'check'
local nn = require 'nn'

local routines = torch.Tensor().nn

local function moduleWith(fields)
   local module = nn.Module()
   for name, value in pairs(fields) do module[name] = value end
   return module
end

check.case("SpatialReSampling is nn's bilinear layer, and truncates its sizes", function()
   for _, x in ipairs{torch.rand(2, 5, 4), torch.rand(2, 3, 4, 5):transpose(3, 4)} do
      local module = moduleWith{oheight = 3.9, owidth = 7}
      local wanted = nn.SpatialUpSamplingBilinear{oheight = 3, owidth = 7}
      routines.SpatialReSampling_updateOutput(module, x)
      check.near(module.output, wanted:forward(x), 1e-12)
      local g = module.output:clone():uniform()
      routines.SpatialReSampling_updateGradInput(module, x, g)
      check.near(module.gradInput, wanted:backward(x, g), 1e-12)
   end
end)

-- A row of 1 to 5 in the mode, with what each of them adds to the sum of the result.
for _, case in ipairs{
   {0, {1, 3}, {1, 0, 1, 0, 0}}, {1, {1.5, 3.5}, {0.5, 0.5, 0.5, 0.5, 0}},
   {2, {1, 5}, {1, 0, 0, 0, 1}}, {0, {1, 1, 2, 2, 3, 3, 4}, {2, 2, 2, 1, 0}},
   {1, {1, 1, 2, 2, 3, 3}, {2, 2, 2, 0, 0}},
   {2, {1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5}, {1.5, 2, 2, 2, 1.5}},
} do
   local mode, row, shares = unpack(case)
   check.case(('SpatialReSamplingEx in mode %d, from 5 to %d'):format(mode, #row), function()
      local module = moduleWith{mode_c = mode, iheight = 1, iwidth = 5, oheightCurrent = 1,
                                owidthCurrent = #row}
      local x = torch.ger(torch.range(1, 5), torch.Tensor{1, 10}):view(1, 1, 5, 2)
      routines.SpatialReSamplingEx_updateOutput(module, x)
      check.equal(module.output[1][1]:t(), torch.ger(torch.Tensor{1, 10}, torch.Tensor(row)))
      routines.SpatialReSamplingEx_updateGradInput(module, module.output:clone():fill(1))
      check.equal(module.gradInput[1][1]:t(), {shares, shares})
   end)
end

check.case('a size or a type that does not fit is named', function()
   local module, x = moduleWith{oheight = 2, owidth = 2}, torch.rand(2, 3, 3)
   check.raises('convert the data', routines.SpatialReSampling_updateOutput, module, x:float())
   check.raises('a gradOutput of size 2x2x2', routines.SpatialReSampling_updateGradInput, module, x,
                torch.rand(3, 2, 2))
   module.owidth = 0
   check.raises('owidth', routines.SpatialReSampling_updateOutput, module, x)
end)

check.done()
