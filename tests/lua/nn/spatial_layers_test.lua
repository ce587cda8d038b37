-- Every temporal, spatial and volumetric layer: gradients, types, strides, saving and printing.
local check = require 'check'
local layers = require 'layers'
local nn = require 'nn'

local function unpooled(kind, ...)
   local pool = nn[kind .. 'MaxPooling'](...)
   return nn.Sequential():add(pool):add(nn[kind .. 'MaxUnpooling'](pool))
end

local function grouped(name, ...)
   local module = nn[name](...)
   local sizes = module.weight:size()
   sizes[2], module.groups = sizes[2] / 2, 2
   module.weight, module.gradWeight = torch.randn(sizes), torch.zeros(sizes)
   return module
end

-- The expression; the sizes of one sample; Torch7's checksums of the output and the gradient for
-- a sine wave, with seed 1; and what the printed form adds to the class's name.
local CASES = {
   {'SpatialConvolution(3, 4, 3, 2, 2, 1, 1, 2)', {3, 5, 6},
    {4.06045208016, 2.54029769872}, '(3 -> 4, 3x2, 2,1, 1,2)'},
   {'SpatialConvolution(3, 4, 1, 1):noBias()', {3, 4, 5},
    {0.583085164858, 1.15332569947}, '(3 -> 4, 1x1) without bias'},
   {'SpatialConvolutionMM(2, 3, 3, 2, 1, 1, 1)', {2, 4, 5},
    {-17.5972377112, -16.5191708216}, '(2 -> 3, 3x2, 1,1, 1,1)'},
   {'SpatialDilatedConvolution(2, 3, 3, 2, 2, 1, 1, 2, 2, 3)', {2, 6, 7},
    {-0.507922540328, -0.0971110571804}, '(2 -> 3, 3x2, 2,1, 1,2, 2,3)'},
   {'SpatialDepthWiseConvolution(3, 2, 3, 3, 2, 2, 1)', {3, 5, 5},
    {-0.648465050493, 0.650494972732}, '(3 -> 2, 3x3, 2,2, 1,1)'},
   {'SpatialFullConvolution(2, 3, 3, 2, 2, 3, 1, 0, 1, 2)', {2, 3, 4},
    {-4.75468513433, -0.618771296411}, '(2 -> 3, 3x2, 2,3, 1,0, 1,2)'},
   {'SpatialConvolutionLocal(2, 3, 6, 5, 3, 2, 2, 1, 1, 0)', {2, 5, 6},
    {3.7382665472, 1.90940310395}, '(2 -> 3, 6x5, 3x2, 2,1, 1,0)'},
   {'SpatialConvolutionMap(nn.tables.random(5, 4, 2), 3, 2, 2, 1)', {5, 4, 7},
    {-0.932660857314, 0.943035908159}},
   {'SpatialFullConvolutionMap(nn.tables.full(2, 3), 3, 2, 2, 1)', {2, 3, 3},
    {-3.26424871636, 0.078390268243}},
   {'VolumetricConvolution(2, 3, 2, 3, 2, 1, 2, 1, 1, 0, 1)', {2, 3, 4, 5},
    {6.37112298649, -0.336142563612}, '(2 -> 3, 2x3x2, 1,2,1, 1,0,1)'},
   {'VolumetricDilatedConvolution(2, 2, 2, 2, 2, 1, 1, 1, 0, 0, 0, 2, 1, 2)', {2, 4, 4, 3},
    {-1.83488647738, -1.71329375735}, '(2 -> 2, 2x2x2, 2,1,2)'},
   {'VolumetricFullConvolution(2, 2, 2, 3, 2, 1, 2, 3, 0, 1, 0, 0, 1, 2)', {2, 2, 2, 3},
    {19.2821483829, 0.00532154241572}, '(2 -> 2, 2x3x2, 1,2,3, 0,1,0, 0,1,2)'},
   {'TemporalConvolution(4, 3, 3, 2)', {8, 4}, {0.0118026150555, 0.304478088809}},
   {'TemporalRowConvolution(4, 3, 2)', {8, 4}, {0.977018875092, 1.48762429988}, '(4, 3, 2)'},
   {'TemporalRowConvolution(4, 3, 1, true):noBias()', {4, 6},
    {0.40417954981, 0.169293104262}, '(4, 3) without bias'},
   {'SpatialMaxPooling(3, 2, 2, 1, 1, 1):ceil()', {2, 5, 6},
    {8.50116541558, 1.47636633475}, '(3x2, 2,1, 1,1)'},
   {'SpatialDilatedMaxPooling(2, 2, 1, 1, 0, 0, 2, 3)', {2, 6, 5},
    {7.86482012127, 0.193232816388}, '(2x2, 1,1, 2,3)'},
   {'VolumetricMaxPooling(2, 3, 2, 1, 2, 2, 1, 1, 0)', {2, 3, 4, 5},
    {21.0759817713, 2.73939136966}, '(2x3x2, 1,2,2, 1,1,0)'},
   {'VolumetricDilatedMaxPooling(2, 2, 2, 1, 1, 1, 0, 0, 0, 2, 1, 2)', {2, 4, 4, 3},
    {4.98309254418, 0.876787762282}, '(2x2x2, 1,1,1, 2,1,2)'},
   {'TemporalMaxPooling(3, 2)', {8, 3}, {5.03206614645, 2.61554111635}},
   {'TemporalDynamicKMaxPooling(2, 0.4)', {8, 3}, {4.02988097346, 0.0117475558477}},
   {'SpatialAveragePooling(3, 3, 2, 2, 1, 1):ceil()', {2, 6, 6},
    {-0.0890490625876, 0.0125319922522}, '(3x3, 2,2, 1,1)'},
   {'SpatialAveragePooling(3, 2, 2, 1, 1, 1):setCountExcludePad()', {2, 4, 5},
    {0.368570797171, 0.123969020637}, '(3x2, 2,1, 1,1)'},
   {'VolumetricAveragePooling(2, 3, 2)', {2, 4, 5, 6},
    {0.746712871644, 1.53094944593}, '(2x3x2, 2,3,2)'},
   {'SpatialSubSampling(2, 3, 2, 2, 1)', {2, 4, 6}, {4.10818574957, 0.148664027912}},
   {'TemporalSubSampling(3, 3, 2)', {8, 3}, {0.388870912762, 1.30407376968}},
   {'SpatialAdaptiveMaxPooling(3, 4)', {2, 7, 8}, {11.1437305879, 0.0454104667428}},
   {'SpatialAdaptiveAveragePooling(3, 9)', {2, 7, 8}, {0.0214358160652, 0.75068057608}},
   {'SpatialFractionalMaxPooling(2, 3, 4, 3)', {2, 8, 7},
    {8.39007302251, 0.0940179337548}, '(4x3, 2,3)'},
   {'VolumetricFractionalMaxPooling(2, 2, 2, 0.5, 0.6, 0.4)', {2, 6, 5, 7},
    {16.7812945822, 0.0267412764607}, '(0x0x0, 2,2,2)'},
   {'SpatialLPPooling(2, 4, 2, 3, 1, 2)', {2, 5, 4}, {7.15700010127, -0.133195161224}, false},
   {'FeatureLPPooling(3, 2, 2, false)', {7, 3},
    {7.85081595964, 3.10907743272}, '(w3 s2 power 2 batch 0)'},
   {'SpatialCrossMapLRN(5, 0.5, 0.75, 2)', {7, 2, 3}, {11.7008658495, 9.57308123384}},
   {'SpatialCrossMapLRN(7, 0.5, 0.6)', {2, 2, 3}, {5.86598343534, 5.20516192824}},
   {'SpatialSubtractiveNormalization(2, torch.rand(3, 5))', {2, 4, 5},
    {12.4356428699, 13.2153869453}},
   {'SpatialDivisiveNormalization(2, torch.rand(3))', {2, 4, 5}, {26.4928208862, -0.331577684516}},
   {'SpatialContrastiveNormalization(2)', {2, 4, 5}, {14.1759869258, -2.65024854146e-15}},
   {'SpatialZeroPadding(1, 2, -1, 3)', {2, 3, 4},
    {-1.66753703336, 0.210437076532}, '(l=1, r=2, t=-1, b=3)'},
   {'SpatialReflectionPadding(3, -1, 2, 1)', {2, 3, 4},
    {-6.25488104985, -2.40175950129}, '(l=3, r=-1, t=2, b=1)'},
   {'SpatialReplicationPadding(5)', {2, 2, 3},
    {7.00979582612, 8.86635387756}, '(l=5, r=5, t=5, b=5)'},
   {'VolumetricReplicationPadding(1, 2, -1, 3, 2, 0)', {2, 2, 3, 2},
    {-42.9403898221, 16.6123078664}, '(left=1, right=2, top=-1, bottom=3, front=2, back=0)'},
   {'SpatialUpSamplingNearest(3)', {2, 2, 3}, {-0.464502538006, 0.617168981752}},
   {'SpatialUpSamplingBilinear(3)', {2, 2, 3}, {-0.699748535084, 0.423474814971}, '(3)'},
   {'SpatialUpSamplingBilinear{owidth = 3, oheight = 7}', {2, 4, 5},
    {0.505509358127, 0.613401653985}, '(7, 3)'},
   {'UpSampling(2)', {2, 2, 2, 3}, {0.475000657228, 1.11263355956}, '(2x, nearest)'},
   {'UpSampling({odepth = 3, oheight = 4, owidth = 5}, "linear")', {2, 2, 2, 3},
    {0.697861107629, 0.828347784046}, '(3x4x5, linear)'},
   {'PixelShuffle(2)', {8, 2, 3}, {-1.92865913668, -1.92865913668}},
}

local function wave(sizes)
   local t = torch.Tensor(torch.LongStorage(sizes))
   return t:copy(torch.range(1, t:nElement()):sin())
end

local function checksum(t) return t:dot(wave{t:nElement()}:add(0.5)) end

for _, case in ipairs(CASES) do
   local expression, sizes, recorded, printed = unpack(case, 1, 4)
   local make = assert(loadstring('return nn.' .. expression))
   check.case(expression, function()
      local module, input = make(), wave(sizes)
      local output = module:forward(input)
      local gradInput = module:backward(input, wave(output:size():totable()))
      check.near({checksum(output), checksum(gradInput)}, recorded, 1e-10)
      if printed ~= false then
         check.equal(tostring(module), torch.type(module) .. (printed or ''))
      end
      -- The places of fractional windows are drawn, and rounded, in the input's precision.
      local options = {samples = 10, float = not expression:find('Fractional')}
      layers.verify(make, torch.randn(unpack(sizes)), options)
      layers.verify(make, torch.randn(3, unpack(sizes)), options)
   end)
end

check.case('unpooling', function()
   layers.verify(function() return unpooled('Spatial', 2, 3) end, torch.randn(2, 2, 7, 5))
   layers.verify(function() return unpooled('Volumetric', 2, 3, 2) end, torch.randn(2, 4, 5, 7))
   check.equal(unpooled('Spatial', 2, 2):forward(torch.Tensor{{{1, 5, 9}, {3, 2, 9}}}),
               {{{0, 5, 0}, {0, 0, 0}}})
end)

check.case('groups', function()
   for _, name in ipairs{'SpatialConvolution', 'SpatialFullConvolution'} do
      layers.verify(function() return grouped(name, 4, 6, 3, 2, 2, 1) end, torch.randn(2, 4, 4, 5))
   end
end)

check.case('feature pooling in a batch', function()
   layers.verify(function() return nn.FeatureLPPooling(2, 1, 4, true) end, torch.randn(2, 5, 3))
end)

check.case('fractional pooling picks the same windows in float', function()
   local input = torch.randn(2, 9, 9)
   local module = nn.SpatialFractionalMaxPooling(2, 2, 5, 6):fixPoolingRegions()
   local output = module:forward(input):clone()
   check.equal(module:forward(input), output)
   check.near(module:float():forward(input:float()), output, 1e-6)
end)

check.case('an old sub-sampling layer with a weight for each tap runs', function()
   local old = nn.SpatialSubSampling(2, 2, 2, 2, 2)
   old.weight, old.bias = torch.ones(2, 2, 2), torch.zeros(2)
   check.equal(old:forward(torch.range(1, 8):view(2, 2, 2)), {{{10}}, {{26}}})
end)

check.done()
