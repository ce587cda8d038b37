-- The table that becomes `nn`. It is global at once, because `torch.class` looks for it there.
require 'torch'

local nn = {}
_G.nn = nn

return nn
