-- The `optim` package. A method is called as `optim.name(objective, x, config, state)`.
local pairs = pairs

require 'torch'
require 'xlua' -- scripts count on optim to bring the globals xlua and sys

local optim = {
   cg = require 'optim.cg', lbfgs = require 'optim.lbfgs', lswolfe = require 'optim.lswolfe',
   polyinterp = require 'optim.polyinterp', FistaLS = require 'optim.fista',
   cmaes = require 'optim.cmaes', de = require 'optim.de', checkgrad = require 'optim.checkgrad',
}
_G.optim = optim

for _, family in pairs{require 'optim.descent', (require 'optim.adaptive')} do
   for name, method in pairs(family) do
      -- Torch7 has a file for each method, which programs may require by name.
      optim[name], package.loaded['optim.' .. name] = method, method
   end
end

require 'optim.ConfusionMatrix'
require 'optim.Logger'

return optim
