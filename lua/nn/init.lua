-- The `nn` package. Each module below adds its classes to the one table.
local nn = require 'nn.namespace'
package.loaded.nn = nn

require 'nn.utils'
require 'nn.Module'
require 'nn.Criterion'
require 'nn.Container'
require 'nn.Sequential'
require 'nn.containers.joining'
require 'nn.containers.listing'
require 'nn.containers.decorators'
require 'nn.containers.probes'
require 'nn.tabular.arithmetic'
require 'nn.tabular.mixture'
require 'nn.tabular.routing'
require 'nn.shapes.views'
require 'nn.shapes.parts'
require 'nn.shapes.lookups'
require 'nn.shapes.reductions'
require 'nn.shapes.relays'
require 'nn.shapes.convert'
require 'nn.Jacobian'
require 'nn.StochasticGradient'
require 'nn.activations'
require 'nn.criteria'
require 'nn.parametric'
require 'nn.spatial'
require 'nn.THNN'
require 'nn.latecomers'

function nn.test()
   require('_host.errors').fail("nn.test is not supported: Torch7's test suite is not included")
end

-- Torch7 has a file for each class, which programs may require by name.
for name in pairs(nn) do
   package.loaded['nn.' .. name] = package.loaded['nn.' .. name] or true
end

-- Loading Torch7's nn initialises a layer of four parameters. Programs that set the seed first
-- get Torch7's numbers only if those draws are made here too.
for _ = 1, 4 do require('torch').random() end

return nn
