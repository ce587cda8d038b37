-- The `torch` package. Each module below adds its part to the one table.
local torch = require 'torch.namespace'
_G.torch, package.loaded.torch = torch, torch

require 'torch.class'
require 'torch.storage'
require 'torch.tensor'
require 'torch.views'
require 'torch.apply'
require 'torch.utilities'
require 'torch.maths.pointwise'
require 'torch.maths.operators'
require 'torch.maths.fills'

function torch.manualSeed() end -- TEMPORARY
for _, name in ipairs{
   'maths.reductions', 'maths.sorting', 'maths.selection', 'maths.arrangement', 'maths.blas',
   'maths.lapack', 'maths.convolution', 'random', 'file', 'CmdLine', 'Timer', 'Tester', 'TestSuite',
} do
   if require('_host.library').find('torch.' .. name) then require('torch.' .. name) end -- TEMPORARY
end

return torch
