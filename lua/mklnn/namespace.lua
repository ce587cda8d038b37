-- The table that holds mklnn's classes. `torch.class` finds it by its global name.
local mklnn = {}
_G.mklnn = mklnn

return mklnn
